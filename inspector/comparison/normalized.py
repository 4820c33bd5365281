"""The text as a tokenizer's model sees it, with a map from each of its bytes back to the input."""

import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import chain

import numpy as np
import regex

from inspector.model.text import Column, character_starts, ranges

Normalizer = Callable[[list[str]], list[str]]

# A unit is a character with the marks that may compose with it. Normalisers mostly look at one unit at a time.
_JOINING = regex.compile(r"[\p{M}\p{Grapheme_Extend}\u200d\u1160-\u11ff]")
_UNIT = regex.compile(rf"(?s)\r\n|.{_JOINING.pattern}*")
_PASSAGE = regex.compile(r"(?s).{1,200}(?=\s|\Z)|.{1,200}\p{M}*")
_PART = regex.compile(r"(?s).\p{M}*")
_MARKS = regex.compile(r"\p{Mn}")
_SPACES = regex.compile(r"[\p{Z}\t\n\r]")
_CONTROLS = regex.compile(r"[\p{Cc}\p{Cf}\ufffd]")
_HAN = regex.compile(r"\p{Unified_Ideograph}")


@dataclass(frozen=True)
class Normalized:
    data: bytes
    # The input span of each byte. All bytes of a changed unit have the whole unit's.
    starts: Column
    ends: Column
    literals: dict[str, bytes]  # special and added tokens, normalised alike so that they still match
    rephrased: Sequence[tuple[int, int]] = ()  # the spans of the passages in which a phrase was replaced

    def part(self, start: int, end: int) -> slice:
        """The bytes that a span of the input became."""
        return slice(*np.searchsorted(self.starts, [start, end]).tolist())


def normalize_text(text: str, literals: Collection[str], normalize: Normalizer) -> Normalized:
    """Normalise unit by unit. No unit crosses the edge of a literal, since libraries split those off first."""
    segments = any_of(literals).split(text)
    units = list(chain.from_iterable(map(units_of, segments)))
    parts = {unit: _PART.findall(unit) for unit in {*units, *chain.from_iterable(map(units_of, literals))}}
    asked = list({*parts, *chain.from_iterable(parts.values())})
    forms = {unit: form.encode() for unit, form in zip(asked, normalize(asked), strict=True)}

    # Map each distinct unit once, then look up every unit of the text in that table.
    data, starts, ends = bytearray(), list[int](), list[int]()
    codes: dict[str, int] = {}
    table: list[tuple[int, int, int]] = []
    for unit, pieces in parts.items():
        codes[unit] = len(table)
        table.append((len(data), len(forms[unit]), len(unit.encode())))
        data += forms[unit]
        offset = 0
        for piece in pieces if b"".join(forms[each] for each in pieces) == forms[unit] else [unit]:
            source, form = piece.encode(), forms[piece]
            same = source == form
            starts += range(offset, offset + len(form)) if same else [offset] * len(form)
            ends += range(offset + 1, offset + len(form) + 1) if same else [offset + len(source)] * len(form)
            offset += len(source)
    rows = np.array(table, np.int64).reshape(-1, 3)[np.fromiter(map(codes.__getitem__, units), np.int64, len(units))]
    first, size, source_size = rows.T
    index = ranges(first, size)
    base = np.repeat(np.cumsum(source_size) - source_size, size)
    return Normalized(
        np.frombuffer(data, np.uint8)[index].tobytes(),
        base + np.array(starts, np.int64)[index],
        base + np.array(ends, np.int64)[index],
        {literal: b"".join(forms[unit] for unit in units_of(literal)) for literal in literals},
    )


