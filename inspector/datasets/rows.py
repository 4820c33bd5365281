"""Rows from a stream of text, each with its line. A row that can't be parsed costs only itself.

Tables are parsed by the csv module, since pyarrow and pandas silently repair a stray quote and can't tell a row's line.
"""

import csv
import json
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TextIO

import ijson
from pydantic_core import from_json

from inspector.datasets.documents import BadRow, Row
from inspector.model.limits import MAX_ROW_CHARACTERS
from inspector.model.scan import Place

TOO_LONG = f"The row is over {MAX_ROW_CHARACTERS:,} characters. Split it."

_BLOCK = 1 << 16
_IJSON = ijson.get_backend("python")  # the compiled one silently turns a lone surrogate into "?"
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
                yield Row(row.place, _parsed(line))
            except (ValueError, RecursionError) as error:
                yield BadRow(row.place, f"It is not valid JSON ({_reason(error)}). Write one JSON value on each line.")


def _parsed(line: str) -> object:
    """The strict parser reads ids twice as fast. The other takes raw tabs and lone surrogates."""
    try:
        return from_json(line, cache_strings="keys")
    except (ValueError, TypeError):
        return _DECODER.decode(line)


def _reason(error: Exception) -> str:
    return error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else str(error)[:80]


def json_events(stream: TextIO) -> Iterator[tuple[int, str, Any]]:
    """ijson's events, each after its line. The last is an `error` event if the JSON is damaged or cut short."""
    events, line, waiting = ijson.sendable_list(), 1, 0
    parser = _IJSON.basic_parse_coro(events, multiple_values=True, use_float=True)
    try:
        while text := stream.readline(_BLOCK):
            parser.send(text.encode(errors="backslashreplace"))  # an undecodable byte becomes a JSON escape
            waiting = 0 if events else waiting + len(text)
            if waiting >= MAX_ROW_CHARACTERS:
                raise ValueError(f"a value is over {MAX_ROW_CHARACTERS:,} characters")
            yield from ((line, event, value) for event, value in events)
            events.clear()
            line += text.endswith("\n")
        parser.close()
    except (ijson.JSONError, ValueError) as error:
        events.append(("error", _reason(error)))
    except GeneratorExit:  # the caller has read enough, so it doesn't matter that the JSON is unfinished
        with suppress(ijson.JSONError, ValueError):
            parser.close()
        raise
    yield from ((line, event, value) for event, value in events)


def json_items(stream: TextIO, file: str, *, wrapped: bool = False) -> Iterator[Row | BadRow]:
    """The items of a JSON array, or values that follow one another. If `wrapped`, the arrays are an object's values."""
    arrays = ["start_map", "start_array"] if wrapped else ["start_array"]
    path: list[str] = []  # the containers that are open
    row, place, depth = None, Place(file, 1), 0
    for line, event, value in json_events(stream):
        if event == "error":
            reason = f"It is not valid JSON ({value}), so the rest of the file was not read. Check that it is whole."
            yield BadRow(Place(file, line, place.item + 1), reason, ends_file=True)
            return
        starts_row = (path == arrays and event != "end_array") or not (path or wrapped or event == "start_array")
        if starts_row and not row:
            row, place, depth = ijson.ObjectBuilder(), Place(file, line, place.item + 1), len(path)
        if event in ("start_map", "start_array"):
            path.append(event)
        elif event in ("end_map", "end_array"):
            path.pop()
        if row:
            row.event(event, value)
            if len(path) == depth:
                yield Row(place, row.value)
                row = None


def records(stream: TextIO, separator: str, width: int = 0) -> Iterator[tuple[int, list[str] | str]]:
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
            if taken and returned:  # it would fail where the last open quote did, and rereading takes quadratic time
                raise csv.Error("a quote is left open")

    number = 1
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, strict=True):
                if (
                    separator == "\t"
                    and len(taken) > 1
                    and all(line and line.count("\t") == width - 1 for line in taken)
                ):
                    raise csv.Error("each of these lines is a whole row")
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
            if separator == "\t" and first:  # many TSV files have no quoting, so their quotes are text
                yield number, first.rstrip("\r\n").split("\t")
            else:
                yield number, f'It is not valid CSV ({error}). Put the cell in quotes, and write a quote in it as "".'
            number += 1
