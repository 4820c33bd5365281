"""What a repair has to mend, from which its proposals are made."""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.comparison.side import Side
from inspector.model.findings import Finding


@dataclass(frozen=True)
class Faults:
    side: Side  # as it is, with no edit
    reference: Side | None
    findings: Sequence[Finding]  # those to mend, from every audit so far
    to_keep: Sequence[Finding] = ()  # the differences from the reference that must stay
    to_avoid: Sequence[Finding] = ()  # faults that the side lacks, and that an edit could give it
    is_narrow: bool = False  # whether the user named the findings to mend

    def has(self, *codes: str) -> bool:
        return any(finding.code in codes for finding in self.findings)

    @property
    def may_remove_tokens(self) -> bool:
        """Or stop them from being parsed. A model may have been trained on them, so the user has to ask for that."""
        return self.is_narrow and self.has("added-tokens", "special-parsing", "segmentation", "declared-id")

    @property
    def can_judge_markers(self) -> bool:
        """A library that never adds markers, such as tiktoken, doesn't say whether the model needs them."""
        return bool(self.reference and (self.reference.setup().has_json or self.reference.setup().roles))
