"""The texts that an audit tries. Each function gives one kind."""

import random
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice, permutations, product

import regex

from inspector.diagnose.probes import PROBES

_CATEGORIES = "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf"
_AROUND_SPECIAL = ("{}", "a{}b", "a {} b", "a\n{}\nb", " {}", "{} ", "a  {}  b", "{0}{0}", "{0} {0}", ".{}1", "é{}\té")
_PLAIN = [chr(each) for each in range(32, 127)] + ["\n", "\t", "é", "я", "中"]
_MIXED_PIECES = 60
_LONG_RUN = 30_000  # some regex engines overflow their stack on a run of about 26,000
_LEADS = [b"\xc3", b"\xd0", b"\xe4\xb8", b"\xe0\xa4", b"\xf0\x9f\x98", b"\xe5", b"\xf0\x9f", b"\xf1"]
_MORE_LEADS = [bytes([lead]) + b"\xa3" * more for lead in range(0xC2, 0xF4) for more in range(3)]
_TAILS = [bytes([byte]) * length for byte in (0xA1, 0x80, 0xBF, 0x90, 0xB2, 0x9D) for length in (1, 2, 3)]


def around_special(pieces: Iterable[str]) -> list[str]:
    return [form.format(piece) for piece in pieces for form in _AROUND_SPECIAL]


def among_text(pieces: Iterable[str]) -> list[str]:
    """The same neighbours in one text for each, since some vocabularies have thousands of special tokens."""
    return [f"{piece}a{piece} b {piece}\nc\n{piece}" for piece in pieces]


def completions(data: bytes, *, thorough: bool = False) -> Iterator[str]:
    """Valid texts that hold these bytes, which may start or end inside a character."""
    starts_inside = b"\x80" <= data[:1] < b"\xc0"
    for lead in (_LEADS + _MORE_LEADS if thorough else _LEADS) if starts_inside else [b""]:
        for tail in (b"", *_TAILS):
            with suppress(UnicodeDecodeError):
                yield (lead + data + tail).decode()
                if not tail:
                    break


def alone(pieces: Iterable[bytes]) -> list[str]:
    """A text for each piece. A few, such as the byte FF, are in no valid text."""
    texts = []
    for data in pieces:
        try:
            texts.append(data.decode())
        except UnicodeDecodeError:
            texts += islice(completions(data), 1)
    return texts


def whole_and_split(pieces: Iterable[bytes]) -> list[str]:
    """Texts whose tokens hold a whole character and a part of one, or end no character for long.

    A streaming decoder repeats or loses a character there.
    """
    partial = [data for data in pieces if not data.isascii() and data.decode(errors="ignore").encode() != data]
    mixed = sorted(partial, key=lambda data: -len(data.decode(errors="replace").replace(" ", "")))[:_MIXED_PIECES]
    texts = [text for data in mixed for text in islice(completions(data), 1)]
    rare = ["🫠", "𩸽", "ꙮ", "\ufffd"]
    return [
        *(form.format(text) for text in texts for form in ("{0}" * 6, "é{0}中 {0}{0}a")),
        *(f"{whole}{one}{whole}{one}{other}" for whole in ("a", "中", " ") for one, other in permutations(rare, 2)),
    ]


def in_context(texts: Iterable[str]) -> list[str]:
    """Each text inside a word, where whole-word lookup can't hide the merges and no prefix space is added."""
    return [f"z{text} {text}q" for text in texts]


