"""How vocabularies write bytes as pieces: `Ġ`, `▁`, `##`, `</w>` and `<0x0A>`."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

Kind = Literal["ordinary", "special", "added", "byte", "unknown", "inserted"]
KINDS: tuple[Kind, ...] = get_args(Kind)

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_SHIFTED = [byte for byte in range(256) if byte not in _PRINTABLE]
_UNSHIFT = [*range(256), *_SHIFTED]  # indexed by code point, which is twice as quick as a dict
_SHIFT = {byte: 256 + position for position, byte in enumerate(_SHIFTED)}
_BYTE_PIECE = re.compile("<0x([0-9A-Fa-f]{2})>")


_PUNCTUATION = r"\p{P}!-/:-@\[-`{-~"
BERT_WORD = rf"[{_PUNCTUATION}]|[^\s{_PUNCTUATION}]+"  # for the regex package: one mark, or a run of anything else


class Entry(NamedTuple):
    """One id of a vocabulary: how the library writes it, and the bytes that it stands for."""

    piece: str
    data: bytes
    kind: Kind = "ordinary"


def to_byte_level(data: bytes) -> str:
    return data.decode("latin-1").translate(_SHIFT)


def from_byte_level(piece: str) -> bytes:
    """Invert GPT-2's map from bytes to printable characters. A piece outside that alphabet is literal.

    >>> from_byte_level("Ġhi")
    b' hi'
    """
    try:
        return piece.translate(_UNSHIFT).encode("latin-1")
    except UnicodeEncodeError:
        return piece.encode()


def plain_piece(data: bytes) -> str:
    """A piece for a library that has only bytes."""
    return data.decode(errors="backslashreplace")


@dataclass(frozen=True)
class Notation:
    byte_level: bool = False
    byte_fallback: bool = False
    space: str = ""  # the character that stands for a space
    continuation: str = ""  # the prefix of a piece from the middle of a word
    word_end: str = ""
    word_pattern: str | None = None  # matches a word; set only if an unknown token stands for a whole word

    @classmethod
    def guess(cls, pieces: Collection[str]) -> "Notation":
        """Guess from the commonest mark among the pieces, for a tokenizer that doesn't tell its notation."""
        notations = {
            "Ġ": cls(byte_level=True),
            "▁": cls(space="▁", byte_fallback=True),
            "##": cls(continuation="##", word_pattern=BERT_WORD),
            "</w>": cls(word_end="</w>", byte_level="Ġ</w>" in pieces),
        }
        counts = {mark: sum(mark in piece for piece in pieces) for mark in notations}
        commonest = max(counts, key=counts.__getitem__)
        # A few bare "Ġ" or "##" pieces occur in any large vocabulary.
        return notations[commonest] if counts[commonest] * 100 > len(pieces) else cls()

    @property
    def marks_words(self) -> bool:
        """Whether pieces are marked with their position in a word, instead of holding spaces."""
        return bool(self.word_pattern or self.continuation or self.word_end)

    def read(self, piece: str) -> Entry:
        if self.byte_fallback and (byte := _BYTE_PIECE.fullmatch(piece)):
            return Entry(piece, bytes.fromhex(byte[1]), "byte")
        bare = self.spaced(piece.removeprefix(self.continuation).removesuffix(self.word_end) or piece)
        return Entry(piece, from_byte_level(bare) if self.byte_level else bare.encode())

    def spaced(self, text: str) -> str:
        return text.replace(self.space, " ") if self.space else text

    def write(self, data: bytes) -> str:
        """Bytes as a model of this notation takes them."""
        if self.byte_level:
            return to_byte_level(data)
        return data.decode(errors="replace").replace(" ", self.space or " ")

    def key(self, entry: Entry) -> bytes:
        """A piece's identity in any notation. The byte token for "a" is not the piece "a", so it gets a prefix."""
        return b"\xff\xff" + entry.data if entry.kind == "byte" else self.positioned(entry)

    def positioned(self, entry: Entry) -> bytes:
        """An entry's bytes, with a space where its notation says that a word starts or ends."""
        if entry.kind != "ordinary":
            return entry.data
        starts_word = self.word_pattern and entry.piece.startswith("▁")
        if starts_word or (self.continuation and not entry.piece.startswith(self.continuation)):
            return b" " + entry.data
        return entry.data + b" " if self.word_end and entry.piece.endswith(self.word_end) else entry.data
