"""The framing of a CSV or TSV file: its separator, and the header below any title."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

from inspector.analysis.corpus.columns import USUAL_NAMES, folded
from inspector.analysis.corpus.documents import BadRow, Place, Row
from inspector.analysis.corpus.rows import records
from inspector.model.errors import InspectorError
from inspector.model.limits import PEEKED_ROWS
from inspector.model.text import count, literal

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\ud800"  # in no text, for a table of one column, whose commas need no quotes
_MOST_TITLE_ROWS = 10
_NAME = re.compile(r"(?![-+0-9.,]+$)[^\n!?]{0,60}(?<!\.)")  # no number, and no sentence


@dataclass(frozen=True)
class Framing:
    separator: str
    line: int  # the header's
    header: list[str]

    def rows(self, stream: TextIO, file: str) -> Iterator[Row | BadRow]:
        width = len(self.header)
        for line, cells in records(stream, self.separator if width > 1 else _NO_SEPARATOR):
            place = Place(file, line)
            if line <= self.line:
                continue
            if isinstance(cells, str):
                yield BadRow(place, cells)
            elif width > 1 and (not _filled(cells) or cells == self.header):  # joined files repeat their header
                continue
            elif any(self.header[len(cells) :]) or any(cells[width:]):
                problem = f"It has {count(len(cells), 'cell')}, and the header has {width}."
                remedy = f"Put a cell that holds {literal(self.separator)} or a line end in quotes."
                yield BadRow(place, f"{problem} {remedy}")
            else:
                yield Row(place, dict(zip(self.header, cells, strict=False)))


def find_framing(head: str, file: str, usual_separator: str, wanted: list[str]) -> Framing:
    """Try each separator on the file's head. A header that names a column we look for beats one that merely fits."""
    names = {folded(name) for name in wanted} or USUAL_NAMES
    fits = []
    for separator in usual_separator + _SEPARATORS:
        found = islice(records(io.StringIO(head, newline=""), separator), PEEKED_ROWS)
        table = [(line, cells) for line, cells in found if isinstance(cells, list) and "".join(cells).strip()]
        for index, (line, cells) in enumerate(table[:_MOST_TITLE_ROWS]):
            widths = Counter(len(later) for _, later in table[index:])
            filled, above = _filled(cells), max((_filled(earlier) for _, earlier in table[:index]), default=0)
            is_named = any(folded(cell) in names for cell in cells) and (above < filled or filled == 1 == above)
            is_table = filled > max(above, 1) and 2 * widths[len(cells)] > widths.total() > (index > 0)
            if is_named or is_table or not index:
                fits.append(((is_named, is_table, -line, filled if is_table else 0), Framing(separator, line, cells)))
    if not fits:
        raise InspectorError(f"{file} has no header that can be read. Check the quotes in its first row.")
    (is_named, *_), framing = max(fits, key=lambda fit: fit[0])
    if not is_named and not all(_NAME.fullmatch(cell.strip()) for cell in framing.header):
        raise InspectorError(f"{file}: line {framing.line} is no header. Add a first row of names, such as id,text.")
    if twice := [name for name, times in Counter(framing.header).items() if times > 1 and name]:
        raise InspectorError(f"{file} has two columns named {literal(twice[0])}. Rename one.")
    return framing


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
