"""Why two related sides differ. Each region gets the first stage that accounts for it, and equal causes are grouped."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from inspector.comparison.alignment import align
from inspector.comparison.relatedness import Pair
from inspector.diagnose.causes import chunks, decoding, markers, numbering, special_tokens, spelling, truncation
from inspector.diagnose.causes.ids_only import placed_by
from inspector.diagnose.causes.region import Cause, Region, SideTokens, unexplained
from inspector.diagnose.side_run import SideRun
from inspector.model.findings import Finding, Severity
from inspector.model.text import Mask, whole_characters

# Each rule returns a cause or None. A rule may assume that those before it returned None.
RULES: tuple[Callable[[Region], Cause | None], ...] = (
    truncation.cut_off_here,
    numbering.ids_of_other_text,
    special_tokens.special_parsing,
    spelling.other_text,
    numbering.same_pieces,
    numbering.raw_bytes,
    chunks.other_cuts,
)
_BEFORE_SPLITTING = ("special-parsing", "special-whitespace", "normalization", "prefix-space")
_AT_EDGES = (("prefix-space", ""), ("normalization", "whitespace"), ("pre-tokenization", "lost"))
_NEARBY_BYTES = 32  # how far an earlier stage's difference may move a pattern's matches
_MOST_EXPERIMENTS = 50


@dataclass
class CauseGroup:
    """All places where two sides differ for one cause."""

    cause: Cause
    sides: list[int]
    span: list[int] | None  # of the first place
    places: list[tuple[int, int]] = field(default_factory=list)  # for each, a side and one of its tokens there

    @property
    def severity(self) -> Severity:
        return "warning" if self.cause.code == "tie" else "error"

    def finding(self) -> Finding:
        facts, confidence = self.cause.investigate()
        count = max(len(self.places), 1)
        return facts.finding(self.sides, self.severity, confidence, span=self.span, count=count, kind=self.cause.kind)

    def bare_finding(self) -> Finding:
        """With no experiments and no message."""
        return Finding(self.cause.code, self.severity, "inferred", self.sides, "", span=self.span, kind=self.cause.kind)


def diagnose(one: SideRun, other: SideRun) -> list[CauseGroup]:
    sides = [one.index, other.index]
    if np.array_equal(one.tokens.ids, other.tokens.ids):
        cause = decoding.other_decoding(one, other)
        return [CauseGroup(cause, sides, decoding.first_difference(one, other))] if cause else []
    groups: dict[tuple[str, str], CauseGroup] = {}
    for cause, start, end, place in _places(one, other):
        if (cause.code, cause.kind) not in groups:
            groups[cause.code, cause.kind] = CauseGroup(cause, sides, [start, end])
        groups[cause.code, cause.kind].places.append(place)
    return list(groups.values())


def _places(one: SideRun, other: SideRun) -> Iterator[tuple[Cause, int, int, tuple[int, int]]]:
    """Each place's cause, its span, and a side with one of its tokens there."""
    if shift := numbering.shifted_ids(one, other):
        known = one if one.side.has_vocabulary else other
        for at in np.flatnonzero(one.tokens.ids != other.tokens.ids).tolist():
            yield shift, int(known.tokens.starts[at]), int(known.tokens.ends[at]), (known.index, at)
        return
    one, other = placed_by(other, one), placed_by(one, other)
    added = markers.added_tokens(one, other)
    for cause, run, at in markers.other_markers(one, other, added):
        place = int(run.tokens.starts[at])
        yield cause, place, place, (run.index, at)
    if cut := truncation.only_cut_off(one, other, added):
        yield cut
        return
    rows = _differing(one, other, added)
    for cause, (start, end, low, high, other_low, _) in zip(_causes(one, other, rows), rows, strict=True):
        yield cause, start, end, (one.index, low) if high > low else (other.index, other_low)


