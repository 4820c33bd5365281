"""Which of the audits' findings a repair is to mend, and which it must leave as they are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from inspector.model.faults import faults_in
from inspector.model.findings import Finding


@dataclass(frozen=True)
class Scope:
    side: int  # the index of the side to mend, which is 1 if it has a reference
    only: Sequence[str]
    ignore: Sequence[str]
    first: Sequence[Finding]  # those of the first audit, which is that of the side as it is
    passed: Collection[str]  # the checks that passed there

    def is_named(self, finding: Finding) -> bool:
        """Whether `--only` names it, or another finding of the same fault."""
        together = ([fault.lead, *fault.parts] for fault in faults_in(self.first))
        same = next((group for group in together if any(each.key == finding.key for each in group)), [])
        spread = (each for each in self.first if each.code in finding.spreads and each.sides == [self.side])
        return any(each.is_named_in(self.only) for each in (finding, *same, *spread))

    def is_the_references(self, finding: Finding) -> bool:
        """Whether the reference is at fault, alone or as well."""
        if not self.side:
            return False
        if finding.is_cause:
            return any(each.key == finding.key and each.blames_first for each in (finding, *self.first))
        return any(each.code == finding.code and 0 in each.sides for each in self._failed([finding, *self.first]))

    def is_to_mend(self, finding: Finding) -> bool:
        if finding.severity == "info" or self.side not in finding.sides or self.is_the_references(finding):
            return False
        if finding.is_named_in(self.ignore) or (finding.why_beyond_repair and (finding.limit or not finding.is_cause)):
            return False
        return self.is_named(finding) if self.only else not finding.is_extension

    def harms(self, findings: Sequence[Finding]) -> list[Finding]:
        """The faults in a copy's audit that the side itself does not have.

        One that the copy shares with the reference is only a warning there, and counts all the same.
        """
        caught = {(each.code, each.kind) for each in self.to_avoid}

        def is_harm(found: Finding) -> bool:
            if found.is_cause:
                return found.severity == "error" and found.check in self.passed
            return self._is_new(found) and (found.severity == "error" or (found.code, found.kind) in caught)

        own = (found for found in findings if found.severity != "info" and self.side in found.sides)
        return [found for found in own if not found.is_named_in(self.ignore) and is_harm(found)]

    @property
    def to_avoid(self) -> list[Finding]:
        """The reference's own faults, which the side lacks."""
        errors = (found for found in self._failed(self.first) if found.severity == "error")
        return [found for found in errors if self.side not in found.sides and self._is_new(found)]

    def _is_new(self, finding: Finding) -> bool:
        own = (each for each in self._failed(self.first) if self.side in each.sides and not each.limit)
        return all((each.code, each.kind) != (finding.code, finding.kind) for each in own)

    @staticmethod
    def _failed(findings: Sequence[Finding]) -> list[Finding]:
        return [found for found in findings if found.severity != "info" and not found.is_cause]
