"""Where each message's own text lies in a rendered chat.

Searching for it would find the message "user" in a header. So the chat is rendered once more with numbered fences
around each text, inside any whitespace that a template may trim.
"""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from inspector.model.chat import Chat
from inspector.model.text import shared_start

_FENCE = "80417529630718"  # digits outlast every filter
_FENCES = re.compile(rf"{_FENCE}(\d{{7}})([01])".encode())
_TEXT_KEYS = {"content", "text", "reasoning_content", "reasoning", "thinking", "tool_calls", "function"}


class Content(NamedTuple):
    """One text of a message, as bytes of the rendering."""

    start: int
    end: int
    number: int  # among all texts of the chat
    message: int


class Fenced:
    def __init__(self, chat: Chat) -> None:
        self._texts: list[tuple[int, bytes]] = []
        self.chat = replace(chat, messages=[self._fenced(each, at) for at, each in enumerate(chat.messages)])

    def _fenced(self, value: Any, message: int, *, is_argument: bool = False) -> Any:
        if isinstance(value, list):
            return [self._fenced(each, message, is_argument=is_argument) for each in value]
        if isinstance(value, dict):
            return {key: self._field(key, each, message, is_argument) for key, each in value.items()}
        if not isinstance(value, str) or not (core := value.strip()):
            return value
        fence = f"{_FENCE}{len(self._texts):07}"
        self._texts.append((message, core.encode()))
        return value.replace(core, f"{fence}0{core}{fence}1", 1)

    def _field(self, key: str, value: Any, message: int, is_argument: bool) -> Any:
        if key == "arguments" and isinstance(value, str):  # servers parse it, so it must stay JSON
            self._texts.append((message, value.strip().encode()))
        elif is_argument or key == "arguments" or key in _TEXT_KEYS:
            return self._fenced(value, message, is_argument=is_argument or key == "arguments")
        return value

    def contents(self, text: str, fenced_text: str | None) -> list[Content]:
        """In the order of the text. `fenced_text` is the rendering of `self.chat`, if that worked."""
        data = text.encode()
        plain, spans = self._unfenced((fenced_text or "").encode(errors="replace"))
        found: list[Content] = []
        at = 0
        for number, (message, core) in enumerate(self._texts):
            places = spans.get(number, [])
            if plain != data:  # the fences changed the rendering
                places = _sought(data, plain[slice(*places[0])] if places else core, at)
            elif not places and core.startswith(b"{"):  # arguments, which have no fences
                places = _sought(data, core, at)
            found += [Content(start, end, number, message) for start, end in places if end > start]
            at = places[-1][1] if places else at
        return sorted(found)

    def _unfenced(self, data: bytes) -> tuple[bytes, dict[int, list[tuple[int, int]]]]:
        plain, opened = bytearray(), dict[int, int]()
        spans: dict[int, list[tuple[int, int]]] = {}
        parts = _FENCES.split(data)
        for before, written, closes in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
            plain += before
            if (number := int(written)) >= len(self._texts):
                continue
            if closes == b"0":
                opened[number] = len(plain)
                continue
            core = self._texts[number][1]
            # A template may keep only a text's end, as when it drops the thinking.
            kept = shared_start(plain[-len(core) :][::-1], core[::-1]) if number not in opened else 0
            spans.setdefault(number, []).append((opened.pop(number, len(plain) - kept), len(plain)))
        plain += parts[-1]
        for number, start in opened.items():
            core = self._texts[number][1]
            spans.setdefault(number, []).append((start, start + shared_start(plain[start : start + len(core)], core)))
        return bytes(plain), spans


def _sought(data: bytes, text: bytes, at: int) -> list[tuple[int, int]]:
    start = data.find(text, at)
    return [(start, start + len(text))] if start >= 0 else []
