"""Why does a side that shows only ids cut a token that the other side keeps whole? Ask it about similar texts.

A split pattern cuts at every place that looks alike, whichever merge would have joined it. A change to the model cuts
only where one merge or piece is needed. So we look in the known side's vocabulary for other tokens with such a place.
"""

import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from inspector.diagnose.causes.region import Region, SideTokens
from inspector.diagnose.side_run import SideRun
from inspector.model.definition import Definition
from inspector.model.text import whole_characters, whole_span
from inspector.vocabulary.merging import Node

_MOST_REGIONS = 40  # in one text; the others are taken to be like the last that was tried
_MOST_EDGES = 4
_MOST_TRIED = 30  # texts of each kind
_ENOUGH = 5  # places with different merges that must all be cut
_FEWEST = 2  # the same, where the vocabulary has no more
_CONTEXT_BYTES = 24
_SUFFIXES = ("\n", "\r", "s", "e", "'", ".", " ")


class _Trial(NamedTuple):
    """A text, as its bytes before and after the place to watch."""

    head: bytes
    tail: bytes


class _Classes(dict[int, str]):
    """For str.translate: gives one stand-in to all characters that a usual pattern can't tell apart."""

    def __init__(self) -> None:
        self._first: dict[object, str] = {}

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        script = unicodedata.name(character, "").partition(" ")[0] if category[0] == "L" else ""
        kind = "P" if category[0] in "PS" else category, script, character.isascii()
        self[code] = character if character.isspace() or not code else self._first.setdefault(kind, character)
        return self[code]


class _Vocabulary:
    """The ordinary tokens in one string, and their classes of character in another, so that both can be searched."""

    def __init__(self, definition: Definition) -> None:
        texts = (
            entry.data.decode(errors="ignore") for entry in definition.entries.values() if entry.kind == "ordinary"
        )
        self._classes = _Classes()
        self._text = "\0" + "\0".join(dict.fromkeys(texts)) + "\0"
        self._shapes = self.shape(self._text)

    def shape(self, text: str) -> str:
        return text.translate(self._classes)

    def shaped_like(self, head: str, tail: str) -> Iterator[_Trial]:
        for at in _places(self._shapes, f"\0{self.shape(head + tail)}\0"):
            yield self._around(at + 1 + len(head))

    def holding(self, left: str, right: str, exact: str) -> Iterator[_Trial]:
        """Tokens that hold a pair of these classes of character. `exact` is the left, the right or both, as written."""
        shape = self.shape(left + right)
        for at in _places(self._text, exact):
            start = at if exact[0] == left else at - 1
            if self._shapes.startswith(shape, start):
                yield self._around(start + 1)

    def beside(self, mark: str, offset: int) -> Iterator[_Trial]:
        """Tokens that hold a character with any neighbour before it (0) or after it (1)."""
        return filter(all, (self._around(at + offset) for at in _places(self._text, mark)))

    def _around(self, at: int) -> _Trial:
        start, end = self._text.rfind("\0", 0, at) + 1, self._text.find("\0", at)
        return _Trial(self._text[start:at].encode(), self._text[at:end].encode())


def _places(text: str, wanted: str) -> Iterator[int]:
    at = -1
    while (at := text.find(wanted, at + 1)) >= 0:
        yield at


def _sharing_a_byte(head: bytes, tail: bytes) -> tuple[Iterator[_Trial], Iterator[_Trial]]:
    """For a place inside a character: other characters with the same byte before it, and with the same after."""
    same_before = (_Trial(head, bytes([byte]) + tail[1:]) for byte in range(0x80, 0xC0))
    same_after = (_Trial(bytes([byte]), tail[:1] + b"\x80" * (byte >= 0xE0)) for byte in range(0xD0, 0xF0))
    return filter(_is_text, same_before), filter(_is_text, same_after)


def _is_text(trial: _Trial) -> bool:
    return len((trial.head + trial.tail).decode(errors="replace")) == 1


def is_split(region: Region, known: SideTokens, hidden: SideTokens) -> bool | None:
    """Whether the hidden side's pre-tokenizer makes its cuts, and not its model. None if the answers don't tell."""
    verdicts: list[bool | None] = hidden.run.cached(("look-alikes", known.run.index), list)
    if len(verdicts) < _MOST_REGIONS:
        verdicts.append(_Inquiry(region, known, hidden).verdict())
    return verdicts[-1]


