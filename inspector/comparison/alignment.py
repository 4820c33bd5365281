"""Align any number of sides on the byte boundaries that they share, in linear time.

Shared boundaries cut the text into slots. Slot 2n is boundary n itself, which holds the tokens that cover no text,
and slot 2n + 1 is the text up to the next boundary. Sides are compared slot by slot, so one extra token marks only
its own slot.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from inspector.comparison.relatedness import Pair
from inspector.model.text import Column, Mask
from inspector.model.tokens import Divergences, Tokens


def align(text_bytes: int, sides: Mapping[int, Tokens], pairs: Iterable[Pair]) -> Divergences:
    shared = np.ones(text_bytes + 1, bool)
    shared[1:-1] = bool(sides)
    for tokens in sides.values():
        shared &= _boundaries(tokens, text_bytes)
    boundaries, rank = np.flatnonzero(shared), np.cumsum(shared) - 1
    slot_count = 2 * len(boundaries)
    slots = {
        side: 2 * rank[tokens.starts] + ~((tokens.starts == tokens.ends) & shared[tokens.starts])
        for side, tokens in sides.items()
    }
    counts = {side: np.bincount(slots[side], minlength=slot_count) for side in sides}

    members, mismatched = np.zeros((2, slot_count), np.int64)
    for first, second, are_related in pairs:
        one, other = sides[first], sides[second]
        if are_related and np.array_equal(one.ids, other.ids):
            continue  # whatever spans we derived, the model gets the same input
        differs = counts[first] != counts[second]
        # In the other slots the two sides' tokens pair off in order.
        mine, theirs = ~differs[slots[first]], ~differs[slots[second]]
        if are_related:
            unequal = one.ids[mine] != other.ids[theirs]
        else:
            unequal = (one.starts[mine] != other.starts[theirs]) | (one.ends[mine] != other.ends[theirs])
        differs[slots[first][mine][unequal]] = True
        members[differs] |= 1 << first | 1 << second
        mismatched[differs & are_related] |= 1 << first | 1 << second

    # A lone prefix space belongs with the differing word after it; an inserted marker is a divergence of its own.
    divergent = members > 0
    joins_next = divergent & np.append(divergent[1:], False) & (np.arange(slot_count) % 2 == 0)
    for side, tokens in sides.items():
        joins_next[slots[side][tokens.inserted]] = False
    last = np.flatnonzero(divergent & ~joins_next)
    first_slot = last - np.append(False, joins_next)[last]
    before = {side: np.append(0, np.cumsum(counts[side])) for side in sides}
    return Divergences(
        starts=boundaries[first_slot // 2],
        ends=boundaries[(last + 1) // 2],
        members=members[first_slot] | members[last],
        mismatched=mismatched[first_slot] | mismatched[last],
        token_ranges={side: np.column_stack([before[side][first_slot], before[side][last + 1]]) for side in sides},
        boundaries=boundaries,
        causes=np.zeros(len(last), np.int64),
    )


def _boundaries(tokens: Tokens, text_bytes: int) -> Mask:
    """The offsets where a token starts or ends, and that no other token spans."""
    edges = np.zeros(text_bytes + 1, bool)
    edges[tokens.starts] = edges[tokens.ends] = edges[[0, -1]] = True
    wide = tokens.ends > tokens.starts

    def tally(positions: Column) -> Column:
        return np.bincount(positions, minlength=text_bytes + 1)

    uncrossed: Mask = np.cumsum(tally(tokens.starts[wide] + 1) - tally(tokens.ends[wide])) == 0
    return edges & uncrossed
