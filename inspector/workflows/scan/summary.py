"""Turn a scan's tally and causes into its report and verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from inspector.comparison.relatedness import unrelated_findings
from inspector.datasets.documents import Document, Row
from inspector.datasets.reading import Reader, Shard
from inspector.diagnose.catalogue import worst_first
from inspector.diagnose.checks.loss_mask import BadLabels
from inspector.model.errors import InspectorError
from inspector.model.findings import Facts, Finding, Words
from inspector.model.limits import VARIED_BYTES
from inspector.model.report import Case, Report, Settings, SideResult
from inspector.model.scan import CauseCount, Place, ScanBody, Usage
from inspector.model.text import check_text, count, literal
from inspector.model.wording import letter, listed
from inspector.workflows.scan.causes import CauseFinder, FoundCause, settings_for
from inspector.workflows.scan.journal import Journal
from inspector.workflows.scan.tally import Measure, Tally
from inspector.workflows.scan.workers import ScanSides

_MEASURES: tuple[Measure, ...] = ("documents", "bytes", "tokens", "unknown")


@dataclass
class Counts:
    """What the pass over the corpus produced."""

    shards: list[Shard]
    tally: Tally = field(default_factory=Tally)
    journal: Journal = field(default_factory=Journal)
    ending: str | None = None  # how it ended, if that was early
    error: str | None = None


def summarize(opening: Report, sides: ScanSides, counts: Counts, finder: CauseFinder) -> Report[ScanBody]:
    tally, journal = counts.tally, counts.journal
    causes = finder.find(tally)
    examined, mismatches = len(finder.examined), tally.problems["mismatch"]
    is_sampled, drawn = examined < mismatches, min(examined, len(tally.random.kept))
    findings = [_finding(cause, examined if is_sampled else None) for cause in causes]
    if tally.documents:
        findings += unrelated_findings(sides.pairs())
    findings += _label_findings(tally, sides, finder)
    totals, scripts = _usage(tally, sorted(sides.related))
    body = ScanBody(
        documents=max(tally.documents, tally.training_rows),
        mismatched=tally.mismatched,
        crashed=tally.problems["crash"],
        unjoined=tally.problems["join-boundary"],
        bad_rows=tally.problems["bad-row"],
        partial=bool(counts.ending),
        error=counts.error,
        files=len(counts.shards),
        columns=sorted({name for shard in counts.shards for name in shard.columns.text}),
        examined=examined,
        sampled=is_sampled,
        totals=totals,
        scripts=scripts,
        causes=_cause_counts(causes, mismatches, drawn, sampled=is_sampled),
        first_rows=[row for _, rows in sorted(journal.first.items()) for row in rows],
        row_counts=dict(sorted(journal.counts.items())),
        case_at=partial(_case_at, counts.shards, [result.spec for result in opening.sides], opening.settings),
        all_rows=journal,
    )
    verdict = _verdict(tally, sides, opening.sides)
    verdict = f"Partial, {counts.ending}: {verdict}" if counts.ending else verdict
    shown = _most_telling(causes, tally, finder) or opening
    return replace(shown, verdict=verdict, findings=worst_first(findings), not_run=[]).with_body(body)


@dataclass(frozen=True)
class BadRows(Facts):
    code = "loss-mask"
    fault: BadLabels
    place: Place

    def words(self, sides: Sequence[int]) -> Words:
        what, fix = self.fault.explained
        return f"The row at {literal(str(self.place))} {what}", fix


@dataclass(frozen=True)
class EndsCutOff(Facts):
    code = "loss-mask"
    rows: int
    length: int

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"Truncation to {self.length:,} tokens would leave {count(self.rows, 'row')} with no end to a reply.",
            "Raise the length, or drop those rows. The CSV export lists them.",
        )


def _label_findings(tally: Tally, sides: ScanSides, finder: CauseFinder) -> Iterator[Finding]:
    reader = [min(sides.related, default=0)]
    for kind, (document, fault) in sorted(tally.label_faults.items()):
        finding = BadRows(fault, document.place).finding(reader, count=tally.label_counts[kind], kind=kind)
        example = finder.on_labels(document)
        yield replace(finding, example=example, witness=example.text) if example else finding
    if sides.max_length and (rows := tally.problems["loses-end"]):
        yield EndsCutOff(rows, sides.max_length).finding(reader, "warning", count=rows, kind="truncated")


def _most_telling(causes: list[FoundCause], tally: Tally, finder: CauseFinder) -> Report | None:
    """The witness of the commonest error, or else of any cause, or else a short document."""
    for cause in sorted(causes, key=lambda cause: cause.finding.severity != "error"):
        if cause.finding.example:
            return cause.finding.example
    for document in (kept.document for kept in tally.typical.kept):
        if document.size <= VARIED_BYTES and not tally.problems["crash"]:
            return finder.run(document, settings_for(document, finder.settings))[1]
    return None


def _verdict(tally: Tally, sides: ScanSides, results: list[SideResult]) -> str:
    documents, clauses = count(tally.documents, "document"), []
    pairs = sides.pairs() if tally.documents else []
    for head in sorted({pair.first for pair in pairs if pair.related}):
        family = [pair.second for pair in pairs if pair.related and pair.first == head]
        same = [
            side for side in (head, *family) if tally.total("documents", side) and not tally.faults["mismatch", side]
        ]
        if len(same) > 1:
            has_crashed = any(tally.faults["crash", side] for side in same)
            clauses.append(f"{listed(same)} agree on {'the rest' if has_crashed else documents}")
        for side in family:
            if differing := tally.faults["mismatch", side]:
                share = _percent(differing / tally.documents)
                clauses.append(
                    f"{listed([head, side])} should match but differ on {differing:,} of {documents} ({share})"
                )
    for first, second, related in pairs:
        if not related:
            ours, theirs = (count(tally.total("tokens", side), "token") for side in (second, first))
            clauses.append(
                f"{letter(second)} is unrelated to {letter(first)}, with {ours} to its {theirs} in {documents}"
            )
    if tally.documents and not pairs:
        side = min(sides.related)
        clauses.append(f"{letter(side)} turns {documents} into {count(tally.total('tokens', side), 'token')}")
    crashes = [
        f"{letter(side)} crashed on {number:,} of {documents}"
        for (problem, side), number in sorted(tally.faults.items())
        if problem == "crash"
    ]
    clauses = crashes + clauses
    if unjoined := tally.problems["join-boundary"]:
        clauses.append(f"prompt and completion don't join up in {count(unjoined, 'document')}")
    if rows := tally.training_rows:
        wrong = tally.problems["loss-mask"]
        clauses.append(
            f"the labels are wrong in {wrong:,} of {count(rows, 'row')}"
            if wrong
            else f"the labels of {count(rows, 'row')} are sound"
        )
    if cut := tally.problems["loses-end"]:
        clauses.append(f"{count(cut, 'row')} would lose the end of a reply at {sides.max_length:,} tokens")
    if bad := tally.problems["bad-row"]:
        clauses.append(f"{count(bad, 'row')} could not be read")
    if failed := [index for index, result in enumerate(results) if result.could_not_run]:
        clauses.append(f"{listed(failed)} could not run")
    if not tally.documents and not tally.training_rows:
        clauses.append("no document was scanned")
    verdict = "; ".join(clauses)
    return f"{verdict[0].upper()}{verdict[1:]}." if tally.training_rows else f"{verdict}."


def _percent(share: float) -> str:
    """A share that is never rounded to 0% or 100%."""
    return "under 0.1%" if share < 0.001 else "over 99.9%" if 0.999 < share < 1 else f"{share:.1%}".replace(".0", "")


def _usage(tally: Tally, sides: list[int]) -> tuple[list[Usage], list[Usage]]:
    """Each side's totals, and the same for each writing system, the largest first."""

    def row(side: int, script: str | None) -> Usage:
        documents, size, tokens, unknown = (
            tally.usage[measure, side, script] if script else tally.total(measure, side) for measure in _MEASURES
        )
        return Usage(side, script, documents, size, tokens, unknown, round(size / tokens, 3) if tokens else None)

    scripts = sorted({key[2] for key in tally.usage}, key=lambda each: (-tally.usage["bytes", sides[0], each], each))
    return [row(side, None) for side in sides], [row(side, script) for script in scripts for side in sides]


