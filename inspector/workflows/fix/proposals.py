"""What might be changed. A proposal is kept only if a trial of the real library shows that it is needed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from inspector.comparison.side import Side
from inspector.model.edits import Edit
from inspector.model.findings import Finding


@dataclass(frozen=True, eq=False)
class Proposal:
    """One thing to change. Each of its `ways` is a list of edits that go together, and the likeliest comes first."""

    ways: list[list[Edit]]
    is_guess: bool = False  # set it unless the reference or a finding says what the value should be
    is_setting: bool = False  # settings are tried first, and the pipeline is rewritten only if they are not enough

    is_last_resort: bool = False  # set it if it would also hide faults that a smaller change mends

    @property
    def code(self) -> str:
        return self.ways[0][0].code


def propose(*ways: Iterable[Edit], is_guess: bool = False, is_setting: bool = False) -> list[Proposal]:
    """One proposal, or none if no way has an edit."""
    possible = [edits for edits in map(list, ways) if edits]
    return [Proposal(possible, is_guess, is_setting)] if possible else []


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
