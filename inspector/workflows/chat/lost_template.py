"""A model that has lost its chat template. It is given another side's text, so their ids can't show that."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from inspector.comparison.side import Side
from inspector.engines.base import Engine
from inspector.model.chat import Chat
from inspector.model.findings import Facts, Finding, Words
from inspector.model.wording import letter


@dataclass(frozen=True)
class NoTemplate(Facts):
    code = "template"
    is_first_lacking: bool

    def words(self, sides: Sequence[int]) -> Words:
        has, lacks = map(letter, sides[::-1] if self.is_first_lacking else sides)
        return f"{has} has a chat template, and {lacks} has none.", f"Give {lacks} the chat template of {has}."


def renders_chats(side: Side) -> bool:
    return bool(side.info and side.can_encode) and (
        side.load().renders_chats or side.ask(Engine.own_template, Chat([])) is not None or side.dialect() is not None
    )


def lacks_a_template(side: Side) -> bool:
    """Only a whole model can. A bare file, which names no roles, has no place for one."""
    return bool(side.info and side.can_encode and side.setup().roles) and not renders_chats(side)


def lost_templates(sides: Sequence[Side], pairs: Iterable[tuple[int, int]]) -> list[Finding]:
    return [
        NoTemplate(lacking == pair[0]).finding(pair, kind="missing")
        for pair in pairs
        for having, lacking in (pair, pair[::-1])
        if lacks_a_template(sides[lacking]) and renders_chats(sides[having])
    ]
