"""What might be changed. A proposal counts only once a trial of the real library shows that it helps."""

from collections.abc import Iterable
from dataclasses import dataclass

from inspector.model.edits import Edit


@dataclass(frozen=True, eq=False)
class Proposal:
    """One thing to change. Each of its `ways` is a list of edits that go together, and the likeliest comes first."""

    ways: list[list[Edit]]
    is_guess: bool = False  # set it unless the reference or a finding says what the value should be
    is_setting: bool = False  # settings are tried first, and the pipeline is rewritten only if they are not enough

    is_last_resort: bool = False  # set it if it would also hide faults that a smaller change mends

    @property
    def codes(self) -> set[str]:
        return {edit.code for way in self.ways for edit in way}


def propose(*ways: Iterable[Edit], is_guess: bool = False, is_setting: bool = False) -> list[Proposal]:
    """One proposal, or none if no way has an edit."""
    possible = [edits for edits in map(list, ways) if edits]
    return [Proposal(possible, is_guess, is_setting)] if possible else []
