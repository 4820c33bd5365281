"""Findings with one root, which are shown as one fault."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.model.findings import Finding


class Fault(NamedTuple):
    lead: Finding
    parts: list[Finding]

    @property
    def root(self) -> Finding | None:
        """The part that gives the reason for the lead."""
        return next((part for part in self.parts if part.code == self.lead.root), None)

    @property
    def title(self) -> str:
        return ((self.root and self.root.summary) or self.lead.summary or self.lead.rule.title).removesuffix(".")


def faults_in(findings: Sequence[Finding]) -> list[Fault]:
    """One side's finding goes with a cause if it follows from that cause, or is the reason for it."""
    faults = {id(finding): Fault(finding, []) for finding in findings}
    causes = [finding for finding in findings if finding.is_cause and finding.severity != "info"]
    for finding in findings:
        lead = next((cause for cause in causes if _share_a_root(cause, finding)), None)
        if lead and finding.severity != "info" and (lead.severity == "error" or finding.severity != "error"):
            faults[id(lead)].parts.append(faults.pop(id(finding)).lead)
    return list(faults.values())


def _share_a_root(cause: Finding, own: Finding) -> bool:
    if not {*own.sides} < {*cause.sides}:
        return False
    if own.code == cause.root:
        return True
    one, other = cause.span, own.span
    is_same_place = one[0] <= other[1] and other[0] <= one[1] if one and other else cause.witness == own.witness
    return is_same_place and own.code in cause.rule.followers