class _Inquiry:
    def __init__(self, region: Region, known: SideTokens, hidden: SideTokens) -> None:
        self._region, self._known, self._hidden = region, known, hidden
        definition = known.run.definition
        assert definition
        self._vocabulary = known.side.cached("look-alikes", lambda: _Vocabulary(definition))

    def verdict(self) -> bool | None:
        known, hidden, data = self._known, self._hidden, self._region.data
        new = {*hidden.run.tokens.ends[hidden.low : hidden.high].tolist()}
        new -= {self._region.start, *known.run.tokens.ends[known.low : known.high].tolist()}
        if {*hidden.edges} <= {*known.edges}:
            return False  # it only merges more, within one chunk
        if not (places := [place for place in sorted(new) if place < len(data)]):
            return None  # the cut is inside what one character was normalised to
        if self._depends_on_context():
            return True
        verdicts = []
        for place in places[:_MOST_EDGES]:
            verdicts.append(self._is_cut_as_a_rule(place))
            if verdicts[-1]:
                return True
        return None if None in verdicts else False

    def _depends_on_context(self) -> bool:
        """Whether other text after these characters makes it give the known side's tokens, or cross its chunks.

        A model cuts the same characters alike whatever follows them, except when it looks a whole chunk up.
        """
        known, text = self._known, self._region.text
        looks_up = known.run.definition and known.run.definition.model.whole_words is not False
        for suffix in dict.fromkeys((text[-1], *_SUFFIXES, *([] if looks_up else [""]))):
            mine, theirs = (part.run.on(text + suffix) for part in (known, self._hidden))
            size = len(known.ids)
            if not mine or not theirs or mine.tokens.ids[:size].tolist() != known.ids:
                continue
            ends_chunk = mine.chunk_starts is None or mine.chunk_starts[size]
            if theirs.tokens.ids[:size].tolist() == known.ids and not (looks_up and ends_chunk):
                return True
            if ends_chunk and mine.chunk_starts is not None and _token_across(theirs, len(text.encode())) is not None:
                return True
        return False

    def _is_cut_as_a_rule(self, place: int) -> bool | None:
        run, vocabulary = self._known.run, self._vocabulary
        if (index := _token_across(run, place)) is None:
            return None
        data, (start, end) = run.data, whole_span(run.data, *run.span_of(index))
        own, (first, last) = _join(run, index, place), whole_span(data, place, place)
        if first < place:  # a pattern cuts inside a character only if it runs after the byte-level step
            verdicts = [self._cuts_all(trials, own) for trials in _sharing_a_byte(data[first:place], data[place:last])]
            return True if True in verdicts else None if None in verdicts else False

        head, tail = data[start:place].decode(), data[place:end].decode()
        before = whole_characters(data, max(start - _CONTEXT_BYTES, 0), start).encode()
        after = whole_characters(data, end, end + _CONTEXT_BYTES).encode()
        left, right = head[-1], tail[0]
        in_context = (_Trial(before + each.head, each.tail + after) for each in vocabulary.shaped_like(head, tail))
        pairs = [vocabulary.holding(left, right, exact) for exact in (left + right, left, right)]
        verdicts = []
        for trials in (in_context, *pairs, vocabulary.beside(left, 1), vocabulary.beside(right, 0)):
            verdicts.append(self._cuts_all(trials, own))
            if verdicts[-1]:
                return True
        # A pattern can name one punctuation mark, so that very mark must have been seen to merge elsewhere.
        by_shape, by_pair, *by_character = (verdict is False for verdict in verdicts[:4])
        is_cleared = all(each.isalnum() or seen for each, seen in zip((left, right), by_character, strict=True))
        return False if by_pair or (is_cleared and (by_shape or any(by_character))) else None

    def _cuts_all(self, trials: Iterator[_Trial], own: object) -> bool | None:
        """Whether it cuts wherever the known side merges. Each merge counts once. None if there are too few."""
        joins = {own}
        for head, tail in islice(trials, _MOST_TRIED):
            place, mine = len(head), self._known.run.on(text := (head + tail).decode())
            index = _token_across(mine, place) if mine else None
            if not mine or index is None or (join := _join(mine, index, place)) in joins:
                continue
            if not (theirs := self._hidden.run.on(text)):
                return None
            if _token_across(theirs, place) is not None:
                return False
            joins.add(join)
            if len(joins) > _ENOUGH:
                break
        return True if len(joins) > _FEWEST else None


def _token_across(run: SideRun, place: int) -> int | None:
    index = int(run.tokens.ends.searchsorted(place, "right"))
    return index if index < len(run.tokens) and run.tokens.starts[index] < place else None


def _join(run: SideRun, index: int, place: int) -> object:
    """What holds a token together at a place: the merge there, or for a model with no merges the token itself."""
    data = run.entries[index].data
    offset = len(data) - (run.span_of(index)[1] - place)
    nodes = run.model.merge(data) if run.model else None
    node = nodes[0] if nodes and len(nodes) == 1 else Node(data)
    while node.parts and offset != (size := len(node.parts[0].key)):
        node, offset = (node.parts[0], offset) if offset < size else (node.parts[1], offset - size)
    return node.key
