"""What a row's cells hold: text, messages, or neither."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from inspector.datasets.paths import last_part
from inspector.model.chat import MESSAGE_FIELDS
from inspector.model.limits import MAX_NESTING

_NUMERIC = re.compile(r"[-+0-9.,:/%\s\[\]]*")
_STARTS_MESSAGES = re.compile(r"\s*\[\s*\{")


def decoded(name: str, cell: Any) -> Any:
    """A table may hold messages as JSON text: the whole list, or each message. A column named as text stays text."""
    if last_part(name) in ("text", "content"):
        return cell
    with suppress(ValueError, RecursionError):
        if isinstance(cell, str) and _STARTS_MESSAGES.match(cell) and _are_messages(messages := json.loads(cell)):
            return messages
        if isinstance(cell, list) and _are_messages(messages := [json.loads(it) for it in cell if isinstance(it, str)]):
            return messages if len(messages) == len(cell) else cell
    return cell


def _are_messages(cell: object) -> bool:
    return isinstance(cell, list) and any(isinstance(it, dict) and ("role" in it or "from" in it) for it in cell)


def is_chat(name: str, cell: object) -> bool:
    """A list that is named as a chat counts as one, so that a fault in its messages is reported."""
    return (last_part(name) in MESSAGE_FIELDS and isinstance(cell, list)) or _are_messages(decoded(name, cell))


def is_text(cell: object) -> bool:
    """Of a cell that `leaves` gave, in which a list is a chat."""
    return bool(cell) if isinstance(cell, list) else isinstance(cell, str) and not _NUMERIC.fullmatch(cell)


def leaves(value: Any, path: tuple[str, ...] = (), depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each innermost cell of a row, after its dotted name. A chat is one cell, and an empty list or object is null.

    >>> list(leaves({"id": 1, "data": {"parts": ["a", "b"], "tags": []}}))
    [('id', 1), ('data.parts', 'a'), ('data.parts', 'b'), ('data.tags', None)]
    """
    name = ".".join(path)
    if not isinstance(value, dict | list):
        yield name, value
    elif not value or depth > MAX_NESTING:
        yield name, None
    elif isinstance(value, dict):
        for key, cell in value.items():
            yield from leaves(cell, (*path, key), depth + 1)
    elif isinstance(value[0], int | float):  # ids and embeddings are long
        yield name, value[0]
    elif is_chat(name, value):
        yield name, value
    else:
        for item in value:
            yield from leaves(item, path, depth + 1)
