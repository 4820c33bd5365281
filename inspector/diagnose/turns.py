"""Find the turns in a row of ids, by what the model's own template writes around each role's text.

Ids are held as the characters of a string, so that a pattern can search them.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from inspector.comparison.side import Side
from inspector.comparison.tokenizing import tokenize
from inspector.model.chat import Chat, Message
from inspector.model.settings import Settings
from inspector.model.text import shared_start

Render = Callable[[list[Chat]], list[str | None]]
_SYSTEM, _ASKED, _REPLY, _AGAIN, _LAST, _RESULT = (f"Zq{number}qz" for number in range(6))
_NEIGHBOURS = (("a", "Word"), (".", "\n\n1"), ("1", " ("))  # a header's outer tokens may merge with these
_CALL = {"id": "a1b2c3d4e", "type": "function", "function": {"name": "find", "arguments": {"what": "it"}}}
_LAST_CHARACTER = 0x10FFFF


def as_characters(ids: ArrayLike) -> str:
    data: bytes = np.minimum(np.asarray(ids).astype("<u4"), _LAST_CHARACTER).tobytes()
    return data.decode("utf-32-le", "surrogatepass")


def any_id(ids: Collection[int], *, but: bool = False) -> re.Pattern[str]:
    listed = re.escape(as_characters(sorted(ids)))
    return re.compile(f"[{'^' * but}{listed}]" if ids else "(?s:.)" if but else "(?!)")


class Turn(NamedTuple):
    role: str
    header: int  # where its header starts
    start: int
    end: int  # where the next header starts


@dataclass(frozen=True)
class Turns:
    roles: dict[str, str]  # by the ids of the header that opens their turn
    headers: re.Pattern[str]
    own_text: re.Pattern[str]  # matches an id that the template does not write by itself
    marker: re.Pattern[str]  # matches a special or added token
    opening: str  # the first id of a chat
    closers: tuple[int, ...]  # the special tokens that end a reply
    closes_each_reply: bool

    def found_in(self, ids: str, start: int = 0, end: int | None = None) -> list[Turn]:
        end = len(ids) if end is None else end
        found = list(self.headers.finditer(ids, start, end))
        ends = [*(each.start() for each in found[1:]), end]
        return [Turn(self.roles[each[0]], *each.span(), until) for each, until in zip(found, ends, strict=False)]


def turns_of(side: Side, render: Render, chat: Chat | None = None) -> Turns | None:
    """None if it has no template that marks where a reply starts. `chat` may supply the template and its variables."""

    def text(*said: Message, prompt: bool = False) -> str:
        probe = Chat([*said], None, prompt, chat.template if chat else None, chat.variables if chat else {})
        return render([probe])[0] or ""

    asked, reply, again = _said("user", _ASKED), _said("assistant", _REPLY), _said("user", _AGAIN)
    whole, answered = text(asked, reply, again, _said("assistant", _LAST)), text(asked, reply)
    if not all(mark in whole for mark in (_ASKED, _REPLY, _AGAIN, _LAST)):
        return None
    prompt, question_end = _after(text(asked, prompt=True), _ASKED), _after(text(asked), _ASKED)
    to_reply, to_last = _between(whole, _ASKED, _REPLY), _between(whole, _AGAIN, _LAST)
    reply_end, to_question = _after(answered, _REPLY), _between(whole, _REPLY, _AGAIN)

    # Some templates have no header for a reply, which then starts where the question is closed.
    shared = reduce(_shared_markers, [to_reply, to_last, *([prompt] if prompt != question_end else [])])
    headers = {"assistant": _without(shared, question_end) or shared, "user": _without(to_question, reply_end)}
    if not headers["user"]:
        headers["user"] = _common_end(to_question, whole.partition(_ASKED)[0])
    with_system = text(_said("system", _SYSTEM), asked)
    if _SYSTEM in with_system:
        headers["system"] = with_system.partition(_SYSTEM)[0]
    call = _said("assistant", _REPLY) | {"tool_calls": [_CALL]}
    used = asked, call, _said("tool", _RESULT) | {"tool_call_id": _CALL["id"], "name": "find"}
    resumed = ""  # what a reply follows a tool's result with, where it has no header there
    if _RESULT in (with_tool := text(*used)):
        before, special_texts = with_tool.partition(_RESULT)[0], [token.piece for token in side.load().special_tokens]
        closed = _since_last(before, [reply_end.strip(), *_texts_of_stops(side)])
        headers["tool"] = (_since_last(before, special_texts) or "") if closed is None else closed
        resumed = _between(text(*used, _said("assistant", _LAST)), _RESULT, _LAST)
        resumed = _shared_markers(resumed, _after(text(*used, prompt=True), _RESULT))

    roles: dict[str, str] = {}
    for role, header in headers.items():
        # A lone start token is no header, since a plain text has it too.
        is_start_token = role == "system" and header in _texts_of_start(side)
        if header.strip() and len(ids := _steady_ids(side, header)) >= (2 if is_start_token else 1):
            roles.setdefault(ids, role)
    if "assistant" not in roles.values():
        return None
    if resumed.strip() and headers["assistant"].strip() not in resumed and (ids := _steady_ids(side, resumed)):
        roles.setdefault(ids, "assistant")
    thinking = [
        _after(
            render([Chat([asked], None, True, chat.template if chat else None, {"enable_thinking": on})])[0] or "",
            _ASKED,
        )
        for on in (True, False)
    ]
    written = [prompt, *thinking, to_reply, to_last, reply_end, to_question, " ", "\n", "\n\n"]
    special = {token.id for token in side.load().special_tokens}
    last, inner = (
        [each for each in _ids(side, gap) if each in special]
        for gap in (reply_end, _common_start(to_question, reply_end))
    )
    inner = inner or [each for each in _ids(side, to_question.removesuffix(headers["user"])) if each in special]
    return Turns(
        roles,
        re.compile("|".join(map(re.escape, sorted(roles, key=len, reverse=True)))),
        any_id({each for gap in written for each in _ids(side, gap)}, but=True),
        any_id(special),
        as_characters(_ids(side, whole)[:1]),
        (*last[:1], *inner[:1]),
        bool(inner),
    )


def _said(role: str, content: str) -> Message:
    return {"role": role, "content": content}


def _after(text: str, mark: str) -> str:
    return text.partition(mark)[2]


def _between(text: str, mark: str, next_mark: str) -> str:
    return _after(text, mark).partition(next_mark)[0]


def _without(gap: str, closing: str) -> str:
    """What is left of the text between two turns once the first has been closed, unless that is only whitespace."""
    return rest if (rest := gap[len(_shared_markers(gap, closing)) :]).strip() else ""


def _shared_markers(one: str, other: str) -> str:
    """Their common start, but not the start of two markers that then part."""
    shared = _common_start(one, other)
    return shared if shared in (one, other) else re.sub(r"[<\[][^\s>\]]*$", "", shared)


def _common_start(one: str, other: str) -> str:
    return one[: shared_start(one, other)]


def _common_end(one: str, other: str) -> str:
    return _common_start(one[::-1], other[::-1])[::-1]


def _texts_of_start(side: Side) -> list[str]:
    return [token.piece for token in side.load().special_tokens if "bos" in token.flags]


def _texts_of_stops(side: Side) -> list[str]:
    roles = side.setup().roles
    return [token.piece for tokens in (roles.stops.values() if roles else ()) for token in tokens if token.piece]


def _since_last(text: str, markers: Sequence[str]) -> str | None:
    """The text after the last of these markers, or None if there is none after our reply's call."""
    call = text.rfind("find")
    ends = [text.rfind(mark) + len(mark) for mark in markers if mark and text.rfind(mark) > call]
    return text[max(ends) :].lstrip() if ends else None


def _ids(side: Side, text: str) -> list[int]:
    return side.encode_many([text], Settings())[0]


def _steady_ids(side: Side, header: str) -> str:
    """The ids that a header has whatever stands before and after it. Any whitespace at its end may join a word."""

    def inside(before: str, after: str) -> str:
        tokens = tokenize(side, before + header + after, Settings(), [side]).tokens
        start, end = len(before), len(before) + len(header.rstrip().encode())
        return as_characters(
            tokens.ids[(tokens.starts >= start) & (tokens.ends <= end) & (tokens.ends > tokens.starts)]
        )

    def shared(one: str, other: str) -> str:
        found = SequenceMatcher(None, one, other, autojunk=False).find_longest_match()
        return one[found.a : found.a + found.size]

    return reduce(shared, (inside(*pair) for pair in (*_NEIGHBOURS, ("", "Word"))))
