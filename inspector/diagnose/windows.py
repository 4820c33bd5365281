"""Ids that are one window over a long text, as `return_overflowing_tokens` and a stride make them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from numpy.typing import ArrayLike

from inspector.diagnose.side_run import SideRun
from inspector.diagnose.turns import as_characters
from inspector.model.findings import Facts, Finding, Words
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
        return self.start >= _FEWEST_LEFT_OUT and self.end < self.total


def window_in(whole: ArrayLike, part: ArrayLike, markers: tuple[int, int]) -> Window | None:
    """`markers` is how many ids are added before a text, and after it. Each window has those too."""
    (before, after), given, known = markers, as_characters(part), as_characters(whole)
    inner, text = (ids[before : len(ids) - after] for ids in (given, known))
    if not _SHORTEST <= len(inner) < len(text) or given != known[:before] + inner + known[len(known) - after :]:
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
    if pasted.side.is_encoding or not known.side.is_encoding:
        return None
    first, last = known.text_range
    window = window_in(known.tokens.ids, pasted.tokens.ids, (first, len(known.tokens) - last))
    if not window or not window.is_inner:
        return None
    return IsWindow(window, pasted.index).finding([one.index, other.index], "info", kind="window")
