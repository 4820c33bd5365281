"""Rows from a stream of text, each with its line. A row that can't be parsed costs only itself.

The standard library parses them. pyarrow and pandas mend a stray quote without a word, and can't tell a row's line.
"""

import csv
import json
import re
from collections import deque
from collections.abc import Iterator
from typing import TextIO

from inspector.analysis.corpus.documents import BadRow, Place, Row
from inspector.model.limits import MAX_ROW_CHARACTERS

TOO_LONG = f"The row is over {MAX_ROW_CHARACTERS:,} characters. Split it."

_BLOCK = 1 << 16
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_LONGEST_TOKEN = 16  # of those that a block's edge can cut: -Infinity, or a pair of \u escapes
_DECODER = json.JSONDecoder(strict=False)  # a raw tab in a string has only one reading

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))


def text_lines(stream: TextIO, file: str, first_line: int = 1) -> Iterator[Row | BadRow]:
    """Each line that is not empty, without its line end."""
    for number, line in enumerate(_lines(stream), first_line):
        if line is None:
            yield BadRow(Place(file, number), TOO_LONG)
        elif line := line.rstrip("\r\n"):
            yield Row(Place(file, number), line)


def _lines(stream: TextIO) -> Iterator[str | None]:
    """None stands for a line that is too long to hold."""
    while line := stream.readline(MAX_ROW_CHARACTERS):
        if len(line) < MAX_ROW_CHARACTERS:
            yield line
            continue
        while line and line[-1] not in "\r\n":
            line = stream.readline(_BLOCK)
        yield None


def json_lines(stream: TextIO, file: str, first_line: int = 1) -> Iterator[Row | BadRow]:
    for row in text_lines(stream, file, first_line):
        if isinstance(row, BadRow):
            yield row
        elif line := str(row.value).lstrip("\ufeff").rstrip():  # joined files keep their byte-order marks
            try:
                yield Row(row.place, _DECODER.decode(line))
            except (ValueError, RecursionError) as error:
                yield BadRow(row.place, f"{_not_json(error)}. Write one JSON value on each line.")


def _not_json(error: Exception) -> str:
    return (
        f"It is not valid JSON ({error.msg.removesuffix(' at') if isinstance(error, json.JSONDecodeError) else error})"
    )


def json_items(stream: TextIO, file: str) -> Iterator[Row | BadRow]:
    """The items of a JSON array, or values that follow one another, without holding more than one."""
    text, start, line, item = "", 0, 1, 0
    is_open = False
    while True:
        end = _BETWEEN_ITEMS.match(text, start).end()  # type: ignore[union-attr]
        start, line = end, line + text.count("\n", start, end)
        if start == len(text):
            text, start = stream.read(_BLOCK), 0
            if text:
                continue
            if is_open:
                yield BadRow(Place(file, line), "The array is never closed. The file may have been cut short.")
            return
        if text[start] == "[]"[is_open]:
            start, is_open = start + 1, not is_open
            continue
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            held = len(text) - start
            if _is_cut(error, text) and held < MAX_ROW_CHARACTERS and (more := stream.read(max(held, _BLOCK))):
                text, start = text[start:] + more, 0
                continue
            problem = TOO_LONG if held >= MAX_ROW_CHARACTERS else f"{_not_json(error)}. Mend it."
            line += text.count("\n", start, getattr(error, "pos", start))
            yield BadRow(Place(file, line, item + 1), f"{problem} The rest of the file was not read.")
            return
        item += 1
        yield Row(Place(file, line, item), value)
        start, line = end, line + text.count("\n", start, end)


def _is_cut(error: Exception, text: str) -> bool:
    """Whether more of the file could make it valid."""
    return isinstance(error, json.JSONDecodeError) and (
        error.msg.startswith("Unterminated") or error.pos >= len(text) - _LONGEST_TOKEN
    )


def records(stream: TextIO, separator: str) -> Iterator[tuple[int, list[str] | str]]:
    """Each record of a table that is not empty: its first line, and its cells or what is wrong with it."""
    lines = _lines(stream)
    taken: list[str | None] = []  # the lines of the record being read
    returned: deque[str | None] = deque()

    def feed() -> Iterator[str]:
        while (line := returned.popleft() if returned else next(lines, "")) != "":
            taken.append(line)
            if line is None:
                raise csv.Error(f"over {MAX_ROW_CHARACTERS:,} characters")
            yield line
            if taken and returned:  # it would fail where the last open quote did, and reading there again is quadratic
                raise csv.Error("a quote is left open")

    number = 1
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, strict=True):
                if any(cells):
                    yield number, cells
                number += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            # An open quote runs on into the rows after it, so those are read again.
            first, *rest = taken
            returned.extendleft(reversed(rest))
            taken.clear()
            if separator == "\t" and first:  # many a TSV has no quoting, so its quotes are text
                yield number, first.rstrip("\r\n").split("\t")
            else:
                yield number, f'It is not valid CSV ({error}). Put the cell in quotes, and write a quote in it as "".'
            number += 1
