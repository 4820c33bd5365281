"""Cut a GGUF down to its metadata, which llama.cpp loads as a vocabulary."""

import struct
from typing import BinaryIO

from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_TOKENIZER_BYTES

_STRING, _ARRAY = 8, 9
_SIZES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}  # of the other value types
_DAMAGED = "It is not a GGUF file, or it is damaged or cut short. Check the file's name."


def metadata_only(file: BinaryIO) -> bytes:
    """Read no further than the metadata's end, and return a GGUF with no tensors."""
    kept = bytearray()

    def take(size: int) -> bytes:
        if len(kept) + size > MAX_TOKENIZER_BYTES or len(data := file.read(size)) < size:
            raise InspectorError(_DAMAGED)
        kept.extend(data)
        return data

    def string() -> bytes:
        return take(int.from_bytes(take(8), "little"))

    magic, version, _, pairs = struct.unpack("<4sIQQ", take(24))
    if magic != b"GGUF" or version not in (2, 3):
        raise InspectorError(_DAMAGED)
    kept[8:16] = bytes(8)  # the tensor count
    for _ in range(pairs):
        key, kind, length = string(), int.from_bytes(take(4), "little"), 1
        if kind == _ARRAY:
            kind, length = struct.unpack("<IQ", take(12))
        if kind == _STRING:
            for _ in range(length):
                string()
        elif kind in _SIZES:
            size = len(take(_SIZES[kind] * length))
            if key.startswith(b"split.") and size:  # or llama.cpp would look for the other shards
                kept[-size:] = bytes(size)
        else:
            raise InspectorError(_DAMAGED)
    return bytes(kept)
