"""A GGUF's metadata, which by itself loads in llama.cpp as a vocabulary. The `gguf` package is fifty times slower."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_GGUF_KEYS, MAX_GGUF_STRINGS, MAX_TOKENIZER_BYTES

_UINT32, _INT32, _STRING, _ARRAY = 4, 5, 8, 9
_SIZES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}  # of the other value types
_LENGTH = struct.Struct("<Q")
_MOST_TENSORS = 100_000
_BLOCK_BYTES = 1 << 18

Metadata = dict[bytes, bytes]  # each value as the file holds it, after its type


def read_metadata(file: BinaryIO) -> Metadata:
    """Read the metadata and little more. Memory use depends on what the file holds, not on the sizes it claims."""
    data, at, strings = bytearray(), 0, 0

    def read_to(end: int) -> None:
        _check(end, MAX_TOKENIZER_BYTES, "bytes of metadata")
        while len(data) < end:
            if not (block := file.read(_BLOCK_BYTES)):
                raise _refusal("it is cut short")
            data.extend(block)

    def take(layout: str) -> tuple[Any, ...]:
        nonlocal at
        start, at = at, at + struct.calcsize(layout)
        read_to(at)
        return struct.unpack_from(layout, data, start)

    def end_of_strings(at: int, number: int) -> int:
        for _ in range(number):
            if at + 8 > len(data):
                read_to(at + 8)
            at += 8 + _LENGTH.unpack_from(data, at)[0]
        return at

    def cut(start: int) -> bytes:
        read_to(at)
        return bytes(data[start:at])

    magic, version, tensors, pairs = take("<4sIQQ")
    if magic != b"GGUF" or version not in (2, 3):
        raise _refusal("it is not a little-endian GGUF file of version 2 or 3")
    _check(tensors, _MOST_TENSORS, "tensors")
    _check(pairs, MAX_GGUF_KEYS, "keys")
    metadata = {}
    for _ in range(pairs):
        start, at = at + 8, end_of_strings(at, 1)
        key, start = cut(start), at
        (kind,), length = take("<I"), 1
        if kind == _ARRAY:
            kind, length = take("<IQ")
        if kind == _STRING:
            _check(strings := strings + length, MAX_GGUF_STRINGS, "strings")
            at = end_of_strings(at, length)
        elif kind in _SIZES:
            at += _SIZES[kind] * length
        else:
            raise _refusal(f"it has a value of the unknown type {kind}")
        metadata[key] = cut(start)
    return metadata


def _check(claimed: int, most: int, what: str) -> None:
    if claimed > most:
        raise _refusal(f"it claims {claimed:,} {what}, and the limit is {most:,}")


def _refusal(cause: str) -> InspectorError:
    return InspectorError(f"llama.cpp can't load it: {cause}. Check the file, or fetch it again.")


def without_tensors(metadata: Mapping[bytes, bytes]) -> bytes:
    """A GGUF file with no tensors. The `split.` keys are dropped, or llama.cpp would look for other shards."""
    return header_of({key: value for key, value in metadata.items() if not key.startswith(b"split.")}, 0)


def header_of(metadata: Mapping[bytes, bytes], tensors: int) -> bytes:
    """The start of a GGUF file, up to its list of tensors."""
    pairs = [sized(key) + value for key, value in metadata.items()]
    return struct.pack("<4sIQQ", b"GGUF", 3, tensors, len(pairs)) + b"".join(pairs)


def number(value: int) -> bytes:
    return struct.pack("<II", _UINT32, value)


def string(value: str) -> bytes:
    return struct.pack("<I", _STRING) + sized(value.encode())


def strings_of(value: bytes) -> list[bytes]:
    """The strings of an array."""
    strings, at = [], 16
    while at < len(value):
        start = at + 8
        at = start + int.from_bytes(value[at:start], "little")
        strings.append(value[start:at])
    return strings


def string_array(strings: Sequence[bytes]) -> bytes:
    return struct.pack("<IIQ", _ARRAY, _STRING, len(strings)) + b"".join(map(sized, strings))


def subset_of_numbers(value: bytes, indexes: Sequence[int]) -> bytes:
    """Some rows of an array of 32-bit integers."""
    rows = (value[16 + 4 * index : 20 + 4 * index] for index in indexes)
    return struct.pack("<IIQ", _ARRAY, _INT32, len(indexes)) + b"".join(rows)


def sized(string: bytes) -> bytes:
    return len(string).to_bytes(8, "little") + string
