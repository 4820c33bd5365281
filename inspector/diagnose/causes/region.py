"""A region, which is one place where two related sides differ, and the cause that a rule gives it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import regex

from inspector.comparison.matching import WHITESPACE
from inspector.diagnose.causes.contrast import Contrast
from inspector.diagnose.side_run import SideRun
from inspector.model.findings import Confidence, Facts, Words
from inspector.model.notation import Entry
from inspector.model.text import whole_characters
from inspector.model.wording import letter, numbers, pieces, quoted

_LONGEST_CHUNK = 64  # in tokens; a limit is needed since SentencePiece has one chunk for the whole text

Evidence = tuple[Facts, Confidence]


class Cause(NamedTuple):
    """What a rule returns. `investigate` runs the costly experiments, and is called only for a cause's first region."""

    code: str
    investigate: Callable[[], Evidence]
    kind: str = ""


class Place(NamedTuple):
    """Where a cause shows: a span of the text, and a side with one of its tokens there."""

    cause: Cause
    start: int
    end: int
    token: tuple[int, int]


def confidence_of(*, proved: bool, observed: bool) -> Confidence:
    return "proved" if proved else "observed" if observed else "inferred"


@dataclass(frozen=True)
class Excerpt:
    """Some of one side's tokens, as plain data for a finding."""

    side: int
    ids: list[int]
    pieces: list[bytes]

    @property
    def name(self) -> str:
        return letter(self.side)

    def __str__(self) -> str:
        return pieces(self.pieces)


class SideTokens:
    """One side's tokens in a region: those from index `low` up to `high`."""

    def __init__(self, run: SideRun, low: int, high: int) -> None:
        self.run, self.side, self.low, self.high = run, run.side, low, high
        self.entries: list[Entry] = run.entries[low:high]
        self.ids: list[int] = run.tokens.ids[low:high].tolist()
        self.pieces = [entry.data for entry in self.entries]

    @property
    def excerpt(self) -> Excerpt:
        return Excerpt(self.run.index, self.ids, self.pieces)

    @property
    def spelled(self) -> bytes:
        return b"".join(self.pieces)

    @property
    def keys(self) -> list[bytes]:
        """Its pieces with their places in a word, as a definition has them."""
        return [self.run.notation.positioned(entry) for entry in self.entries]

    def has(self, kind: str) -> bool:
        return any(entry.kind == kind for entry in self.entries)

    @cached_property
    def is_not_the_text(self) -> bool:
        """Whether its ids, read with another side's vocabulary, spell something else than the text."""
        return not self.run.side.has_vocabulary and bool(self.run.tokens.faults[self.low : self.high].any())

    @cached_property
    def edges(self) -> list[int]:
        """Where its tokens start, and the last one ends, in the bytes that they spell."""
        return [0, *accumulate(map(len, self.pieces))]

    @cached_property
    def chunk_edges(self) -> set[int] | None:
        starts = self.run.chunk_starts
        if starts is None:
            return None
        return {edge for edge, is_start in zip(self.edges, starts[self.low : self.high + 1], strict=True) if is_start}

    def chunks(self) -> tuple[list[bytes], int]:
        """The chunks that hold it, and the number of their bytes that come before it."""
        starts, entries = self.run.chunk_starts, self.run.entries
        if starts is None:
            return [b"".join(self.pieces)], 0
        low = next((at for at in range(self.low, self.low - _LONGEST_CHUNK, -1) if starts[at]), self.low)
        high = next((at for at in range(self.high, self.high + _LONGEST_CHUNK) if starts[at]), self.high)
        chunks: list[list[bytes]] = []
        for at in range(low, high):
            if at == low or starts[at]:
                chunks.append([])
            chunks[-1].append(entries[at].data)
        return [b"".join(chunk) for chunk in chunks], sum(len(entry.data) for entry in entries[low : self.low])


class Region:
    def __init__(self, start: int, end: int, one: SideTokens, other: SideTokens) -> None:
        self.start, self.end, self.one, self.other = start, end, one, other
        self.both = one, other
        self.either_way = (one, other), (other, one)
        self.data = one.run.data
        self.source = self.data[start:end]

    @classmethod
    def of(cls, one: SideRun, other: SideRun, row: Sequence[int]) -> "Region":
        """`row` holds the span, and then each side's range of tokens."""
        return cls(row[0], row[1], SideTokens(one, *row[2:4]), SideTokens(other, *row[4:6]))

    @cached_property
    def text(self) -> str:
        return whole_characters(self.data, self.start, self.end)

    @cached_property
    def context(self) -> tuple[int, int]:
        """The span of the region with one more token on each side, which is enough for most faults to show again."""
        tokens, one = self.one.run.tokens, self.one
        start = int(tokens.starts[one.low - 1]) if one.low else 0
        end = int(tokens.ends[one.high]) if one.high < len(tokens) else len(self.data)
        return min(start, self.start), max(end, self.end)

    @cached_property
    def window(self) -> str:
        return whole_characters(self.data, *self.context)

    @cached_property
    def is_at_start(self) -> bool:
        return self.start < _LONGEST_CHUNK and not self.data[: self.start].strip(WHITESPACE)

    def special_beside(self, part: SideTokens, direction: int) -> int | None:
        """A side's special token before (-1) or after (1) the region, with only whitespace between, or at that edge."""
        tokens = part.run.tokens
        first = part.low if direction < 0 else part.high - 1
        if not part.ids:
            first += direction
        for at in range(first, first + direction * _LONGEST_CHUNK, direction):
            if 0 <= at < len(tokens) and part.run.is_literal(at):
                between = (
                    self.data[tokens.ends[at] : self.start]
                    if direction < 0
                    else self.data[self.end : tokens.starts[at]]
                )
                return None if between.decode(errors="replace").strip() else at
        return None

    @cached_property
    def words(self) -> str:
        """The window, widened to whole words, for pieces that depend on their place in a word."""
        start, end = self.context
        before = regex.search(rb"(?r)\s?\S{0,48}\Z", self.data, endpos=start)
        after = regex.match(rb"\S{0,48}", self.data, pos=end)
        return whole_characters(self.data, before.start() if before else start, after.end() if after else end)

    def agrees_after(self, changed: SideTokens, text: str | None = None, on: str = "", **switches: bool) -> bool:
        """Whether the sides differ on the window, or `on`, and agree once one gets that text or those switches."""
        fixed, original = self.other if changed is self.one else self.one, on or self.window
        wanted = fixed.run.ids_for(original)
        return (
            wanted is not None
            and changed.run.ids_for(original) != wanted
            and changed.run.ids_for(original if text is None else text, **switches) == wanted
        )

    def contrast(self, stage: str) -> Contrast:
        return Contrast.of(stage, self.one.run, self.other.run)

    @property
    def has_both_vocabularies(self) -> bool:
        """If so, both sides' pieces are seen, and not deduced from their ids."""
        return self.one.side.has_vocabulary and self.other.side.has_vocabulary


@dataclass(frozen=True)
class Unexplained(Facts):
    code = "unexplained"
    text: str
    one: Excerpt
    other: Excerpt

    def words(self, sides: Sequence[int]) -> Words:
        one, other = (f"{part.name} gives {part} ({numbers(part.ids)})" for part in (self.one, self.other))
        return (
            f"For {quoted(self.text)}, {one} and {other}. No stage that we can see accounts for that.",
            "Check that both sides were given this very text. Give a tokenizer's own files where you can, not its ids.",
        )


def unexplained(region: Region) -> Cause:
    return Cause(
        "unexplained", lambda: (Unexplained(region.text, region.one.excerpt, region.other.excerpt), "inferred")
    )
