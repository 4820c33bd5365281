"""A tokenizer's vocabulary, model and pipeline settings. They are large, so a worker sends them only on request."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from inspector.model.notation import Entry, Notation
from inspector.model.roles import Roles
from inspector.model.training import ModelFacts

# How a model cuts a chunk. The first three are BPE, with merges ordered by a list, by id, or by score.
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
        """Pickle the entries as columns, which is several times faster than rows."""
        return _from_columns, (
            list(self.entries),
            list(zip(*self.entries.values(), strict=True)),
            self.notation,
            self.model,
        )

    @cached_property
    def keys(self) -> dict[int, bytes]:
        """Each id's bytes and position in a word. Equal keys mean the same piece, whatever the notation."""
        key, is_plain = self.notation.key, not self.notation.marks_words
        return {
            each: entry.data if is_plain and entry.kind != "byte" else key(entry)
            for each, entry in self.entries.items()
        }

    @cached_property
    def ids(self) -> dict[bytes, int]:
        return {key: each for each, key in reversed(self.keys.items())}

    def renumbered_in(self, other: "Definition") -> int:
        """How many of its pieces have another id there."""
        return sum(other.ids.get(key, token_id) != token_id for key, token_id in self.ids.items())


def _from_columns(ids: list[int], columns: list[Sequence[Any]], notation: Notation, model: Model) -> Definition:
    return Definition(dict(zip(ids, map(Entry._make, zip(*columns, strict=True)), strict=True)), notation, model)


@dataclass(frozen=True)
class Step:
    """One step of a pipeline stage, with those of its settings that are switched on."""

    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    pattern: str | None = None  # set for a split by a regular expression, so that all libraries' splits compare alike

    def __str__(self) -> str:
        if self.pattern is not None:
            return f"the pattern {self.pattern}"
        settings = [
            key if value is True else f"{key}={json.dumps(value, ensure_ascii=False)}"
            for key, value in self.settings.items()
        ]
        return f"{self.name}({', '.join(settings)})" if settings else self.name


def for_tokenizers(pattern: str) -> str:
    r"""A tiktoken pattern for the regex engine of tokenizers, where {m,n}+ repeats and $ matches at every line's end.

    >>> for_tokenizers(r"\d{1,3}+|[$]|\s++$")
    '\\d{1,3}|[$]|\\s++\\z'
    """
    parts = r"\\[pP]\{[^}]*\}|\\.|\[(?:\\.|[^\]])*\]|(\{[\d,]+\})\+|(\$)"
    return re.sub(parts, lambda found: found[1] or (r"\z" if found[2] else found[0]), pattern)


Pipeline = dict[str, list[Step]]  # by stage; a stage that the library hides is left out


@dataclass(frozen=True)
class Setup:
    """A tokenizer's pipeline settings, and what its files declare."""

    loaded: Pipeline = field(default_factory=dict)
    # What a tokenizer.json would need to act the same, apart from the vocabulary and the merges. A key is missing
    # where the library hides that part, or has no such thing, as tiktoken has no start marker.
    as_json: dict[str, Any] = field(default_factory=dict)
    has_json: bool = False  # whether it runs from one
    runs_as_saved: bool = False  # whether it runs that file as it is, so that an edit to the file would take effect
    has_loader: bool = False  # whether the library rebuilds the pipeline as it loads the files
    saved: Pipeline | None = None  # the pipeline as those files hold it
    loader_options: list[str] = field(default_factory=list)  # the spec's options that ask the loader for changes
    spells_special: bool = False  # whether its config makes it treat special tokens as ordinary text
    declared: list[tuple[str, int, str]] | None = None  # a token's text, its id, and the file that declares it
    shared_ids: dict[int, list[str]] = field(default_factory=dict)  # those that its model gives to several pieces
    model_size: int | None = None  # the model's vocab_size
    model: ModelFacts = field(default_factory=ModelFacts)
    roles: Roles | None = None  # None for a file that names none, such as a tokenizer.json
    processor_template: str | None = None  # that of its chat_template.json; empty if the file can't be read
    model_digest: str | None = None  # equal for equal vocabularies and merges, run by one release of one library
    pad_id: int | None = None  # set only if padding is on
    model_finds_special: bool = False  # whether the model matches a special token's text even with parsing off

    @property
    def changes(self) -> list[tuple[str, list[Step], list[Step]]]:
        """Each stage that the loader replaced, with its steps as saved and as loaded."""
        saved = (self.saved or {}).items()
        return [(stage, steps, self.loaded[stage]) for stage, steps in saved if self.loaded.get(stage, steps) != steps]

    def has_model_of(self, other: "Setup") -> bool:
        """Whether one library runs the same vocabulary and merges for both, so that equal chunks get equal ids."""
        is_same_digest = self.model_digest is not None and self.model_digest == other.model_digest
        return is_same_digest and self.loaded.get("model") == other.loaded.get("model")
