"""A table, as the page and every export show it."""

from dataclasses import dataclass

Cell = str | int | float | None
BAR = 30  # characters in the longest bar of a chart


@dataclass(frozen=True)
class Table:
    """Text from users and tokenizers goes into a cell through `literal` or `visible`."""

    title: str
    columns: list[str]
    rows: list[list[Cell]]
