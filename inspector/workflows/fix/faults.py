"""What a repair has to mend, from which its proposals are made."""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.comparison.side import Side
from inspector.model.findings import Finding


@dataclass(frozen=True)
class Faults:
    side: Side  # as it is, with no edit
    reference: Side | None
    findings: Sequence[Finding]  # those that concern the side, from every audit so far

    def has(self, *codes: str) -> bool:
        return any(finding.code in codes for finding in self.findings)

    @property
    def can_judge_markers(self) -> bool:
        """A library that never adds markers, such as tiktoken, doesn't say whether the model needs them."""
        return bool(self.reference and (self.reference.setup().has_json or self.reference.setup().roles))
