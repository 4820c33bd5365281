"""A report's tokens as aligned lanes of text, drawn around the places that matter."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.text import Text

from inspector.formats.trained_text import TRAINED_STYLE, drawn_sides, masked_side
from inspector.model.report import Report
from inspector.model.text import Mask, line_and_column, literal
from inspector.model.wording import clipped, letter

_CONTEXT_BOUNDARIES = 4
_MOST_TOKENS = 40  # of one side in one region


class Room(NamedTuple):
    boundaries: int  # a longer text shows only its faults, with some context
    places: int


BRIEF, VERBOSE = Room(60, 3), Room(200, 20)


class _Column(NamedTuple):
    offset: int
    cells: list[str]
    diverges: bool
    is_trained: bool


def _columns(report: Report, divergent: dict[int, Mask], first: int, last: int) -> Iterator[_Column]:
    """A column for each of the alignment's slots, from one shared boundary to another."""
    found = report.divergences
    sides = {index: report.sides[index].tokens for index in drawn_sides(report)}
    masked = masked_side(report)
    edges = found.boundaries[first : last + 1].tolist()
    cursors = {index: int(np.searchsorted(tokens.starts, edges[0])) for index, tokens in sides.items()}
    for start, end in zip(edges, [*edges[1:], None], strict=True):
        for is_boundary in (True, False) if end is not None else (True,):
            cells, diverges, is_trained = [], False, False
            for index, tokens in sides.items():
                low = cursors[index]
                if is_boundary:
                    high = max(low, int(np.searchsorted(tokens.ends, start, "right")))
                else:
                    high = int(np.searchsorted(tokens.starts, end or 0))
                cursors[index] = high
                targets = report.sides[index].labels
                labels = [
                    tokens.label(each) + (f"→{targets[each]}" if each in targets else "")
                    for each in range(low, min(high, low + _MOST_TOKENS))
                ]
                cells.append("│".join([*labels, "…"] if high - low > _MOST_TOKENS else labels))
                diverges |= bool(divergent[index][low:high].any())
                is_trained |= index == masked and any((report.sides[index].assistant_mask or [])[low:high])
            if any(cells) or not is_boundary:
                yield _Column(start, [cell or "∅" for cell in cells], diverges, is_trained)


def _drawn_ranges(report: Report, room: Room) -> list[list[int]]:
    """The ranges of shared boundaries to draw."""
    found = report.divergences
    last = len(found.boundaries) - 1
    faults = [each.span for each in report.findings if each.span and each.severity != "info"][: room.places]
    spans = sorted([*faults, *(found[number].span for number in _shown(report, room))])
    if last <= room.boundaries or not spans:
        return [[0, min(last, room.boundaries)]]
    ranges: list[list[int]] = []
    for span in spans:
        start, end = np.searchsorted(found.boundaries, span).tolist()
        end = min(end, start + room.boundaries // 2)
        start, end = max(start - _CONTEXT_BOUNDARIES, 0), min(end + _CONTEXT_BOUNDARIES, last)
        if ranges and start <= ranges[-1][1]:
            ranges[-1][1] = max(end, ranges[-1][1])
        else:
            ranges.append([start, end])
    return ranges


def _shown(report: Report, room: Room) -> list[int]:
    """The divergences to spell out. Those between sides that should match come before any others."""
    return sorted(np.argsort(report.divergences.mismatched == 0, kind="stable")[: room.places].tolist())


def lane_lines(report: Report, width: int, room: Room) -> Iterator[Text]:
    found = report.divergences
    if not found.token_ranges:
        return
    divergent = {side: found.of_tokens(side, len(report.sides[side].tokens)) >= 0 for side in found.token_ranges}
    cells, ranges = width - 4, _drawn_ranges(report, room)
    for first, last in ranges:
        row: list[tuple[_Column, int]] = []
        for column in _columns(report, divergent, first, last):
            size = min(max(map(cell_len, column.cells)), cells - 1)
            if row and sum(each + 1 for _, each in row) + size + 1 > cells:
                yield from _row(report, row)
                row = []
            row.append((column, size))
        yield from _row(report, row) if row else ()
    if ranges != [[0, len(found.boundaries) - 1]]:
        yield Text("\nThe rest of the text is not drawn. The HTML report has all of it.", "dim")


def _row(report: Report, row: list[tuple[_Column, int]]) -> Iterator[Text]:
    [[line_number, column_number]] = line_and_column(report.text.encode(), np.array([row[0][0].offset])).tolist()
    yield Text(f"\nline {line_number:,}, column {column_number:,}" if row[0][0].offset else "", "dim")
    for place, index in enumerate(drawn_sides(report)):
        line = Text.assemble((letter(index) if len(report.sides) > 1 else " ", "bold"), "  ", ("│", "dim"))
        for number, (column, size) in enumerate(row):
            cell = column.cells[place]
            cell = set_cell_size(cell, size) if cell_len(cell) <= size else set_cell_size(cell, size - 1) + "…"
            plain = TRAINED_STYLE if column.is_trained else ("cyan", "")[number % 2]
            line.append(cell, "black on yellow" if column.diverges else plain)
            line.append("│", "dim")
        yield line
    if any(column.is_trained for column, _ in row):
        marks = " ".join(("~" if column.is_trained else " ") * size for column, size in row)
        yield Text(f"    {marks}".rstrip(), TRAINED_STYLE)
    if any(column.diverges for column, _ in row):
        marks = " ".join(("^" if column.diverges else " ") * size for column, size in row)
        yield Text(f"    {marks}".rstrip(), "yellow")


def divergence_lines(report: Report, room: Room) -> Iterator[Text]:
    found, data, shown = report.divergences, report.text.encode(), _shown(report, room)
    for number, (line, column) in zip(shown, line_and_column(data, found.starts[shown]).tolist(), strict=True):
        start, end = found[number].span
        text = literal(clipped(data[start:end].decode(errors="backslashreplace"), 80))
        yield Text.assemble(
            (f"\n{number + 1}.", "bold"),
            f" line {line}, column {column}, bytes {start}-{end}: {text}",
            (f"  {', '.join(found[number].causes)}".rstrip(), "dim"),
        )
        for index in found[number].sides:
            low, high = found.token_ranges[index][number].tolist()
            tokens = report.sides[index].tokens[low : min(high, low + _MOST_TOKENS)]
            written = "  ".join(f"{token.id} {literal(token.piece)}" for token in tokens) or "no tokens"
            yield Text.assemble(
                "   ", (letter(index), "bold"), f"  {written}", "  …" if high - low > _MOST_TOKENS else ""
            )
    if len(found) > len(shown):
        yield Text(f"\n{len(found) - len(shown):,} more. The JSON, CSV and HTML reports have them all.", "dim")
