"""The first place where two texts differ."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.model.text import literal
from inspector.model.wording import letter, quoted
from inspector.workflows.chat.edits import Edit

_CONTEXT = 24  # bytes that are shown before it


class Place(NamedTuple):
    before: str
    one: bytes
    other: bytes

    @classmethod
    def of(cls, one: bytes, other: bytes, edit: Edit) -> "Place":
        before = one[max(edit.start - _CONTEXT, 0) : edit.start].decode(errors="ignore")
        return cls(before, one[edit.start : edit.end], other[edit.own_start : edit.own_end])

    def words(self, sides: Sequence[int]) -> str:
        first, second = map(letter, sides)
        one, other = (quoted(data) if data else "nothing" for data in (self.one, self.other))
        where = f"After {literal(self.before)}" if self.before else "At the start"
        return f"{where}, {first} has {one} and {second} has {other}."
