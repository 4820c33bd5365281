"""Turn a scan's tally and causes into its report and verdict."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from inspector.comparison.relatedness import unrelated_findings
from inspector.comparison.verdict import without_text
from inspector.datasets.documents import Document, Row
from inspector.datasets.reading import Reader, Shard
from inspector.diagnose.accepting import as_reported
from inspector.model.checks import Checklist
from inspector.model.errors import InspectorError
from inspector.model.findings import Finding
from inspector.model.limits import VARIED_BYTES
from inspector.model.report import Case, Report
from inspector.model.scan import CauseCount, Place, ScanBody, Usage
from inspector.model.settings import Settings
from inspector.model.text import check_text, count
from inspector.model.wording import sentences
from inspector.workflows.chat.lost_template import NoTemplate, lost_templates
from inspector.workflows.scan.causes import CauseFinder, FoundCause, settings_for
from inspector.workflows.scan.chat_checks import chat_findings
from inspector.workflows.scan.sweep import Sweep
from inspector.workflows.scan.tally import Measure, Tally
from inspector.workflows.scan.training import row_findings
from inspector.workflows.scan.verdict import answer_scan, headline
from inspector.workflows.scan.workers import ScanSides

_MEASURES: tuple[Measure, ...] = ("documents", "bytes", "tokens", "unknown")


def summarize(
    opening: Report, sides: ScanSides, sweep: Sweep, finder: CauseFinder, ignored: Sequence[str]
) -> Report[ScanBody]:
    tally, journal = sweep.tally, sweep.journal
    causes = finder.find(tally)
    examined, mismatches = len(finder.examined), tally.problems["mismatch"]
    is_sampled, drawn = examined < mismatches, min(examined, len(tally.random.kept))
    findings = [_finding(cause, examined if is_sampled else None) for cause in causes]
    if tally.documents:
        findings += unrelated_findings(sides.pairs())
    findings += row_findings(tally.training, min(sides.related, default=0), finder.on_labels)
    checklist = Checklist("rows")
    on_chats = chat_findings(tally.shapes, finder.sides, finder.on_chat, checklist, finder.progress)
    findings += on_chats
    if tally.chats:
        pairs = [(first, second) for first, second, related in sides.pairs() if related and second != sides.ids_side]
        findings += lost_templates(finder.sides, pairs)
    findings = as_reported(findings, len(finder.sides) + (sides.ids_side is not None), ignored)
    totals, scripts = _usage(tally, sorted(sides.related))
    body = ScanBody(
        documents=sweep.documents,
        mismatched=tally.mismatched,
        crashed=tally.problems["crash"],
        unjoined=tally.problems["join-boundary"],
        bad_rows=tally.problems["bad-row"],
        partial=sweep.is_partial,
        error=sweep.error,
        files=sweep.files,
        columns=sweep.columns,
        examined=examined,
        sampled=is_sampled,
        totals=totals,
        scripts=scripts,
        causes=_cause_counts(causes, mismatches, drawn, sampled=is_sampled),
        first_rows=[row for _, rows in sorted(journal.first.items()) for row in rows],
        row_counts=dict(sorted(journal.counts.items())),
        training=tally.training.result(sides.rules, sides.max_length),
        case_at=partial(_case_at, sweep.shards, [result.spec for result in opening.sides], opening.settings)
        if sweep.files
        else None,
        all_rows=journal,
    )
    shown = _most_telling(causes, findings, tally, finder) or without_text(opening)
    report = replace(shown, not_run=[], strict=opening.strict).with_body(body)
    sweep.answer(checklist)
    answer_scan(checklist, opening.sides, sides, sweep.tally, body, findings)
    lost = (found.message for found in findings if isinstance(found.facts, NoTemplate) and not found.accepted)
    news = (
        f"{found.rule.title} ({count(found.count, 'row')})."
        for found in on_chats
        if found.severity == "error" and not found.is_named_in(ignored)
    )
    answer = sentences(
        bool(sweep.stopped) and "Unfinished.", *lost, *news, headline(opening.sides, sides, tally, sweep.shards, body)
    )
    return report.concluded(answer, checklist, findings)


def _most_telling(
    causes: list[FoundCause], findings: list[Finding], tally: Tally, finder: CauseFinder
) -> Report | None:
    """The example of the commonest error, or else of any finding, or else a short document."""
    for finding in [*sorted((cause.finding for cause in causes), key=lambda each: each.severity != "error"), *findings]:
        # What training rows train on tells more than a warning about their chats.
        if finding.example and (
            finding.severity == "error" or not tally.training.rows or finding.example.kind != "chat"
        ):
            return finding.example
    for document in (kept.document for kept in tally.typical.kept):
        if document.size <= VARIED_BYTES and not tally.problems["crash"]:
            if document.row and (len(finder.sides) == 1 or not document.has_text):
                return finder.on_labels(document)
            return finder.run(document, settings_for(document, finder.settings))[1]
    return None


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

    return [row(cause) for cause in causes if cause.finding.check != "as-saved"]


def _finding(cause: FoundCause, sample: int | None) -> Finding:
    finding = replace(cause.finding, span=None)  # the span is in its own example, not in the report's text
    if sample and cause.drawn is not None and finding.is_cause:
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
