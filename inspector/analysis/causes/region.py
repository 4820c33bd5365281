"""One place where two related sides differ, and what is made of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from inspector.analysis import wording
from inspector.analysis.matching import WHITESPACE
from inspector.analysis.subject import LITERAL_KINDS, Subject
from inspector.model.findings import Confidence
from inspector.model.notation import Entry
from inspector.model.text import whole_characters

_LONGEST_CHUNK = 64  # tokens; SentencePiece has one chunk for the whole text


@dataclass(frozen=True)
class Account:
    """A cause in words. It is written, and put to the proof, for the first place of each group alone."""

    confidence: Confidence
    message: str
    fix: str


@dataclass(frozen=True)
class Cause:
    code: str
    account: Callable[[], Account]
    kind: str = ""


def sureness(*, proved: bool, observed: bool) -> Confidence:
    return "proved" if proved else "observed" if observed else "inferred"


class Stretch:
    """One side's tokens in a region: from `low` up to `high`."""

    def __init__(self, subject: Subject, low: int, high: int) -> None:
        self.subject, self.name, self.low, self.high = subject, subject.name, low, high
        self.entries: list[Entry] = subject.entries[low:high]
        self.ids: list[int] = subject.tokens.ids[low:high].tolist()
        self.pieces = [entry.data for entry in self.entries]

    @property
    def keys(self) -> list[bytes]:
        """Its pieces with their places in a word, as a definition has them."""
        return [self.subject.notation.positioned(entry) for entry in self.entries]

    def has(self, kind: str) -> bool:
        return any(entry.kind == kind for entry in self.entries)

    @cached_property
    def is_astray(self) -> bool:
        """Its ids were read with another's vocabulary, and don't spell the text."""
        return not self.subject.has_vocabulary and bool(self.subject.tokens.faults[self.low : self.high].any())

    @cached_property
    def edges(self) -> list[int]:
        """Where its tokens start, and the last one ends, in the bytes that they spell."""
        return [0, *accumulate(map(len, self.pieces))]

    @cached_property
    def chunk_edges(self) -> set[int] | None:
        starts = self.subject.chunk_starts
        if starts is None:
            return None
        return {edge for edge, is_start in zip(self.edges, starts[self.low : self.high + 1], strict=True) if is_start}

    def chunks(self) -> tuple[list[bytes], int]:
        """The chunks that hold it, and the number of their bytes that come before it."""
        starts, entries = self.subject.chunk_starts, self.subject.entries
        if starts is None:
            return [b"".join(self.pieces)], 0
        low = next((at for at in range(self.low, self.low - _LONGEST_CHUNK, -1) if starts[at]), self.low)
        high = next((at for at in range(self.high, self.high + _LONGEST_CHUNK) if starts[at]), self.high)
        chunks: list[list[bytes]] = []
        for at in range(low, high):
            chunks += [[]] if at == low or starts[at] else []
            chunks[-1].append(entries[at].data)
        return [b"".join(chunk) for chunk in chunks], sum(len(entry.data) for entry in entries[low : self.low])

    def __str__(self) -> str:
        return wording.pieces(self.pieces)


class Region:
    def __init__(self, start: int, end: int, one: Stretch, other: Stretch) -> None:
        self.start, self.end, self.one, self.other = start, end, one, other
        self.both = one, other
        self.either_way = (one, other), (other, one)
        self.data = one.subject.data
        self.source = self.data[start:end]

    @cached_property
    def text(self) -> str:
        return whole_characters(self.data, self.start, self.end)

    @cached_property
    def context(self) -> tuple[int, int]:
        """The span of the region with a token on either hand: enough for most faults to show again."""
        tokens, one = self.one.subject.tokens, self.one
        start = int(tokens.starts[one.low - 1]) if one.low else 0
        end = int(tokens.ends[one.high]) if one.high < len(tokens) else len(self.data)
        return min(start, self.start), max(end, self.end)

    @cached_property
    def window(self) -> str:
        return whole_characters(self.data, *self.context)

    @cached_property
    def is_at_start(self) -> bool:
        return self.start < _LONGEST_CHUNK and not self.data[: self.start].strip(WHITESPACE)

    def special_beside(self, stretch: Stretch, direction: int) -> int | None:
        """A side's special token before (-1) or after (1) the region, with only whitespace between, or at that edge."""
        tokens = stretch.subject.tokens
        first = (stretch.low if direction < 0 else stretch.high - 1) + direction * (not stretch.ids)
        for at in range(first, first + direction * _LONGEST_CHUNK, direction):
            if 0 <= at < len(tokens) and tokens.kinds[at] in LITERAL_KINDS:
                between = (
                    self.data[tokens.ends[at] : self.start]
                    if direction < 0
                    else self.data[self.end : tokens.starts[at]]
                )
                return None if between.decode(errors="replace").strip() else at
        return None

    def agree_once(self, changed: Stretch, text: str | None = None, **switches: bool) -> bool:
        """Whether the sides differ on the window, and no longer do once one gets that text or those switches."""
        fixed = self.other if changed is self.one else self.one
        wanted = fixed.subject.ids(self.window)
        return (
            wanted is not None
            and changed.subject.ids(self.window) != wanted
            and changed.subject.ids(self.window if text is None else text, **switches) == wanted
        )

    def contrast(self, stage: str) -> str | None:
        one, other = (each.subject.setup.loaded.get(stage) for each in self.both)
        return wording.contrast(stage, (self.one.name, self.other.name), one, other)

    @property
    def is_shown(self) -> bool:
        """Whether both sides have their own vocabulary, so that their pieces are seen and not deduced."""
        return self.one.subject.has_vocabulary and self.other.subject.has_vocabulary


def unexplained(region: Region) -> Cause:
    def account() -> Account:
        one, other = region.both
        return Account(
            "inferred",
            f"For {wording.quoted(region.text)}, {one.name} gives {one} ({wording.numbers(one.ids)}) and "
            f"{other.name} gives {other} ({wording.numbers(other.ids)}). No stage that we can see accounts for that.",
            "Check that both sides were given this very text. Give a tokenizer's own files where you can, not its ids.",
        )

    return Cause("unexplained", account)
