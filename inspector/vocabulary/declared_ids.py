"""The ids that a tokenizer's files declare, against those that it gives."""

from dataclasses import dataclass

from inspector.comparison.side import Side
from inspector.engines.base import Engine
from inspector.model.notation import Entry


@dataclass(frozen=True)
class DeclaredIds:
    """The keys are the tokens' texts."""

    given: dict[str, int | None]  # the actual id of each token that is special or declared
    moved: dict[str, tuple[int, str]]  # those given another id: the declared one, and the first file that says so
    beyond: dict[str, int]  # the others whose id is past the model's vocab_size


def declared_ids(side: Side) -> DeclaredIds:
    return side.cached("declared ids", lambda: _compare(side))


def _compare(side: Side) -> DeclaredIds:
    setup = side.setup()
    declared, size = setup.declared or [], setup.model_size
    given: dict[str, int | None] = {token.piece: token.id for token in side.load().special_tokens}
    given |= {text: side.ask(Engine.id_of, Entry(text, text.encode())) for text, _, _ in declared if text not in given}
    moved = {text: (each, file) for text, each, file in reversed(declared) if given[text] != each}
    beyond = {text: each for text, each in given.items() if size and each and each >= size and text not in moved}
    return DeclaredIds(given, moved, beyond)
