"""Find each token's bytes in the normalised text, where they don't simply join up to it.

Whitespace is what tokenizers most often add, drop and collapse, so it is left out at first. Other bytes are matched
left to right, tokens that matched nothing take the text between their neighbours, and whitespace is paired last.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection
from functools import lru_cache
from itertools import accumulate, chain, groupby, islice, pairwise

import numpy as np
import regex

from inspector.comparison.normalized import any_of
from inspector.model.notation import Kind
from inspector.model.text import Mask, character_starts

Spans = list[tuple[int, int]]
WordFinder = Callable[[list[str]], list[Spans]]  # for each text, the span of each word in characters

WHITESPACE = b" \t\n\r\x0b\x0c"
_NON_SPACE = re.compile(rb"\S+")
_ANCHOR_BYTES = 12  # enough to make a chance match rare


class Matching:
    """Token `i` covers `stream[starts[i]:ends[i]]`. `literals` are the tokens that the side matches whole in a text."""

    def __init__(
        self,
        stream: bytes,
        pieces: list[bytes],
        kinds: list[Kind],
        literals: Collection[bytes],
        find_words: WordFinder | None,
    ) -> None:
        self._stream, self._kinds = stream, kinds
        unknown_names = {piece for piece, kind in zip(pieces, kinds, strict=True) if kind == "unknown"}
        self._has_unknown, self._unknown_literals = bool(unknown_names), frozenset(unknown_names.intersection(literals))
        self._pieces = [b"" if kind == "unknown" else piece for piece, kind in zip(pieces, kinds, strict=True)]
        cores = {piece: without_whitespace(piece) for piece in set(self._pieces)}
        self._cores = [cores[piece] for piece in self._pieces]
        self._words = _word_spans(stream, literals, find_words) if find_words and self._has_unknown else None
        self.starts, self.ends = [-1] * len(pieces), [-1] * len(pieces)
        self.unsure: set[int] = set()
        self.not_in_text: set[int] = set()  # their bytes are not in the text at their place
        limit = self._match_non_space_bytes()
        self._fill_gaps()
        if self._words:
            self._finish_words()
        self._pair_whitespace(limit)

    def _matchable(self) -> Mask:
        """The bytes that some token spells. The model dropped the others, or turned them into unknown tokens."""
        data, spelled = np.frombuffer(self._stream, np.uint8), b"".join(self._pieces)
        keep = np.isin(data, np.frombuffer(without_whitespace(spelled), np.uint8), kind="table")
        known = spelled.decode(errors="replace")
        if "\ufffd" not in known:
            present = np.isin(_code_points(self._stream.decode()), _code_points(known), kind="table")
            keep &= np.repeat(present, np.diff(character_starts(self._stream)))
        for literal in self._unknown_literals:
            # Typed out, "[UNK]" becomes that token, unless the side spells it (perhaps with unknown brackets).
            if spelled.count(literal[1:-1]) < self._stream.count(literal[1:-1]):
                for found in re.finditer(re.escape(literal), self._stream):
                    keep[found.start() : found.end()] = False
        return keep

    def _match_non_space_bytes(self) -> int:
        """Returns the offset of the first byte, other than whitespace, that no token reached."""
        kept = np.flatnonzero(self._matchable())
        text = np.frombuffer(self._stream, np.uint8)[kept].tobytes()
        positions, spelled = kept.data, b"".join(self._cores)
        offsets = [0, *accumulate(map(len, self._cores))]
        unknown_at = [offsets[index] for index, kind in enumerate(self._kinds) if kind == "unknown"] + [len(spelled)]
        cursor = 0 if self._has_unknown else max(text.find(spelled), 0)  # the tokens may be truncated at the left
        edge = misses = missed_bytes = 0

        def anchor(offset: int) -> bytes:
            stop = unknown_at[bisect_right(unknown_at, offset)] if offset < len(spelled) else offset
            return spelled[offset : min(offset + _ANCHOR_BYTES, stop)]

        def search(index: int) -> int:
            core, following = self._cores[index], anchor(offsets[index + 1])
            if following and text.startswith(following, cursor):
                return -1  # an extra token
            # Look far only now and then, so that ids of a completely different text don't take long.
            reach = 256 * ((misses + 1) & -(misses + 1))
            own = max(core, anchor(offsets[index]), key=len)
            found = text.find(own, cursor, cursor + reach + len(own))
            return found if found >= 0 else text.find(core, cursor, cursor + len(core) + min(missed_bytes + 8, 64))

        for index, core in enumerate(self._cores):
            if core:
                at = cursor if text.startswith(core, cursor) else search(index)
                if at < 0:
                    misses, missed_bytes = misses + 1, missed_bytes + len(core)
                    self.not_in_text.add(index)
                    continue
                cursor, misses, missed_bytes = at + len(core), 0, 0
                self.starts[index] = positions[at]
                self.ends[index] = edge = positions[cursor - 1] + 1
            elif self._words and self._kinds[index] == "unknown":
                word = bisect_right(self._words, edge, key=lambda span: span[1])
                if word < len(self._words):
                    self.starts[index] = max(self._words[word][0], edge)
                    self.ends[index] = edge = self._words[word][1]
                    cursor = bisect_left(positions, edge)
        return positions[cursor] if cursor < len(text) and not self.not_in_text else len(self._stream)

    def _fill_gaps(self) -> None:
        """Give unknown and unmatched tokens the text between their matched neighbours."""
        if not self.not_in_text and not self._has_unknown:
            return
        total = len(self._pieces)
        for unmatched, indexes in groupby(range(total), lambda index: self.starts[index] < 0):
            run = list(indexes)
            # An unmatched special token stands for no text: it is a marker that something added.
            claimants = [
                index
                for index in run
                if self._kinds[index] == "unknown" or (index in self.not_in_text and self._kinds[index] != "special")
            ]
            if unmatched and claimants:
                start = self.ends[run[0] - 1] if run[0] else 0
                self._share(claimants, start, self.starts[run[-1] + 1] if run[-1] + 1 < total else len(self._stream))

    def _finish_words(self) -> None:
        """A library with older Unicode tables sees one word where we see several. Its unknown token covers them all."""
        limit = len(self._stream)
        for index in reversed(range(len(self._kinds))):
            if self.starts[index] >= 0:
                if self._kinds[index] == "unknown" and (
                    rest := _NON_SPACE.match(self._stream, self.ends[index], limit)
                ):
                    self.ends[index] = rest.end()
                    self.unsure.add(index)
                limit = self.starts[index]

    def _share(self, claimants: list[int], start: int, end: int) -> None:
        gap = self._stream[start:end]
        if self.not_in_text.isdisjoint(claimants):
            text = gap.decode(errors="surrogateescape")
            for unit in _unknown_units(self._unknown_literals):
                spans = [found.span() for found in islice(unit.finditer(text), len(claimants) + 1)]
                if len(spans) == len(claimants):
                    parts = (text[first:last] for first, last in pairwise(chain([0], *spans)))
                    edges = [*accumulate((len(each.encode(errors="surrogateescape")) for each in parts), initial=start)]
                    for index, first, last in zip(claimants, edges[1::2], edges[2::2], strict=True):
                        self.starts[index], self.ends[index] = first, last
                    return
        # The whitespace at either end is left for the tokens that spell it.
        start, end = (end - len(gap.lstrip()), start + len(gap.rstrip())) if gap.strip() else (start, start)
        for index in range(claimants[0], claimants[-1] + 1):
            self.starts[index], self.ends[index] = start, end
            self.unsure.add(index)

    def _pair_whitespace(self, limit: int) -> None:
        stream, starts, ends = self._stream, self.starts, self.ends
        margins = {each: (each.removesuffix(each.lstrip()), each[len(each.rstrip()) :]) for each in set(self._pieces)}
        waiting: list[tuple[int, bytes]] = []
        edge = 0
        for index, piece in enumerate(self._pieces):
            if starts[index] < 0:
                waiting.append((index, b"" if index in self.not_in_text else piece))
                continue
            lead, trail = margins[piece]
            if lead and not waiting and stream[edge : starts[index]] == lead:  # most words
                starts[index] = edge
            elif waiting or lead:
                self._pair([*waiting, (index, lead)], min(edge, starts[index]), starts[index])
                waiting = []
            if trail and index not in self.unsure and stream.startswith(trail, ends[index]):
                ends[index] += len(trail)
            edge = ends[index]
        # The last tokens may be cut off inside a run of whitespace, and the first of them may be a prefix space.
        wanted = b"".join(blank for _, blank in waiting)
        fitting = [blanks for blanks in (wanted, wanted.removeprefix(b" ")) if stream.startswith(blanks, edge)]
        self._pair(
            waiting, edge, edge + len(fitting[0]) if fitting and (fitting[0] or not wanted) else max(edge, limit)
        )

    def _pair(self, blanks: list[tuple[int, bytes]], low: int, cursor: int) -> None:
        """Pair from the right, so that an added prefix space is the leftmost one and shifts nothing."""
        stream, remaining = self._stream, sum(len(blank) for _, blank in blanks)
        absent, leftmost = set(), None
        for index, blank in reversed(blanks):
            taken = []
            for byte in reversed(blank):
                if cursor > low and stream[cursor - 1] == byte:
                    found = cursor - 1
                elif byte in absent or (byte == 0x20 and remaining > cursor - low):
                    found = -1
                elif (found := stream.rfind(byte, low, cursor)) < 0:
                    absent.add(byte)
                if found >= 0:
                    cursor, leftmost = found, index
                    taken.append(found)
                remaining -= 1
            if self.starts[index] < 0:
                self.ends[index] = taken[0] + 1 if taken else cursor
            self.starts[index] = cursor
        if leftmost is not None and cursor > low and stream[cursor - 1] == stream[cursor]:
            self.unsure.add(leftmost)  # a run was collapsed, and any of its bytes could be the one kept


@lru_cache(maxsize=32)
def _unknown_units(names: frozenset[bytes]) -> list[regex.Pattern[str]]:
    """What one unknown token may stand for: a run of characters or a single one, or else its own name, typed out."""
    name = any_of([each.decode() for each in names]).pattern
    units = [(character, times) for times in ("+", "") for character in (r"\S", "[^ ]")]
    plain = [character + times for character, times in units]
    beside_name = [f"{name}|(?:(?!{name}){character}){times}" for character, times in units]
    return [regex.compile(pattern, cache_pattern=False) for pattern in plain + beside_name]


def _code_points(text: str) -> np.typing.NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def word_finder(pattern: str | None, ask: Callable[[list[str]], list[Spans] | None]) -> WordFinder | None:
    """For a model whose unknown token stands for a whole word. The pattern serves where the library can't be asked."""
    if not pattern:
        return None
    return lambda texts: ask(texts) or [[word.span() for word in regex.finditer(pattern, text)] for text in texts]


def _word_spans(stream: bytes, literals: Collection[bytes], find_words: WordFinder) -> Spans:
    """The byte span of each word. A literal is a word of its own."""
    segments = any_of([each.decode() for each in literals]).split(stream.decode())
    words, edges = find_words(segments[::2]), character_starts(stream).data
    spans, offset = [], 0
    for number, segment in enumerate(segments):
        found = [(0, len(segment))] if number % 2 else words[number // 2]
        spans += [(edges[offset + start], edges[offset + end]) for start, end in found]
        offset += len(segment)
    return spans


def without_whitespace(data: bytes) -> bytes:
    return data.translate(None, WHITESPACE)
