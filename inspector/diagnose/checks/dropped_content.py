"""Check that a template leaves nothing of a chat out.

Templates quote and escape, so we don't search for the content. We change it, and see whether the text changes.
"""

import copy
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import getitem
from typing import Any, Literal, NamedTuple

from inspector.diagnose.checks.detector import CannotRun, Detector, has_own_template
from inspector.diagnose.side_run import SideRun
from inspector.model.chat import (
    REASONING_FIELDS,
    Chat,
    Message,
    calls_of,
    function_of,
    is_media,
    parsed_json,
    with_arguments,
)
from inspector.model.findings import Facts, Finding, Limit, Words
from inspector.model.wording import quoted, template_of

_TAG = "5092718364"  # no template filter changes digits
_MOST_TRIED = 40  # parts of one kind that are tried one by one

Kind = Literal["message", "tools", "parameters", "tool-call", "arguments", "reasoning", "earlier-reasoning", "media"]
Path = tuple[str | int, ...]


class _Part(NamedTuple):
    """One string of a chat. `before` says where in it a tag goes: before that text, or else at its end."""

    kind: Kind
    path: Path
    before: str | None = None


@dataclass(frozen=True)
class ContentDropped(Facts):
    code = "content-dropped"
    kind: Kind
    message: int | None
    role: str
    text: str

    def words(self, sides: Sequence[int]) -> Words:
        place = "" if self.message is None else f"message {self.message + 1:,} ({quoted(self.role)})"
        what, fix = {
            "message": (f"{place}, {quoted(self.text)}", "Use a role and a form of content that the template knows."),
            "tools": (f"{quoted(self.text)} of its tools", "Use a template that renders tools."),
            "parameters": (
                f"the parameter {quoted(self.text)} of its tools",
                "Have the template write each tool's whole schema, or say that in the tool's description.",
            ),
            "tool-call": (
                f"the tool_calls of {place}, such as {quoted(self.text)}",
                "Use a template that renders tool calls.",
            ),
            "arguments": (
                f"the argument {quoted(self.text)} of a tool call in {place}",
                "Give the arguments in the form that the template reads, or have it write every type of value.",
            ),
            "reasoning": (
                f"the reasoning of {place}",
                "Put the reasoning where the template reads it, or in the content.",
            ),
            "media": (f"the {quoted(self.text)} part of {place}", "Give that part the type that the template reads."),
            "earlier-reasoning": (f"the reasoning of the earlier {place}, as many do on purpose", None),
        }[self.kind]
        return (
            f"{template_of(sides)} leaves out {what}. The model never sees that.",
            fix,
        )

    @property
    def limit(self) -> Limit:
        names = {"message": f"{self.role} messages", "tool-call": "tool calls", "arguments": "a call's arguments"}
        names |= {"media": "images", "parameters": "a tool's parameters"}
        return Limit("ignores", names.get(self.kind, self.kind))


def _parts(chat: Chat) -> Iterator[_Part]:
    last_question = max((at for at, message in enumerate(chat.messages) if message["role"] == "user"), default=-1)
    for at, message in enumerate(chat.messages):
        yield from _parts_of(message, ("messages", at), "earlier-reasoning" if at < last_question else "reasoning")
    for at, tool in enumerate(chat.tools or ()):
        yield from (_Part("tools", ("tools", at, *_to_function(tool), key)) for key in ("name", "description"))


def _parts_of(message: Message, path: Path, reasoning: Kind) -> Iterator[_Part]:
    content = message.get("content")
    yield _Part("message", (*path, "content"))
    if (
        message["role"] == "assistant"
        and isinstance(content, str)
        and content.partition("</think>")[0].replace("<think>", "").strip()
        and "</think>" in content
    ):
        yield _Part(reasoning, (*path, "content"), "</think>")
    for at in range(len(content)) if isinstance(content, list) else ():
        yield _Part("message", (*path, "content", at, "text"))
        yield _Part(reasoning, (*path, "content", at, "thinking"))
    # The same reasoning is often given under several names, and the template needs to read only one.
    yield from [_Part(reasoning, (*path, name)) for name in REASONING_FIELDS if message.get(name)][:1]
    calls = message.get("tool_calls")
    for at, call in enumerate(calls if isinstance(calls, list) else ()):
        yield _Part("tool-call", (*path, "tool_calls", at, *_to_function(call), "name"))


def _to_function(tool: Any) -> Path:
    return ("function",) if isinstance(tool, dict) and "function" in tool else ()


def _at(value: Any, path: Path) -> Any:
    try:
        return reduce(getitem, path, value)
    except (LookupError, TypeError):
        return None


def _tagged(chat: Chat, parts: dict[int, _Part]) -> Chat:
    """The chat with a number added to each of these parts."""
    body: dict[str, Any] = copy.deepcopy({"messages": chat.messages, "tools": chat.tools})
    for number, part in parts.items():
        holder, key, tag = _at(body, part.path[:-1]), part.path[-1], f"{_TAG}{number:06}"
        for name in [name for name in REASONING_FIELDS if holder.get(name)] if key in REASONING_FIELDS else [key]:
            text = str(holder[name])
            at = text.index(part.before) if part.before else len(text.rstrip())
            holder[name] = text[:at] + tag + text[at:]
    return replace(chat, messages=body["messages"], tools=body["tools"])


