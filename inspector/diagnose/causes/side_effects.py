"""One fault can make the sides differ beside it too. Such regions get that fault's cause, so that it is said once."""

import numpy as np

from inspector.diagnose.causes.region import Cause
from inspector.diagnose.causes.spelling import as_text
from inspector.diagnose.side_run import SideRun
from inspector.model.text import whole_characters

_BEFORE_SPLITTING = ("added-tokens", "special-parsing", "special-whitespace", "normalization", "prefix-space")
_AT_EDGES = (("prefix-space", ""), ("normalization", "whitespace"), ("pre-tokenization", "lost"))
# A parsed token starts or ends a text for one side, and a dropped character leaves the spaces around it side by side.
_MOVING_SPACES = ("added-tokens", "special-parsing", "byte-fallback")
_NEARBY_BYTES = 32  # how far an earlier stage's difference may move a pattern's matches
_MOST_EXPERIMENTS = 50


def attribute_side_effects(one: SideRun, other: SideRun, rows: list[list[int]], causes: list[Cause]) -> None:
    """Changes `causes`, which has one for each row. A row starts with its region's span."""
    for at, cause in enumerate(causes):
        for near in (each for each in (at - 1, at + 1) if 0 <= each < len(rows)):
            start, end = min(rows[at][1], rows[near][1]), max(rows[at][0], rows[near][0])
            is_blank = end - start < _NEARBY_BYTES and not one.data[start:end].strip()
            is_moved = is_blank and (cause.code, cause.kind) in _AT_EDGES and causes[near].code in _MOVING_SPACES
            # Uncertain spans can cut one fault into two regions.
            is_other_half = start >= end and cause.code == "unexplained" != causes[near].code
            if is_moved or is_other_half:
                causes[at] = causes[near]
                break
    _attribute_moved_chunks(one, other, rows, causes)


def _attribute_moved_chunks(one: SideRun, other: SideRun, rows: list[list[int]], causes: list[Cause]) -> None:
    """A pattern looks ahead and behind, so an earlier stage's difference can move nearby chunks."""
    settled: dict[tuple[str, str], bool] = {}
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
        around = whole_characters(one.data, start, end)
        start = max([start, *(rows[each][1] for each in early if each < at)])
        end = min([end, *(rows[each][0] for each in early if each > at)])
        apart, nearest = whole_characters(one.data, start, end), min(early, key=lambda each: abs(each - at))
        if (apart, around) not in settled:
            first, second = (
                run.tokens_for(apart) if len(settled) < _MOST_EXPERIMENTS else None for run in (one, other)
            )
            if first is None or second is None:
                settled[apart, around] = start == rows[at][0] or end == rows[at][1]
            else:
                agree_apart = np.array_equal(np.unique(first.ends), np.unique(second.ends))
                settled[apart, around] = agree_apart or _follows(one, other, around) or _follows(other, one, around)
        if settled[apart, around]:
            causes[at] = causes[nearest]


def _follows(follower: SideRun, leader: SideRun, text: str) -> bool:
    """Whether one side gives the other's ids once it is given the text that those ids spell."""
    run = leader.on(text)
    return run is not None and follower.ids_for(as_text(run)) == run.tokens.ids.tolist()
