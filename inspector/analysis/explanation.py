"""Add the causes and the checks to a report. It puts questions to the tokenizers, so the lanes don't wait for it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from inspector.analysis.causes import Group, diagnose
from inspector.analysis.checks import run_checks
from inspector.analysis.lane import Lane
from inspector.analysis.subject import Subject, subjects_of
from inspector.analysis.verdict import pairs_of
from inspector.model.findings import CAUSE_BITS, Finding, worst_first
from inspector.model.report import Case, Report
from inspector.model.text import count


def explain(lanes: Sequence[Lane], report: Report, case: Case | None = None) -> Report:
    """`case` is the link or report that the sides came from, if any."""
    subjects = subjects_of(lanes, report)
    found = report.divergences
    causes = np.where(found.mismatched == 0, CAUSE_BITS["different-vocabulary"], 0)
    findings = list(report.findings)
    for pair, group in cause_groups(report, subjects):
        findings.append(group.finding(pair))
        places = np.array(group.places, np.int64).reshape(-1, 2)
        for side in pair:
            numbers = found.of_tokens(side, len(subjects[side].tokens))[places[places[:, 0] == side, 1]]
            causes[numbers[numbers >= 0]] |= CAUSE_BITS[group.cause.code]
    # Where a side's spans are in doubt, one fault shows in more divergences than its own. They go with the one before.
    mismatches = np.flatnonzero(found.mismatched)
    if len(named := mismatches[causes[mismatches] > 0]):
        causes[mismatches] = causes[named[np.maximum(np.searchsorted(named, mismatches, "right") - 1, 0)]]
    failures, not_run = run_checks(report, subjects)
    sides = [
        replace(side, notes=side.notes + subjects[index].notes) if index in subjects and not side.recorded else side
        for index, side in enumerate(report.sides)
    ]
    explained = replace(report, sides=sides, divergences=replace(found, causes=causes), not_run=not_run)
    return concluded(explained, _with_the_senders(findings + failures, report, case))


def concluded(report: Report, findings: list[Finding]) -> Report:
    """With these findings, worst first, and a verdict that doesn't let equal ids hide an error."""
    errors = sum(each.severity == "error" for each in findings) if report.agree else 0
    verdict = f"{report.verdict} But see the {count(errors, 'error')} found." if errors else report.verdict
    return replace(report, verdict=verdict, findings=worst_first(findings))


def causes(lanes: Sequence[Lane], report: Report) -> list[Finding]:
    """The causes alone, with no proof and no message: for counting."""
    return [
        Finding(group.cause.code, group.severity, "inferred", sides, "", span=group.span, kind=group.cause.kind)
        for sides, group in cause_groups(report, subjects_of(lanes, report))
    ]


def checks(lanes: Sequence[Lane], report: Report, codes: Collection[str]) -> list[Finding]:
    return run_checks(report, subjects_of(lanes, report), codes)[0]


def cause_groups(report: Report, subjects: Mapping[int, Subject]) -> list[tuple[list[int], Group]]:
    return [
        ([first, second], group)
        for first, second, related in pairs_of(report.sides)
        if related
        for group in diagnose(subjects[first], subjects[second])
    ]


def _with_the_senders(findings: list[Finding], report: Report, case: Case | None) -> list[Finding]:
    """The sender could question a side that is only recorded here, and so knew more."""
    recorded = {index for index, side in enumerate(report.sides) if side.recorded}
    if not recorded or not case or not case.findings or case.specs != [side.spec for side in report.sides]:
        return findings
    theirs = [
        replace(each, message=f"The sender saw: {each.message}") for each in case.findings if recorded & {*each.sides}
    ]
    covered = {(each.code, side) for each in theirs for side in each.sides}
    mine = [each for each in findings if recorded.isdisjoint(each.sides)]
    return [each for each in mine if any((each.code, side) not in covered for side in each.sides)] + theirs
