"""What the Compare and Chat pages' editors share: a key gets a preview, and a pause gets the whole report."""

import time
from abc import ABC, abstractmethod

from inspector.comparison.side import Side
from inspector.model.report import Case, Report
from inspector.model.settings import Settings
from inspector.ui.inquiry import Attempt, Inquiry
from inspector.ui.messages import Sight
from inspector.ui.preview import Preview, Previewer

_PAUSE_SECONDS = 0.35
_CHARACTERS_A_SECOND_OF_PAUSE = 500_000  # a run can't be called off, so a long one waits for a long pause


class Editor(ABC):
    def __init__(self) -> None:
        self.problem: str | None = None  # why what was typed is refused. The rest is then of the last good version.
        self.failure: str | None = None  # why there is no report
        self.report: Report | None = None
        self.inquiry: Inquiry | None = None
        self.preview: Preview | None = None  # drawn instead of the report, until that has caught up
        self.is_current = False  # whether the report is of what was last typed, though some sides may be pending
        self._previewer = Previewer()
        self._paused_at = 0.0

    @abstractmethod
    def refresh(self, sides: tuple[Side, ...], settings: Settings, case: Case | None, sight: Sight | None) -> None:
        """Move the work along, without waiting long. With no `sight`, it makes no preview and waits for no pause."""

    @property
    def explained(self) -> Attempt[Report] | None:
        """The report with its findings, once it has them."""
        return self.inquiry.explanation if self.inquiry else None

    @property
    def is_paused(self) -> bool:
        return time.monotonic() >= self._paused_at

    @property
    def is_settled(self) -> bool:
        """Whether every side has run on all that was typed."""
        return self.is_current and not (self.report and any(side.status == "pending" for side in self.report.sides))

    def _note_key(self, characters: int) -> None:
        self.is_current = False
        self._paused_at = time.monotonic() + _PAUSE_SECONDS + characters / _CHARACTERS_A_SECOND_OF_PAUSE

    def _end_preview(self) -> None:
        self.preview = None
        self._previewer.forget_edit()
