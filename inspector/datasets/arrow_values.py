"""The rows of an Arrow batch, in the types that JSON has."""

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa

from inspector.datasets.null_keys import Pruned

# Parquet doesn't check its strings, and Arrow has dates and time zones that Python lacks.
_NOT_IN_PYTHON = (ValueError, OverflowError, KeyError)


def plain_rows(batch: Any) -> list[dict[str, Any]]:
    columns = [
        [_plain(cell, field.type, field.name) for cell in _cells(column)]
        for field, column in zip(batch.schema, batch.columns, strict=True)
    ]
    names = batch.schema.names
    return [dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True)]


def _cells(column: Any) -> list[Any]:
    try:
        return list(column.to_pylist())
    except _NOT_IN_PYTHON:
        return [_as_stored(scalar) for scalar in column]


def _as_stored(scalar: Any) -> Any:
    """Only the part that Python can't hold is left as it is stored: a string as bytes, and a time as a number."""
    with suppress(*_NOT_IN_PYTHON):
        return scalar.as_py()
    if isinstance(scalar, pa.StructScalar):
        return {key: _as_stored(scalar[key]) for key in scalar}
    if isinstance(scalar, pa.MapScalar):
        return [(_as_stored(pair[0]), _as_stored(pair[1])) for pair in scalar.values]
    if isinstance(scalar, pa.ListScalar):
        return _cells(scalar.values)
    if isinstance(scalar, pa.BinaryScalar):
        return scalar.as_buffer().to_pybytes()
    return _as_stored(scalar.value) if isinstance(scalar.value, pa.Scalar) else scalar.value


def _plain(cell: Any, kind: Any, name: str, *, drops_nulls: bool = False) -> Any:
    """Every struct has the keys of all the others, set to null. They are dropped where a template would see them."""
    if isinstance(cell, dict) and pa.types.is_struct(kind):
        drops_nulls = drops_nulls or name == "chat_template_kwargs"
        items = ((key, _plain(part, kind[key].type, key, drops_nulls=drops_nulls)) for key, part in cell.items())
        return Pruned(items) if drops_nulls else dict(items)
    if isinstance(cell, list) and pa.types.is_map(kind):
        return {str(key): _plain(part, kind.item_type, name, drops_nulls=drops_nulls) for key, part in cell}
    if isinstance(cell, list) and cell and not isinstance(cell[0], int) and hasattr(kind, "value_type"):
        return [_plain(item, kind.value_type, name, drops_nulls=True) for item in cell]
    if isinstance(cell, str) and isinstance(kind, pa.JsonType):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else cell
