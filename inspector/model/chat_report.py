"""What a chat adds to a report. The report's text is the first side's rendering, and all spans refer to that."""

from dataclasses import dataclass, field
from typing import ClassVar

from inspector.model.chat import Chat
from inspector.model.report import Body, Kind
from inspector.model.roles import RoleRow


@dataclass(frozen=True)
class Version:
    """The sides that rendered one text."""

    sides: list[int]
    changes: list[tuple[int, int]]  # its bytes that differ from the first text, or in the first from any other


@dataclass(frozen=True)
class Prompt:
    """Two more texts that a side rendered, to check that the first gives the ids that the second starts with."""

    message: int  # the index of the last reply
    text: str  # the messages before that reply, with the generation prompt
    whole: str  # the messages up to the end of that reply


@dataclass(frozen=True)
class ChatBody(Body):
    kind: ClassVar[Kind] = "chat"
    title: ClassVar[str] = "Chat comparison"

    chat: Chat
    versions: list[Version] = field(default_factory=list)
    prompts: list[Prompt | None] = field(default_factory=list)  # one for each side
    roles: list[RoleRow] = field(default_factory=list)
