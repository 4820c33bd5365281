"""Rows as a file holds them, and the documents that are made from them."""

from array import array
from dataclasses import dataclass
from typing import NamedTuple

from inspector.model.chat import Chat
from inspector.model.pasted_ids import TrainingRow
from inspector.model.scan import Place


@dataclass(slots=True)
class Document:
    place: Place
    text: str  # for a chat, this is empty until the first side has rendered it
    size: int  # in bytes
    split_at: int | None = None  # where the prompt ends
    chat: Chat | None = None
    prompt: Chat | None = None  # the chat up to its completion
    as_stored: Chat | None = None  # the chat with the null keys that Arrow added, if it added any
    ids: bytes | None = None  # from the column of ids, packed as 64-bit integers
    row: TrainingRow | None = None  # set if it has input_ids and labels
    repeats_text: bool = False  # whether the row before or after it has the same text and other ids, as windows do
    has_text: bool = True  # false for a row that holds nothing but those
    group: str = ""  # its value in the column that a count groups by

    @property
    def opening(self) -> str:
        """Its text or, since chats tend to share their system prompt, its first other message."""
        said = (each.get("content") for each in (self.chat.messages if self.chat else []) if each["role"] != "system")
        return next((content for content in said if isinstance(content, str)), self.text)

    @property
    def ids_spec(self) -> str | None:
        if self.row and (self.ids is None or array("q", self.row.ids).tobytes() == self.ids):
            return f"ids:{self.row}"
        return None if self.ids is None else f"ids:{array('q', self.ids).tolist()}"


class BadRow(NamedTuple):
    place: Place
    reason: str
    ends_file: bool = False  # whether the rest of the file can't be read either


class Row(NamedTuple):
    place: Place
    value: object  # in the types that JSON has
    is_from_arrow: bool = False
