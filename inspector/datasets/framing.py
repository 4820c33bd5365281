"""The framing of a CSV or TSV file: its separator, and its header, which may stand below a title."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

from inspector.datasets.choosing import USUAL_NAMES
from inspector.datasets.documents import BadRow, Row
from inspector.datasets.paths import folded
from inspector.datasets.rows import records
from inspector.model.errors import InspectorError, NeedsOption
from inspector.model.limits import PEEKED_ROWS
from inspector.model.scan import Place
from inspector.model.text import count, literal

_NO_SEPARATOR = "\ud800"  # occurs in no text; for a table of one column, whose commas need no quotes
_MOST_TITLE_ROWS = 10
_NAME = re.compile(r"(?![-+0-9.,]+$)[^\n!?]{0,60}(?<!\.)")  # neither a number nor a sentence
_ONE_WORD = re.compile(r"[^\W\d][\w-]*", re.A)

Table = list[tuple[int, list[str]]]  # rows, each after its line


@dataclass(frozen=True)
class Framing:
    separator: str
    line: int  # the header's line, or 0 if the file has none
    header: list[str]

    def rows(self, stream: TextIO, file: str) -> Iterator[Row | BadRow]:
        width = len(self.header)
        for line, cells in records(stream, self.separator if width > 1 else _NO_SEPARATOR, width):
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


def find_framing(head: str, file: str, separator: str | None, wanted: list[str]) -> Framing:
    """Find the header among a file's first lines. One that names a column we look for beats one that merely fits."""
    names = {folded(name) for name in wanted} or USUAL_NAMES
    headers: list[tuple[tuple[int, ...], Framing]] = []
    for text in islice(filter(str.strip, io.StringIO(head, newline="")), _MOST_TITLE_ROWS):
        if found := separator or _sniffed(text):
            headers += _possible_headers(_table(head, found), found, names)
    column = _table(head, _NO_SEPARATOR)
    if not headers or (column and folded(column[0][1][0]) in names):
        return _one_column(column, file, names, is_wanted=bool(wanted))

    (is_named, *_), framing = max(headers, key=lambda header: header[0])
    if not is_named and not all(_NAME.fullmatch(cell.strip()) for cell in framing.header):
        raise InspectorError(f"{file}: line {framing.line} is no header. Add a first row of names, such as id,text.")
    if twice := [name for name, times in Counter(framing.header).items() if times > 1 and name]:
        raise InspectorError(f"{file} has two columns named {literal(twice[0])}. Rename one.")
    return framing


def _sniffed(line: str) -> str | None:
    """Only one line is sniffed, since a column of free text is full of other separators."""
    try:
        return csv.Sniffer().sniff(line[:1_000].strip("\r\n"), ",;\t|").delimiter
    except csv.Error:
        return None


def _table(head: str, separator: str) -> Table:
    found = islice(records(io.StringIO(head, newline=""), separator), PEEKED_ROWS)
    return [(line, cells) for line, cells in found if isinstance(cells, list) and _filled(cells)]


def _possible_headers(table: Table, separator: str, names: set[str]) -> Iterator[tuple[tuple[int, ...], Framing]]:
    """Each row that has more cells than those above it, with a score."""
    above = 1
    for index, (line, cells) in enumerate(table[:_MOST_TITLE_ROWS]):
        widths, filled = Counter(len(later) for _, later in table[index:]), _filled(cells)
        is_named = any(folded(cell) in names for cell in cells) and len(cells) > 1 and (filled > above or not index)
        fits_the_rest = filled > above and 2 * widths[len(cells)] > widths.total() > (index > 0)
        if is_named or fits_the_rest:
            yield (is_named, fits_the_rest, -line, filled), Framing(separator, line, cells)
        above = max(above, filled)


def _one_column(table: Table, file: str, names: set[str], *, is_wanted: bool) -> Framing:
    """In one column a header looks like any row, so a row is dropped only if it is clearly a header or a title."""
    if not table:
        raise InspectorError(f"{file} has no header that can be read. Check the quotes in its first row.")
    named = next((row for row in table[:_MOST_TITLE_ROWS] if folded(row[1][0]) in names), None)
    if named and (is_wanted or named == table[0] or (named == table[1] and named[0] > table[0][0] + 1)):
        return Framing(_NO_SEPARATOR, *named)
    words = [bool(_ONE_WORD.fullmatch(cells[0].strip())) for _, cells in table]
    if doubtful := named or (words[0] and 2 * sum(words[1:]) >= len(words) - 1 and table[0]):
        line, [cell] = doubtful
        problem = f"{file} has one column, and {literal(cell)} on line {line} may be its header or a document."
        raise NeedsOption(f"{problem} If it is the header, give it as", "--column", ". If not, add a first row: text")
    return Framing(_NO_SEPARATOR, *table[0]) if words[0] else Framing(_NO_SEPARATOR, 0, ["text"])


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
