"""Count what a data set trains on, and report the rows whose labels are wrong."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from inspector.datasets.documents import Document
from inspector.diagnose.label_faults import RowFault, TooLong, TrainsOnUnknown
from inspector.diagnose.labels import LabelRules, Reading, faults_at_length
from inspector.model.example import with_example
from inspector.model.findings import Facts, Finding, Words
from inspector.model.pasted_ids import TrainingRow
from inspector.model.report import Report
from inspector.model.scan import Place, Problem, ProblemRow
from inspector.model.text import count, literal
from inspector.model.training import STYLES, RoleShare, Style, Training
from inspector.model.wording import joined

_SHORTEST_BIN = 16
_AT_A_LENGTH = ("truncated", "would-cut")


@dataclass
class TrainingTally:
    rows: int = 0
    wrong: int = 0  # rows with an error
    cut: int = 0
    unsized: int = 0  # chats with images or sounds, whose length in tokens only the model's processor knows
    tokens: Counter[str] = field(default_factory=Counter)  # by role
    trained: Counter[str] = field(default_factory=Counter)
    styles: Counter[Style] = field(default_factory=Counter)
    lengths: Counter[int] = field(default_factory=Counter)
    faults: Counter[tuple[str, str]] = field(default_factory=Counter)  # rows, by code and kind
    first: dict[tuple[str, str], tuple[Document, RowFault]] = field(default_factory=dict)

    def add(self, later: "TrainingTally") -> None:
        self.rows, self.wrong = self.rows + later.rows, self.wrong + later.wrong
        self.cut, self.unsized = self.cut + later.cut, self.unsized + later.unsized
        for name in ("tokens", "trained", "styles", "lengths", "faults"):
            getattr(self, name).update(getattr(later, name))
        self.first = later.first | self.first

    def count_row(self, document: Document, rules: LabelRules, max_length: int | None) -> list[RowFault]:
        assert document.row
        reading = Reading(document.row, rules)
        is_wrong = any(fault.severity == "error" for fault in reading.faults)
        self.rows, self.wrong = self.rows + 1, self.wrong + is_wrong
        self.tokens.update(reading.tokens)
        self.trained.update(reading.trained)
        self.styles.update(() if is_wrong else reading.styles)
        self.keep(document, reading.faults)
        return reading.faults + self.count_length(document, document.row, reading.length, rules, max_length)

    def count_length(
        self, document: Document, row: TrainingRow, length: int, rules: LabelRules, max_length: int | None
    ) -> list[RowFault]:
        self.lengths[max(1 << (length - 1).bit_length(), _SHORTEST_BIN)] += 1
        if not max_length or length <= max_length:
            return []
        self.cut += 1
        self.keep(document, faults := list(faults_at_length(row, rules, max_length)))
        return faults

    def keep(self, document: Document, faults: list[RowFault]) -> None:
        for fault in faults:
            self.first.setdefault((fault.code, fault.kind), (document, fault))
            self.faults[fault.code, fault.kind] += 1

    def result(self, rules: LabelRules, max_length: int | None) -> Training | None:
        if not self.lengths:
            return None
        roles = [RoleShare(role, tokens, self.trained[role]) for role, tokens in sorted(self.tokens.items()) if tokens]
        totals = self.rows, self.tokens.total(), self.trained.total()
        styles, lengths = dict(self.styles.most_common()), dict(sorted(self.lengths.items()))
        return Training(*totals, styles, rules.is_wrapped, roles, lengths, max_length, self.cut)


def problem_rows(document: Document, faults: list[RowFault], side: int) -> Iterator[ProblemRow]:
    """At most one for its labels, and one for its length."""
    by_problem: dict[Problem, RowFault] = {}
    for fault in faults:
        if not isinstance(fault, TooLong | TrainsOnUnknown):
            by_problem.setdefault("loses-end" if fault.kind in _AT_A_LENGTH else "loss-mask", fault)
    for problem, fault in by_problem.items():
        yield ProblemRow(document.place, problem, [side], fault.at, f"It {fault.explained[0]}")


@dataclass(frozen=True)
class BadRows(Facts):
    code: str  # type: ignore[misc]
    fault: RowFault
    place: Place

    @property
    def summary(self) -> str | None:
        is_a_forecast = self.fault.kind == "truncated"  # the labels are sound as they stand
        return f"A cut at {self.fault.at:,} tokens would leave a reply with no end." if is_a_forecast else None

    def words(self, sides: Sequence[int]) -> Words:
        what, fix = self.fault.explained
        return f"The row at {literal(str(self.place))} {what}", fix


def row_findings(tally: TrainingTally, side: int, show: Callable[[Document], Report | None]) -> Iterator[Finding]:
    for (code, kind), (document, fault) in sorted(tally.first.items()):
        finding = BadRows(code, fault, document.place).finding(
            [side], fault.severity, count=tally.faults[code, kind], kind=kind
        )
        if kind not in _AT_A_LENGTH and document.row and (example := show(document)):
            span = next((found.span for found in example.findings if (found.code, found.kind) == (code, kind)), None)
            finding = replace(with_example(replace(finding, span=span), example), span=None)
        yield finding


def training_headline(tally: TrainingTally, training: Training) -> str:
    styles = joined(STYLES[style] for style in training.styles) + (", in wrapped blocks" if training.is_wrapped else "")
    trains = f"Trains on {training.trained:,} of {count(training.tokens, 'token')}"
    rows = count(tally.rows, "row")
    if tally.wrong:
        wrong = f"The labels are wrong in {tally.wrong:,} of {rows}."
        return f"{trains}. {wrong}" if training.tokens else wrong  # labels that don't line up are not counted
    return f"{trains}{': ' if training.styles else ''}{styles}. The labels of {rows} are sound."
