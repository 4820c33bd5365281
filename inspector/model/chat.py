"""A conversation, read from the JSON forms in which people keep one. Chats cross the pipe to a worker."""

import json
from dataclasses import dataclass
from typing import Any

from inspector.model.errors import InspectorError

Message = dict[str, Any]

_EXAMPLE = '[{"role": "user", "content": "Hi"}]'
_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant"}


@dataclass(frozen=True)
class Chat:
    messages: list[Message]
    tools: list[Any] | None = None
    add_generation_prompt: bool = False
    template: str | None = None  # in place of each side's own


def read_chat(value: object) -> Chat:
    """Read a list of messages or a request body, as JSON text or already parsed.

    >>> read_chat('{"messages": [{"from": "human", "value": "Hi"}]}').messages
    [{'role': 'user', 'content': 'Hi'}]
    """
    body = _parsed(value, "messages")
    if not isinstance(body, dict):
        body = {"messages": body}
    messages, tools = _parsed(body.get("messages"), "messages"), _parsed(body.get("tools") or None, "tools")
    if not isinstance(messages, list) or not messages:
        raise InspectorError(f"There is no list of messages. Write one like {_EXAMPLE}.")
    if not isinstance(tools, list | None):
        raise InspectorError("The tools are not a list. Put them in [brackets].")
    checked = [_message(message, number) for number, message in enumerate(messages, 1)]
    return Chat(checked, tools or None, body.get("add_generation_prompt") is True)


def _parsed(value: object, name: str) -> object:
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InspectorError(f"The {name} are not valid JSON at {place} ({error.msg}). Mend that place.") from None
    except (RecursionError, ValueError):
        raise InspectorError(f"The {name} nest too deeply, or hold too long a number. Simplify them.") from None


def _message(message: object, number: int) -> Message:
    if isinstance(message, dict) and "role" not in message and isinstance(speaker := message.get("from"), str):
        message = {"role": _SHAREGPT_ROLES.get(speaker, speaker), "content": message.get("value")}
    if not isinstance(message, dict) or not isinstance(message.get("role"), str):
        raise InspectorError(f"Message {number} has no role. Write messages like {_EXAMPLE}.")
    if not isinstance(message.get("content"), str | list) and not message.get("tool_calls"):
        raise InspectorError(f"Message {number} has no content. Give it a text, a list of parts, or tool_calls.")
    return message
