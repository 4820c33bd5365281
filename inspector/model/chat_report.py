"""A comparison on one chat. Its text is the first side's rendering, and every side's spans refer to that."""

from dataclasses import dataclass
from typing import ClassVar

from inspector.model.chat import Chat
from inspector.model.report import Report, Table, letter
from inspector.model.text import literal

_MOST_ROWS = 60
_LONGEST_CELL = 60


@dataclass(frozen=True)
class Version:
    """One of the distinct texts that the sides rendered."""

    sides: list[int]
    text: str
    changes: list[tuple[int, int]]  # its bytes that differ from the first text; for that one, from any other


@dataclass(frozen=True, kw_only=True)
class ChatReport(Report):
    title: ClassVar[str] = "Chat comparison"

    chat: Chat
    versions: list[Version]
    joins: dict[int, tuple[str, str]]  # a side's texts for the last reply's prompt, and up to that reply's end

    def tables(self) -> list[Table]:
        rows: list[list[str | int | float | None]] = []
        for index, side in enumerate(self.sides):
            for turn in side.turns:
                first, last = turn.tokens
                masked = None if side.assistant_mask is None else sum(side.assistant_mask[first:last])
                role = literal(turn.role[:_LONGEST_CELL])
                rows.append([turn.message + 1, role, letter(index), first, last - first, masked])
        rows.sort(key=lambda row: row[0] or 0)
        title = "Messages" + f" (the first {_MOST_ROWS} of {len(rows):,} rows)" * (len(rows) > _MOST_ROWS)
        columns = ["message", "role", "side", "first token", "tokens", "in the assistant mask"]
        return [Table(title, columns, rows[:_MOST_ROWS])] if rows else []

    def additions(self) -> dict[str, object]:
        return {"chat": self.chat.body | {"chat_template": self.chat.template}}
