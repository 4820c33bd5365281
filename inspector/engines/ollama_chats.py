"""How Ollama takes a chat: its own form of request, and what it does to one before its template runs."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from inspector.engines.servers import rewrites, wire
from inspector.model.chat import Chat, Message, calls_of, function_of
from inspector.model.dialect import Dialect, Rewrite
from inspector.model.errors import OutOfBounds
from inspector.sources.ollama import OllamaModel

_BETWEEN_PARTS = "\n\n"  # its OpenAI route makes a message of each part, and such messages are then merged
# The keys of a tool that its api/types.go has a field for. It drops any other.
_TOOL_KEYS = {
    "type",
    "function",
    "name",
    "description",
    "parameters",
    "properties",
    "required",
    "items",
    "enum",
    "anyOf",
}


def ollama_body(chat: Chat) -> dict[str, Any]:
    """For /api/chat."""
    if wire.has_other_parts(chat):
        raise OutOfBounds("Ollama's API takes only text as a content's parts.")

    def named(said: Message) -> Message:
        return said | {"tool_name": said["name"]} if said["role"] == "tool" and "name" in said else said

    chat = wire.with_parts_joined(wire.each_arguments(wire.completed(chat), wire.as_object), _BETWEEN_PARTS)
    chat = wire.each_message(wire.with_reasoning_in(chat, "thinking"), named)
    thinks = chat.variables.get("enable_thinking")
    return {"messages": chat.messages, "tools": chat.tools} | ({"think": thinks} if isinstance(thinks, bool) else {})


def _merged(chat: Chat) -> Iterator[Chat]:
    merged: list[Message] = []
    for said in chat.messages:
        if merged and merged[-1]["role"] == said["role"] != "tool":
            merged[-1] = merged[-1] | {"content": f"{merged[-1].get('content') or ''}\n\n{said.get('content') or ''}"}
        else:
            merged.append(said)
    yield replace(chat, messages=merged)


def _one_system(chat: Chat) -> Iterator[Chat]:
    """A template gets them as .System, and most write only that."""
    if systems := [str(said.get("content") or "") for said in chat.messages if said["role"] == "system"]:
        others = (said for said in chat.messages if said["role"] != "system")
        yield replace(chat, messages=[{"role": "system", "content": "\n\n".join(systems)}, *others])


def _with_messages(messages: list[Message], chat: Chat) -> Iterator[Chat]:
    yield replace(chat, messages=[*messages, *chat.messages])


def _with_system(system: str, chat: Chat) -> Iterator[Chat]:
    yield replace(chat, messages=[{"role": "system", "content": system}, *chat.messages])


def _has_no_system(chat: Chat) -> bool:
    return bool(chat.messages[0]["role"] != "system")


def _json_in(text: str) -> Iterator[tuple[str, Any]]:
    """Each object, as it is written and as it is read. An outer one comes before those inside it."""
    decoder = json.JSONDecoder()
    for found in re.finditer(r'\{\s*"', text):
        with suppress(ValueError, RecursionError):
            value, end = decoder.raw_decode(text, found.start())
            yield text[found.start() : end], value


def _is_kept_of(kept: Any, tool: Any) -> bool:
    """Whether that is what Ollama's types keep of a tool, or of a part of one."""
    if not (isinstance(kept, dict) and isinstance(tool, dict)):
        return bool(kept == tool)
    has_all = all(key in kept for key in tool if key in _TOOL_KEYS and tool[key])
    return has_all and all(
        _is_kept_of(each, tool[key]) if key in tool else _is_empty(each) for key, each in kept.items()
    )


def _is_empty(value: Any) -> bool:
    return all(map(_is_empty, value.values())) if isinstance(value, dict) else not value


def _as_go_writes_json(text: str, sent: Chat, served: str) -> str:
    """Only the request's own tools and arguments are spelled anew, so that a template's own JSON still counts."""
    sent = wire.each_arguments(wire.completed(sent), wire.as_object)
    arguments = [function_of(call)["arguments"] for said in sent.messages for call in calls_of(said)]
    tools = [
        each for tool in sent.tools or () for each in (tool, function_of(tool), function_of(tool).get("parameters"))
    ]
    compact = [each for each in _json_in(served) if not re.search(r"\s", re.sub(r'"(?:\\.|[^"\\])*"', "", each[0]))]
    for written, value in _json_in(text):
        same = (
            new
            for new, kept in compact
            if (value in arguments and kept == value) or (value in tools and _is_kept_of(kept, value))
        )
        if new := next(same, None):
            text = text.replace(written, new)
    return text


def ollama_dialect(model: OllamaModel) -> Dialect:
    """After its server/routes.go and template/template.go."""
    known = [
        rewrites.COMPLETES,
        rewrites.PARSES_ARGUMENTS,
        rewrites.renames_reasoning("thinking"),
        rewrites.FILLS_CONTENT,
        rewrites.joins_parts(_BETWEEN_PARTS),
        rewrites.IGNORES_SETTINGS,
        rewrites.SETS_THINKING,
    ]
    if model.messages:
        fix = "Remove them from the Modelfile, unless they are meant."
        known.append(Rewrite("puts the Modelfile's MESSAGE lines first", fix, partial(_with_messages, model.messages)))
    if model.system:
        fix = "Remove SYSTEM from the Modelfile, unless it is meant."
        forms = partial(_with_system, model.system)
        known.append(Rewrite("puts the Modelfile's SYSTEM prompt first", fix, forms, concerns=_has_no_system))
    known += [
        Rewrite("merges the system messages", "Give one system message, at the start.", _one_system),
        Rewrite("merges messages in a row that have one role", "Give them as one message.", _merged),
        Rewrite("writes tools and arguments as compact JSON", None, edit=_as_go_writes_json, is_routine=True),
        rewrites.CUTS_AFTER_REPLY,
        rewrites.APPENDS_REPLY,
        rewrites.ALWAYS_PROMPTS,
    ]
    fix = "Make the Modelfile's TEMPLATE write the same, and run ollama create again."
    return Dialect(known, takes_only_prompts=True, template_fix=fix)
