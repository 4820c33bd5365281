"""Whether two sides are copies of one tokenizer, so that their ids should match."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from inspector.model.tokens import Tokens

_SHARE = 0.9


def vocabularies_related(one: Sequence[int], other: Sequence[int]) -> bool:
    """At least 90% of each fingerprint is in the other."""
    first, second = _distinct(one), _distinct(other)
    return len(np.intersect1d(first, second, assume_unique=True)) >= _SHARE * max(len(first), len(second))


def _distinct(fingerprint: Sequence[int]) -> NDArray[np.uint32]:
    ordered = np.sort(np.asarray(fingerprint, np.uint32))
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


def tokens_related(one: Tokens, other: Tokens) -> bool:
    """Where a vocabulary can't be listed: 90% of the pieces that both used on this text have the same id."""
    first, second = ({entry.data: each for each, entry in side.entries.items()} for side in (one, other))
    both = first.keys() & second.keys()
    return sum(first[piece] == second[piece] for piece in both) >= _SHARE * len(both)
