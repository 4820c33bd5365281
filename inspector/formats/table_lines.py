"""Tables as aligned lines of text."""

from collections.abc import Iterable, Iterator

from rich.cells import cell_len
from rich.text import Text

from inspector.formats.table import Table
from inspector.model.text import visible


def table_lines(tables: Iterable[Table]) -> Iterator[Text]:
    for table in tables:
        rows = [table.columns, *([_cell(value) for value in row] for row in table.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        yield Text(f"\n{table.title}", "bold")
        for number, row in enumerate(rows):
            cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
            yield Text(f"   {'  '.join(cells)}".rstrip(), "" if number else "dim")


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:,.3f}"
    return "" if value is None else visible(str(value))
