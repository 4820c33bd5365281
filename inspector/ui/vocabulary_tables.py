"""Vocabularies and their differences as tables. Only the rows that are shown are built."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from inspector.comparison.side import Side
from inspector.model.differences import Differences, Merge, Moved, Piece, Renumbered, Rescored, SpecialDifference
from inspector.model.encoding import SpecialToken
from inspector.model.errors import InspectorError
from inspector.model.notation import Entry
from inspector.model.report import label
from inspector.model.text import literal, readable, visible
from inspector.model.wording import letter
from inspector.vocabulary.declared_ids import declared_ids
from inspector.vocabulary.differences import matching_flags
from inspector.vocabulary.search import Index, Match

MOST_ROWS = 1_000

Sides = Mapping[int, Side]  # those that loaded, by their place among all


def side_label(index: int, side: Side) -> str:
    return label(index, side.result("ran"))


def with_vocabulary(sides: Sides) -> Sides:
    if not (listing := {index: side for index, side in sides.items() if side.has_vocabulary}):
        raise InspectorError("A server or a function lists no vocabulary. Add the tokenizer's own files as a side.")
    return listing


def _text(entry: Entry) -> str:
    return literal(readable(entry.data))


def _frame(rows: Iterable[Mapping[str, object]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows)).convert_dtypes()  # so that ids stay whole beside a gap


def match_table(matches: list[Match], indexes: Mapping[int, Index]) -> pd.DataFrame:
    def row(match: Match) -> dict[str, object]:
        cells: dict[str, object] = {"text": _text(match.entry)}
        for side, each in match.ids.items():
            piece = None if each is None else literal(indexes[side].definition.entries[each].piece)
            cells |= {f"id in {letter(side)}": each, f"piece in {letter(side)}": piece}
        return cells | {"kind": match.entry.kind, "bytes": match.entry.data.hex(" ")}

    return _frame(map(row, matches))


def declared_table(sides: Sides) -> pd.DataFrame:
    """The tokens whose id is not what their own side's files declare."""
    rows = []
    for index, side in sides.items():
        found = declared_ids(side)
        claims = [(text, str(declared), file) for text, (declared, file) in found.moved.items()]
        claims += [(text, f"under {side.setup().model_size}", "config.json") for text in found.beyond]
        rows += [
            {
                "side": letter(index),
                "token": literal(text),
                "id": found.given[text],
                "declared": said,
                "by": visible(file),
            }
            for text, said, file in sorted(claims, key=lambda claim: found.given[claim[0]] or 0)
        ]
    return _frame(rows)


@dataclass(frozen=True)
class Group:
    """One kind of difference."""

    title: str
    rows: Sequence[Any]
    cells: Callable[[Any], Mapping[str, object]]

    @property
    def ids(self) -> list[int]:
        return [row.id for row in self.rows]

    def rows_from(self, first_id: int) -> list[Any]:
        return sorted((row for row in self.rows if row.id >= first_id), key=lambda row: row.id)[:MOST_ROWS]

    def table(self, rows: list[Any]) -> pd.DataFrame:
        return _frame(map(self.cells, rows))


def difference_groups(found: Differences, special: list[SpecialDifference], one: str, other: str) -> list[Group]:
    """`one` and `other` are the sides' letters."""

    def piece(row: Piece | Renumbered | Rescored | Moved | Merge, column: str = "id") -> dict[str, object]:
        return {column: row.id, "text": _text(row.entry), "piece": literal(row.entry.piece)}

    def lone(row: Piece) -> dict[str, object]:
        return piece(row) | {"kind": row.entry.kind}

    def renumbered(row: Renumbered) -> dict[str, object]:
        return piece(row, f"id in {one}") | {f"id in {other}": row.other_id, "change": row.other_id - row.id}

    def merge(row: Merge) -> dict[str, object]:
        return piece(row) | {"made of": f"{_text(row.left)} + {_text(row.right)}", "rank": row.rank}

    def moved(row: Moved) -> dict[str, object]:
        parts = {"made of": " + ".join(map(_text, row.parts))} if row.parts else {}
        return piece(row, f"id in {one}") | parts | {f"rank in {one}": row.rank, f"rank in {other}": row.other_rank}

    def rescored(row: Rescored) -> dict[str, object]:
        scores = {f"score in {one}": f"{row.score:.8g}", f"score in {other}": f"{row.other_score:.8g}"}
        return piece(row, f"id in {one}") | scores

    def marker(row: SpecialDifference) -> dict[str, object]:
        return {"token": literal(row.piece)} | _special_cells(row.one, one) | _special_cells(row.other, other)

    groups = [
        Group("Special tokens", special, marker),
        Group(f"Pieces only in {one}", found.missing, lone),
        Group(f"Pieces only in {other}", found.added, lone),
        Group("Renumbered", found.renumbered, renumbered),
        Group("Exceptions to the shift", found.exceptions, renumbered),
        Group(f"Merges only in {one}", found.merges_missing, merge),
        Group(f"Merges only in {other}", found.merges_added, merge),
        Group("Made in another order", found.moved, moved),
        Group("Changed scores", found.rescored, rescored),
        Group("Made by no merge", found.lookup_only, lone),
    ]
    return [group for group in groups if group.rows]


def _special_cells(token: SpecialToken | None, side: str) -> dict[str, object]:
    return {f"id in {side}": token and token.id, f"flags in {side}": token and ", ".join(matching_flags(token))}
