"""A conversation, read from the JSON forms in which people keep one."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from inspector.model.encoding import Encoding
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_MESSAGES, MAX_NESTING, MAX_TEMPLATE_CHARACTERS, MAX_TEXT_CHARACTERS

Message = dict[str, Any]
REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
MESSAGE_FIELDS = ("messages", "conversations", "conversation")
_OPTIONS = ("continue_final_message", "documents")
SETTING_FIELDS = (*_OPTIONS, "system", "tools", "chat_template_kwargs", "add_generation_prompt")  # beside the messages

# The fields of a request that decide what its client gets back, with what each must be.
_DECODING: dict[str, type] = {
    **dict.fromkeys(("stop", "stop_sequences", "preserved_tokens"), str),
    "stop_token_ids": int,
    "skip_special_tokens": bool,
}
_MOST_STOP_STRINGS = 100

_EXAMPLE = '[{"role": "user", "content": "Hi"}]'
_SHAREGPT_ROLES = {
    "human": "user",
    **dict.fromkeys(["gpt", "chatgpt", "bing", "bard", "model", "function_call"], "assistant"),
    **dict.fromkeys(["observation", "function_response"], "tool"),
    **{role: role for role in ("system", "user", "assistant", "tool")},
}


@dataclass(frozen=True)
class Chat:
    messages: list[Message]
    tools: list[Any] | None = None
    add_generation_prompt: bool = False
    template: str | None = None  # used instead of each side's own template
    variables: dict[str, Any] = field(default_factory=dict)  # for the template, such as enable_thinking
    options: dict[str, Any] = field(default_factory=dict)  # the other arguments of apply_chat_template
    ignored_fields: list[str] = field(default_factory=list, compare=False)  # of the request that it was read from
    decoding: dict[str, Any] = field(default_factory=dict)  # such as its stop strings

    @property
    def stop_strings(self) -> list[str]:
        return [each for name in ("stop", "stop_sequences") for each in self.decoding.get(name, ()) if each]

    def first(self, messages: int, *, add_generation_prompt: bool = False) -> "Chat":
        """The chat as it stood earlier."""
        options = {key: value for key, value in self.options.items() if key != "continue_final_message"}
        return replace(
            self, messages=self.messages[:messages], add_generation_prompt=add_generation_prompt, options=options
        )

    @property
    def body(self) -> dict[str, Any]:
        """The chat as a request body, without the template. `read_chat` reads it back."""
        optional = {"tools": self.tools, "chat_template_kwargs": self.variables}
        given = {key: value for key, value in optional.items() if value} | self.decoding
        return {"messages": self.messages, **given, **self.options, "add_generation_prompt": self.add_generation_prompt}


def calls_of(message: Message) -> list[dict[str, Any]]:
    calls = message.get("tool_calls")
    return [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []


def function_of(given: Any) -> dict[str, Any]:
    """Of a call or a tool, which may also be given without the object around it."""
    function = given.get("function", given) if isinstance(given, dict) else None
    return function if isinstance(function, dict) else {}


def with_arguments(call: dict[str, Any], arguments: object) -> dict[str, Any]:
    function = function_of(call) | {"arguments": arguments}
    return call | {"function": function} if "function" in call else function


def parsed_json(value: Any) -> Any:
    """The object or list that a string holds, or else the value as it is."""
    with suppress(ValueError, RecursionError):
        if isinstance(value, str) and isinstance(parsed := json.loads(value), dict | list):
            return parsed
    return value


def as_parts(chat: Chat) -> Chat:
    """With each text given as a list of one part."""
    messages = [
        each | {"content": [{"type": "text", "text": each["content"]}]}
        if isinstance(each.get("content"), str)
        else each
        for each in chat.messages
    ]
    return replace(chat, messages=messages)


def values_in(value: Any) -> Iterator[Any]:
    """A value and all that is nested in it, outer ones first."""
    yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from values_in(part)


def strings_in(value: Any) -> Iterator[str]:
    return (each for each in values_in(value) if isinstance(each, str))


def is_media(part: Any) -> bool:
    """Whether a part of a message's content is an image, a video or a sound."""
    return isinstance(part, dict) and bool(re.search("image|video|audio", str(part.get("type"))))


