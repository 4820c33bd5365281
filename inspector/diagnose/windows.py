"""Ids that are one window over a long text, as `return_overflowing_tokens` and a stride make them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from inspector.comparison.side import Side
from inspector.diagnose.side_run import SideRun
from inspector.diagnose.turns import as_characters
from inspector.model.findings import Facts, Finding, Words
from inspector.model.tokens import Tokens
from inspector.model.wording import letter

_SHORTEST = 4  # tokens
_FEWEST_LEFT_OUT = 3  # ids[1:-1] is a slip, made to remove markers that were not there


class Window(NamedTuple):
    start: int
    end: int
    total: int

    @property
    def is_inner(self) -> bool:
        """The first and the last window look like a text that was cut off, until the others are seen."""
        return self.start >= _FEWEST_LEFT_OUT and self.start + _SHORTEST <= self.end < self.total


class Frame(NamedTuple):
    """What each window has around its part of the text."""

    before: int = 0  # ids: the markers, and a pair's first text
    after: int = 0
    pad: int | None = None

    @classmethod
    def of(cls, side: Side, tokens: Tokens, start: int = 0) -> "Frame":
        """From its tokens for a text, of which the windows move over the part from `start` on, in bytes."""
        inner, roles = np.flatnonzero(~tokens.inserted & (tokens.starts >= start)).tolist(), side.setup().roles
        pad = roles.tokens["pad"].id if roles and "pad" in roles.tokens else None
        return cls(inner[0], len(tokens) - inner[-1] - 1, pad) if inner else cls()


def window_in(whole: ArrayLike, part: ArrayLike, frame: Frame) -> Window | None:
    (before, after, pad), given, known = frame, as_characters(part), as_characters(whole)
    given = given.strip(chr(pad)) if pad is not None and chr(pad) not in known else given
    inner, text = (ids[before : len(ids) - after] for ids in (given, known))
    if not inner or len(inner) >= len(text) or given != known[:before] + inner + known[len(known) - after :]:
        return None
    start = len(text) - len(inner) if text.endswith(inner) else text.find(inner)
    return Window(start, start + len(inner), len(text)) if start >= 0 else None


@dataclass(frozen=True)
class IsWindow(Facts):
    code = "truncation"
    window: Window
    side: int

    @property
    def summary(self) -> str:
        start, end, total = self.window
        return f"{letter(self.side)} is a window over this text, with tokens {start:,} to {end - 1:,} of its {total:,}."

    def words(self, sides: Sequence[int]) -> Words:
        return f"{self.summary} The rest is taken to be in other windows.", None


def pasted_window(one: SideRun, other: SideRun) -> Finding | None:
    known, pasted = (one, other) if one.side.is_encoding else (other, one)
    if pasted.side.is_encoding or not known.can_be_asked:
        return None
    frame = Frame.of(known.side, known.tokens, len(known.text[: known.settings.pair_at or 0].encode()))
    window = window_in(known.tokens.ids, pasted.tokens.ids, frame)
    if not window or not window.is_inner:
        return None
    return IsWindow(window, pasted.index).finding([one.index, other.index], "info", kind="window")
