"""Add the causes and the checks to a report.

This asks the tokenizers many questions, so the lanes don't wait for it.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from inspector.comparison.failures import Subject
from inspector.comparison.relatedness import pairs_of
from inspector.comparison.side import Side
from inspector.comparison.verdict import answer_comparison, headline, routine_headline
from inspector.diagnose.accepting import as_reported
from inspector.diagnose.causes import CauseGroup, diagnose
from inspector.diagnose.causes.ids_only import better_readers
from inspector.diagnose.checks import Detection, detect
from inspector.diagnose.direction import with_directions
from inspector.diagnose.proof import with_proven_fix
from inspector.diagnose.side_run import SideRun, runs_of
from inspector.diagnose.windows import IsWindow, pasted_window
from inspector.model.checks import Checklist
from inspector.model.codes import CAUSE_BITS
from inspector.model.faults import faults_in
from inspector.model.findings import Finding
from inspector.model.report import AnyBody, Case, Report
from inspector.model.text import count
from inspector.model.wording import listed, no_saving, sentences

_SENT = "The sender saw: "


def explain(
    sides: Sequence[Side],
    report: Report,
    case: Case | None = None,
    checks: Collection[str] | None = None,
    ignored: Sequence[str] = (),
    *,
    tries_fixes: bool = True,
) -> Report:
    """`case` is the link or report that was opened, if any. `checks` limits which checks run.

    Trying a fix can take seconds on a large vocabulary, so a caller may leave that for later.
    """
    runs, divergences = runs_of(sides, report), report.divergences
    causes = np.where(divergences.mismatched == 0, CAUSE_BITS["different-vocabulary"], 0)
    related = (pair for pair in pairs_of(report.sides) if pair.related)
    windows = [found for pair in related if (found := pasted_window(runs[pair.first], runs[pair.second]))]
    findings = report.findings + windows
    for group in cause_groups(report, runs):
        if any(group.sides == found.sides for found in windows):
            continue
        findings.append(with_proven_fix(group.finding(), runs) if tries_fixes else group.finding())
        places = np.array(group.places, np.int64).reshape(-1, 2)
        for side in group.sides:
            numbers = divergences.of_tokens(side, len(runs[side].tokens))[places[places[:, 0] == side, 1]]
            causes[numbers[numbers >= 0]] |= CAUSE_BITS[group.cause.code]
    # If a side's spans are uncertain, one fault can make several divergences. Each gets the cause of the one before.
    mismatches = np.flatnonzero(divergences.mismatched)
    if len(named := mismatches[causes[mismatches] > 0]):
        causes[mismatches] = causes[named[np.maximum(np.searchsorted(named, mismatches, "right") - 1, 0)]]

    partial = {found.facts.side for found in windows if isinstance(found.facts, IsWindow)}
    detection = detect(report, {index: run for index, run in runs.items() if index not in partial}, checks)
    for run in runs.values():
        run.notes += better_readers(run, sides)
    results = [
        replace(
            result,
            notes=result.notes + runs[index].notes,
            assistant_mask=result.assistant_mask if runs[index].has_mask else None,
            labels=result.labels if runs[index].has_mask else {},
        )
        if index in runs
        else result
        for index, result in enumerate(report.sides)
    ]
    explained = replace(report, sides=results, divergences=replace(divergences, causes=causes))
    return concluded(sides, explained, findings, detection, Checklist(), case, ignored)


def concluded(
    sides: Sequence[Side],
    report: Report[AnyBody],
    findings: list[Finding],
    detection: Detection,
    checklist: Checklist,
    case: Case | None,
    ignored: Sequence[str],
) -> Report[AnyBody]:
    """The report on one text or chat, with these findings and the sender's, its checks and its verdict."""
    results = report.sides
    subject: Subject = "chat" if report.kind == "chat" else "text"
    findings = as_reported(_with_the_senders(findings + detection.findings, report, case), len(results), ignored)
    findings = with_directions(findings, sides)
    report = _with_reported_causes(report, findings) if case else report
    answer_comparison(checklist, report, findings)
    detection.answer(checklist, len(results), lambda code: f"on this {subject}")
    for first, second, _ in pairs_of(results):
        one, other, both = results[first], results[second], listed([first, second])
        if one.ids == other.ids and one.decoded is not None and other.decoded is not None:
            checklist.saw("same-decoding", both)
        if one.ids == other.ids and report.settings.as_pair:
            checklist.saw("same-pairs", both)
    if len(results) == 1 and results[0].loaded and not results[0].has_tokens:
        checklist.leave("keeps-text", "It gave no tokens to check.")
    window = next((found.summary for found in findings if found.kind == "window" and len(results) == 2), None)
    answer = window or _training_headline(report) or routine_headline(report, findings) or headline(report, subject)
    # The headline tells of other ids and of a side that gave none. Any other error is news.
    errors = (
        fault for fault in faults_in(findings) if fault.lead.severity == "error" and fault.lead.check != "same-ids"
    )
    news = dict.fromkeys(fault.title for fault in errors if all(results[side].has_tokens for side in fault.lead.sides))
    answer = sentences(answer, *(f"{title}." for title in news))
    if not all(pair.related for pair in pairs_of(results)):  # then token counts are what is compared
        answer = sentences(answer, no_saving(replace(report, findings=findings).lossy_sides))
    return replace(report, not_run=detection.excused + detection.undone).concluded(answer, checklist, findings)


