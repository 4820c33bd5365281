"""Read a link's long lists of numbers straight into arrays. As Python lists, they would take ten times the memory."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainValidator, TypeAdapter, ValidationInfo

from inspector.formats.saved import JSON_STRING, Number

Numbers = NDArray[np.signedinteger[Any]]

_PART_BYTES = 1 << 18
_NUMBERS: TypeAdapter[list[int]] = TypeAdapter(Annotated[list[Number], Field(fail_fast=True)])
# Strings are matched too, so that what stands inside one is passed over.
_COLUMN = re.compile(
    rb'"(?:ids|kinds|gaps|stretches|inexact|faults|slips)":\s*+\[(?P<numbers>[^]["{]*+)\]|"chat":(?P<chat>)|'
    + JSON_STRING,
    re.S,
)


def cut_out_columns(data: bytearray, most: int) -> tuple[bytearray, dict[int, Numbers]]:
    """The JSON with a key in each column's place, and the columns by that key. At most `most` are cut out."""
    columns: dict[int, Numbers] = {}
    rest, at, view = bytearray(), 0, memoryview(data)
    for found in _COLUMN.finditer(data):
        if found.lastgroup == "chat" or len(columns) == most:  # a chat comes last, and may hold any JSON
            break
        if found.lastgroup == "numbers":
            start, end = found.span("numbers")
            columns[start] = np.concatenate(list(_parts(data, start, end)))
            rest += view[at : start - 1]
            rest += b"%d" % start
            at = end + 1
    if not columns:
        return data, columns
    rest += view[at:]
    return rest, columns


def _parts(data: bytearray, start: int, end: int) -> Iterator[Numbers]:
    while (comma := data.find(b",", start + _PART_BYTES, end)) >= 0:
        yield _compact(_NUMBERS.validate_json(b"[" + data[start:comma] + b"]"))
        start = comma + 1
    yield _compact(_NUMBERS.validate_json(b"[" + data[start:end] + b"]"))


def _compact(numbers: list[int]) -> Numbers:
    array = np.array(numbers, np.int64)
    # The type is chosen for a negative number, so that it is signed.
    return array.astype(np.min_scalar_type(min(array.min(initial=0), ~array.max(initial=0))))


def _column(value: object, info: ValidationInfo) -> Numbers:
    """The context holds the columns that were cut out. Each is handed out once, so a link can't multiply one."""
    columns: dict[int, Numbers] = info.context or {}
    if isinstance(value, int) and value in columns:
        return columns.pop(value)
    return _compact(_NUMBERS.validate_python(value))


SavedColumn = Annotated[Numbers, PlainValidator(_column)]
