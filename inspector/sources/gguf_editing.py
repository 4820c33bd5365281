"""Change a GGUF's metadata, and copy its tensors byte for byte."""

import struct
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import gguf
import numpy as np

from inspector.model.errors import InspectorError
from inspector.sources.gguf_metadata import Metadata, header_of, read_metadata

_BLOCK_BYTES = 8 << 20
_LONGEST_TENSOR_NAME, _MOST_DIMENSIONS = 1 << 16, 16


def value_of(metadata: Metadata, key: str) -> Any:
    """A string, a number, or a list of numbers. None if the file lacks the key."""
    if (data := metadata.get(key.encode())) is None:
        return None
    kind, item_kind = (int.from_bytes(data[at : at + 4], "little") for at in (0, 4))
    if kind == gguf.GGUFValueType.STRING:
        return data[12:].decode(errors="replace")
    if kind == gguf.GGUFValueType.ARRAY:
        return np.frombuffer(data[16:], gguf.GGUFReader.gguf_scalar_to_np[gguf.GGUFValueType(item_kind)]).tolist()
    return np.frombuffer(data[4:], gguf.GGUFReader.gguf_scalar_to_np[gguf.GGUFValueType(kind)]).item()


def with_values(metadata: Metadata, values: Mapping[str, Any]) -> Metadata:
    """The gguf library encodes the new values. All the others keep their bytes and their order."""
    with tempfile.TemporaryDirectory() as folder:
        writer = gguf.GGUFWriter(path := Path(folder, "values.gguf"), "none")
        for key, value in values.items():
            kind = gguf.GGUFValueType.UINT32 if type(value) is int else gguf.GGUFValueType.get_type(value)
            writer.add_key_value(key, value, kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.close()
        with path.open("rb") as file:
            encoded = read_metadata(file)
    return metadata | {key.encode(): encoded[key.encode()] for key in values}


def copy_with(source: Path, metadata: Metadata, target: BinaryIO, copied: Callable[[int], None]) -> None:
    """`copied` is told the size of each block of tensors, and may raise to give up."""
    alignment = value_of(metadata, gguf.Keys.General.ALIGNMENT) or gguf.GGUF_DEFAULT_ALIGNMENT
    with source.open("rb") as file:
        start = len(header_of(read_metadata(file), 0))
        file.seek(8)
        (tensors,) = struct.unpack("<Q", file.read(8))
        file.seek(start)
        head = header_of(metadata, tensors) + b"".join(_tensor_description(file) for _ in range(tensors))
        # A tensor's offset counts from the aligned end of the descriptions, so none has to change.
        target.write(head + bytes(-len(head) % alignment))
        file.seek(-file.tell() % alignment, 1)
        copy_rest(file, target, copied)


def copy_rest(file: BinaryIO, target: BinaryIO, copied: Callable[[int], None]) -> None:
    while block := file.read(_BLOCK_BYTES):
        copied(target.write(block))


def _tensor_description(file: BinaryIO) -> bytes:
    """Its name, its shape, its type and its offset."""
    length = file.read(8)
    name = file.read(min(int.from_bytes(length, "little"), _LONGEST_TENSOR_NAME))
    rank = file.read(4)
    size = 8 * min(int.from_bytes(rank, "little"), _MOST_DIMENSIONS) + 12
    if len(rest := file.read(size)) < size or len(name) == _LONGEST_TENSOR_NAME:
        raise InspectorError("The GGUF's list of tensors is damaged or cut short. Fetch it again.")
    return length + name + rank + rest
