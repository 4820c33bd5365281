"""The slow questions about the report on screen: its findings, a place's stages, and a finding's shortest text.

They use the same workers as typing does. So each kind runs in the background, one at a time, and only when asked.
"""

import itertools
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeVar

from inspector.comparison.side import Side
from inspector.diagnose.explanation import explain
from inspector.diagnose.shrinking import shrink
from inspector.diagnose.stages import stages
from inspector.model.errors import InspectorError
from inspector.model.findings import Finding
from inspector.model.report import Case, Report
from inspector.model.settings import Witness
from inspector.model.stages import Stage
from inspector.runtime.jobs import LatestJob

Result = TypeVar("Result")
Span = tuple[int, int]
versions = itertools.count(1)  # they number reports, so that a click counts only for the one that the user saw
_PATIENCE_SECONDS = 0.02  # the next key waits for as long


@dataclass(frozen=True)
class Attempt(Generic[Result]):
    result: Result
    problem: str | None = None  # set if the work failed, and the result is only a fallback


@dataclass(frozen=True, eq=False)
class Snapshot:
    sides: tuple[Side, ...]
    report: Report
    case: Case | None
    is_explained: bool = False  # whether the report has its findings already, as a chat's does
    version: int = field(default_factory=lambda: next(versions))


def attempt(work: Callable[[], Result], fallback: Result) -> Attempt[Result]:
    """A bug in our analysis must not take the lanes or the editor off the page."""
    try:
        return Attempt(work())
    except Exception as error:
        return Attempt(fallback, failure_message(error))


def failure_message(error: Exception) -> str:
    if isinstance(error, InspectorError):
        return str(error)
    logging.getLogger(__name__).error("The analysis failed", exc_info=error)
    return f"The analysis failed ({type(error).__name__}). Please report this, with a link."


class Inquiry:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.shrinking: int | None = None  # the finding's place in the explained report
        self.unshrunk: dict[int, str] = {}  # for each finding that could not be shrunk, the reason
        self._explaining: LatestJob[Attempt[Report]] = LatestJob()
        self._staging: LatestJob[Attempt[list[Stage]]] = LatestJob()
        self._shrinking: LatestJob[Attempt[Finding]] = LatestJob()

    def follow(self, snapshot: Snapshot) -> None:
        """A shrink of the last report is dropped, so that it can't overwrite what was typed since."""
        if snapshot.report is not self.snapshot.report:
            self.snapshot, self.shrinking, self.unshrunk = snapshot, None, {}

    @property
    def explanation(self) -> Attempt[Report] | None:
        return Attempt(self.snapshot.report) if self.snapshot.is_explained else self._explaining.peek(self.snapshot)

    @property
    def fullest_report(self) -> Report:
        explanation = self.explanation
        return explanation.result if explanation else self.snapshot.report

    def stages_at(self, span: Span) -> Attempt[list[Stage]] | None:
        return self._staging.peek((self.snapshot, span))

    def advance(self, span: Span | None) -> Witness | None:
        """Move each open question along. Returns a witness, once, when a finding has been shrunk."""
        snapshot = self.snapshot
        if not (explanation := self.explain()):
            return None
        report = explanation.result
        if span:
            work = partial(attempt, lambda: stages(snapshot.sides, report, *span), list[Stage]())
            self._staging.result((snapshot, span), work, _PATIENCE_SECONDS)
        return None if self.shrinking is None else self._shrink(snapshot, report, self.shrinking)

    def _shrink(self, snapshot: Snapshot, report: Report, index: int) -> Witness | None:
        finding = report.findings[index]
        work = partial(attempt, lambda: shrink(snapshot.sides, report, finding), finding)
        if not (answer := self._shrinking.result((snapshot, index), work, _PATIENCE_SECONDS)):
            return None
        shrunk, self.shrinking = answer.result, None
        if not (witness := shrunk.shown_by):
            self.unshrunk[index] = answer.problem or "It can't be shrunk."
        elif witness == (report.text, report.settings):
            self.unshrunk[index] = "No shorter text was found."
        return None if index in self.unshrunk else witness

    def explain(self) -> Attempt[Report] | None:
        sides, report, case = self.snapshot.sides, self.snapshot.report, self.snapshot.case
        work = partial(attempt, lambda: explain(sides, report, case), report)
        return self.explanation or self._explaining.result(self.snapshot, work, _PATIENCE_SECONDS)
