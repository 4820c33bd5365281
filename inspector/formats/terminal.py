"""A report as aligned lanes of text. It reads the same with its colours stripped."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.text import Text

from inspector.formats.diff import diff_lines, repair_notes
from inspector.formats.finding_lines import finding_lines, link_lines, table_lines
from inspector.model.fix import FixBody
from inspector.model.notation import KINDS
from inspector.model.report import Report, SideResult
from inspector.model.text import Mask, count, line_and_column, literal, readable, visible
from inspector.model.tokens import Tokens
from inspector.model.wording import clipped, letter

_WHOLE_BOUNDARIES = 200  # a longer text shows only its divergences, with some context
_CONTEXT_BOUNDARIES = 4
_MOST_DIVERGENCES = 20
_MOST_TOKENS = 40  # of one side in one region
_SPACES = str.maketrans({" ": "·", "\n": "↵", "\t": "→"})
_VERDICT_STYLES = {"good": "bold green", "unfinished": "bold yellow", "bad": "bold"}
_MARKS = {"inserted": "+", "unknown": "?"}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


class _Column(NamedTuple):
    offset: int
    cells: list[str]
    diverges: bool


def _describe(side: SideResult) -> str:
    """A side's library, version, vocabulary and token count."""
    facts = [" ".join(filter(None, (side.library, side.version)))]
    facts += [f"vocabulary {side.vocabulary_size:,}"] if side.vocabulary_size else []
    facts += [count(len(side.tokens), "token")] if side.has_tokens else []
    facts += ["recorded by the sender"] if side.recorded else []
    return ", ".join(filter(None, facts))


def write_terminal(report: Report, width: int) -> Text:
    lines = [Text(report.verdict, _VERDICT_STYLES[report.tone])]
    lines += [Text(visible(report.replay.message))] if report.replay else []
    return Text("\n").join([*lines, Text(), *_repair_lines(report), *_body_lines(report, width), Text()])


def _repair_lines(report: Report) -> Iterator[Text]:
    if not isinstance(body := report.body, FixBody):
        return
    lines = [Text(line, _DIFF_STYLES.get(line[:1], "")) for line in diff_lines(body.edits)]
    notes = [Text(visible(note), "yellow") for note in repair_notes(body)]
    if body.edits and not (body.saved or body.partial):
        notes.append(Text("Nothing was saved. To write the copy, add --save PATH."))
    for block in filter(None, (lines, notes)):
        yield from (*block, Text())


def plain_body(report: Report) -> str:
    """All but the verdict, for the exports that embed it."""
    return "\n".join(line.plain for line in _body_lines(report, 100))


def _body_lines(report: Report, width: int) -> Iterator[Text]:
    """The sides, the findings, the lanes, and each divergence."""
    for index, side in enumerate(report.sides):
        yield Text.assemble((letter(index), "bold"), "  ", visible(clipped(side.spec, 200)))
        for line in filter(None, [_describe(side), *side.notes]):
            yield Text(f"   {visible(line)}", "dim")
        if side.error:
            yield Text(f"   {visible(side.error)}", "red")
    yield from finding_lines(report)
    yield from link_lines(report)
    yield from table_lines(report)
    yield from _lanes(report, max(width, 40))
    yield from _divergences(report)


def _label(tokens: Tokens, index: int) -> str:
    entry, kind = tokens.entries[int(tokens.ids[index])], KINDS[tokens.kinds[index]]
    mark = "≠" if tokens.faults[index] else _MARKS.get(kind, "")
    return mark + visible(readable(entry.data).translate(_SPACES) or f"#{tokens.ids[index]}")


def _columns(report: Report, divergent: dict[int, Mask], first: int, last: int) -> Iterator[_Column]:
    """A column for each of the alignment's slots, from one shared boundary to another."""
    found = report.divergences
    sides = {index: report.sides[index].tokens for index in found.token_ranges}
    edges = found.boundaries[first : last + 1].tolist()
    cursors = {index: int(np.searchsorted(tokens.starts, edges[0])) for index, tokens in sides.items()}
    for start, end in zip(edges, [*edges[1:], None], strict=True):
        for is_boundary in (True, False) if end is not None else (True,):
            cells, diverges = [], False
            for index, tokens in sides.items():
                low = cursors[index]
                if is_boundary:
                    high = max(low, int(np.searchsorted(tokens.ends, start, "right")))
                else:
                    high = int(np.searchsorted(tokens.starts, end or 0))
                cursors[index] = high
                labels = [_label(tokens, each) for each in range(low, min(high, low + _MOST_TOKENS))]
                cells.append("│".join([*labels, "…"] if high - low > _MOST_TOKENS else labels))
                diverges |= bool(divergent[index][low:high].any())
            if any(cells) or not is_boundary:
                yield _Column(start, [cell or "∅" for cell in cells], diverges)


def _drawn_ranges(report: Report) -> list[list[int]]:
    """The ranges of shared boundaries to draw."""
    found = report.divergences
    last = len(found.boundaries) - 1
    if last <= _WHOLE_BOUNDARIES or not len(found):
        return [[0, min(last, _WHOLE_BOUNDARIES)]]
    ranges: list[list[int]] = []
    for number in _shown(report):
        start, end = np.searchsorted(found.boundaries, found[number].span).tolist()
        start, end = max(start - _CONTEXT_BOUNDARIES, 0), min(end + _CONTEXT_BOUNDARIES, last)
        if ranges and start <= ranges[-1][1]:
            ranges[-1][1] = end
        else:
            ranges.append([start, end])
    return ranges


def _shown(report: Report) -> list[int]:
    """The divergences to spell out. Those between sides that should match come before any others."""
    return sorted(np.argsort(report.divergences.mismatched == 0, kind="stable")[:_MOST_DIVERGENCES].tolist())


def _lanes(report: Report, width: int) -> Iterator[Text]:
    found = report.divergences
    if not found.token_ranges:
        return
    divergent = {side: found.of_tokens(side, len(report.sides[side].tokens)) >= 0 for side in found.token_ranges}
    room, ranges = width - 4, _drawn_ranges(report)
    for first, last in ranges:
        row: list[tuple[_Column, int]] = []
        for column in _columns(report, divergent, first, last):
            size = min(max(map(cell_len, column.cells)), room - 1)
            if row and sum(each + 1 for _, each in row) + size + 1 > room:
                yield from _row(report, row)
                row = []
            row.append((column, size))
        yield from _row(report, row) if row else ()
    if ranges != [[0, len(found.boundaries) - 1]]:
        yield Text("\nThe rest of the text is not drawn. The HTML report has all of it.", "dim")


def _row(report: Report, row: list[tuple[_Column, int]]) -> Iterator[Text]:
    yield Text(f"\nbyte {row[0][0].offset:,}", "dim")
    for place, index in enumerate(report.divergences.token_ranges):
        line = Text.assemble((letter(index), "bold"), "  ", ("│", "dim"))
        for number, (column, size) in enumerate(row):
            cell = column.cells[place]
            cell = set_cell_size(cell, size) if cell_len(cell) <= size else set_cell_size(cell, size - 1) + "…"
            line.append(cell, "black on yellow" if column.diverges else ("cyan", "")[number % 2])
            line.append("│", "dim")
        yield line
    if any(column.diverges for column, _ in row):
        marks = " ".join(("^" if column.diverges else " ") * size for column, size in row)
        yield Text(f"    {marks}".rstrip(), "yellow")


def _divergences(report: Report) -> Iterator[Text]:
    found, data, shown = report.divergences, report.text.encode(), _shown(report)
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
