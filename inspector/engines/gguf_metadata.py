"""A GGUF's metadata, which by itself loads in llama.cpp as a vocabulary. The `gguf` package is fifty times slower."""

import struct
from collections.abc import Mapping, Sequence
from typing import BinaryIO

from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_GGUF_KEYS, MAX_GGUF_STRINGS, MAX_TOKENIZER_BYTES

_INT32, _STRING, _ARRAY = 5, 8, 9
_SIZES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}  # of the other value types
_DAMAGED = "It is not a GGUF file, or it is damaged or cut short. Check the file's name."

Metadata = dict[bytes, bytes]  # each value as the file holds it, after its type


def read_metadata(file: BinaryIO) -> Metadata:
    """Read no further than the metadata's end."""
    kept, strings_left = bytearray(), MAX_GGUF_STRINGS

    def take(size: int) -> bytes:
        if len(kept) + size > MAX_TOKENIZER_BYTES or len(data := file.read(size)) < size:
            raise InspectorError(_DAMAGED)
        kept.extend(data)
        return data

    def string() -> bytes:
        return take(int.from_bytes(take(8), "little"))

    magic, version, _, pairs = struct.unpack("<4sIQQ", take(24))
    if magic != b"GGUF" or version not in (2, 3) or pairs > MAX_GGUF_KEYS:
        raise InspectorError(_DAMAGED)
    metadata = {}
    for _ in range(pairs):
        key, start = string(), len(kept)
        kind, length = int.from_bytes(take(4), "little"), 1
        if kind == _ARRAY:
            kind, length = struct.unpack("<IQ", take(12))
        if kind == _STRING and (strings_left := strings_left - length) >= 0:
            for _ in range(length):
                string()
        elif kind in _SIZES:
            take(_SIZES[kind] * length)
        else:
            raise InspectorError(_DAMAGED)
        metadata[key] = bytes(kept[start:])
    return metadata


def without_tensors(metadata: Mapping[bytes, bytes]) -> bytes:
    """A whole GGUF file. With the keys of a split model, llama.cpp would look for the other shards."""
    pairs = [_sized(key) + value for key, value in metadata.items() if not key.startswith(b"split.")]
    return struct.pack("<4sIQQ", b"GGUF", 3, 0, len(pairs)) + b"".join(pairs)


def strings_of(value: bytes) -> list[bytes]:
    """The strings of an array."""
    strings, at = [], 16
    while at < len(value):
        start = at + 8
        at = start + int.from_bytes(value[at:start], "little")
        strings.append(value[start:at])
    return strings


def string_array(strings: Sequence[bytes]) -> bytes:
    return struct.pack("<IIQ", _ARRAY, _STRING, len(strings)) + b"".join(map(_sized, strings))


def subset_of_numbers(value: bytes, indexes: Sequence[int]) -> bytes:
    """Some rows of an array of 32-bit integers."""
    rows = (value[16 + 4 * index : 20 + 4 * index] for index in indexes)
    return struct.pack("<IIQ", _ARRAY, _INT32, len(indexes)) + b"".join(rows)


def _sized(string: bytes) -> bytes:
    return len(string).to_bytes(8, "little") + string
