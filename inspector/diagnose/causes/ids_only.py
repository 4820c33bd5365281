"""Place a side that shows only ids by the other side's tokens, where its ids don't simply spell the text.

A wrong id reads as some other piece, which may well occur nearby, so its bytes are a poor guide to its place.
The ids that the two sides share are a good one.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby

import numpy as np

from inspector.comparison.matching import without_whitespace
from inspector.comparison.side import Side
from inspector.comparison.tokenizing import result_of
from inspector.diagnose.side_run import SideRun
from inspector.model.encoding import Encoding
from inspector.model.errors import InspectorError
from inspector.model.notation import KINDS
from inspector.model.text import shared_ends
from inspector.model.tokens import INSERTED, TOKEN_FAULTS
from inspector.model.wording import letter

_MOST_DIFFED = 2_000  # tokens; difflib is quadratic

Block = tuple[bool, int, int, int, int]  # whether the ids are equal, then each side's range


def placed_by(guide: SideRun, bare: SideRun) -> SideRun:
    if bare.side.has_vocabulary or not guide.side.has_vocabulary or not len(guide.tokens):
        return bare
    mine, theirs = (without_whitespace(b"".join(entry.data for entry in each.entries)) for each in (guide, bare))
    known, tokens = guide.tokens, bare.tokens
    if (
        mine == theirs
        and not tokens.faults.any()
        and np.array_equal(known.ids[known.inserted], tokens.ids[tokens.inserted])
    ):
        return bare
    if not (blocks := list(_blocks(known.ids.tolist(), tokens.ids.tolist()))):
        return bare
    tokens = replace(tokens, **{name: getattr(tokens, name).copy() for name in ("kinds", "starts", "ends", "faults")})
    for is_equal, low, high, first, last in blocks:
        if is_equal:
            for name in ("kinds", "starts", "ends", "faults"):
                getattr(tokens, name)[first:last] = getattr(known, name)[low:high]
            continue
        text = [at for at in range(low, high) if known.kinds[at] != INSERTED]
        place = known.ends[low - 1] if low else 0
        tokens.starts[first:last], tokens.ends[first:last] = (
            (known.starts[text[0]], known.ends[text[-1]]) if text else (place, place)
        )
        for at in range(first, last):
            # A token counts as a marker if it was one already, or is special where the other side has no text.
            is_outer = at < bare.text_range[0] or at >= bare.text_range[1]
            is_marker = is_outer or (bare.entries[at].kind == "special" and not text)
            tokens.kinds[at] = INSERTED if is_marker else KINDS.index(bare.entries[at].kind)
        own = [at for at in range(first, last) if tokens.kinds[at] != INSERTED]
        entries = [guide.entries[at] for at in text], [bare.entries[at] for at in own]
        spelled = [without_whitespace(b"".join(entry.data for entry in each)) for each in entries]
        is_vague = any(entry.kind == "unknown" and entry.data for each in entries for entry in each)
        fault = TOKEN_FAULTS.index("not-in-text" if spelled[0] != spelled[1] and not is_vague else None)
        lacking = tokens.faults[first:last] == TOKEN_FAULTS.index("not-in-vocabulary")
        tokens.faults[first:last] = np.where(lacking, tokens.faults[first:last], fault)
    tokens.place_inserted(len(bare.data))
    return bare.with_tokens(tokens)


def _blocks(one: list[int], other: list[int]) -> Iterator[Block]:
    """The runs of equal and of differing ids. There are none if too many ids differ to compare quickly."""
    if len(one) == len(other) and _is_renaming(one, other):
        for is_equal, run in groupby(range(len(one)), lambda at: one[at] == other[at]):
            places = list(run)
            yield is_equal, places[0], places[-1] + 1, places[0], places[-1] + 1
        return
    head, tail = shared_ends(one, other)
    mine, theirs = one[head : len(one) - tail], other[head : len(other) - tail]
    if max(len(mine), len(theirs)) > _MOST_DIFFED:
        return
    yield True, 0, head, 0, head
    for tag, low, high, first, last in SequenceMatcher(None, mine, theirs, autojunk=False).get_opcodes():
        yield tag == "equal", head + low, head + high, head + first, head + last
    yield True, len(one) - tail, len(one), len(other) - tail, len(other)


def _is_renaming(one: list[int], other: list[int]) -> bool:
    """Whether each id always stands opposite the same one, and most stand opposite themselves."""
    pairs = set(zip(one, other, strict=True))
    return len(pairs) == len(set(one)) and sum(mine != theirs for mine, theirs in pairs) <= max(2, len(pairs) // 3)


def better_readers(run: SideRun, sides: Sequence[Side]) -> Iterator[str]:
    """A note for ids that don't spell the text as they were read, but do with another side's vocabulary."""
    if run.side.has_vocabulary or run.result.recorded or not run.tokens.faults.any():
        return
    for index, side in enumerate(sides):
        with suppress(InspectorError):
            read = (
                result_of(run.side, run.text, Encoding(run.tokens.ids.tolist()), [side])
                if side.has_vocabulary
                else None
            )
            if read and not read.tokens.faults.any():
                name = letter(index)
                yield (
                    f"These ids do spell the text with the vocabulary of {name}. Put {name} first to read them with it."
                )
                return
