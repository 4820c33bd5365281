"""Which sides are copies of one tokenizer, so that their ids should match, and which pairs are compared."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector.model.encoding import Fingerprint
from inspector.model.findings import Facts, Finding, Words
from inspector.model.report import SideResult
from inspector.model.settings import Settings
from inspector.model.tokens import Tokens
from inspector.model.wording import listed

_LEAST_SHARED = 0.9


class Pair(NamedTuple):
    """Two sides to compare: by their ids if they are related, and otherwise only by their token boundaries."""

    first: int
    second: int
    related: bool


def with_related_sides(
    results: Sequence[SideResult], settings: Settings, recordings: Sequence[SideResult | None]
) -> list[SideResult]:
    """Fill in each result's `related`, from the best evidence at hand."""

    def are_related(first: int, second: int) -> bool:
        one, other = results[first], results[second]
        if one.fingerprint and other.fingerprint:
            return vocabularies_related(one.fingerprint, other.fingerprint)
        seen, other_seen = recordings[first], recordings[second]
        if seen and other_seen and seen.has_tokens and other_seen.has_tokens:
            return second in seen.related
        return _tokens_related(one.tokens, other.tokens)

    related: list[list[int]] = [[] for _ in results]
    for first, second in combinations([index for index, result in enumerate(results) if result.has_tokens], 2):
        if settings.related or are_related(first, second):
            related[first].append(second)
            related[second].append(first)
    return [replace(result, related=sides) for result, sides in zip(results, related, strict=True)]


def vocabularies_related(one: Fingerprint | None, other: Fingerprint | None) -> bool:
    """Whether they hold the same tokens. A loader can change what pieces stand for, so equal pieces count too."""
    return any(map(mostly_shared, one or (), other or ()))


@lru_cache(maxsize=192)  # it is too slow to repeat at every key press; 12 sides make 66 pairs, with two kinds of hash
def mostly_shared(one: bytes, other: bytes) -> bool:
    """Whether at least 90% of each one's hashes are in the other."""
    if one == other:
        return bool(one)
    first, second = _distinct(one), _distinct(other)
    return len(np.intersect1d(first, second, assume_unique=True)) >= _LEAST_SHARED * max(len(first), len(second))


def _distinct(hashes: bytes) -> NDArray[np.uint32]:
    ordered = np.sort(np.frombuffer(hashes, np.uint32))
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


def _tokens_related(one: Tokens, other: Tokens) -> bool:
    """For a side that lists no vocabulary: whether 90% of the pieces that both used here have the same id."""
    first, second = ({entry.data: token_id for token_id, entry in side.entries.items()} for side in (one, other))
    both = first.keys() & second.keys()
    return sum(first[piece] == second[piece] for piece in both) >= _LEAST_SHARED * len(both)


def pairs_among(related: Mapping[int, Iterable[int]]) -> list[Pair]:
    """Pair each side with the reference, which is the first side, and with the first side that it is related to."""
    pairs, sides = [], sorted(related)
    for side in sides[1:]:
        first = min((other for other in related[side] if other in related and other < side), default=None)
        pairs.append(Pair(sides[0], side, first == sides[0]))
        if first is not None and first != sides[0]:
            pairs.append(Pair(first, side, True))
    return pairs


def pairs_of(results: Sequence[SideResult]) -> list[Pair]:
    return pairs_among({index: result.related for index, result in enumerate(results) if result.has_tokens})


@dataclass(frozen=True)
class Unrelated(Facts):
    code = "different-vocabulary"

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"{listed(sides)} have different vocabularies, so only their boundaries and token counts are compared.",
            "If they should match all the same, say so with --related or the page's Always compare ids.",
        )


def unrelated_findings(pairs: Iterable[Pair]) -> list[Finding]:
    return [Unrelated().finding([pair.first, pair.second]) for pair in pairs if not pair.related]
