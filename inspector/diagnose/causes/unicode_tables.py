"""Equal patterns split differently where two regex engines put a character in different classes."""

import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import regex

from inspector.diagnose.causes.region import Cause, Excerpt, Region
from inspector.model.findings import Facts, Words
from inspector.model.text import whole_characters
from inspector.model.wording import code_points, letter, quoted

_NEARBY_BYTES = 12

_CATEGORIES = ("Lu", "Ll", "Lm", "Lo", "Mn", "Mc", "Nd", "Nl", "No", "Pd", "Ps", "Pe", "Po", "Sm", "Sc", "So", "Cf")
_CATEGORY = regex.compile("|".join(rf"(?P<{each}>\p{{{each}}})" for each in _CATEGORIES))


# The two characters on which JavaScript's \s departs from Unicode's, each with characters that all engines agree on:
# one of its category that is no whitespace, and one that is whitespace.
_DISPUTED_WHITESPACE = {"\ufeff": "\u2060\u2003", "\x85": "\x84\u2003"}


@dataclass(frozen=True)
class OtherWhitespaceClass(Facts):
    code = "pre-tokenization"
    text: str
    one: Excerpt
    other: Excerpt
    disputed: str

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"At {quoted(self.text)}, {self.one.name} gives the tokens {self.one} and {self.other.name} gives "
            f"{self.other}. They agree with another space or another invisible character in place of "
            f"{code_points(self.disputed)}, so only one of them takes that for whitespace. In JavaScript, \\s matches "
            "U+FEFF and not U+0085; in Unicode it is the other way round.",
            f"In {letter(sides[1])}'s pattern, write \\p{{White_Space}} for \\s and \\P{{White_Space}} for \\S.",
        )


@dataclass(frozen=True)
class OtherUnicodeTables(Facts):
    code = "pre-tokenization"
    text: str
    one: Excerpt
    other: Excerpt
    recent: str

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"At {quoted(self.text)}, {self.one.name} gives the tokens {self.one} and {self.other.name} gives "
            f"{self.other}. That text holds {code_points(self.recent)}, added after Unicode "
            f"{unicodedata.unidata_version}. With older characters of the same kind in its place, they agree: their "
            "libraries have different Unicode tables.",
            "Only text with such recent characters is affected. Accept that, or upgrade the library with the older "
            "tables.",
        )


def other_classes(region: Region) -> Cause | None:
    """The character may be a few tokens away from the place where the tokens differ, so look further if need be."""
    wider = whole_characters(
        region.data, max(region.start - _NEARBY_BYTES, 0), min(region.end + _NEARBY_BYTES, len(region.data))
    )
    windows = dict.fromkeys((region.window, wider))
    causes = (test(region, window) for window in windows for test in (_newer_unicode, _other_whitespace_class))
    return next(filter(None, causes), None)


def _newer_unicode(region: Region, window: str) -> Cause | None:
    """A character counts as recent if `regex` knows it and this Python doesn't.

    The sides must split the text alike with each of several older characters in its place.
    """
    recent = {
        character: str(found.lastgroup)
        for character in window
        if unicodedata.category(character) == "Cn" and (found := _CATEGORY.match(character))
    }
    if not recent or _has_other_steps(region):
        return None

    split_alike = partial(_split_alike, region)

    stand_ins = zip(*(_older(character, category) for character, category in recent.items()), strict=True)
    texts = (window.translate(dict(zip(map(ord, recent), older, strict=True))) for older in stand_ins)
    if not all(map(split_alike, texts)) or split_alike(window):
        return None
    facts = OtherUnicodeTables(window, region.one.excerpt, region.other.excerpt, "".join(recent))
    return Cause("pre-tokenization", lambda: (facts, "inferred"), "unicode-version")


def _other_whitespace_class(region: Region, window: str) -> Cause | None:
    """Only for a second side that hides its pattern. Where both show theirs, that is the better evidence."""
    disputed = [character for character in _DISPUTED_WHITESPACE if character in window]
    if not disputed or region.other.side.has_vocabulary:
        return None
    texts = (window.translate({ord(each): _DISPUTED_WHITESPACE[each][kind] for each in disputed}) for kind in (0, 1))
    if not all(_split_alike(region, text) for text in texts) or _split_alike(region, window):
        return None
    facts = OtherWhitespaceClass(window, region.one.excerpt, region.other.excerpt, "".join(disputed))
    return Cause("pre-tokenization", lambda: (facts, "inferred"), "whitespace-class")


def _split_alike(region: Region, text: str) -> bool:
    """Equal ids are not enough where the chunks show, since a rare character may merge with nothing either way."""
    one, other = (part.run.cached(("on", text), partial(part.run.on, text)) for part in region.both)
    if not one or not other or one.tokens.ids.tolist() != other.tokens.ids.tolist():
        return False
    mine, theirs = one.chunk_starts, other.chunk_starts
    return mine is None or theirs is None or mine.tolist() == theirs.tolist()


def _has_other_steps(region: Region) -> bool:
    """One library may keep other tables for each step, and then the step is the cause."""
    one, other = (each.run for each in region.both)
    if one.setup.has_json and other.setup.has_json and one.release == other.release:
        return True
    mine, theirs = (run.setup.loaded.get("pre-tokenizer") or [] for run in (one, other))
    return len(mine) != len(theirs) and all(each.chunk_edges is not None for each in region.both)


def _older(character: str, category: str) -> tuple[int, int, int]:
    """Older characters of that category: the nearest two, which start with like bytes, and a common one."""
    known = _known()[category]
    at = bisect_left(known, ord(character))
    return known[max(at - 1, 0)], known[min(at, len(known) - 1)], known[0]


@cache
def _known() -> dict[str, list[int]]:
    known: dict[str, list[int]] = {category: [] for category in _CATEGORIES}
    for code in range(0x40000):  # later planes hold only tags and private use
        known.get(unicodedata.category(chr(code)), []).append(code)
    return known
