"""Compare sides on one text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side
from inspector.diagnose.explanation import explain
from inspector.diagnose.shrinking import shrink_all
from inspector.model.errors import InspectorError
from inspector.model.report import Case, Report
from inspector.model.settings import Settings
from inspector.runtime.jobs import Progress


@dataclass(frozen=True)
class CompareRequest:
    sides: Sequence[Side]
    text: str
    settings: Settings
    shrink: bool = False
    case: Case | None = None  # the link or report that is being run again
    ignore: Sequence[str] = ()

    def with_pair(self, pair: str | None) -> "CompareRequest":
        """The report's text is then both texts, one after the other."""
        if pair is None:
            return self
        if self.settings.split_at is not None:
            raise InspectorError("A pair is split already. Give either a pair or the end of a prompt.")
        return replace(
            self, text=self.text + pair, settings=replace(self.settings, split_at=len(self.text), as_pair=True)
        )


def compare(request: CompareRequest, progress: Progress) -> Report:
    report = run_sides(request.sides, request.text, request.settings, request.case, progress)
    progress.update(0, "Looking for causes")
    report = explain(request.sides, report, request.case, ignored=request.ignore)
    progress.update(0, "Shrinking")
    return shrink_all(request.sides, report) if request.shrink else report
