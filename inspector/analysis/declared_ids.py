"""The ids that a tokenizer's files declare, against those that it gives."""

from contextlib import suppress
from dataclasses import dataclass

from inspector.analysis.lane import Lane
from inspector.model.errors import InspectorError
from inspector.model.notation import Entry


@dataclass(frozen=True)
class DeclaredIds:
    """Tokens are known by their text."""

    given: dict[str, int | None]  # for each that is special or declared
    moved: dict[str, tuple[int, str]]  # those given another id: the declared one, and the first file that says so
    beyond: dict[str, int]  # the others whose id is past the model's vocab_size


def declared_ids(lane: Lane) -> DeclaredIds:
    return lane.remember("declared ids", lambda: _compare(lane))


def _compare(lane: Lane) -> DeclaredIds:
    setup = lane.setup()
    declared, size = setup.declared or [], setup.model_size
    given: dict[str, int | None] = {token.piece: token.id for token in lane.load().special_tokens}
    given |= {text: _looked_up(lane, text) for text, _, _ in declared if text not in given}
    moved = {text: (each, file) for text, each, file in reversed(declared) if given[text] != each}
    beyond = {text: each for text, each in given.items() if size and each and each >= size and text not in moved}
    return DeclaredIds(given, moved, beyond)


def _looked_up(lane: Lane, text: str) -> int | None:
    found: int | None = None
    with suppress(InspectorError):  # a library may raise for a piece that it lacks
        found = lane.ask("id_of", Entry(text, text.encode()))
    return found
