"""A chat in the form that a server's API takes. A template takes looser forms than any of them."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

from inspector.model.chat import REASONING_FIELDS, Chat, Message, calls_of, function_of, with_arguments


def each_message(chat: Chat, change: Callable[[Message], Message]) -> Chat:
    return replace(chat, messages=list(map(change, chat.messages)))


def each_call(chat: Chat, change: Callable[[Any], Any]) -> Chat:
    return each_message(
        chat, lambda said: said | {"tool_calls": list(map(change, calls))} if (calls := calls_of(said)) else said
    )


def each_arguments(chat: Chat, change: Callable[[Any], Any]) -> Chat:
    return each_call(chat, lambda call: with_arguments(call, change(function_of(call).get("arguments"))))


def as_string(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)


def as_object(arguments: object) -> object:
    """A string that holds no JSON stays as it is."""
    with suppress(ValueError, RecursionError):
        return json.loads(arguments or "{}") if isinstance(arguments, str) else arguments or {}
    return arguments


def completed(chat: Chat) -> Chat:
    """With the `type` and `function` around each tool and call, and the ids that tie each result to its call."""
    numbers, waiting = count(1), list[object]()

    def wrapped(given: Any) -> Any:
        if not isinstance(given, dict) or given.get("type", "function") != "function":
            return given
        return given | {"type": "function"} if "function" in given else {"type": "function", "function": given}

    def with_ids(said: Message) -> Message:
        if calls := calls_of(said):
            # Mistral's templates take only ids of nine letters and digits.
            calls = [call | {"id": call.get("id") or f"call{next(numbers):05}"} for call in map(wrapped, calls)]
            waiting[:] = [call["id"] for call in calls]
            return said | {"tool_calls": calls}
        if said["role"] == "tool" and waiting:
            call_id = said.get("tool_call_id") or waiting[0]
            waiting[:] = [each for each in waiting if each != call_id]
            return said | {"tool_call_id": call_id}
        return said

    return replace(each_message(chat, with_ids), tools=chat.tools and list(map(wrapped, chat.tools)))


def with_reasoning_in(chat: Chat, *names: str) -> Chat:
    def renamed(said: Message) -> Message:
        reasoning = next(filter(None, map(said.get, REASONING_FIELDS)), None)
        others = {key: value for key, value in said.items() if key not in REASONING_FIELDS}
        return others | dict.fromkeys(names if reasoning else (), reasoning)

    return each_message(chat, renamed)


def openai_body(chat: Chat, reasoning_field: str) -> dict[str, Any]:
    chat = with_reasoning_in(each_arguments(completed(chat), as_string), reasoning_field)
    return replace(each_message(chat, lambda said: said | {"content": said.get("content")}), decoding={}).body


def texts_in(content: object) -> list[str] | None:
    """The texts of a list of parts. None for any other content, and if a part is not text."""
    if not isinstance(content, list):
        return None
    texts = [part.get("text") if isinstance(part, dict) else part for part in content]
    return [str(text) for text in texts] if all(isinstance(text, str) for text in texts) else None


def has_other_parts(chat: Chat) -> bool:
    """Whether a content has a part that is not text, such as an image."""
    contents = (said.get("content") for said in chat.messages)
    return any(isinstance(content, list) and texts_in(content) is None for content in contents)


def with_parts_joined(chat: Chat, separator: str) -> Chat:
    def joined(said: Message) -> Message:
        texts = texts_in(said.get("content"))
        return said if texts is None else said | {"content": separator.join(texts)}

    return each_message(chat, joined)
