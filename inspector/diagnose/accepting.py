"""Findings that the user knows of and accepts, with `--ignore CODE` or `--ignore CODE:KIND`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from inspector.diagnose.catalogue import KINDS, TITLES, worst_first
from inspector.model.errors import InspectorError, did_you_mean
from inspector.model.findings import Finding
from inspector.model.report import AnyBody, Report
from inspector.model.text import count


def read_ignored(written: Iterable[str]) -> list[str]:
    """The codes, in any letter case, and perhaps several with commas between. Raises for one that doesn't exist."""
    names = [name.strip().lower() for each in written for name in each.split(",")]
    for code, _, kind in (name.partition(":") for name in names):
        if code not in TITLES:
            hint = did_you_mean(code, TITLES) or f" The codes are {', '.join(TITLES)}."
            raise InspectorError(f"There is no finding named {code}.{hint}")
        if kind and kind not in (kinds := KINDS.get(code, ())):
            hint = f"Its kinds are {', '.join(kinds)}." if kinds else "It has no kinds, so give the code alone."
            raise InspectorError(f"{code} has no kind {kind}. {hint}")
    return names


def accepted(findings: Iterable[Finding], ignored: Sequence[str]) -> list[Finding]:
    """The findings, worst first, with the ignored ones turned into notes."""
    return worst_first(
        replace(finding, severity="info", message=f"Accepted. {finding.message}", accepted=True)
        if finding.code in ignored or f"{finding.code}:{finding.kind}" in ignored
        else finding
        for finding in findings
    )


def accepting(report: Report[AnyBody], ignored: Sequence[str]) -> Report[AnyBody]:
    findings = accepted(report.findings, ignored)
    number = sum(finding.accepted for finding in findings)
    verdict = f"{report.verdict} Accepted: {count(number, 'finding')}." if number else report.verdict
    return replace(report, findings=findings, verdict=verdict)