def _with_reported_causes(report: Report[AnyBody], findings: list[Finding]) -> Report[AnyBody]:
    """Where a sender's findings took the place of ours, a divergence gets their cause too."""
    found = [each for each in findings if each.is_cause and each.check in ("same-ids", "same-chats", "same-vocabulary")]
    if not (sent := [each for each in found if _SENT in each.message]):
        return report
    divergences, bits = report.divergences, [sum({CAUSE_BITS[each.code] for each in some}) for some in (found, sent)]
    causes, placed = divergences.causes & bits[0], np.zeros_like(divergences.causes)
    for each in (each for each in sent if each.span):
        assert each.span
        placed[(divergences.starts <= each.span[1]) & (each.span[0] <= divergences.ends)] |= CAUSE_BITS[each.code]
    causes = np.where((causes > 0) | (divergences.mismatched == 0), causes, np.where(placed > 0, placed, bits[1]))
    return replace(report, divergences=replace(divergences, causes=causes))


def _training_headline(report: Report) -> str | None:
    mask = next((side.assistant_mask for side in report.sides if side.assistant_mask and side.text is None), None)
    return f"Trains on {sum(mask):,} of {count(len(mask), 'token')}." if mask and report.agree else None


def quick_findings(sides: Sequence[Side], report: Report, checks: Collection[str] | None = ()) -> list[Finding]:
    """The crashes, the causes with no proof or message, and the findings of these checks.

    For searching and counting.
    """
    runs = runs_of(sides, report)
    causes = [group.bare_finding() for group in cause_groups(report, runs)]
    return report.findings + causes + detect(report, runs, checks).findings


def cause_groups(report: Report, runs: Mapping[int, SideRun]) -> list[CauseGroup]:
    related = [pair for pair in pairs_of(report.sides) if pair.related]
    return [group for pair in related for group in diagnose(runs[pair.first], runs[pair.second])]


def _with_the_senders(findings: list[Finding], report: Report, case: Case | None) -> list[Finding]:
    """For a side that is only recorded here, use the sender's findings, since the sender could ask it questions."""
    recorded = {index for index, result in enumerate(report.sides) if result.recorded}
    if not recorded or not case or not case.findings:
        return findings
    # A finding names its sides by their letters, so it holds for as long as they stay in their places.
    unmoved = {
        index for index, (spec, result) in enumerate(zip(case.specs, report.sides, strict=False)) if spec == result.spec
    }
    if not (recorded := recorded & unmoved):
        return findings
    theirs = [
        replace(
            sent, message=_SENT + sent.message.removeprefix(_SENT), span=sent.span if case.text == report.text else None
        )
        for sent in case.findings
        if recorded & {*sent.sides} and {*sent.sides} <= unmoved
    ]
    covered = {(sent.code, side) for sent in theirs for side in sent.sides}
    # Comparing templates takes only their texts, so a recording is enough for that, unless a server had a part in it.
    covered |= {("template", side) for sent in theirs if sent.check == "same-chats" for side in sent.sides}
    ours = [
        found
        for found in findings
        if recorded.isdisjoint(found.sides) or not {*found.sides} <= unmoved or found.check == "same-chats"
    ]
    return [found for found in ours if any((found.code, side) not in covered for side in found.sides)] + theirs
