"""Equal patterns split differently where one library's Unicode tables know a character and the other's don't yet."""

import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import regex

from inspector.diagnose.causes.region import Cause, Excerpt, Region
from inspector.model.findings import Facts, Words
from inspector.model.wording import code_points, quoted

_CATEGORIES = ("Lu", "Ll", "Lm", "Lo", "Mn", "Mc", "Nd", "Nl", "No", "Pd", "Ps", "Pe", "Po", "Sm", "Sc", "So", "Cf")
_CATEGORY = regex.compile("|".join(rf"(?P<{each}>\p{{{each}}})" for each in _CATEGORIES))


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
            f"{unicodedata.unidata_version}. With an older character of the same kind in its place, they agree: their "
            "libraries have different Unicode tables.",
            "Only text with such recent characters is affected. Accept that, or upgrade the library with the older "
            "tables.",
        )


def newer_unicode(region: Region) -> Cause | None:
    """A character counts as recent if `regex` knows it and this Python doesn't.

    The sides must agree on an older one.
    """
    window = region.window
    stand_ins = {
        ord(each): _older(each, str(found.lastgroup))
        for each in window
        if unicodedata.category(each) == "Cn" and (found := _CATEGORY.match(each))
    }
    if not stand_ins or _has_more_steps(region):
        return None

    def agree_on(text: str) -> bool:
        one, other = (each.run.cached(("ids", text), partial(each.run.ids_for, text)) for each in region.both)
        return one is not None and one == other

    if not agree_on(window.translate(stand_ins)) or agree_on(window):
        return None
    facts = OtherUnicodeTables(window, region.one.excerpt, region.other.excerpt, "".join(map(chr, stand_ins)))
    return Cause("pre-tokenization", lambda: (facts, "inferred"), "unicode")


def _has_more_steps(region: Region) -> bool:
    """One library may keep other tables for each step, and then the extra step is the cause."""
    one, other = (each.run.setup.loaded.get("pre-tokenizer") or [] for each in region.both)
    return len(one) != len(other) and all(each.chunk_edges is not None for each in region.both)


def _older(character: str, category: str) -> int:
    """The nearest older character of that category before it, which is usually of the same script."""
    known = _known()[category]
    return known[max(bisect_left(known, ord(character)) - 1, 0)]


@cache
def _known() -> dict[str, list[int]]:
    known: dict[str, list[int]] = {category: [] for category in _CATEGORIES}
    for code in range(0x40000):  # later planes hold only tags and private use
        known.get(unicodedata.category(chr(code)), []).append(code)
    return known
