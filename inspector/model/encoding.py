"""What an engine reports about its tokenizer and about a text. A worker sends these to its parent."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.model.notation import Entry, Notation


@dataclass(frozen=True)
class SpecialToken:
    id: int
    piece: str
    flags: list[str]


class Fingerprint(NamedTuple):
    """32-bit hashes by which two vocabularies are compared without leaving their workers."""

    entries: bytes  # of each entry's bytes and place in a word
    pieces: bytes  # of a sample of the pieces as written, with their ids; these stay the same under any pipeline


@dataclass(frozen=True)
class TokenizerInfo:
    """What is known of a tokenizer as soon as it has loaded."""

    library: str
    version: str | None = None
    backend_version: str | None = None  # of the tokenizers library, where transformers runs on it
    file_type: str | None = None  # set where the library can be given several kinds of file
    notes: list[str] = field(default_factory=list)
    special_tokens: list[SpecialToken] = field(default_factory=list)
    vocabulary_size: int | None = None
    fingerprint: Fingerprint | None = None  # None if it lists no vocabulary
    notation: Notation = field(default_factory=Notation)
    shows_normalizer: bool = False
    has_decoder: bool = False
    cleans_up: bool = False  # whether its library's own code removes spaces before punctuation as it decodes
    takes_pairs: bool = False
    takes_large_batches: bool = False
    renders_chats: bool = False  # whether it does so with no template that it can show, as a server does
    ignored_switches: tuple[str, ...] = ()  # add_special or parse_special, if a user's code has no parameter for it


@dataclass
class Encoding:
    """A tokenizer's result for one text, with one value in each column for each token."""

    ids: Sequence[int]
    reported: Sequence[int] | None = None  # offsets in characters: start, end, start, end... with -1 for none
    inserted: Sequence[int] | None = None  # 1 for a token added around the text; None if the library doesn't say
    cut_before: int = 0  # the character at which the tokens start, if truncation kept the end of the text
    entries: dict[int, Entry] | None = None  # for the ids in use; None if the engine has no vocabulary
    type_ids: list[int] | None = None  # for a pair, if the library returns them
    trained: list[int] | None = None  # for a training row, 1 for each token that carries loss
    labels: dict[int, int] = field(default_factory=dict)  # and by place, those labels that are not their id
    decoded: str | None = None
    decoder_failed: bool = False  # if so, another side's decoder must not fill in `decoded`
    notes: list[str] = field(default_factory=list)


class TrialToken(NamedTuple):
    """A token of an experiment. Its span is in characters."""

    name: str
    id: int
    start: int
    end: int
    is_inserted: bool
