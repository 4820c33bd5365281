"""How two tokenizers' definitions differ. In each row, `other_` fields describe the second, and the rest the first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from inspector.model.definition import Algorithm
from inspector.model.encoding import SpecialToken
from inspector.model.notation import Entry


class Piece(NamedTuple):
    id: int
    entry: Entry


class Renumbered(NamedTuple):
    id: int
    entry: Entry
    other_id: int


class Rescored(NamedTuple):
    id: int
    entry: Entry
    score: float
    other_score: float


class Merge(NamedTuple):
    """`id` and `entry` describe the piece that the merge makes, on the side that has the merge."""

    id: int
    entry: Entry
    left: Entry
    right: Entry
    rank: int | None  # None for a merge that a rank table or a scored model only implies


class Moved(NamedTuple):
    """A piece that is made earlier or later. A rank is a place in the order in which its side makes pieces."""

    id: int
    entry: Entry
    rank: int
    other_rank: int
    parts: tuple[Entry, Entry] | None  # the merge that moved, where both sides list theirs


class SpecialDifference(NamedTuple):
    """A special token that one side lacks, or has with another id or other flags."""

    piece: str
    one: SpecialToken | None
    other: SpecialToken | None

    @property
    def id(self) -> int:
        return next(token.id for token in (self.one, self.other) if token)


@dataclass(frozen=True)
class Differences:
    shared: int  # how many pieces both have
    missing: list[Piece]  # pieces that the second lacks
    added: list[Piece]  # pieces that only the second has, with its ids
    renumbered: list[Renumbered]
    shift: int | None  # what most renumbered pieces have had added to their id
    exceptions: list[Renumbered]  # pieces that don't follow the shift, including those in its range that kept their id
    algorithms: tuple[Algorithm | None, Algorithm | None]
    merges_missing: list[Merge]
    merges_added: list[Merge]
    moved: list[Moved]
    rescored: list[Rescored]
    whole_words: tuple[bool, bool] | None  # each side's whole-word lookup, where they differ in it
    lookup_only: list[Piece]  # in that case, the pieces that no merge makes

    @cached_property
    def suspects(self) -> list[bytes]:
        """The pieces that a text should exercise.

        Isolated differences come first, so that a widespread one can't hide them.
        """
        renumbered = dict.fromkeys([*self.exceptions, *self.renumbered])
        steps = Counter(row.other_id - row.id for row in renumbered)
        crowded = [(steps[row.other_id - row.id], len(renumbered), row.entry.data) for row in renumbered]
        for rows in (self.missing, self.added, self.merges_missing, self.merges_added, self.moved, self.rescored):
            crowded += _in_runs(rows)
        crowded += _in_runs(self.lookup_only)
        return list(dict.fromkeys(data for *_, data in sorted(crowded, key=lambda each: each[:2]) if data))


def _in_runs(rows: Sequence[Piece | Merge | Moved | Rescored]) -> list[tuple[int, int, bytes]]:
    """For each row: the length of its run of consecutive ids, the number of all rows, and its piece."""
    pieces = sorted({row.id: row.entry.data for row in rows}.items())
    runs = (list(run) for _, run in groupby(enumerate(pieces), lambda each: each[1][0] - each[0]))
    return [(len(run), len(rows), data) for run in runs for _, (_, data) in run]
