"""The ids that an audit saw, which a later audit can hold a tokenizer to. docs/formats.md describes the packing."""

import base64
import json
import zlib
from dataclasses import dataclass

from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_UNPACKED_BASELINE_BYTES


@dataclass(frozen=True)
class Recording:
    add_special: bool
    parse_special: bool
    texts: list[str]
    ids: list[list[int]]


def pack(recordings: list[Recording]) -> str:
    data = json.dumps([vars(each) for each in recordings], ensure_ascii=False, separators=(",", ":")).encode()
    return base64.urlsafe_b64encode(zlib.compress(data, 3)).decode()


def inflate(packed: str, most_bytes: int = MAX_UNPACKED_BASELINE_BYTES, what: str = "baseline") -> bytes:
    """Undo base64url and zlib. Raises ValueError where the data is damaged."""
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(base64.urlsafe_b64decode(packed + "=="), most_bytes + 1)
    except (zlib.error, ValueError):
        raise ValueError("it can't be unpacked") from None
    if len(data) > most_bytes:
        raise InspectorError(f"The {what} unpacks to over {most_bytes >> 20} MB. Ask its sender for a JSON report.")
    if not inflater.eof:
        raise ValueError("its end is missing")
    return data
