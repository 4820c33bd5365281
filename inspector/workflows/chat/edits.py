"""Where two rendered texts differ, and how one side's tokens are moved over another side's text.

Both texts hold the same messages, so only the short parts between the messages are compared.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from inspector.model.text import Column, Mask, shared_ends, to_characters
from inspector.model.tokens import TOKEN_FAULTS, Tokens
from inspector.workflows.chat.contents import Content

_UNITS = re.compile(rb"<[^<>\s]{1,40}>|[\w\x80-\xff]+|.", re.S)  # a control token, a word, or one ASCII character
_MOST_PAIRS = 250_000  # pairs of units to compare; a longer part counts as one edit
_LEAST_MATCH = 4  # bytes; less than this between two edits is a coincidence


class Edit(NamedTuple):
    """Some bytes of the base text, and what the other text has in their place."""

    start: int
    end: int
    own_start: int
    own_end: int


def edits_between(base: bytes, own: bytes, contents: Sequence[Content], own_contents: Sequence[Content]) -> list[Edit]:
    if base == own:
        return []
    twins = {each.number: each for each in own_contents}
    edits: list[Edit] = []
    at = own_at = 0
    for one in contents:
        other = twins.get(one.number)
        is_in_order = other and one.start >= at and other.start >= own_at
        if other and is_in_order and base[one.start : one.end] == own[other.start : other.end]:
            edits += _moved(_edits(base[at : one.start], own[own_at : other.start]), at, own_at)
            at, own_at = one.end, other.end
    return [*edits, *_moved(_edits(base[at:], own[own_at:]), at, own_at)]


def _moved(edits: list[Edit], by: int, own_by: int) -> Iterator[Edit]:
    return (Edit(a + by, b + by, c + own_by, d + own_by) for a, b, c, d in edits)


@lru_cache(maxsize=8)  # a template repeats itself from turn to turn
def _edits(base: bytes, own: bytes) -> list[Edit]:
    one, other = _UNITS.findall(base), _UNITS.findall(own)
    # From the end first, so that a turn which only one text has starts with its own header.
    tail, head = shared_ends(one[::-1], other[::-1])
    edges, own_edges = (list(accumulate(map(len, units), initial=0))[head:] for units in (one, other))
    one, other = one[head : len(one) - tail], other[head : len(other) - tail]
    blocks = [("replace", 0, len(one), 0, len(other))] if one or other else []
    if len(one) * len(other) <= _MOST_PAIRS:
        blocks = list(SequenceMatcher(None, one, other, autojunk=False).get_opcodes())
    edits: list[Edit] = []
    for tag, low, high, own_low, own_high in blocks:
        edit = Edit(edges[low], edges[high], own_edges[own_low], own_edges[own_high])
        if tag != "equal" and edits and edit.start - edits[-1].end < _LEAST_MATCH:
            edits[-1] = edits[-1]._replace(end=edit.end, own_end=edit.own_end)
        elif tag != "equal":
            edits.append(edit)
    return edits


def overlap(starts: Column, ends: Column, lows: Column, highs: Column, *, touching: bool = False) -> Mask:
    """Which spans meet one of some sorted ranges."""
    following = np.searchsorted(highs, starts, "left" if touching else "right")
    return np.append(lows, np.iinfo(np.int64).max)[following] < ends + touching


class Overlay:
    """Maps a side's own text onto the base text. What only the side has gets an empty span at its place."""

    def __init__(self, base: bytes, own: bytes, edits: list[Edit]) -> None:
        self.base, self.own, self.edits = base, own, edits
        # With an empty edit before the text, so that every offset has one before it.
        self._starts, self._ends, self._own_starts, self._own_ends = np.array([(-1,) * 4, *edits], np.int64).T

    def spans(self, starts: Column, ends: Column) -> tuple[Column, Column]:
        at = np.searchsorted(self._own_starts, starts, "right") - 1
        new_starts = np.where(
            starts < self._own_ends[at], self._starts[at], starts - self._own_ends[at] + self._ends[at]
        )
        at = np.searchsorted(self._own_starts, ends) - 1
        new_ends = np.maximum(ends - self._own_ends[at], 0) + self._ends[at]
        new_ends = np.maximum.accumulate(np.where(starts == ends, new_starts, new_ends))
        return new_starts, new_ends

    def span(self, span: list[int] | None) -> list[int] | None:
        return span and [int(edge[0]) for edge in self.spans(np.array(span[:1]), np.array(span[1:]))]

    def tokens(self, tokens: Tokens) -> Tokens:
        if not self.edits:
            return tokens
        starts, ends = self.spans(tokens.starts, tokens.ends)
        changed = overlap(tokens.starts, tokens.ends, self._own_starts, self._own_ends) & ~tokens.inserted
        faults = np.where(changed & (tokens.faults == 0), TOKEN_FAULTS.index("not-in-text"), tokens.faults).astype(
            np.uint8
        )
        reported = tokens.reported
        if reported is not None:  # offsets move with their tokens, so a wrong one stays wrong by as much
            shift = to_characters(self.base, starts, ends) - to_characters(self.own, tokens.starts, tokens.ends)
            reported = np.where((reported < 0) | tokens.inserted[:, None], reported, np.maximum(reported + shift, 0))
        moved = replace(
            tokens, starts=starts, ends=ends, exact=tokens.exact & ~changed, faults=faults, reported=reported
        )
        moved.place_inserted(len(self.base))
        return moved
