"""What a corpus is made of."""

from array import array
from dataclasses import dataclass
from typing import NamedTuple

from inspector.model.chat import Chat


class Place(NamedTuple):
    file: str
    line: int  # where the row starts; in Parquet, its number
    item: int = 0  # its number in a JSON array, which may be all on one line

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f", item {self.item}" if self.item else "")


@dataclass(slots=True)
class Document:
    place: Place
    text: str  # of a chat, empty until the first side has rendered it
    size: int  # in bytes
    split_at: int | None = None  # where the prompt ends
    chat: Chat | None = None
    prompt: Chat | None = None  # the chat up to its completion
    ids: bytes | None = None  # from the column of ids, packed as an engine's are

    @property
    def opening(self) -> str:
        """What to know it by. Chats tend to share their system prompt."""
        said = (each.get("content") for each in (self.chat.messages if self.chat else []) if each["role"] != "system")
        return next((content for content in said if isinstance(content, str)), self.text)

    @property
    def ids_spec(self) -> str | None:
        return None if self.ids is None else f"ids:{array('q', self.ids).tolist()}"


class BadRow(NamedTuple):
    place: Place
    reason: str


class Row(NamedTuple):
    place: Place
    value: object  # as JSON would give it
