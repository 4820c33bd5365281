"""Compare how two BPE models make their pieces, whichever of the three forms each has.

Two lists are compared merge by merge. A rank table or a scored model has no list: it merges any two pieces that make a
third, in the order of the pieces made. For those we compare the order of pieces, and the merges that they imply.
"""

from bisect import bisect_right

import numpy as np
from numpy.typing import NDArray

from inspector.model.definition import Definition
from inspector.model.differences import Merge, Moved, Piece
from inspector.model.notation import Entry
from inspector.model.text import Column

_BPE = ("merges", "ranks", "scores")
_NO_CODE = np.iinfo(np.int64).min


def compare_merges(
    one: Definition, other: Definition, partners: dict[int, int], ordinary: dict[int, int]
) -> tuple[list[Merge], list[Merge], list[Moved]]:
    """The merges that only `one` has, those that only `other` has, and what moved.

    `partners` takes each shared piece from its id in `one` to its id in `other`; `ordinary` is the ordinary ones.
    """
    forms = one.model.algorithm, other.model.algorithm
    if forms[0] not in _BPE or forms[1] not in _BPE:
        return [], [], []
    if forms == ("merges", "merges"):
        return _compare_lists(one, other, partners)
    ours, theirs = _priorities(one), _priorities(other)
    missing = _unlisted(one, other, ordinary, theirs) if forms[1] == "merges" else []
    added = _unlisted(other, one, {to: each for each, to in ordinary.items()}, ours) if forms[0] == "merges" else []
    made = [each for each, to in ordinary.items() if each in ours and to in theirs]
    first, second = np.array([ours[each] for each in made]), np.array([theirs[ordinary[each]] for each in made])
    ranks = [_ranks(side, column) for side, column in ((one, first), (other, second))]
    moved = [
        Moved(made[row], one.entries[made[row]], int(ranks[0][row]), int(ranks[1][row]), None)
        for row in out_of_order(first, second)
    ]
    return missing, added, moved


def unmade_pieces(side: Definition) -> list[Piece]:
    """The pieces of several symbols that no merge in the list makes, so that only whole-word lookup gives them."""
    if side.model.algorithm != "merges":
        return []
    made = _priorities(side)
    return [
        Piece(each, entry) for each, entry in side.entries.items() if each not in made and _is_compound(side, entry)
    ]


def _is_compound(side: Definition, entry: Entry) -> bool:
    by_bytes = side.notation.byte_level or side.model.algorithm == "ranks"
    return entry.kind == "ordinary" and len(entry.data if by_bytes else entry.piece) > 1


def _pairs(side: Definition) -> Column:
    return np.asarray(side.model.merges, np.int64).reshape(-1, 2)


def _products(side: Definition, pairs: Column) -> list[int | None]:
    """The id that each merge makes. None where the vocabulary lacks it, which llama.cpp allows."""
    if not len(pairs):
        return []
    pieces = {each: entry.piece for each, entry in side.entries.items()}
    ids, mark = {piece: each for each, piece in reversed(pieces.items())}, side.notation.continuation
    tails = {each: piece.removeprefix(mark) for each, piece in pieces.items()} if mark else pieces
    return [ids.get(pieces[left] + tails[right]) for left, right in zip(*pairs.T.tolist(), strict=True)]


def _compare_lists(
    one: Definition, other: Definition, partners: dict[int, int]
) -> tuple[list[Merge], list[Merge], list[Moved]]:
    ours, theirs = _pairs(one), _pairs(other)
    # Both lists in the other's ids. A piece that it lacks becomes -1, so that its merges match none.
    translated = np.array([partners.get(each, -1) for each in one.model.merges], np.int64).reshape(-1, 2)
    codes = _code(*translated.T), _code(*theirs.T)
    shared, ranks, other_ranks = np.intersect1d(codes[0], codes[1], return_indices=True)
    rows = out_of_order(ranks, other_ranks)
    other_rank = dict(zip(ranks[rows].tolist(), other_ranks[rows].tolist(), strict=True))
    moved = [
        Moved(merge.id, merge.entry, merge.rank, other_rank[merge.rank], (merge.left, merge.right))
        for merge in _listed(one, ours, ranks[rows])
        if merge.rank is not None
    ]
    return _listed(one, ours, _absent(codes[0], shared)), _listed(other, theirs, _absent(codes[1], shared)), moved


def _code(left: Column, right: Column) -> Column:
    """Each merge as one number."""
    return left << 32 | right


def _absent(codes: Column, ordered: Column) -> Column:
    """The indexes of the codes that a sorted column lacks. np.isin would sort both again."""
    return np.flatnonzero(np.append(ordered, _NO_CODE)[np.searchsorted(ordered, codes)] != codes)


