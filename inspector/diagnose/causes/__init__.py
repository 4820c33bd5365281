"""Why two related sides differ. Equal causes are grouped.

Rules describe each region. Where the sides' parts can be swapped, an experiment says which causes there are. Where a
side can only be asked again, or was recorded, the rules' answers are checked against further texts, or against all ids.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from inspector.comparison.alignment import align
from inspector.comparison.relatedness import Pair
from inspector.diagnose.causes import (
    chunks,
    decoding,
    markers,
    numbering,
    pasted,
    roles,
    special_tokens,
    spelling,
    truncation,
)
from inspector.diagnose.causes.ids_only import placed_by
from inspector.diagnose.causes.region import Cause, Place, Region, unexplained
from inspector.diagnose.causes.side_effects import attribute_side_effects
from inspector.diagnose.causes.swapping import swapped, with_swapped_causes
from inspector.diagnose.side_run import SideRun
from inspector.model.findings import Finding
from inspector.model.text import Mask

# Each rule returns a cause or None. A rule may assume that those before it returned None.
RULES: tuple[Callable[[Region], Cause | None], ...] = (
    truncation.cut_off_here,
    spelling.other_alphabet,
    numbering.no_byte_fallback,
    special_tokens.matched_past_the_vocabulary,
    numbering.ids_of_other_text,
    special_tokens.special_parsing,
    spelling.other_text,
    numbering.same_pieces,
    numbering.raw_bytes,
    chunks.other_cuts,
)
_NEED_THE_WHOLE_TEXT = ("truncation", "tie")


@dataclass
class CauseGroup:
    """All places where two sides differ for one cause."""

    cause: Cause
    sides: list[int]
    span: list[int] | None  # of the first place
    places: list[tuple[int, int]] = field(default_factory=list)  # for each, a side and one of its tokens there

    def finding(self) -> Finding:
        facts, confidence = self.cause.investigate()
        count = max(len(self.places), 1)
        return facts.finding(self.sides, confidence=confidence, span=self.span, count=count, kind=self.cause.kind)

    def bare_finding(self) -> Finding:
        """With no experiments and no message."""
        return Finding(self.cause.code, "error", "inferred", self.sides, "", span=self.span, kind=self.cause.kind)


def diagnose(one: SideRun, other: SideRun) -> list[CauseGroup]:
    sides = [one.index, other.index]
    if np.array_equal(one.tokens.ids, other.tokens.ids):
        if cause := roles.other_segments(one, other):
            return [CauseGroup(cause, sides, None)]
        cause = decoding.other_decoding(one, other)
        return [CauseGroup(cause, sides, decoding.first_difference(one, other))] if cause else []
    groups: dict[tuple[str, str], CauseGroup] = {}
    swap = swapped(one, other)
    places = list(_places(one, other, is_settled=swap is not None))
    for cause, start, end, place in with_swapped_causes(swap, one, other, places) if swap and places else places:
        if (cause.code, cause.kind) not in groups:
            groups[cause.code, cause.kind] = CauseGroup(cause, sides, [start, end])
        groups[cause.code, cause.kind].places.append(place)
    return list(groups.values())


def _places(one: SideRun, other: SideRun, *, is_settled: bool = False, is_retest: bool = False) -> Iterator[Place]:
    """What the rules say of each place. `is_settled` means that an experiment will judge them."""
    if shift := numbering.shifted_ids(one, other):
        known = one if one.side.has_vocabulary else other
        for at in np.flatnonzero(one.tokens.ids != other.tokens.ids).tolist():
            yield Place(shift, int(known.tokens.starts[at]), int(known.tokens.ends[at]), (known.index, at))
        return
    one, other = placed_by(other, one), placed_by(one, other)
    added = markers.added_tokens(one, other)
    for cause, run, at in markers.other_markers(one, other, added):
        place = int(run.tokens.starts[at])
        if not (one.side.is_encoding and other.side.is_encoding) and run.text_range[0] < at < run.text_range[1]:
            cause = pasted.stray_marker(one, other, run, at)
        yield Place(cause, place, place, (run.index, at))
    if cut := truncation.only_cut_off(one, other, added):
        yield Place(*cut)
        return
    rows = _differing(one, other, added)
    causes = _causes(one, other, rows)
    if not (one.side.is_encoding and other.side.is_encoding):
        causes = pasted.retested(one, other, rows, causes)
    elif not is_settled:
        attribute_side_effects(one, other, rows, causes)
        if not is_retest and not (one.side.has_vocabulary and other.side.has_vocabulary):
            _retest_alone(one, other, rows, causes)
    for cause, (start, end, low, high, other_low, _) in zip(causes, rows, strict=True):
        yield Place(cause, start, end, (one.index, low) if high > low else (other.index, other_low))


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
    for row in rows:
        start, end, low, high, other_low, other_high = row
        around = [each if each in blank else 0 for each in (*ids[max(low - 1, 0) : low], -1, *ids[high : high + 1])]
        is_at_end = not low or not other_low or high == len(ids) or other_high == len(other_ids)
        key = one.data[start:end], *around, *ids[low:high], None, *other_ids[other_low:other_high], is_at_end and start
        if key not in known:
            region = Region.of(one, other, row)
            known[key] = next(filter(None, (rule(region) for rule in RULES)), None) or unexplained(region)
        causes.append(known[key])
    return causes


def _retest_alone(one: SideRun, other: SideRun, rows: list[list[int]], causes: list[Cause]) -> None:
    """Ids that don't spell the text are easily misplaced in a long one.

    So each cause must show again in a short one.
    """
    verdicts: dict[tuple[str, str], Cause | None] = {}
    for at, cause in enumerate(causes):
        if (key := (cause.code, cause.kind)) not in verdicts and cause.code not in _NEED_THE_WHOLE_TEXT:
            region = Region.of(one, other, rows[at])
            mine, theirs = (run.on(region.words) for run in (one, other)) if region.words != one.text else (None, None)
            if mine and theirs:
                found = [found for found, *_ in _places(mine, theirs, is_retest=True)]
                verdicts[key] = (
                    None if any(each.code == cause.code for each in found) else next(iter(found), unexplained(region))
                )
        causes[at] = verdicts.get(key) or cause
