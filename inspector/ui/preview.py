"""Provisional lanes: the tokens of only that part of a long text which is on the screen.

A tokenizer may cut the part otherwise than it cuts the whole. So a preview is only ever drawn, and is never a report.
"""

from dataclasses import dataclass, replace

import numpy as np

from inspector.comparison.running import Comparer
from inspector.comparison.side import Side
from inspector.model.report import Report, SideResult
from inspector.model.settings import Settings
from inspector.ui.messages import Sight

_LEAD_BYTES = 32  # above the screen, where a prefix space or a start marker of the part's own does no harm
_PATIENCE_SECONDS = 0.25


@dataclass(frozen=True)
class Window:
    """Offsets into a text's bytes. The lanes begin at `top`."""

    start: int
    top: int
    end: int


@dataclass(frozen=True, eq=False)
class Preview:
    part: Report
    window: Window
    edit: int | None  # where the text changed, in bytes


def first_difference(one: bytes, other: bytes) -> int:
    size = min(len(one), len(other))
    differs = np.frombuffer(one, np.uint8, size) != np.frombuffer(other, np.uint8, size)
    return int(differs.argmax()) if differs.any() else size


def window_on(data: bytes, sight: Sight, edit: int | None) -> Window:
    """It begins where the lanes do, so that they hold still, unless the edit is somewhere else."""

    def after(offset: int, characters: int) -> int:
        return offset + len(data[offset : offset + 4 * characters].decode(errors="ignore")[:characters].encode())

    def edge(offset: int) -> int:
        offset = min(max(offset, 0), len(data))
        while offset < len(data) and data[offset] & 0xC0 == 0x80:
            offset -= 1
        return offset

    top, margin = edge(sight.start), sight.room // 8
    looked_at = top if edit is None else edge(edit)
    if not top <= looked_at <= after(top, sight.room) or top == len(data):
        top = edge(looked_at - margin)
        top = top and max(data.find(b" ", top, looked_at), top)
    return Window(edge(top - _LEAD_BYTES), top, max(after(top, sight.room), after(looked_at, margin)))


class Previewer:
    def __init__(self) -> None:
        self._comparer = Comparer()
        self._text, self._data = "", b""
        self._edit: int | None = None
        self._latest: tuple[object, Report, Preview] | None = None

    def follow(self, text: str, *, is_edit: bool) -> None:
        if text is not self._text:
            earlier, self._text, self._data = self._data, text, text.encode()
            self._edit = first_difference(earlier, self._data) if is_edit else None

    def forget_edit(self) -> None:
        """The whole text has been drawn, so the user may scroll away from it."""
        self._edit = self._latest = None

    def preview(
        self, sides: tuple[Side, ...], settings: Settings, sight: Sight, whole: Report | None = None
    ) -> Preview:
        """A chat's last `whole` report lends its roles and its mask."""
        request = self._text, sides, settings
        earlier = self._latest if self._latest and self._latest[0] == request else None
        window = earlier[2].window if earlier else window_on(self._data, sight, self._edit)
        text, split_at = self._data[window.start : window.end].decode(), settings.split_at
        if split_at is not None:
            split_at -= len(self._data[: window.start].decode())
        settings = replace(settings, split_at=split_at if 0 <= (split_at or 0) <= len(text) else None)
        patience = _PATIENCE_SECONDS if not earlier and any(side.is_warm for side in sides) else 0
        part = self._comparer.report(sides, text, settings, None, patience)
        if earlier and earlier[1] is part:
            return earlier[2]
        marked = self._with_marks(part, window, whole) if whole else part
        self._latest = request, part, Preview(marked, window, self._edit)
        return self._latest[2]

    def _with_marks(self, part: Report, window: Window, whole: Report) -> Report:
        earlier = whole.text.encode()
        edit, growth = first_difference(earlier, self._data), len(self._data) - len(earlier)

        def marked(side: SideResult, then: SideResult) -> SideResult:
            if not len(then.tokens):
                return side
            starts = side.tokens.starts + window.start
            starts = np.where(starts < edit, starts, np.maximum(starts - growth, edit - 1))
            was = np.searchsorted(then.tokens.ends, starts, "right").clip(max=len(then.tokens) - 1)
            moved = (replace(turn, tokens=tuple(np.searchsorted(was, turn.tokens).tolist())) for turn in then.turns)
            turns = [turn for turn in moved if turn.tokens[0] < turn.tokens[1]]
            mask = then.assistant_mask and [then.assistant_mask[index] for index in was]
            return replace(side, turns=turns, assistant_mask=mask)

        return replace(part, sides=list(map(marked, part.sides, whole.sides)))
