"""Choose among the proposals the fewest edits that leave the fewest faults.

One fault can hide another: while all ids are shifted, no other edit makes a single text agree. So all that the
reference asks for is applied at once, and each proposal is then taken away again, to see whether it was needed.
"""

from collections.abc import Callable, Iterator, Sequence

from inspector.edits.proposal import Proposal
from inspector.model.edits import Edit, in_order
from inspector.workflows.fix.trial import PERFECT, Score

Choice = dict[Proposal, int]  # which way each chosen proposal takes
_PASSES = 2


def choose(proposals: Sequence[Proposal], score: Callable[[list[Edit]], Score]) -> list[Edit]:
    scores: dict[frozenset[tuple[Proposal, int]], Score] = {}

    def cost(choice: Choice) -> tuple[Score, int]:
        if (key := frozenset(choice.items())) not in scores:
            scores[key] = score(_edits(choice))
        return scores[key], _size(choice)

    best: Choice = {}
    for group in ([each for each in proposals if each.is_setting], proposals):
        if group and not (best and cost(best)[0] == PERFECT):
            choice = {
                proposal: 0 for proposal in group if not proposal.is_guess and not (best and proposal.is_setting)
            } | best
            choice = _improved(choice, group, cost)
            best = choice if cost(choice)[0] < cost(best)[0] else best
    return _edits(best)


def _improved(choice: Choice, proposals: Sequence[Proposal], cost: Callable[[Choice], tuple[Score, int]]) -> Choice:
    """Change one proposal at a time, the least welcome first, for as long as that helps."""
    for _ in range(_PASSES):
        before = choice
        for proposal in sorted(proposals, key=lambda each: (not each.is_last_resort, -len(each.ways[0]))):
            for other in _alternatives(choice, proposal):
                if (cost(choice)[0] != PERFECT or _size(other) < _size(choice)) and cost(other) < cost(choice):
                    choice = other
        if choice is before or cost(choice)[0] == PERFECT:
            break
    return choice


def _alternatives(choice: Choice, proposal: Proposal) -> Iterator[Choice]:
    yield (without := {each: way for each, way in choice.items() if each is not proposal})
    yield from (without | {proposal: way} for way in range(len(proposal.ways)))


def _size(choice: Choice) -> int:
    return sum(len(proposal.ways[way]) for proposal, way in choice.items())


def _edits(choice: Choice) -> list[Edit]:
    return in_order(edit for proposal, way in choice.items() for edit in proposal.ways[way])
