"""Tokens and divergences. Texts reach a million tokens, so they are kept in columns and made into objects on demand."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from inspector.model.codes import codes_in
from inspector.model.notation import KINDS, Entry, Kind
from inspector.model.text import Column, Mask, drawn

TokenFault = Literal["not-in-text", "not-in-vocabulary"]
TOKEN_FAULTS: tuple[TokenFault | None, ...] = (None, "not-in-text", "not-in-vocabulary")
INSERTED = KINDS.index("inserted")
MISSING = Entry("", b"", "unknown")  # stands in for an id that the vocabulary lacks
_MARKS = {"inserted": "+", "unknown": "?"}

Row = TypeVar("Row")


class Rows(Sequence[Row]):
    """Columns that read like a list of rows."""

    @abstractmethod
    def _row(self, index: int) -> Row: ...

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        chosen = range(len(self))[index]
        return self._row(chosen) if isinstance(chosen, int) else [self._row(each) for each in chosen]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self)) if len(self) <= 20 else f"{repr(self[:20])[:-1]}, ... {len(self):,} in all]"


@dataclass(frozen=True, slots=True)
class Token:
    id: int
    piece: str
    bytes: str
    kind: Kind
    span: list[int] | None
    exact: bool
    reported: list[int] | None
    fault: TokenFault | None


@dataclass(eq=False, repr=False)
class Tokens(Rows[Token]):
    """One side's tokens. Neither starts nor ends ever decrease; an inserted token has an empty span at its place."""

    ids: Column
    entries: dict[int, Entry]
    kinds: NDArray[np.uint8]  # indexes into KINDS
    starts: Column
    ends: Column
    exact: Mask
    faults: NDArray[np.uint8]  # indexes into TOKEN_FAULTS
    reported: Column | None  # a start and an end for each token; -1 where the library gives none

    @classmethod
    def none(cls) -> "Tokens":
        numbers, codes = np.zeros(0, np.int64), np.zeros(0, np.uint8)
        return cls(numbers, {}, codes, numbers, numbers, np.zeros(0, bool), codes, None)

    @property
    def inserted(self) -> Mask:
        return np.equal(self.kinds, INSERTED)

    @property
    def reported_or_none(self) -> Column:
        """The reported offsets, filled with -1 if the library gives none at all."""
        return np.full((len(self), 2), -1) if self.reported is None else self.reported

    def only(self, indexes: Column) -> "Tokens":
        columns = {name: each[indexes] for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        return replace(self, **columns)  # type: ignore[arg-type]

    def place_inserted(self, text_bytes: int) -> None:
        """Give each inserted token its place: after the token before it. Closing markers go after the whole text."""
        if not (inserted := self.inserted).any():
            return
        places = np.maximum.accumulate(np.where(inserted, 0, self.ends))
        if not inserted.all():
            places[np.flatnonzero(~inserted)[-1] + 1 :] = text_bytes
        # Between two tokens that share a span, only that span keeps the starts and ends in order.
        next_starts = np.minimum.accumulate(np.where(inserted, text_bytes, self.starts)[::-1])[::-1]
        self.starts = np.where(inserted, np.minimum(places, next_starts), self.starts)
        self.ends = np.where(inserted, places, self.ends)

    def label(self, index: int) -> str:
        """A token as a lane of text shows it."""
        entry, kind = self.entries[int(self.ids[index])], KINDS[self.kinds[index]]
        mark = "≠" if self.faults[index] else _MARKS.get(kind, "")
        return mark + (drawn(entry.data) or f"#{self.ids[index]}")

    def __len__(self) -> int:
        return len(self.ids)

    def _row(self, index: int) -> Token:
        token_id, kind = int(self.ids[index]), KINDS[self.kinds[index]]
        entry = self.entries[token_id]
        reported = None if self.reported is None or self.reported[index, 0] < 0 else self.reported[index].tolist()
        span = None if kind == "inserted" else [int(self.starts[index]), int(self.ends[index])]
        fault = TOKEN_FAULTS[self.faults[index]]
        return Token(token_id, entry.piece, entry.data.hex(), kind, span, bool(self.exact[index]), reported, fault)


@dataclass(frozen=True, slots=True)
class Divergence:
    span: list[int]
    sides: list[int]
    related: bool
    causes: list[str]


@dataclass(eq=False, repr=False)
class Divergences(Rows[Divergence]):
    """The regions where sides differ, in text order."""

    starts: Column
    ends: Column
    members: Column  # a bit for each side that takes part
    mismatched: Column  # a bit for each side that differs here from one that it should match
    token_ranges: dict[int, Column]  # per side with tokens, a row per region: its first token, and one past its last
    boundaries: Column  # every byte offset that all sides share
    causes: Column  # a bit for each code in CAUSES; none until the report is explained

    def of_tokens(self, side: int, token_count: int) -> Column:
        """For each token of a side, the index of its divergence, or -1."""
        ranges, tokens = self.token_ranges[side], np.arange(token_count)
        found = np.searchsorted(ranges[:, 1], tokens, "right")
        return np.where(np.append(ranges[:, 0], token_count)[found] <= tokens, found, -1)

    def __len__(self) -> int:
        return len(self.starts)

    def _row(self, index: int) -> Divergence:
        sides = [side for side in self.token_ranges if self.members[index] >> side & 1]
        span = [int(self.starts[index]), int(self.ends[index])]
        return Divergence(span, sides, bool(self.mismatched[index]), codes_in(self.causes[index]))