def with_phrases(stream: Normalized, text: str, normalize: Normalizer) -> Normalized:
    """Correct `normalize_text` for a normaliser that replaces several characters at once, such as `&amp;` by `&`."""
    passages, start = [], 0
    for number, segment in enumerate(any_of(stream.literals).split(text)):
        for passage in [segment] if number % 2 else _PASSAGE.findall(segment):
            end = start + len(passage.encode())
            if not number % 2:
                passages.append((passage, (start, end)))
            start = end

    data, starts, ends, rephrased, done = [], [], [], [], 0
    for (_, span), whole in zip(passages, normalize([passage for passage, _ in passages]), strict=True):
        by_units = stream.data[part := stream.part(*span)].decode()
        if "".join(by_units.split()) == "".join(whole.split()) or not by_units:
            continue
        rephrased.append(span)
        edges = (part.start + character_starts(stream.data[part])).tolist()
        for tag, low, high, first, last in SequenceMatcher(None, by_units, whole, autojunk=False).get_opcodes():
            if tag != "equal":
                form, kept = whole[first:last].encode(), slice(done, edges[low])
                # What is inserted belongs to the character before it.
                source = edges[low if high > low else max(low - 1, 0)], edges[max(high, 1)] - 1
                data += [stream.data[kept], form]
                starts += [stream.starts[kept], np.full(len(form), stream.starts[source[0]])]
                ends += [stream.ends[kept], np.full(len(form), stream.ends[source[1]])]
                done = edges[high]
    return replace(
        stream,
        data=b"".join([*data, stream.data[done:]]),
        starts=np.concatenate([*starts, stream.starts[done:]]),
        ends=np.concatenate([*ends, stream.ends[done:]]),
        rephrased=rephrased,
    )


def units_of(text: str) -> list[str]:
    r"""Most texts have no unit of several characters, and finding that out is far quicker than cutting them.

    >>> units_of("ab"), units_of("a\r\n"), [len(unit) for unit in units_of("e\u0301x")]
    (['a', 'b'], ['a', '\r\n'], [2, 1])
    """
    has_longer_units = "\r\n" in text or _JOINING.search("".join(set(text)))
    return _UNIT.findall(text) if has_longer_units else list(text)


def folded(text: str) -> str:
    """The text without anything that a common normaliser may change: case, accents, spaces and control characters."""
    return _SPACES.sub("", _CONTROLS.sub("", uncased(unicodedata.normalize("NFKD", text))))


def any_of(literals: Collection[str]) -> regex.Pattern[str]:
    """A pattern that captures the longest of the literals, or never matches."""
    return _any_of(frozenset(literals))


@lru_cache(maxsize=32)  # the package's own cache would keep hundreds, of any size
def _any_of(literals: frozenset[str]) -> regex.Pattern[str]:
    ordered = sorted(filter(None, literals), key=len, reverse=True)
    return regex.compile(f"({'|'.join(map(regex.escape, ordered)) or '(?!)'})", cache_pattern=False)


def _unspaced(text: str) -> str:
    return text.replace("▁", " ")


def uncased(text: str) -> str:
    return _MARKS.sub("", unicodedata.normalize("NFD", text.lower()))


_USUAL: tuple[Callable[[str], str], ...] = (
    str,
    _unspaced,
    lambda text: unicodedata.normalize("NFC", text),
    lambda text: _unspaced(unicodedata.normalize("NFKC", text)),
    str.lower,
    str.upper,
    uncased,
)


def _as_words(text: str) -> str:
    """What BERT's normaliser also does: drop control characters, and make each Chinese character a word."""
    return _HAN.sub(r" \g<0> ", _CONTROLS.sub("", _SPACES.sub(" ", text)))


def guess_normalizer(text: str, spelled: bytes, *, by_words: bool) -> Normalizer:
    """For a library that hides its normaliser, pick the common one whose output is most like the tokens' bytes."""

    def histogram(data: bytes) -> Column:
        return np.bincount(np.frombuffer(data, np.uint8), minlength=256)

    wanted = histogram(spelled)
    best = min(
        (str, str.lower, uncased) if by_words else _USUAL,
        key=lambda form: int(np.abs(histogram(form(text).encode()) - wanted).sum()),
    )
    return lambda units: [_as_words(best(unit)) if by_words else best(unit) for unit in units]
