"""Arrow gives every object in a column the keys of all the others, set to null. Only some trainers drop those."""

from collections.abc import Iterable
from typing import Any


class Pruned(dict[str, Any]):
    """An object without its null keys, which remembers where they were."""

    def __init__(self, items: Iterable[tuple[str, Any]] = ()) -> None:
        self.stored = dict(items)
        super().__init__({key: part for key, part in self.stored.items() if part is not None or key == "content"})


def pruned(value: Any, *, is_inside: bool = False) -> Any:
    """For a row that Arrow has already turned into Python's types."""
    if isinstance(value, dict):
        return (Pruned if is_inside else dict)((key, pruned(part, is_inside=is_inside)) for key, part in value.items())
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        return [pruned(item, is_inside=True) for item in value]
    return value


def with_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: with_nulls(part) for key, part in (value.stored if isinstance(value, Pruned) else value).items()}
    return list(map(with_nulls, value)) if isinstance(value, list) else value
