"""Why two related sides differ. Each region gets the first stage that accounts for it, and equal causes are grouped."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from inspector.analysis.alignment import Pair, align
from inspector.analysis.causes import chunks, ends, numbering, spelling
from inspector.analysis.causes.bare_ids import placed_by
from inspector.analysis.causes.region import Cause, Region, Stretch, unexplained
from inspector.analysis.subject import Subject
from inspector.model.findings import Finding, Severity
from inspector.model.text import Mask, whole_characters

# Each names a cause or passes. A rule may count on those before it having passed.
RULES: tuple[Callable[[Region], Cause | None], ...] = (
    ends.truncation,
    numbering.stray_ids,
    spelling.special_parsing,
    spelling.other_text,
    numbering.same_pieces,
    numbering.raw_bytes,
    chunks.other_cuts,
)
_EARLY = ("special-parsing", "special-whitespace", "normalization", "prefix-space")
_AT_EDGES = (("prefix-space", ""), ("normalization", "whitespace"), ("pre-tokenization", "lost"))
_REACH = 32  # bytes over which an early cause may shift a pattern's matches
_MOST_EXPERIMENTS = 50


@dataclass
class Group:
    cause: Cause
    span: list[int] | None
    places: list[tuple[int, int]] = field(default_factory=list)  # a side, and one of its tokens there

    @property
    def severity(self) -> Severity:
        return "warning" if self.cause.code == "tie" else "error"

    def finding(self, sides: list[int]) -> Finding:
        account, code = self.cause.account(), self.cause.code
        return Finding(
            code,
            self.severity,
            account.confidence,
            sides,
            account.message,
            account.fix,
            self.span,
            count=max(len(self.places), 1),
            kind=self.cause.kind,
        )


def diagnose(one: Subject, other: Subject) -> list[Group]:
    if np.array_equal(one.tokens.ids, other.tokens.ids):
        cause = ends.decoding(one, other)
        return [Group(cause, ends.first_decoding_difference(one, other))] if cause else []
    groups: dict[tuple[str, str], Group] = {}
    for cause, start, end, place in _places(one, other):
        group = groups.get((cause.code, cause.kind)) or Group(cause, [start, end])
        groups[cause.code, cause.kind] = group
        group.places.append(place)
    return list(groups.values())


def _places(one: Subject, other: Subject) -> Iterator[tuple[Cause, int, int, tuple[int, int]]]:
    if shift := numbering.shifted_ids(one, other):
        known = one if one.has_vocabulary else other
        for at in np.flatnonzero(one.tokens.ids != other.tokens.ids).tolist():
            yield shift, int(known.tokens.starts[at]), int(known.tokens.ends[at]), (known.index, at)
        return
    one, other = placed_by(other, one), placed_by(one, other)
    added = ends.added_tokens(one, other)
    for cause, subject, at in ends.markers(one, other, added):
        seat = int(subject.tokens.starts[at])
        yield cause, seat, seat, (subject.index, at)
    if cut := ends.cut_short(one, other, added):
        yield cut
        return
    rows = _differing(one, other, added)
    for cause, (start, end, low, high, other_low, _) in zip(_causes(one, other, rows), rows, strict=True):
        yield cause, start, end, (one.index, low) if high > low else (other.index, other_low)


def _differing(one: Subject, other: Subject, added: tuple[Mask, Mask]) -> list[list[int]]:
    """A row for each region of the text itself: its span, then each side's range of tokens."""
    kept = [np.flatnonzero(~mask) for mask in added]
    found = align(len(one.data), {0: one.tokens.only(kept[0]), 1: other.tokens.only(kept[1])}, [Pair(0, 1, True)])
    columns = [found.starts, found.ends]
    for indexes, ranges in zip(kept, found.token_ranges.values(), strict=True):
        low = np.append(indexes, indexes[-1] + 1 if len(indexes) else 0)[ranges[:, 0]]
        columns += [low, np.maximum(low, np.append(0, indexes + 1)[ranges[:, 1]])]
    rows: list[list[int]] = np.column_stack(columns).tolist()
    return rows


def _causes(one: Subject, other: Subject, rows: list[list[int]]) -> list[Cause]:
    """A long text repeats its regions, so each is judged once for each pair of neighbouring tokens."""
    ids, other_ids = one.tokens.ids.tolist(), other.tokens.ids.tolist()
    blank = {each for each, entry in one.tokens.entries.items() if entry.kind != "ordinary" or entry.data.isspace()}
    known: dict[object, Cause] = {}
    causes = []
    for start, end, low, high, other_low, other_high in rows:
        around = [each if each in blank else 0 for each in (*ids[max(low - 1, 0) : low], -1, *ids[high : high + 1])]
        is_at_end = not low or not other_low or high == len(ids) or other_high == len(other_ids)
        key = one.data[start:end], *around, *ids[low:high], None, *other_ids[other_low:other_high], is_at_end and start
        if key not in known:
            region = Region(start, end, Stretch(one, low, high), Stretch(other, other_low, other_high))
            known[key] = next(filter(None, (rule(region) for rule in RULES)), None) or unexplained(region)
        causes.append(known[key])
    _trace_knock_ons(one, other, rows, causes)
    return causes


def _trace_knock_ons(one: Subject, other: Subject, rows: list[list[int]], causes: list[Cause]) -> None:
    """A pattern looks ahead and behind, so an early cause can move the chunks beside it. Then it is their cause too."""
    settled: dict[str, bool] = {}
    for at, cause in enumerate(causes):
        beside = (each for each in (at - 1, at + 1) if 0 <= each < len(rows) and causes[each].code == "special-parsing")
        touching = next((each for each in beside if _touch(one.data, rows[at], rows[each])), None)
        if touching is not None and (cause.code, cause.kind) in _AT_EDGES:
            causes[at] = causes[touching]  # the side that parses it has an edge of text here, to trim or to prefix
    for at in [index for index, cause in enumerate(causes) if cause.code == "pre-tokenization"]:
        start, end = max(rows[at][0] - _REACH, 0), rows[at][1] + _REACH
        nearby = range(max(at - 4, 0), min(at + 5, len(rows)))
        early = [
            each for each in nearby if causes[each].code in _EARLY and rows[each][1] >= start and rows[each][0] <= end
        ]
        if not early:
            continue
        start = max([start, *(rows[each][1] for each in early if each < at)])
        end = min([end, *(rows[each][0] for each in early if each > at)])
        text, nearest = whole_characters(one.data, start, end), min(early, key=lambda each: abs(each - at))
        if text not in settled:
            first, second = (each.run(text) if len(settled) < _MOST_EXPERIMENTS else None for each in (one, other))
            if first is None or second is None:
                settled[text] = start == rows[at][0] or end == rows[at][1]
            else:
                settled[text] = np.array_equal(np.unique(first.ends), np.unique(second.ends))
        if settled[text]:
            causes[at] = causes[nearest]


def _touch(data: bytes, one: list[int], other: list[int]) -> bool:
    start, end = min(one[1], other[1]), max(one[0], other[0])
    return end - start < _REACH and not data[start:end].strip()