def _differing(one: SideRun, other: SideRun, added: tuple[Mask, Mask]) -> list[list[int]]:
    """A row for each region of the text itself: its span, then each side's range of tokens."""
    kept = [np.flatnonzero(~mask) for mask in added]
    found = align(len(one.data), {0: one.tokens.only(kept[0]), 1: other.tokens.only(kept[1])}, [Pair(0, 1, True)])
    columns = [found.starts, found.ends]
    for indexes, ranges in zip(kept, found.token_ranges.values(), strict=True):
        low = np.append(indexes, indexes[-1] + 1 if len(indexes) else 0)[ranges[:, 0]]
        columns += [low, np.maximum(low, np.append(0, indexes + 1)[ranges[:, 1]])]
    rows: list[list[int]] = np.column_stack(columns).tolist()
    return rows


def _causes(one: SideRun, other: SideRun, rows: list[list[int]]) -> list[Cause]:
    """Each region's cause. A long text repeats itself, so equal regions with like neighbours are judged once."""
    ids, other_ids = one.tokens.ids.tolist(), other.tokens.ids.tolist()
    blank = {each for each, entry in one.tokens.entries.items() if entry.kind != "ordinary" or entry.data.isspace()}
    known: dict[object, Cause] = {}
    causes = []
    for start, end, low, high, other_low, other_high in rows:
        around = [each if each in blank else 0 for each in (*ids[max(low - 1, 0) : low], -1, *ids[high : high + 1])]
        is_at_end = not low or not other_low or high == len(ids) or other_high == len(other_ids)
        key = one.data[start:end], *around, *ids[low:high], None, *other_ids[other_low:other_high], is_at_end and start
        if key not in known:
            region = Region(start, end, SideTokens(one, low, high), SideTokens(other, other_low, other_high))
            known[key] = next(filter(None, (rule(region) for rule in RULES)), None) or unexplained(region)
        causes.append(known[key])
    _attribute_side_effects(one, other, rows, causes)
    return causes


def _attribute_side_effects(one: SideRun, other: SideRun, rows: list[list[int]], causes: list[Cause]) -> None:
    """A pattern looks ahead and behind, so an earlier stage's difference can move nearby chunks.

    Give them its cause.
    """
    settled: dict[str, bool] = {}
    for at, cause in enumerate(causes):
        beside = (each for each in (at - 1, at + 1) if 0 <= each < len(rows) and causes[each].code == "special-parsing")
        touching = next((each for each in beside if _only_whitespace_between(one.data, rows[at], rows[each])), None)
        if touching is not None and (cause.code, cause.kind) in _AT_EDGES:
            causes[at] = causes[touching]  # for the side that parses the token, a text starts or ends here
    for at in [index for index, cause in enumerate(causes) if cause.code == "pre-tokenization"]:
        start, end = max(rows[at][0] - _NEARBY_BYTES, 0), rows[at][1] + _NEARBY_BYTES
        nearby = range(max(at - 4, 0), min(at + 5, len(rows)))
        early = [
            each
            for each in nearby
            if causes[each].code in _BEFORE_SPLITTING and rows[each][1] >= start and rows[each][0] <= end
        ]
        if not early:
            continue
        start = max([start, *(rows[each][1] for each in early if each < at)])
        end = min([end, *(rows[each][0] for each in early if each > at)])
        text, nearest = whole_characters(one.data, start, end), min(early, key=lambda each: abs(each - at))
        if text not in settled:
            first, second = (
                each.tokens_for(text) if len(settled) < _MOST_EXPERIMENTS else None for each in (one, other)
            )
            if first is None or second is None:
                settled[text] = start == rows[at][0] or end == rows[at][1]
            else:
                settled[text] = np.array_equal(np.unique(first.ends), np.unique(second.ends))
        if settled[text]:
            causes[at] = causes[nearest]


def _only_whitespace_between(data: bytes, one: list[int], other: list[int]) -> bool:
    start, end = min(one[1], other[1]), max(one[0], other[0])
    return end - start < _NEARBY_BYTES and not data[start:end].strip()
