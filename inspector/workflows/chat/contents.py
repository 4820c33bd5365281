"""Where each message's own text lies in a rendered chat.

A search could match the wrong place, such as the message "user" in a header. So the chat is rendered once more with
numbered fences around each text, inside any whitespace that a template may trim.
"""

import re
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple

from inspector.model.chat import Chat
from inspector.model.text import character_starts, shared_start

_FENCE = "80417529630718"  # no template filter changes digits
_FENCES = re.compile(rf"{_FENCE}([0-9]{{7}})([01])")
_TEXT_KEYS = {"content", "text", "reasoning_content", "reasoning", "thinking", "tool_calls", "function"}


class Content(NamedTuple):
    """One text of a message, as bytes of the rendering."""

    start: int
    end: int
    number: int  # among all texts of the chat
    message: int


class Fenced:
    def __init__(self, chat: Chat) -> None:
        self._texts: list[tuple[int, str]] = []  # each with the index of its message
        self.chat = replace(chat, messages=[self._fenced(each, at) for at, each in enumerate(chat.messages)])

    def _fenced(self, value: Any, message: int, *, is_argument: bool = False) -> Any:
        if isinstance(value, list):
            return [self._fenced(each, message, is_argument=is_argument) for each in value]
        if isinstance(value, dict):
            return {key: self._field(key, each, message, is_argument) for key, each in value.items()}
        if not isinstance(value, str) or not (core := value.strip()):
            return value
        fence = f"{_FENCE}{len(self._texts):07}"
        self._texts.append((message, core))
        return value.replace(core, f"{fence}0{core}{fence}1", 1)

    def _field(self, key: str, value: Any, message: int, is_argument: bool) -> Any:
        if key == "arguments" and isinstance(value, str):  # servers parse it, so it must stay JSON
            self._texts.append((message, value.strip()))
        elif is_argument or key == "arguments" or key in _TEXT_KEYS:
            return self._fenced(value, message, is_argument=is_argument or key == "arguments")
        return value

    def contents(self, text: str, fenced_text: str | None) -> list[Content]:
        """In the order of the text. `fenced_text` is the rendering of `self.chat`, if that worked."""
        plain, spans = self._unfenced(fenced_text or "")
        edges, is_same = character_starts(text.encode()), plain == text
        found: list[Content] = []
        at = 0
        for number, (message, core) in enumerate(self._texts):
            places = spans.get(number, [])
            if not is_same:  # the fences changed the rendering, so fall back on searching
                places = _searched(text, plain[slice(*places[0])] if places else core, at)
            elif not places and core.startswith("{"):  # arguments, which have no fences
                places = _searched(text, core, at)
            found += [Content(int(edges[low]), int(edges[high]), number, message) for low, high in places if high > low]
            at = places[-1][1] if places else at
        return sorted(found)

    def _unfenced(self, text: str) -> tuple[str, dict[int, list[tuple[int, int]]]]:
        """The text without its fences, and the characters of each numbered text in that."""
        parts = _FENCES.split(text)
        plain, opened = "".join(parts[::3]), dict[int, int]()
        spans: dict[int, list[tuple[int, int]]] = {}
        for at, written, closes in zip(accumulate(map(len, parts[::3])), parts[1::3], parts[2::3], strict=False):
            if (number := int(written)) >= len(self._texts):
                continue
            if closes == "0":
                opened[number] = at
                continue
            core = self._texts[number][1]
            # A template may keep only a text's end, as when it drops the thinking.
            kept = shared_start(plain[max(at - len(core), 0) : at][::-1], core[::-1]) if number not in opened else 0
            spans.setdefault(number, []).append((opened.pop(number, at - kept), at))
        for number, start in opened.items():
            core = self._texts[number][1]
            spans.setdefault(number, []).append((start, start + shared_start(plain[start : start + len(core)], core)))
        return plain, spans


def _searched(text: str, part: str, at: int) -> list[tuple[int, int]]:
    start = text.find(part, at)
    return [(start, start + len(part))] if start >= 0 else []
