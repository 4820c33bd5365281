"""Each side's pipeline on one stretch of text, ready to draw."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Item:
    """A box: a segment, a chunk, a token, or a node of a merge tree."""

    text: str  # exact, but for part of a character, which is written <E9>
    detail: str = ""  # such as an id, a rank or a score
    marked: bool = False  # what to look at: a special token, a changed code point, a broken character
    parts: list["Item"] = field(default_factory=list)  # the two nodes that merged into this one


@dataclass(frozen=True)
class Cell:
    side: int
    items: list[Item]
    note: str = ""  # such as why this side can't show the stage


@dataclass(frozen=True)
class Stage:
    name: str
    cells: list[Cell]
    first_difference: bool = False