def _listed(side: Definition, pairs: Column, ranks: Column) -> list[Merge]:
    entries, chosen = side.entries, pairs[ranks]
    return [
        Merge(product, entries[product], entries[left], entries[right], rank)
        for product, left, right, rank in zip(_products(side, chosen), *chosen.T.tolist(), ranks.tolist(), strict=True)
        if product is not None
    ]


def _priorities(side: Definition) -> dict[int, float]:
    """For each piece that is made by merging, a number that is lower the sooner it is made."""
    if side.model.algorithm == "merges":
        products = list(enumerate(_products(side, _pairs(side))))
        return {product: rank for rank, product in reversed(products) if product is not None}
    made = [each for each, entry in side.entries.items() if _is_compound(side, entry)]
    if side.model.algorithm == "ranks":
        return {each: each for each in made}
    return {each: -side.model.scores[each] for each in made if each < len(side.model.scores)}


def _ranks(side: Definition, priorities: Column) -> Column:
    """Turn scores into ranks. The other forms already have ranks."""
    return np.searchsorted(np.sort(priorities), priorities) if side.model.algorithm == "scores" else priorities


def _unlisted(table: Definition, listing: Definition, ordinary: dict[int, int], made: dict[int, float]) -> list[Merge]:
    """The merges that `table` implies and `listing` should have, but lacks.

    A converter lists every way to make each piece, while training lists one. Only the first kind can lack a second way.
    """
    ours, theirs = np.fromiter(ordinary, np.int64), np.fromiter(ordinary.values(), np.int64)
    left, right, product = _splits([table.entries[each].data for each in ordinary])
    pairs, second_ways = _pairs(listing), len(product) - np.count_nonzero(np.bincount(product))
    lists_all = 2 * (len(pairs) - len(made)) > second_ways
    unlisted = _absent(_code(theirs[left], theirs[right]), np.sort(_code(*pairs.T)))
    rows = ours[np.column_stack([product, left, right])[unlisted]].tolist()
    return [
        Merge(whole, table.entries[whole], table.entries[start], table.entries[end], None)
        for whole, start, end in rows
        if lists_all or ordinary[whole] not in made
    ]


def _splits(pieces: list[bytes]) -> tuple[Column, Column, Column]:
    """Every way to cut a piece into two others, as the rows of the left part, the right part and the whole.

    >>> [column.tolist() for column in _splits([b"a", b"b", b"ab", b"bab"])]
    [[0, 1], [1, 2], [2, 3]]
    """
    data, lengths = np.frombuffer(b"".join(pieces), np.uint8), np.fromiter(map(len, pieces), np.int64)
    rows = np.arange(len(pieces))
    wholes, prefixes = np.repeat(rows, lengths), _prefixes(data, lengths, rows)
    suffixes = _prefixes(data[::-1], lengths[::-1], rows[::-1])[::-1]
    cuts = np.flatnonzero((prefixes[:-1] >= 0) & (suffixes[1:] >= 0) & (wholes[:-1] == wholes[1:]))
    return prefixes[cuts], suffixes[cuts + 1], wholes[cuts]


def _prefixes(data: NDArray[np.uint8], lengths: Column, names: Column) -> Column:
    """For each byte of the joined pieces, the name of the piece that equals its own up to there, or -1.

    It walks all pieces down a trie together, a level at a time.
    """
    starts, found = np.cumsum(lengths) - lengths, np.full(len(data), -1)
    rows, nodes = np.arange(len(lengths)), np.zeros(len(lengths), np.int64)
    for depth in range(lengths.max(initial=0)):
        longer = lengths[rows] > depth
        rows = rows[longer]
        places = starts[rows] + depth
        _, nodes = np.unique(nodes[longer] << 8 | data[places], return_inverse=True)
        ending, piece_at = lengths[rows] == depth + 1, np.full(len(rows), -1)
        piece_at[nodes[ending]] = names[rows[ending]]
        found[places] = piece_at[nodes]
    return found


def out_of_order(first: Column, second: Column) -> list[int]:
    """The fewest rows to take out for two orders to agree. A tie agrees with any order.

    >>> out_of_order(np.array([0, 1, 2, 3]), np.array([3, 0, 1, 2]))
    [0]
    """
    order = np.lexsort((second, first))
    if (np.diff(second[order]) >= 0).all():
        return []
    # The longest subsequence that never falls, by patience sorting.
    tops: list[float] = []
    piles = []
    for value in second[order].tolist():
        pile = bisect_right(tops, value)
        tops[pile : pile + 1] = (value,)
        piles.append(pile)
    wanted, left_out = len(tops) - 1, []
    for row, pile in zip(reversed(order.tolist()), reversed(piles), strict=True):
        if pile == wanted:
            wanted -= 1
        else:
            left_out.append(row)
    return left_out[::-1]