@dataclass
class Rendering:
    """What a side makes of a chat."""

    text: str
    adds_markers: bool = False  # whether its library adds special tokens as it encodes that text
    encoding: Encoding | None = None  # set if the chat's ids are not simply those of the text
    # The assistant mask comes either from the library, as a 0 or 1 for each token, or as spans of characters.
    mask: list[int] | None = None
    generated: list[tuple[int, int]] | None = None
    missing_variables: list[str] = field(default_factory=list)  # such as bos_token, if this side has none
    notes: list[str] = field(default_factory=list)
    variations: list[str | None] = field(default_factory=list)  # the texts of related chats; None if one raised


@dataclass(frozen=True)
class Turn:
    """A message's own text among a side's tokens."""

    message: int
    role: str
    tokens: tuple[int, int]  # the first, and one past the last


def read_chat(value: object) -> Chat:
    """Read a list of messages or a request body, as JSON text or already parsed.

    >>> read_chat('{"messages": [{"from": "human", "value": "Hi"}]}').messages
    [{'role': 'user', 'content': 'Hi'}]
    """
    body = _parsed(value, "messages")
    if not isinstance(body, dict):
        body = {"messages": body}
    name = next((name for name in MESSAGE_FIELDS if name in body), "messages")
    messages, tools = _parsed(body.get(name), "messages"), _parsed(body.get("tools") or None, "tools")
    if not isinstance(messages, list) or not messages:
        raise InspectorError(f"There is no list of messages. Write one like {_EXAMPLE}.")
    if not isinstance(tools, list | None):
        raise InspectorError("The tools are not a list. Put them in [brackets].")
    if not isinstance(variables := body.get("chat_template_kwargs") or {}, dict):
        raise InspectorError('chat_template_kwargs is not an object. Write it like {"enable_thinking": false}.')
    checked = _with_system([_message(each, number) for number, each in enumerate(messages, 1)], body.get("system"))
    options = {key: body[key] for key in _OPTIONS if body.get(key)}
    ignored = [str(key) for key in body if key not in (name, *SETTING_FIELDS, *_DECODING, "chat_template")]
    prompts = body.get("add_generation_prompt") is True
    return Chat(checked, tools or None, prompts, None, variables, options, ignored, _decoding(body))


def _decoding(body: dict[str, Any]) -> dict[str, Any]:
    found = {}
    for name, kind in _DECODING.items():
        if (value := body.get(name)) is None:
            continue
        values = value if isinstance(value, list) and kind is not bool else [value]
        if any(type(each) is not kind for each in values) or len(values) > _MOST_STOP_STRINGS:
            listed = f"a list of up to {_MOST_STOP_STRINGS} {'texts' if kind is str else 'ids'}"
            raise InspectorError(
                f"The request's {name} must be {'true or false' if kind is bool else listed}. Mend it."
            )
        found[name] = value if kind is bool else values
    return found


def _parsed(value: object, name: str) -> object:
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        remedy = "Give one chat, with its messages in [brackets]." if error.msg == "Extra data" else "Mend that place."
        if value[error.pos :].startswith(("```", "//", "/*", "#")):
            remedy = "Give the JSON alone, with no code fence or comment."
        raise InspectorError(f"The {name} are not valid JSON at {place} ({error.msg}). {remedy}") from None
    except (RecursionError, ValueError):
        raise InspectorError(f"The {name} nest too deeply, or hold too long a number. Simplify them.") from None


def _message(message: object, number: int) -> Message:
    if isinstance(message, dict) and "role" not in message and isinstance(message.get("from"), str):
        message = _from_sharegpt(message, number)
    if not isinstance(message, dict) or not isinstance(message.get("role"), str):
        raise InspectorError(f"Message {number} has no role. Write messages like {_EXAMPLE}.")
    has_content = "content" in message and isinstance(message["content"], str | list | None)
    if not has_content and not any(message.get(key) for key in ("tool_calls", *REASONING_FIELDS)):
        raise InspectorError(f"Message {number} has no content. Give it a text, a list of parts, or tool_calls.")
    return message


