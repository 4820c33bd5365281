"""The ids that an audit saw, which a later audit can hold a tokenizer to. docs/formats.md describes the packing."""

import base64
import json
import re
import zlib
from dataclasses import dataclass
from itertools import islice

from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_UNPACKED_BASELINE_BYTES

# Each string, list and object of JSON costs a parser tens of bytes. Real ones differ, so they take room when packed.
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[{]', re.S)
_FREE_OBJECTS = 100_000
_OBJECTS_PER_CHARACTER = 2  # the densest real one found has 0.7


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
    """Undo base64url and zlib, to JSON that is safe to parse. Raises ValueError where the data is damaged."""
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(base64.urlsafe_b64decode(packed + "=="), most_bytes + 1)
    except (zlib.error, ValueError):
        raise ValueError("it can't be unpacked") from None
    if len(data) > most_bytes:
        raise InspectorError(f"The {what} unpacks to over {most_bytes >> 20} MB. Ask its sender for a JSON report.")
    if not inflater.eof:
        raise ValueError("its end is missing")
    most_objects = _FREE_OBJECTS + _OBJECTS_PER_CHARACTER * len(packed)
    if next(islice(_STRING_OR_BRACKET.finditer(data), most_objects, None), None):
        raise ValueError("it unpacks to far more entries than a real one of its size")
    return data
