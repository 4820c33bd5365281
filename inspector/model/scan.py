"""What a scan adds to a report. The report's text and tokens are those of the scan's most telling example."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from inspector.model.report import Body, Case, Kind, Report
from inspector.model.training import Training

Problem = Literal["mismatch", "different-vocabulary", "crash", "join-boundary", "loss-mask", "loses-end", "bad-row"]


class Place(NamedTuple):
    file: str
    line: int  # where the row starts; in Parquet, the row's number
    item: int = 0  # its number in a JSON array, which may be all on one line

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f", item {self.item}" if self.item else "")


class ProblemRow(NamedTuple):
    place: Place
    problem: Problem
    sides: list[int]
    token: int | None  # the index of the first token that differs
    detail: str  # the error, or how the document begins


@dataclass(frozen=True)
class Usage:
    """A side's token counts, over all documents that it could run on or over those in one writing system."""

    side: int
    script: str | None
    documents: int
    bytes: int
    tokens: int
    unknown: int
    bytes_per_token: float | None


@dataclass(frozen=True)
class CauseCount:
    code: str
    sides: list[int]
    documents: int  # among those examined
    estimate: int | None  # for the whole corpus; None if all were examined, or the cause is too rare to estimate
    sampled: bool
    example: str | None
    place: Place


@dataclass(frozen=True, kw_only=True)
class ScanBody(Body):
    kind: ClassVar[Kind] = "scan"
    title: ClassVar[str] = "Corpus scan"

    documents: int
    mismatched: int
    crashed: int
    unjoined: int
    bad_rows: int
    partial: bool
    error: str | None  # what kept the scan from checking all of the data, unless the user stopped it
    files: int
    columns: list[str]
    examined: int
    sampled: bool
    totals: list[Usage]
    scripts: list[Usage]
    causes: list[CauseCount]
    first_rows: list[ProblemRow]  # the first few with each problem
    row_counts: dict[Problem, int] = field(default_factory=dict)
    training: Training | None = None  # for rows with labels, for chats, and where a length was given
    # These two read from the corpus and from a temporary file, so they are not saved in the JSON report.
    case_at: Callable[[Place], Case] | None = field(default=None, repr=False, compare=False)
    all_rows: Iterable[ProblemRow] | None = field(default=None, repr=False, compare=False)

    def sides_agree(self, report: Report) -> bool:
        all_ran = not any(side.could_not_run for side in report.sides)
        return all_ran and self.documents > 0 and not self.mismatched and not self.crashed
