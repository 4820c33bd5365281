"""What the Compare page's editor holds, and the report on it."""

from functools import partial

from inspector.comparison.running import Comparer
from inspector.comparison.side import Side
from inspector.comparison.verdict import assemble
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_WORKERS
from inspector.model.report import Case, Report, SideResult
from inspector.model.settings import Settings
from inspector.model.text import check_text
from inspector.runtime.jobs import Job
from inspector.ui.editor import Editor
from inspector.ui.inquiry import Attempt, Inquiry, Snapshot, attempt
from inspector.ui.messages import Sight

_LONG_TEXT = 20_000  # characters. A longer one runs in workers of its own, or a key would wait for them.
_WAIT_SECONDS = 0.05
_PENDING_SECONDS = 0.1
_COLD_SECONDS = 0.5
_Request = tuple[tuple[Side, ...], str, Settings, Case | None]


class TextEditor(Editor):
    def __init__(self) -> None:
        super().__init__()
        self.typed = self.text = ""  # these differ while what was typed is refused
        self._comparer = Comparer()
        self._twins: dict[Side, Side] = {}
        self._reported: _Request | None = None
        self._running: tuple[_Request, tuple[Side, ...], Job[Attempt[Report]]] | None = None

    def write(self, typed: str, *, is_key: bool) -> None:
        self.typed, self.problem, self.is_current = typed, None, False
        try:
            check_text(typed)
        except InspectorError as error:
            self.problem = str(error)
            return
        self.text = typed
        self._previewer.follow(typed, is_edit=is_key)
        if is_key:
            self._note_key(len(typed))

    def refresh(self, sides: tuple[Side, ...], settings: Settings, case: Case | None, sight: Sight | None) -> None:
        request = sides, self.text, settings, case
        self.is_current = _are_same(request, self._reported)
        if self.is_settled:
            self._end_preview()
            return
        # Pasted ids and a pair stand for the whole text, so they have no part to show.
        has_parts = sides and all(side.can_encode for side in sides) and settings.pair_at is None
        if sight and has_parts and len(self.text) > sight.room and (self.preview or not self.is_current):
            self.preview = self._previewer.preview(sides, settings, sight)
            if not self.is_paused:
                return
        elif sight:
            self._end_preview()
        self._run(request)
        if self.is_current and self._has_every_lane():
            self._end_preview()

    def _has_every_lane(self) -> bool:
        """Whether the report lacks none of the preview's lanes."""
        pairs = zip(self.preview.part.sides, self.report.sides, strict=False) if self.preview and self.report else ()
        return not any(part.has_tokens and whole.status == "pending" for part, whole in pairs)

    def _run(self, request: _Request) -> None:
        """One run at a time. One that has been typed over is left to end, and its report is dropped."""
        while True:
            if not self._running:
                sides = self._sides_to_run(request[0])
                self._running = request, sides, Job(partial(self._report_on, sides, request, self._patience(request)))
            asked, sides, job = self._running
            if not job.wait(0 if self.preview else _WAIT_SECONDS):
                return
            self._running = None
            if _are_same(asked, request):
                break
        self.report, self.failure = job.result().result, job.result().problem
        self._reported, self.is_current = request, True
        snapshot = Snapshot(sides, self.report, request[3])
        self.inquiry = self.inquiry or Inquiry(snapshot)
        self.inquiry.follow(snapshot)

    def _report_on(self, sides: tuple[Side, ...], request: _Request, patience: float) -> Attempt[Report]:
        """It fails where pasted ids spell too long a text. The cards must follow the sides all the same."""
        made = attempt(partial(self._comparer.report, sides, *request[1:], patience), None)
        results = (side.result("failed", "It has no text.") for side in sides)
        return Attempt(made.result or assemble("", Settings(), list(results)), made.problem)

    def _sides_to_run(self, sides: tuple[Side, ...]) -> tuple[Side, ...]:
        self._twins = {side: twin for side, twin in self._twins.items() if side in sides}
        if len(self.text) <= _LONG_TEXT or 2 * len(sides) > MAX_WORKERS:
            return sides
        self._twins = {side: self._twins.get(side) or side.twin() for side in sides}
        return tuple(self._twins.values())

    def _patience(self, request: _Request) -> float:
        """Long enough for warm sides, so that their lanes come together and the drawing doesn't blink."""
        warm = [side.is_warm for side in request[0]]
        if not self.is_current:
            return 1 + len(self.text) / 200_000 if all(warm) else _PENDING_SECONDS
        return _PENDING_SECONDS if any(warm) else _COLD_SECONDS  # each look takes a core from the loading

    @property
    def results(self) -> dict[Side, SideResult]:
        """Those of the last report, by the page's sides that it was made of."""
        return dict(zip(self._reported[0], self.report.sides, strict=True)) if self._reported and self.report else {}


def _are_same(one: _Request, other: _Request | None) -> bool:
    return other is not None and one[:3] == other[:3] and one[3] is other[3]
