"""The slow questions about the report on screen: its findings, a place's stages, and a finding's shortest text.

They share the workers with typing, so each kind runs in the background, one at a time, and only when asked.
"""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from inspector.analysis.comparison import in_background
from inspector.analysis.explanation import explain
from inspector.analysis.lane import Lane
from inspector.analysis.shrinking import shrink
from inspector.analysis.stages import stages
from inspector.model.errors import InspectorError
from inspector.model.findings import CHECKS, Finding, NotRun
from inspector.model.report import Case, Report
from inspector.model.stages import Stage

Result = TypeVar("Result")
Span = tuple[int, int]

_GLANCE_SECONDS = 0.06


@dataclass(frozen=True)
class Answer(Generic[Result]):
    result: Result
    problem: str | None = None  # why the result is only a stand-in


@dataclass(frozen=True, eq=False)
class Snapshot:
    lanes: tuple[Lane, ...]
    report: Report
    case: Case | None


class _Errand(Generic[Result]):
    """Works on one question at a time, and remembers the last."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # downloads ask from another thread
        self._job: tuple[object, Future[Answer[Result]]] | None = None

    def answer(self, question: object) -> Answer[Result] | None:
        job = self._job
        return job[1].result() if job and job[0] == question and job[1].done() else None

    def pursue(self, question: object, work: Callable[[], Result], stand_in: Result) -> Answer[Result] | None:
        """Start the work unless it, or earlier work, is under way. Wait a moment for it."""
        with self._lock:
            if not self._job or (self._job[0] != question and self._job[1].done()):
                self._job = question, in_background(lambda: _attempt(work, stand_in))
            asked, future = self._job
        return future.result() if wait([future], _GLANCE_SECONDS).done and asked == question else None


def _attempt(work: Callable[[], Result], stand_in: Result) -> Answer[Result]:
    try:
        return Answer(work())
    except Exception as error:  # a fault of ours must not cost the lanes
        return Answer(stand_in, failure_message(error))


def failure_message(error: Exception) -> str:
    if isinstance(error, InspectorError):
        return str(error)
    logging.getLogger(__name__).error("The analysis failed", exc_info=error)
    return f"The analysis failed ({type(error).__name__}). Please report this, with a link."


class Inquiry:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.shrinking: int | None = None  # the finding's place in the explained report
        self.unshrunk: dict[int, str] = {}  # for each finding where it led nowhere, a few words on why
        self._explaining: _Errand[Report] = _Errand()
        self._staging: _Errand[list[Stage]] = _Errand()
        self._shrinking: _Errand[Finding] = _Errand()

    def turn_to(self, snapshot: Snapshot) -> None:
        """A shrink of the last report is dropped, so that it can't overwrite what was typed since."""
        if snapshot.report is not self.snapshot.report:
            self.snapshot, self.shrinking, self.unshrunk = snapshot, None, {}

    @property
    def explanation(self) -> Answer[Report] | None:
        return self._explaining.answer(self.snapshot)

    @property
    def fullest_report(self) -> Report:
        explanation = self.explanation
        return explanation.result if explanation else self.snapshot.report

    def stages_at(self, span: Span) -> Answer[list[Stage]] | None:
        return self._staging.answer((self.snapshot, span))

    def explained_report(self) -> Report:
        """Waits for as long as it takes."""
        snapshot, answer = self.snapshot, None
        while not answer:
            answer = self._explain(snapshot)
        return answer.result

    def advance(self, span: Span | None) -> Finding | None:
        """Move each open question along. Returns a finding, once, when it has been shrunk."""
        snapshot = self.snapshot
        if not (explanation := self._explain(snapshot)):
            return None
        report = explanation.result
        if span:
            self._staging.pursue((snapshot, span), lambda: stages(snapshot.lanes, report, *span), [])
        return None if self.shrinking is None else self._shrink(snapshot, report, self.shrinking)

    def _shrink(self, snapshot: Snapshot, report: Report, index: int) -> Finding | None:
        finding = report.findings[index]
        if not (
            answer := self._shrinking.pursue(
                (snapshot, index), lambda: shrink(snapshot.lanes, report, finding), finding
            )
        ):
            return None
        shrunk, self.shrinking = answer.result, None
        if shrunk.witness is None:
            self.unshrunk[index] = answer.problem or "It can't be shrunk."
        elif (shrunk.witness, shrunk.flags) == (report.text, report.settings.flags):
            self.unshrunk[index] = "No shorter text was found."
        return None if index in self.unshrunk else shrunk

    def _explain(self, snapshot: Snapshot) -> Answer[Report] | None:
        report = snapshot.report
        checks = [NotRun(code, side, "The analysis failed.") for side in range(len(report.sides)) for code in CHECKS]
        unchecked = replace(report, not_run=checks)
        return self._explaining.pursue(snapshot, lambda: explain(snapshot.lanes, report, snapshot.case), unchecked)
