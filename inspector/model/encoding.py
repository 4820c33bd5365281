"""What an engine says about itself and about a text. These cross the pipe from a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from inspector.model.notation import Entry, Notation


@dataclass(frozen=True)
class SpecialToken:
    id: int
    piece: str
    flags: list[str]


@dataclass(frozen=True)
class Info:
    """A loaded tokenizer."""

    library: str
    version: str | None
    notes: list[str]
    special_tokens: list[SpecialToken]
    vocabulary_size: int | None
    # A hash of each entry's bytes and word position, so that vocabularies compare without leaving their workers.
    fingerprint: Sequence[int] | None
    notation: Notation
    normalizes: bool
    decodes: bool
    unheeded: tuple[str, ...] = ()  # the switches that a user's own code has no parameter for


@dataclass
class Encoding:
    """A tokenizer's answer for one text, in columns."""

    ids: Sequence[int]
    reported: Sequence[int] | None = None  # start, end, start, end... in characters; -1 where there is none
    inserted: Sequence[int] | None = None  # 1 for a token added around the text; None where the library doesn't say
    entries: dict[int, Entry] | None = None  # the ids in use that the vocabulary has; None with no vocabulary
    decoded: str | None = None
    decoder_failed: bool = False  # so that a lender's decoding doesn't pass for this side's
    notes: list[str] = field(default_factory=list)
