"""The script that most of a document's letters are in."""

from functools import cache

import numpy as np
import regex
from numpy.typing import NDArray

_NAMED = (
    "Latin Cyrillic Greek Armenian Georgian Hebrew Arabic Ethiopic Devanagari Bengali Gurmukhi Gujarati Oriya Tamil "
    "Telugu Kannada Malayalam Sinhala Thai Lao Tibetan Myanmar Khmer Mongolian Hangul Han"
)
_PATTERNS = {
    "No letters": "$^",
    "Other": r"\p{L}",
    **{name: rf"\p{{Script={name}}}" for name in _NAMED.split()},
    "Kana": r"[\p{Hiragana}\p{Katakana}]",
}
_SCRIPTS = list(_PATTERNS)
_LAST_LETTER = 0x34000
_ASCII_LETTER = regex.compile("[A-Za-z]")


@cache
def _script_numbers() -> NDArray[np.uint8]:
    characters, numbers = "".join(map(chr, range(_LAST_LETTER))), np.zeros(0x110000, np.uint8)
    for number, pattern in enumerate(_PATTERNS.values()):
        for run in regex.finditer(f"(?:{pattern})+", characters):
            numbers[run.start() : run.end()] = number
    return numbers


def main_script(text: str) -> str:
    """
    >>> main_script("Привет, Bob"), main_script("3.14")
    ('Cyrillic', 'No letters')
    """
    if text.isascii():
        return "Latin" if _ASCII_LETTER.search(text) else _SCRIPTS[0]
    counts = np.bincount(_script_numbers().take(np.frombuffer(text.encode("utf-32-le"), np.uint32)))
    counts[0] = 0
    return _SCRIPTS[counts.argmax()]
