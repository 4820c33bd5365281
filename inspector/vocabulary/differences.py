"""Compare two definitions, apart from any text. Pieces are matched by what they are, so notation doesn't count."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from inspector.model.definition import Definition
from inspector.model.differences import Differences, Piece, Renumbered, Rescored, SpecialDifference
from inspector.model.encoding import SpecialToken
from inspector.vocabulary.merge_differences import compare_merges, unmade_pieces

# The flags that change where a token's text is matched. An added token, unlike a special one, is matched even with
# parsing off.
MATCHING_FLAGS = ("added", "lstrip", "rstrip", "single_word")
_FEWEST_SHIFTED = 3


def compare_definitions(one: Definition, other: Definition) -> Differences:
    partners = _partners(one, other)
    taken = set(partners.values())
    renumbered = sorted(Renumbered(each, one.entries[each], to) for each, to in partners.items() if each != to)
    shift, exceptions = _shift(renumbered, partners, one)
    # An added token is matched before the model runs, so its score and its merges don't count.
    ours, theirs = ({each for each, entry in side.entries.items() if entry.kind != "ordinary"} for side in (one, other))
    ordinary = {each: to for each, to in partners.items() if each not in ours and to not in theirs}
    merges_missing, merges_added, moved = compare_merges(one, other, partners, ordinary)
    first, second = one.model.whole_words, other.model.whole_words
    whole_words = (first, second) if first is not None and second is not None and first != second else None
    return Differences(
        shared=len(partners),
        missing=[Piece(each, entry) for each, entry in one.entries.items() if each not in partners],
        added=[Piece(each, entry) for each, entry in other.entries.items() if each not in taken],
        renumbered=renumbered,
        shift=shift,
        exceptions=exceptions,
        algorithms=(one.model.algorithm, other.model.algorithm),
        merges_missing=merges_missing,
        merges_added=merges_added,
        moved=moved,
        rescored=_rescored(one, other, ordinary),
        whole_words=whole_words,
        lookup_only=unmade_pieces(other if first else one) if whole_words else [],
    )


def compare_special_tokens(one: Sequence[SpecialToken], other: Sequence[SpecialToken]) -> list[SpecialDifference]:
    """Match special tokens by their text, and give those whose id or matching flags differ."""
    first, second = ({token.piece: token for token in tokens} for tokens in (one, other))
    pairs = (SpecialDifference(piece, first.get(piece), second.get(piece)) for piece in first | second)
    return [
        pair
        for pair in pairs
        if not (pair.one and pair.other)
        or (pair.one.id, matching_flags(pair.one)) != (pair.other.id, matching_flags(pair.other))
    ]


def matching_flags(token: SpecialToken) -> list[str]:
    return [flag for flag in MATCHING_FLAGS if flag in token.flags]


def _partners(one: Definition, other: Definition) -> dict[int, int]:
    """The other side's id for each shared piece. A piece that is listed twice keeps its id, or else its order."""
    theirs = other.keys
    partners = {each: each for each, key in one.keys.items() if theirs.get(each) == key}
    free = defaultdict(list)
    for each, key in reversed(theirs.items()):
        if each not in partners:
            free[key].append(each)
    return partners | {
        each: free[key].pop() for each, key in one.keys.items() if each not in partners and free.get(key)
    }


def _shift(
    renumbered: list[Renumbered], partners: dict[int, int], one: Definition
) -> tuple[int | None, list[Renumbered]]:
    if not renumbered:
        return None, []
    [(shift, size)] = Counter(row.other_id - row.id for row in renumbered).most_common(1)
    shifted = [row.id for row in renumbered if row.other_id - row.id == shift]
    stayed = [each for each, to in partners.items() if each == to and shifted[0] < each < shifted[-1]]
    if size < _FEWEST_SHIFTED or 2 * size <= len(renumbered) + len(stayed):
        return None, []
    exceptions = [row for row in renumbered if row.other_id - row.id != shift]
    return shift, sorted(exceptions + [Renumbered(each, one.entries[each], each) for each in stayed])


def _rescored(one: Definition, other: Definition, ordinary: dict[int, int]) -> list[Rescored]:
    first, second = np.asarray(one.model.scores, float), np.asarray(other.model.scores, float)
    if not len(first) or not len(second):
        return []
    ours, theirs = np.fromiter(ordinary, np.int64), np.fromiter(ordinary.values(), np.int64)
    scored = (ours < len(first)) & (theirs < len(second))
    ours, theirs = ours[scored], theirs[scored]
    changed = ~np.isclose(first[ours], second[theirs], rtol=float(np.finfo(np.float32).eps), atol=0, equal_nan=True)
    columns = (ours[changed].tolist(), first[ours[changed]].tolist(), second[theirs[changed]].tolist())
    return sorted(Rescored(each, one.entries[each], *scores) for each, *scores in zip(*columns, strict=True))
