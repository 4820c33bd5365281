"""What a count adds to a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from inspector.model.report import Body, Kind, Report, SideResult
from inspector.model.scan import ProblemRow
from inspector.model.text import visible
from inspector.model.wording import clipped, letter

_LONGEST_NAME = 40


@dataclass(frozen=True)
class Count:
    """One side's numbers for one group of documents. A quotient is None where there is nothing to divide by."""

    group: str | None  # None for all documents
    side: int
    documents: int
    bytes: int
    words: int
    tokens: int
    lost_bytes: int | None  # None if the side shows only ids, so that nothing tells what it loses
    tokens_per_word: float | None
    tokens_per_byte: float | None
    ratio: float | None  # of its tokens to the first side's
    lost_share: float | None
    cost: float | None  # in dollars, if the side has a price
    is_cheapest: bool = False  # among the sides that are known to lose nothing


@dataclass(frozen=True, kw_only=True)
class CountBody(Body):
    kind: ClassVar[Kind] = "count"
    title: ClassVar[str] = "Token count"

    documents: int
    bad_rows: int
    partial: bool
    error: str | None  # what kept it from reading all of the data, unless the user stopped it
    files: int
    columns: list[str]
    by: str | None
    prices: list[float | None]  # for each side, in dollars for a million tokens
    ranked_by_cost: bool  # and not by tokens, since every side has a price
    totals: list[Count]
    counts: list[Count]
    first_rows: list[ProblemRow]  # the first few that are bad

    def sides_agree(self, report: Report) -> bool:
        return False  # no ids are compared


def named(side: int, results: Sequence[SideResult]) -> str:
    """A count is read by people who never chose the letters. They stay, since two sides may share a name."""
    name = visible(clipped(results[side].name, _LONGEST_NAME)) if 0 <= side < len(results) else "?"
    return name if len(results) == 1 else f"{name} ({letter(side)})"


def dollars(amount: float) -> str:
    """
    >>> dollars(1234.5), dollars(0.5), dollars(0.00001234), dollars(0)
    ('$1,234.50', '$0.500', '$0.0000123', '$0.00')
    """
    exponent = int(f"{amount:.2e}".partition("e")[2] or 0)
    return f"${amount:,.{max(2, 2 - exponent)}f}"
