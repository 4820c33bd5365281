"""Equal patterns split differently where one library's Unicode tables know a character and the other's don't yet."""

import unicodedata
from bisect import bisect_left
from functools import cache, partial

import regex

from inspector.analysis.causes.region import Account, Cause, Region
from inspector.analysis.wording import code_points, quoted

_CATEGORIES = ("Lu", "Ll", "Lm", "Lo", "Mn", "Mc", "Nd", "Nl", "No", "Pd", "Ps", "Pe", "Po", "Sm", "Sc", "So", "Cf")
_CATEGORY = regex.compile("|".join(rf"(?P<{each}>\p{{{each}}})" for each in _CATEGORIES))


def newer_unicode(region: Region) -> Cause | None:
    """Recent means known to the regex package, and not to this Python. Older look-alikes must make the sides agree."""
    window = region.window
    stand_ins = {
        ord(each): _older(each, str(found.lastgroup))
        for each in window
        if unicodedata.category(each) == "Cn" and (found := _CATEGORY.match(each))
    }
    if not stand_ins or _has_more_steps(region):
        return None

    def agree_on(text: str) -> bool:
        one, other = (each.subject.recall(("ids", text), partial(each.subject.ids, text)) for each in region.both)
        return one is not None and one == other

    if not agree_on(window.translate(stand_ins)) or agree_on(window):
        return None
    return Cause("pre-tokenization", partial(_account, region, "".join(map(chr, stand_ins))), "unicode")


def _has_more_steps(region: Region) -> bool:
    """One library may keep other tables for each step, and then the extra step is the cause."""
    one, other = (each.subject.setup.loaded.get("pre-tokenizer") or [] for each in region.both)
    return len(one) != len(other) and all(each.chunk_edges is not None for each in region.both)


def _older(character: str, category: str) -> int:
    """The nearest one before it, which is most often of the same script."""
    known = _known()[category]
    return known[max(bisect_left(known, ord(character)) - 1, 0)]


@cache
def _known() -> dict[str, list[int]]:
    known: dict[str, list[int]] = {category: [] for category in _CATEGORIES}
    for code in range(0x40000):  # later planes hold only tags and private use
        known.get(unicodedata.category(chr(code)), []).append(code)
    return known


def _account(region: Region, recent: str) -> Account:
    one, other = region.both
    return Account(
        "inferred",
        f"At {quoted(region.window)}, {one.name} gives the tokens {one} and {other.name} gives {other}. That text "
        f"holds {code_points(recent)}, added after Unicode {unicodedata.unidata_version}. With an older character of "
        "the same kind in its place, they agree: their libraries have different Unicode tables.",
        "Only text with such recent characters is affected. Accept that, or upgrade the library with the older tables.",
    )
