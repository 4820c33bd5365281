"""Short texts of the kinds on which ports most often go wrong. Each function generates one kind."""

import unicodedata
from collections.abc import Iterator
from itertools import product

PLAIN_TEXT = "The first of the 12 people in the world to say that it is not what you have, and was with them."

# The first letter of each script that is sampled. The letters after it in Unicode make up a word.
_SCRIPTS = (
    *("CYRILLIC SMALL LETTER EM", "GREEK SMALL LETTER KAPPA", "ARABIC LETTER SEEN", "HEBREW LETTER LAMED"),
    *("DEVANAGARI LETTER NA", "THAI CHARACTER KO KAI", "TAMIL LETTER MA", "ETHIOPIC SYLLABLE LA", "HIRAGANA LETTER KA"),
    *("HANGUL SYLLABLE GAN", "HANGUL CHOSEONG KIYEOK", "CJK UNIFIED IDEOGRAPH-4E2D", "CJK UNIFIED IDEOGRAPH-9F90"),
    *("CJK UNIFIED IDEOGRAPH-20000", "FULLWIDTH LATIN CAPITAL LETTER A", "HALFWIDTH KATAKANA LETTER KA"),
)


def _run_from(name: str, length: int = 4) -> str:
    first = ord(unicodedata.lookup(name))
    return "".join(map(chr, range(first, first + length)))


def _characters(*categories: str) -> list[str]:
    """The characters of these Unicode categories, up to the end of the CJK punctuation."""
    return [character for character in map(chr, range(0x3040)) if unicodedata.category(character) in categories]


def _numbers() -> Iterator[str]:
    digits = "1970324865"
    yield from (f"{lead}{digits[:length]}" for lead, length in product(("", "at "), (2, 4, 7)))
    yield from (separator.join((digits[:1], digits[1:4], digits[4:7])) for separator in ".,-x")
    yield from (_run_from(name, 3) for name in ("ARABIC-INDIC DIGIT ONE", "SUPERSCRIPT FOUR", "FULLWIDTH DIGIT ONE"))


def _whitespace() -> Iterator[str]:
    for run in (" ", "  ", " " * 4, " " * 17, "\t", "\n", "\n\n", " \n", "\n    ", "\r\n"):
        yield from (run, f"{run}the", f"the{run}", f"a{run}b", f"a:{run}7")
    yield "a".join(["", *_characters("Zs", "Zl", "Zp"), "\x0b", "\x0c", "\x85", ""])


def _contractions_and_case() -> Iterator[str]:
    words = [f"we{apostrophe}{ending}" for apostrophe, ending in product("'’", ("s", "ll", "re", "m"))]
    for case in (str.lower, str.upper, str.title):
        yield " ".join(map(case, words))
    yield " ".join(word.replace("'", " '") for word in words[:4])
    yield "".join(word.title() for word in PLAIN_TEXT.split()[:4])
    yield " ".join(letter for letter in _characters("Lu", "Ll", "Lt")[:400] if len(letter.swapcase()) > 1)


def _punctuation() -> Iterator[str]:
    marks = [mark for mark in map(chr, range(33, 127)) if not mark.isalnum()]
    for form in ("a {} b", "a{}b", "a {}= b", "{}\n"):
        yield from (" ".join(form.format(mark) for mark in marks[start::4]) for start in range(4))
    yield from (mark * length for mark, length in product("-=./", (3, 7)))
    yield " a".join(_characters("Pi", "Pf", "Pd")[:24])


def _composed_forms() -> Iterator[str]:
    changing = [letter for letter in _characters("Ll", "So", "Sk") if unicodedata.decomposition(letter)]
    for start in range(0, len(changing), len(changing) // 4):
        word = "a".join(changing[start : start + 4])
        yield from (word, unicodedata.normalize("NFD", word))
    yield "a\u0323\u0301 a\u0301\u0323"  # the same two marks, in both orders


def _scripts() -> Iterator[str]:
    return (f"{word} {word[::-1]}" for word in map(_run_from, _SCRIPTS))


def _emoji() -> Iterator[str]:
    faces, flag = _run_from("GRINNING FACE", 2), _run_from("REGIONAL INDICATOR SYMBOL LETTER D", 2)
    yield from (f"a {faces[0]}{joiner}{faces[1]}" for joiner in ("", "\u200d", "\ufe0f", "\U0001f3fd"))
    yield from (flag, "1\ufe0f\u20e3", _run_from("MELTING FACE", 2))


def _invisible_characters() -> Iterator[str]:
    for character in "\0\x02\x1b\x1d\x7f\xad\u200b\u200d\ufeff\ufffd\ue000":
        yield from (f"a{character}b", f"{character * 2}the end")


def _vocabulary_marks() -> Iterator[str]:
    """The marks that vocabularies use for spaces, word parts and bytes."""
    return (f"a{mark}b {mark}c" for mark in ("▁", "Ġ", "Ċ", "##", "<0x41>", "</w>"))


_KINDS = (
    *(_numbers, _whitespace, _contractions_and_case, _punctuation, _composed_forms),
    *(_scripts, _emoji, _invisible_characters, _vocabulary_marks),
)
_LONG_WORD = "".join(filter(str.isalpha, PLAIN_TEXT.lower())) * 2  # WordPiece gives up on words of over 100 letters
PROBES = [PLAIN_TEXT, *(text for kind in _KINDS for text in kind()), _LONG_WORD]
