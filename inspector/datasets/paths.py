"""A column's name is a path into a row, such as body.messages. A key that holds the dots itself comes first."""

from collections.abc import Iterable, Iterator
from typing import Any

from inspector.model.errors import InspectorError
from inspector.model.text import literal


def folded(name: str) -> str:
    return name.strip().casefold()


def key_for(keys: Iterable[str], name: str) -> str | None:
    """The name as these keys spell it."""
    return name if name in keys else next((key for key in keys if folded(key) == folded(name)), None)


def last_part(name: str) -> str:
    return folded(name.rpartition(".")[2])


def leads_into(name: str, key: str) -> bool:
    """Whether the path is that key, or starts with it."""
    return f"{folded(name)}.".startswith(f"{folded(key)}.")


def _step(value: object, name: str) -> tuple[str, str] | None:
    """The key that the path starts with, and the rest of the path."""
    if isinstance(value, dict):
        end = len(name)
        while end >= 0:
            if (key := key_for(value, name[:end])) is not None:
                return key, name[end + 1 :]
            end = name.rfind(".", 0, end)
    return None


def locate(value: Any, name: str) -> tuple[dict[str, Any], str]:
    """The object that holds a column's cell, and the cell's key in it.

    >>> locate({"id": 1, "Data": {"text": "Hi"}}, "data.text")
    ({'text': 'Hi'}, 'text')
    """
    rest = name
    while step := _step(value, rest):
        key, rest = step
        if not rest:
            return value, key
        value = value[key]
    raise InspectorError(f"It has no column {literal(name)}. Add one, or leave it out.")


def cell_at(value: object, name: str) -> Any:
    if isinstance(value, dict) and name in value:  # this runs for every row
        return value[name]
    holder, key = locate(value, name)
    return holder[key]


def spread(value: Any, name: str, *, whole_cell: bool) -> Iterator[Any]:
    """A copy of the row for each item of the lists on a path. With `whole_cell`, a list at its end stays one.

    >>> list(spread({"id": 1, "parts": [{"text": "a"}, {"text": "b"}]}, "parts.text", whole_cell=False))
    [{'id': 1, 'parts': {'text': 'a'}}, {'id': 1, 'parts': {'text': 'b'}}]
    """
    if not (step := _step(value, name)) or (whole_cell and not step[1]):
        yield value
        return
    key, rest = step
    for item in value[key] if isinstance(value[key], list) else [value[key]]:
        for part in spread(item, rest, whole_cell=whole_cell) if rest else [item]:
            yield value | {key: part}