def beside_neighbours(data: bytes, neighbours: Sequence[str]) -> list[str]:
    """A piece beside many others, since a changed rank or score shows only where the piece has a rival."""
    forms = list(completions(data, thorough=True))
    others = (_PLAIN + list(neighbours))[: max(len(neighbours) // max(len(forms), 1), 10)]
    return forms + [text for form in forms for other in others for text in (form + other, other + form)]


@cache
def every_byte() -> list[str]:
    """Each byte that UTF-8 can hold, as the first byte of a character and as the last."""
    points = [*range(0x800), *range(0x800, 0xD800, 0x800), 0xE000, 0xFFFD, *range(0x10000, 0x110000, 0x10000)]
    return [text for point in points for text in (chr(point), f"a{chr(point)}b")]


@cache
def _category_runs() -> list[str]:
    """Every assigned character, in runs of one category. The regex package knows a later Unicode than Python does."""
    points = "".join(map(chr, [*range(0xD800), *range(0xF900, 0x34000), *range(0xE0000, 0xE0200)]))
    return regex.findall("|".join(rf"\p{{{name}}}+" for name in _CATEGORIES.split()), points)


@cache
def by_category() -> list[str]:
    """The first and last character of each run, and some between. That covers every script, and recent additions."""
    chosen = dict.fromkeys(each for run in _category_runs() for each in run[:: 16 + len(run) // 40] + run[-1])
    return [f"a{each} {each}1{each}'s {each}{each}." for each in chosen]


@cache
def every_character() -> list[str]:
    characters = "".join(_category_runs())
    return [" ".join(characters[start : start + 16]) for start in range(0, len(characters), 16)]


@cache
def normal_forms() -> list[str]:
    changing = [each for run in _category_runs() for each in run if unicodedata.decomposition(each)]
    changing += map(chr, range(0xAC00, 0xD7A4, 97))  # Hangul decomposes by rule
    return [f"a{each} {unicodedata.normalize('NFD', each)}b" for each in changing]


@cache
def runs() -> list[str]:
    """Digits, indentation, line ends, contractions and emoji, at each length and beside each kind of neighbour."""
    units = [" ", "\t", "\n", "\r\n", "\n ", "7", "0", "-", ".", "\xa0", "a"]
    texts = [
        left + unit * length + right
        for unit, length in product(units, [*range(1, 19), 32, 33, 64, 65])
        for left, right in product(("", "x", ":\n"), ("", "y", "1", "("))
    ]
    texts += [f"{space}{1234567890123 % 10**digits}" for digits in range(1, 14) for space in ("", " ", "a", ".")]
    endings = [case(each) for each in ("s", "t", "re", "ve", "m", "ll", "d", "em") for case in (str.lower, str.upper)]
    texts += ["".join(parts) for parts in product(("we", "WE", "", " ", "1"), "'’", endings, ("", "x", " x"))]
    emoji = ["👍", "👩", "❤", "#", "🇳", "🏴"]
    joiners = ["", "\ufe0f", "\u200d", "🏽", "\ufe0f\u20e3", "\U000e0067\U000e007f"]
    return texts + ["".join(parts) for parts in product(("", " "), emoji, joiners, ("", "🔥", "🇴", "a"))]


def long_texts() -> list[str]:
    words = [unit * (length // len(unit)) for length in (101, 300, 2_000) for unit in ("a", "ab", "7", " ", "\n", "中")]
    return [*words, " ".join(PROBES[:40]) * 100, "a" * _LONG_RUN]


def fuzzed(chance: random.Random, pieces: Sequence[str], special: Sequence[str], number: int) -> list[str]:
    characters, common = _category_runs(), pieces[: len(pieces) // 20 + 1]
    sources: list[Callable[[], str]] = [
        lambda: chance.choice(pieces),
        lambda: chance.choice(common),
        lambda: chance.choice(_PLAIN),
        lambda: chance.choice(_PLAIN) * chance.randint(2, 9),
        lambda: chance.choice((" ", "  ", "\n", "\r\n", "\t")),
        lambda: chance.choice(chance.choice(characters)),
        lambda: chance.choice(PROBES)[chance.randrange(6) :][:12],
        lambda: chance.choice(special or _PLAIN),
    ]
    weights = [4, 6, 4, 1, 3, 2, 1, 0.3]
    return [
        "".join(pick() for pick in chance.choices(sources, weights, k=chance.randint(2, 10))) for _ in range(number)
    ]


def prepare() -> None:
    """Make the texts that don't depend on the sides."""
    for make in (runs, every_byte, by_category, normal_forms, every_character):
        make()