def _from_sharegpt(turn: dict[str, Any], number: int) -> Message:
    speaker = turn["from"].lower()
    fields = {"content" if key == "value" else key: value for key, value in turn.items() if key != "from"}
    message = {"role": _SHAREGPT_ROLES.get(speaker, turn["from"]), **fields}
    if speaker != "function_call":
        return message
    called = _parsed(message.get("content"), f"calls of message {number}")
    calls = called if isinstance(called, list) else [called]
    if not all(isinstance(call, dict) and "name" in call for call in calls):
        raise InspectorError(f'Message {number} calls no function. Write it like {{"name": "f", "arguments": {{}}}}.')
    return message | {"content": "", "tool_calls": [{"type": "function", "function": call} for call in calls]}


def _with_system(messages: list[Message], system: object) -> list[Message]:
    """ShareGPT rows and Anthropic's requests keep the system prompt beside the messages."""
    if not system:
        return messages
    if not isinstance(system, str | list):
        raise InspectorError("The system field is not a text. Give it the system prompt, or leave it out.")
    if messages[0]["role"] != "system":
        return [{"role": "system", "content": system}, *messages]
    if messages[0].get("content") != system:
        raise InspectorError("The system field and the first message give different system prompts. Keep one.")
    return messages


def read_chat_text(text: str) -> Chat:
    """One chat to inspect, which must also fit in links and reports."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InspectorError(f"The messages are over {MAX_TEXT_CHARACTERS:,} characters. Inspect fewer at once.")
    if not text.strip():
        raise InspectorError(f"There are no messages. Write a list like {_EXAMPLE}.")
    chat = read_chat(body := _parsed(text.removeprefix("\ufeff"), "messages"))
    if isinstance(body, dict) and isinstance(template := body.get("chat_template"), str):
        chat = with_template(chat, template)
    if len(chat.messages) > MAX_MESSAGES:
        raise InspectorError(f"There are over {MAX_MESSAGES:,} messages. Inspect fewer at once.")
    check_nesting(chat)
    try:
        json.dumps(chat.body, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeEncodeError as error:
        escape = json.dumps(error.object[error.start])[1:-1]
        raise InspectorError(f"The messages hold {escape}, half of a character. Remove it or complete it.") from None
    except ValueError:
        raise InspectorError("The messages hold NaN or an infinite number, which JSON lacks. Remove it.") from None
    return chat


def with_template(chat: Chat, template: str | None) -> Chat:
    """The template is Jinja, or a config that holds it. A blank one changes nothing."""
    template = _jinja_in(template or "", chat)
    if len(template) > MAX_TEMPLATE_CHARACTERS:
        raise InspectorError(f"The template is over {MAX_TEMPLATE_CHARACTERS:,} characters. Give the Jinja text alone.")
    if any("\ud800" <= each <= "\udfff" for each in template):
        raise InspectorError("The template holds half of a character. Remove it or complete it.")
    return replace(chat, template=template) if template.strip() else chat


def _jinja_in(text: str, chat: Chat) -> str:
    """The Jinja source in a text. If the text is a config with several templates, pick as transformers does."""
    try:
        config = json.loads(text)
    except (ValueError, RecursionError):
        return text
    if not isinstance(config, dict) or ("chat_template" not in config and ("{{" in text or "{%" in text)):
        return text
    found = config.get("chat_template")
    if isinstance(found, list):
        named = {str(each.get("name")): each.get("template") for each in found if isinstance(each, dict)}
        found = (chat.tools and named.get("tool_use")) or named.get("default")
    if not isinstance(found, str):
        raise InspectorError("That config holds no template. Give the model's chat_template.jinja instead.")
    return found


def check_nesting(chat: Chat) -> None:
    """Refuse deep nesting, which can't be pickled for a worker."""
    depth, level = 0, list[object]([chat.body])
    while nested := [each for each in level if isinstance(each, dict | list)]:
        if (depth := depth + 1) > MAX_NESTING:
            raise InspectorError(f"The messages or tools nest over {MAX_NESTING} deep. Simplify them.")
        level = [part for each in nested for part in (each.values() if isinstance(each, dict) else each)]
