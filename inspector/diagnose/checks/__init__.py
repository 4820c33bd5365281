"""Checks: faults that one side has by itself. A check is a function that takes a `SideRun` and yields findings."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from inspector.diagnose.checks.registry import CHECKS
from inspector.diagnose.side_run import CannotRun, SideRun
from inspector.model.findings import Finding, NotRun
from inspector.model.report import Report


def run_checks(
    report: Report,
    runs: Mapping[int, SideRun],
    codes: Collection[str] | None = None,
    move_span: Callable[[int, list[int] | None], list[int] | None] = lambda side, span: span,
) -> tuple[list[Finding], list[NotRun]]:
    """Run all checks, or those with these codes. `move_span` is for runs on another text than the report's."""
    found, not_run = [], []
    is_chat = any(run.chat for run in runs.values())
    for check in CHECKS:
        if not check.applies(report.settings, is_chat) or (codes is not None and check.code not in codes):
            continue
        for index in range(len(report.sides)):
            try:
                if index not in runs and not check.needs_tokens:
                    continue
                if report.settings.pair_at is not None and check.needs_tokens:
                    raise CannotRun("it checks one text, and not a pair")
                if index not in runs:
                    raise CannotRun("it did not run here" if report.sides[index].recorded else "it has no tokens")
                found += [replace(new, span=move_span(index, new.span)) for new in check.run(runs[index])]
            except CannotRun as reason:
                not_run.append(NotRun(check.code, index, str(reason)))
    return [_softened(finding, found, report) for finding in _merged(found)], not_run


def _merged(findings: list[Finding]) -> list[Finding]:
    """One finding serves all sides that have the same facts at the same place."""
    merged: list[Finding] = []
    for finding in findings:
        alike = (finding.facts, finding.severity, finding.span, finding.count)
        at = next(
            (at for at, old in enumerate(merged) if (old.facts, old.severity, old.span, old.count) == alike), None
        )
        if at is None:
            merged.append(finding)
        else:
            merged[at] = merged[at].about([*merged[at].sides, *finding.sides])
    return merged


def _softened(finding: Finding, found: list[Finding], report: Report) -> Finding:
    """An error that all of several sides share is only a warning, so that identical copies pass."""
    alike = (finding.code, finding.kind, finding.severity, finding.span)
    failing = {other.sides[0] for other in found if (other.code, other.kind, other.severity, other.span) == alike}
    # Sides with equal ids lose the same text, even if only one of them lets us see that.
    is_shared = len(failing) == len(report.sides) or (finding.code == "text-lost" and report.agree)
    if finding.severity == "error" and is_shared and len(report.sides) > 1:
        return replace(finding, severity="warning")
    return finding
