"""All that a tokenizer says of itself, apart from any text. It is large, so it leaves its worker only on request."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from inspector.model.notation import Entry, Notation

# How a chunk is cut. The first three are BPE, ordered by a list of merges, by id, or by score.
Algorithm = Literal["merges", "ranks", "scores", "unigram", "wordpiece"]


@dataclass
class Model:
    algorithm: Algorithm | None = None
    merges: Sequence[int] = ()  # left id, right id, left id... best first
    scores: Sequence[float] = ()  # by id
    whole_words: bool | None = False  # a chunk that is in the vocabulary skips the merges; None where unknown


@dataclass
class Definition:
    entries: dict[int, Entry]
    notation: Notation
    model: Model

    def __reduce__(self) -> tuple[object, ...]:
        """In columns, which cross the pipe several times faster than rows."""
        return _from_columns, (
            list(self.entries),
            list(zip(*self.entries.values(), strict=True)),
            self.notation,
            self.model,
        )

    @cached_property
    def keys(self) -> dict[int, bytes]:
        """What each id is, whatever the notation: its bytes and word position. Equal keys are the same piece."""
        key, is_plain = self.notation.key, not self.notation.marks_words
        return {
            each: entry.data if is_plain and entry.kind != "byte" else key(entry)
            for each, entry in self.entries.items()
        }

    @cached_property
    def ids(self) -> dict[bytes, int]:
        return {key: each for each, key in reversed(self.keys.items())}


def _from_columns(ids: list[int], columns: list[Sequence[Any]], notation: Notation, model: Model) -> Definition:
    return Definition(dict(zip(ids, map(Entry._make, zip(*columns, strict=True)), strict=True)), notation, model)


@dataclass(frozen=True)
class Setup:
    """A pipeline's settings in words, by stage, and what its files declare."""

    loaded: dict[str, list[str]] = field(default_factory=dict)
    has_loader: bool = False  # something rebuilds the pipeline from its files
    saved: dict[str, list[str]] | None = None  # as those files hold them
    overridden_by: list[str] = field(default_factory=list)  # the spec's options that ask the loader for changes
    declared: list[tuple[str, int, str]] | None = None  # a token's text, its id, and the file that says so
    model_size: int | None = None  # the model's vocab_size
    pad_id: int | None = None  # where it pads


def pattern_step(pattern: str) -> str:
    """A split by a regular expression, in the same words for every library."""
    return f"the pattern {pattern}"
