"""A scan's report. Its text and lanes are those of its most telling example."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import ClassVar

from inspector.analysis.corpus.documents import Place
from inspector.analysis.corpus.journal import Journal
from inspector.analysis.corpus.tally import Incident, Problem
from inspector.analysis.verdict import listed
from inspector.model.report import Case, Report, Table, letter
from inspector.model.text import literal

_MOST_EXAMPLE = 60  # characters
_Cell = str | int | float | None


@dataclass(frozen=True)
class Usage:
    """What one side made of the documents that it could run on, or of those in one script."""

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
    estimate: int | None  # for the whole corpus, where that is not the same; None too where it is too rare to tell
    sampled: bool
    example: str | None
    place: Place


@dataclass(frozen=True)
class Example:
    """A document that can be opened in Compare."""

    place: Place
    codes: list[str]
    opening: str
    case: Case


@dataclass(frozen=True, kw_only=True)
class ScanReport(Report):
    title: ClassVar[str] = "Corpus scan"

    documents: int
    mismatched: int
    crashed: int
    unjoined: int
    bad_rows: int
    partial: bool
    error: str | None  # what cut it short, other than a stop
    files: int
    columns: list[str]
    examined: int
    sampled: bool
    totals: list[Usage]
    scripts: list[Usage]
    causes: list[CauseCount]
    examples: list[Example] = field(repr=False)
    journal: Journal = field(repr=False, compare=False)

    @property
    def agree(self) -> bool:
        loaded = all(side.status not in ("failed", "held") for side in self.sides)
        return loaded and self.documents > 0 and not self.mismatched and not self.crashed

    @property
    def passed(self) -> bool:
        """What was not scanned has not passed."""
        return super().passed and not self.partial

    def additions(self) -> dict[str, object]:
        counts = "documents", "mismatched", "crashed", "unjoined", "bad_rows", "partial", "error", "files"
        return {name: getattr(self, name) for name in (*counts, "columns", "examined", "sampled")} | {
            "totals": [asdict(each) for each in self.totals],
            "scripts": [asdict(each) for each in self.scripts],
            "causes": [asdict(each) | {"place": each.place._asdict()} for each in self.causes],
            "first_rows": [
                each._asdict() | {"place": each.place._asdict()}
                for _, listed_rows in sorted(self.journal.first.items())
                for each in listed_rows
            ],
        }

    def tables(self) -> list[Table]:
        error = Table("What cut the scan short", ["error"], [[literal(self.error)]] if self.error else [])
        tables = [error, self.causes_table(), self.totals_table(), self.scripts_table(), *self.rows_tables()]
        return [table for table in tables if table.rows]

    def causes_table(self) -> Table:
        title = f"Causes, from a sample of {self.examined:,} mismatching documents" if self.sampled else "Causes"
        rows: list[list[_Cell]] = [
            [
                each.code,
                listed(each.sides),
                f"{each.documents:,} of the sample" if each.sampled else each.documents,
                *([_estimate(each)] if self.sampled else []),
                _excerpt(each.example),
                literal(str(each.place)),
            ]
            for each in self.causes
        ]
        return Table(title, ["cause", "sides", "documents", *["in all"] * self.sampled, "example", "from"], rows)

    def totals_table(self) -> Table:
        columns = ["side", "documents", "bytes", "tokens", "bytes per token", "unknown tokens"]
        return Table("Tokens", columns, [_usage_cells(each) for each in self.totals])

    def scripts_table(self) -> Table:
        """Left empty where it would only repeat the totals."""
        rows = [[each.script, *_usage_cells(each)] for each in self.scripts if len(self.scripts) > len(self.totals)]
        return Table("By each document's main script", ["script", *self.totals_table().columns], rows)

    def rows_tables(self) -> list[Table]:
        sorts: list[tuple[Problem, str, str]] = [
            ("mismatch", "Mismatching documents", "begins"),
            ("join-boundary", "Prompts and completions that don't join up", "begins"),
            ("crash", "Crashes", "error"),
            ("bad-row", "Bad rows", "reason"),
        ]
        return [self._rows_table(*sort) for sort in sorts]

    def _rows_table(self, problem: Problem, title: str, detail: str) -> Table:
        first = self.journal.first.get(problem, [])
        if len(first) < self.journal.counts[problem]:
            title += f": the first {len(first)} of {self.journal.counts[problem]:,}. The CSV export has them all"
        if problem == "bad-row":
            return Table(title, ["row", detail], [[literal(str(each.place)), _detail(each)] for each in first])
        rows: list[list[_Cell]] = [[literal(str(each.place)), listed(each.sides), _detail(each)] for each in first]
        return Table(title, ["row", "sides", detail], rows)

    def csv_rows(self) -> Iterator[Sequence[_Cell]]:
        """Every row with a problem, then whatever keeps an empty table from meaning agreement."""
        yield ["file", "line", "item", "problem", "sides", "first differing token", "detail"]
        for each in self.journal:
            file, line, item = each.place
            sides = " ".join(map(letter, each.sides))
            yield [_file_cell(file), line, item or None, each.problem, sides, each.token, literal(each.detail)]
        for index, side in enumerate(self.sides):
            if side.status in ("failed", "held"):
                yield [None, None, None, "not-loaded", letter(index), None, literal(side.error or "")]
        if self.partial:
            yield [None, None, None, "partial", None, None, self.verdict]


def _estimate(cause: CauseCount) -> _Cell:
    if not cause.sampled:
        return cause.documents
    return "rare" if cause.estimate is None else f"about {cause.estimate:,}"


def _usage_cells(usage: Usage) -> list[_Cell]:
    return [letter(usage.side), usage.documents, usage.bytes, usage.tokens, usage.bytes_per_token, usage.unknown]


def _excerpt(text: str | None) -> str | None:
    return None if text is None else literal(text[:_MOST_EXAMPLE]) + "…" * (len(text) > _MOST_EXAMPLE)


def _detail(incident: Incident) -> str | None:
    return literal(incident.detail) if incident.token is None else _excerpt(incident.detail)


def _file_cell(name: str) -> str:
    """Bare, for a script to open, unless a spreadsheet could take it for a formula or it hides something."""
    return name if literal(name) == f'"{name}"' and not name.lstrip().startswith(tuple("=+-@")) else literal(name)