def _cause_counts(causes: list[FoundCause], mismatches: int, drawn: int, *, sampled: bool) -> list[CauseCount]:
    def row(cause: FoundCause) -> CauseCount:
        finding, is_sampled = cause.finding, sampled and cause.drawn is not None
        estimate = round(cause.drawn / drawn * mismatches) if is_sampled and cause.drawn else None
        place = cause.example.document.place
        return CauseCount(finding.code, finding.sides, finding.count, estimate, is_sampled, finding.witness, place)

    return [row(cause) for cause in causes if cause.finding.code != "loader-override"]


def _finding(cause: FoundCause, sample: int | None) -> Finding:
    finding = replace(cause.finding, span=None)  # the span is in its own example, not in the report's text
    if sample and cause.drawn is not None and finding.code != "loader-override":
        return replace(finding, message=f"{finding.message} Its count is from a sample of {sample} mismatches.")
    return finding


def _case_at(shards: list[Shard], specs: list[str], settings: Settings, place: Place) -> Case:
    """Read one document again, to open it."""
    shard = next(shard for shard in shards if shard.name == place.file)
    row = next((row for row in Reader(shard).rows() if row.place >= place), None)
    document = shard.columns.document(row) if isinstance(row, Row) and row.place == place else None
    if not isinstance(document, Document):
        raise InspectorError(f"{place.file} has changed since the scan. Scan it again.")
    check_text(document.text)
    specs = [*specs, *filter(None, [document.ids_spec])]
    return Case(document.text, specs, settings_for(document, settings), chat=document.chat)
