"""A table, as the page and every export show it."""

from dataclasses import dataclass

from inspector.model.text import literal

Cell = str | int | float | None
BAR = 30  # characters in the longest bar of a chart


@dataclass(frozen=True)
class Table:
    """Text from users and tokenizers goes into a cell through `literal` or `name_cell`."""

    title: str
    columns: list[str]
    rows: list[list[Cell]]


def name_cell(name: str) -> str:
    """Without quotes, so that a script can use it, unless it could read as a formula or has hidden characters."""
    is_plain = literal(name) == f'"{name}"' and name == name.strip() and not name.startswith(tuple("=+-@"))
    return name if is_plain else literal(name)