def content_dropped(run: SideRun) -> Iterator[Finding]:
    assert run.chat and run.chat.render
    chat, render = run.chat.chat, run.chat.render
    body = {"messages": chat.messages, "tools": chat.tools}
    parts = dict(
        enumerate(part for part in _parts(chat) if isinstance(text := _at(body, part.path), str) and text.strip())
    )
    plain, all_tagged = render([chat, _tagged(chat, parts)])
    if plain is None:
        raise CannotRun("its template did not render the chat again")

    missing: dict[Kind, list[int]] = {}
    for number, part in parts.items():
        if f"{_TAG}{number:06}" not in (all_tagged or ""):
            missing.setdefault(part.kind, []).append(number)
    for kind, numbers in missing.items():
        tried = numbers[:_MOST_TRIED]
        texts = render([_tagged(chat, {number: parts[number]}) for number in tried])
        if dropped := [parts[number] for number, text in zip(tried, texts, strict=True) if text == plain]:
            path = dropped[0].path
            message = int(path[1]) if path[0] == "messages" else None
            role = "" if message is None else chat.messages[message]["role"]
            facts, places = (
                ContentDropped(kind, message, role, _at(body, path)),
                len(dropped) + len(numbers[_MOST_TRIED:]),
            )
            yield facts.finding(
                [run.index], "info" if kind == "earlier-reasoning" else "error", "proved", count=places, kind=kind
            )
    yield from _dropped_media(run, plain)
    yield from _dropped_arguments(run, plain) if "tool-call" not in missing else ()
    yield from _dropped_parameters(run, plain) if chat.tools and _names_tools(parts, missing) else ()


def _names_tools(parts: dict[int, _Part], missing: dict[Kind, list[int]]) -> bool:
    return any(part.kind == "tools" and number not in missing.get("tools", ()) for number, part in parts.items())


def _dropped_parameters(run: SideRun, plain: str) -> Iterator[Finding]:
    """The name may also stand in a call or a description, so each is tagged too."""
    assert run.chat and run.chat.render
    chat, paths = run.chat.chat, dict(enumerate(parameters_in(run.chat.chat.tools)))
    all_tagged = run.chat.render([_renamed(chat, paths)])[0] if paths else None
    tried = [number for number in paths if all_tagged and f"{_TAG}{number:06}" not in all_tagged][:_MOST_TRIED]
    texts = run.chat.render([_renamed(chat, {number: paths[number]}) for number in tried]) if tried else []
    if dropped := [paths[number] for number, text in zip(tried, texts, strict=True) if text == plain]:
        name = ".".join(str(path[-1]) for path in paths.values() if path == dropped[0][: len(path)])
        facts = ContentDropped("parameters", None, "", name)
        yield facts.finding([run.index], confidence="proved", count=len(dropped), kind="parameters")


def _renamed(chat: Chat, paths: dict[int, Path]) -> Chat:
    """The chat with a number added to the name of each of these parameters. Tools may share parts of their schemas."""
    tags = {path: f"{_TAG}{number:06}" for number, path in paths.items()}

    def copied(value: Any, path: Path) -> Any:
        if isinstance(value, dict):
            return {f"{key}{tags.get((*path, key), '')}": copied(each, (*path, key)) for key, each in value.items()}
        return [copied(each, (*path, at)) for at, each in enumerate(value)] if isinstance(value, list) else value

    return replace(chat, tools=copied(chat.tools, ()))


def parameters_in(schema: Any, path: Path = ()) -> Iterator[Path]:
    """The path of each property of a JSON schema, the outer ones first."""
    parts = schema.items() if isinstance(schema, dict) else enumerate(schema) if isinstance(schema, list) else ()
    for key, part in parts:
        if key == "properties" and isinstance(part, dict):
            for name, own in part.items():  # one may be called "properties" too
                yield (*path, key, name)
                yield from parameters_in(own, (*path, key, name))
        elif key not in ("default", "examples", "const", "enum"):
            yield from parameters_in(part, (*path, key))


def _dropped_arguments(run: SideRun, plain: str) -> Iterator[Finding]:
    """A number or a truth value takes no tag, so one argument of each sort is removed."""
    assert run.chat and run.chat.render
    chat, tried = run.chat.chat, dict[object, tuple[ContentDropped, Chat]]()
    for at, message in enumerate(chat.messages):
        for number, call in enumerate(calls := calls_of(message)):
            given = function_of(call).get("arguments")
            for path, value in _leaves(arguments := parsed_json(given)):
                if (sort := (type(given), type(value), bool(value), len(path) > 1)) in tried or value in (None, ""):
                    continue
                rest = copy.deepcopy(arguments)
                del _at(rest, path[:-1])[path[-1]]
                other = with_arguments(call, json.dumps(rest) if isinstance(given, str) else rest)
                messages = [*chat.messages]
                messages[at] = message | {"tool_calls": [*calls[:number], other, *calls[number + 1 :]]}
                facts = ContentDropped("arguments", at, message["role"], ".".join(map(str, path)))
                tried[sort] = facts, replace(chat, messages=messages)
    texts = run.chat.render([other for _, other in tried.values()]) if tried else []
    for facts in [facts for (facts, _), text in zip(tried.values(), texts, strict=True) if text == plain][:1]:
        yield facts.finding([run.index], confidence="proved", kind="arguments")


def _leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(part, (*path, key))
    elif path:
        yield path, value


def _dropped_media(run: SideRun, plain: str) -> Iterator[Finding]:
    """An image has no text to change, so it is removed."""
    assert run.chat and run.chat.render
    chat, found = run.chat.chat, []
    messages = list(chat.messages)
    for at, message in enumerate(messages):
        if isinstance(parts := message.get("content"), list) and (media := list(filter(is_media, parts))):
            found.append(ContentDropped("media", at, message["role"], str(media[0]["type"])))
            messages[at] = message | {"content": [part for part in parts if not is_media(part)]}
    if found and run.chat.render([replace(chat, messages=messages)]) == [plain]:
        yield found[0].finding([run.index], confidence="proved", count=len(found), kind="media")


DETECTORS = [Detector("content-dropped", content_dropped, has_own_template)]
