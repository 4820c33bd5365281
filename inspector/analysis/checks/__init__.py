"""Promises that one side can break by itself. A check is a function of a side that yields what it finds."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

from inspector.analysis.checks import configuration, joins, offsets, text
from inspector.analysis.checks.common import CannotRun
from inspector.analysis.subject import Subject
from inspector.analysis.verdict import listed
from inspector.model.findings import Finding, NotRun
from inspector.model.report import Report

RUNNERS: dict[str, Callable[[Subject], Iterable[Finding]]] = {
    "offsets": offsets.offsets,
    "text-lost": text.text_lost,
    "round-trip": text.round_trip,
    "duplicate-marker": joins.duplicate_marker,
    "join-boundary": joins.join_boundary,
    "loader-override": configuration.loader_override,
    "declared-id": configuration.declared_id,
}


def run_checks(
    report: Report, subjects: Mapping[int, Subject], codes: Collection[str] = RUNNERS.keys()
) -> tuple[list[Finding], list[NotRun]]:
    alike: dict[object, Finding] = {}
    not_run = []
    for code in (code for code in RUNNERS if code in codes):
        for index in range(len(report.sides)):
            try:
                if index not in subjects and (code != "join-boundary" or report.settings.split_at is not None):
                    raise CannotRun("it has no tokens for this text")
                for finding in RUNNERS[code](subjects[index]) if index in subjects else ():
                    key = (
                        code,
                        finding.kind,
                        finding.severity,
                        str(finding.span),
                        finding.witness,
                        finding.message * (finding.severity == "info"),
                    )
                    first = alike.get(key)
                    alike[key] = replace(first, sides=[*first.sides, index]) if first else finding
            except CannotRun as reason:
                not_run.append(NotRun(code, index, str(reason)))
    return [_worded(finding, report) for finding in alike.values()], not_run


def _worded(finding: Finding, report: Report) -> Finding:
    """A check's message lacks its subject, so that one message serves all sides that fail alike."""
    who = f"{'Each of ' * (len(finding.sides) > 1)}{listed(finding.sides)}"
    # Equal ids lose the same text, whether or not each side lets us see that.
    is_shared = len(finding.sides) == len(report.sides) or (finding.code == "text-lost" and report.agree)
    softened = finding.severity == "error" and is_shared and len(report.sides) > 1
    return replace(finding, message=f"{who} {finding.message}", severity="warning" if softened else finding.severity)
