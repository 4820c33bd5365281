"""Check the form in which content reaches the prompt. Each suspicion is tested by rendering a changed chat."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Any, Literal

from markupsafe import escape

from inspector.diagnose.checks.detector import Detector, has_own_template
from inspector.diagnose.side_run import SideRun
from inspector.engines.base import Engine
from inspector.engines.servers.wire import each_arguments, each_message
from inspector.model.chat import (
    Chat,
    Message,
    calls_of,
    function_of,
    parsed_json,
    strings_in,
    values_in,
)
from inspector.model.findings import Facts, Finding, Limit, Words
from inspector.model.text import shared_start
from inspector.model.wording import excerpt, quoted, template_of

Area = Literal["arguments", "tools", "content", "results"]
_AREAS: dict[Area, str] = {
    "arguments": "a call's arguments",
    "tools": "the tools",
    "content": "a message's content",
    "results": "a tool's result",
}
_PYTHON_WORD = re.compile(r"(?<![A-Za-z])(?:None|True|False)(?![a-z])")
_TAG_START = re.compile(r"[<\[/]")
_FENCE = "6150938274"  # no template filter changes digits
_MOST_TRIED = 200  # values that are searched for, since each search reads the whole text
_TWO_DAYS = [
    {f"%{code}": day.strftime(f"%{code}") for code in (*"aAbBcdDeFHIjmMpSTxXyY", "-d", "-m")}
    for day in (datetime(2031, 3, 9, 10, 20, 30), datetime(2032, 7, 22, 15, 45, 55))
]
# transformers passes no function to a template, so a macro takes the place of its clock.
_CLOCK = (
    "{% macro strftime_now(format) %}{% set now = namespace(text=format) %}{% for code, value in fixed_day.items() %}"
    "{% set now.text = now.text.replace(code, value) %}{% endfor %}{{ now.text }}{% endmacro %}"
)


def _changed(chat: Chat, area: Area, change: Callable[[Any], Any]) -> Chat:
    """The chat with a change to each value of one area."""
    if area == "tools":
        return replace(chat, tools=chat.tools and list(map(change, chat.tools)))
    if area == "arguments":
        return each_arguments(chat, change)

    def changed(said: Message) -> Message:
        return (
            said | {"content": change(said.get("content"))} if (said["role"] == "tool") == (area == "results") else said
        )

    return each_message(chat, changed)


def _values(chat: Chat, area: Area) -> list[Any]:
    found: list[Any] = []
    _changed(chat, area, found.append)
    return found


def _span(run: SideRun, at: int, length: int) -> list[int]:
    return [len(run.text[:edge].encode()) for edge in (at, at + length)]


@dataclass(frozen=True)
class EncodedTwice(Facts):
    code = "content-mangled"
    area: Area
    written: str

    def words(self, sides: Sequence[int]) -> Words:
        message = f"{template_of(sides)} encodes {_AREAS[self.area]} as JSON a second time: {quoted(self.written)}."
        if self.area == "results":
            return message, "Unless the model was trained so, have the template write a string as it is."
        return message, (
            "Parse the arguments before the template runs, as vLLM and llama-server do. Or have the template apply "
            "tojson only to what is not a string."
        )


def _encoded_twice(run: SideRun, area: Area, values: list[Any]) -> Iterator[Finding]:
    assert run.chat and run.chat.render
    held = dict.fromkeys(each for each in values if parsed_json(each) is not each)
    forms = (json.dumps(each, ensure_ascii=escapes) for each in islice(held, _MOST_TRIED) for escapes in (False, True))
    if not (written := next((form for form in forms if form in run.text), None)):
        return
    # A template that takes only a string, and quotes it, means that.
    if (other := run.chat.render([_changed(run.chat.chat, area, parsed_json)])[0]) and written not in other:
        span = _span(run, run.text.index(written), len(written))
        severity: Literal["warning", "error"] = "warning" if area == "results" else "error"
        yield EncodedTwice(area, written).finding([run.index], severity, "proved", span=span, kind="double-encoded")


@dataclass(frozen=True)
class PythonSpelling(Facts):
    code = "content-mangled"
    area: Area
    written: str
    is_parts: bool

    def words(self, sides: Sequence[int]) -> Words:
        fix = "Have the template apply tojson to whatever is not a string."
        if self.area in ("content", "results"):
            fix = "Give the content as one string, or have the template read a list of parts and a missing content."
        return f"{template_of(sides)} writes {_AREAS[self.area]} as Python prints it: {quoted(self.written)}.", fix

    @property
    def limit(self) -> Limit | None:
        return Limit("garbles", "content given as a list of parts") if self.is_parts else None


def _without_constants(value: Any) -> Any:
    """With no None, True or False left for Python to spell."""
    if isinstance(value, dict):
        described = {"description": ""} if "name" in value else {}
        return described | {key: _without_constants(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_constants, value))
    return "" if value is None else int(value) if isinstance(value, bool) else value


def _python_spelling(run: SideRun, area: Area, values: list[Any]) -> Iterator[Finding]:
    assert run.chat and run.chat.render
    chat, text, found = run.chat.chat, run.text, None
    if area == "arguments" and _calls_are_python(chat, text):
        return
    if "{'" in text or "['" in text:
        typed = "\n".join(strings_in(chat.body))
        nested = (each for each in values_in(values) if isinstance(each, dict | list))
        forms = dict.fromkeys(form for form in map(repr, islice(nested, 1, _MOST_TRIED)) if "'" in form[:3])
        found = next(((text.index(form), form) for form in forms if form in text and form not in typed), None)
    is_parts = bool(found) and area in ("content", "results")
    if not found and (words := len(_PYTHON_WORD.findall(text))):
        other = run.chat.render([_changed(chat, area, _without_constants)])[0]
        if other and len(_PYTHON_WORD.findall(other)) < words:
            word = _PYTHON_WORD.search(text, max(shared_start(text, other) - len("False"), 0))
            found = word and (word.start(), word[0])
    if found:
        span = _span(run, found[0], len(found[1]))
        yield PythonSpelling(area, found[1], is_parts).finding([run.index], span=span, kind="python-repr")


def _calls_are_python(chat: Chat, text: str) -> bool:
    """Some models call a tool as `name(key=True)`, and Python's spelling is then the right one."""
    functions = (function_of(call) for message in chat.messages for call in calls_of(message))
    first = next((each for each in functions if isinstance(each.get("arguments"), dict) and each["arguments"]), None)
    return bool(first and f"{first.get('name')}({next(iter(first['arguments']))}=" in text)


@dataclass(frozen=True)
class RewrittenText(Facts):
    code = "content-mangled"
    message: int
    given: str
    written: str

    def words(self, sides: Sequence[int]) -> Words:
        at = shared_start(self.given, self.written)
        return (
            f"{template_of(sides)} rewrites message {self.message + 1:,}: {excerpt(self.given, at)} becomes "
            f"{excerpt(self.written, at)}.",
            "Unless the model was trained so, have the template write the content as it is.",
        )


def _rewritten(run: SideRun) -> Iterator[Finding]:
    """Templates trim, quote and take out their own tags, so a text with a tag is judged on escapes and case."""
    assert run.chat and run.chat.render
    chat, text = run.chat.chat, _squeezed(run.text)
    for at, message in islice(enumerate(chat.messages), _MOST_TRIED):
        if message["role"] == "tool" or not isinstance(content := message.get("content"), str):
            continue
        if _is_kept(given := content.strip(), text):
            continue
        if _TAG_START.search(given) and not any(
            each in run.text for each in (escape(given), given.lower(), given.upper())
        ):
            continue
        messages = [*chat.messages[:at], message | {"content": _FENCE + given + _FENCE}, *chat.messages[at + 1 :]]
        _, *written = (run.chat.render([replace(chat, messages=messages)])[0] or "").split(_FENCE)
        if len(written) > 1 and _squeezed(written[0]) in text and not _is_kept(given, _squeezed(written[0])):
            span = _span(run, start, len(written[0])) if (start := run.text.find(written[0])) >= 0 else None
            facts = RewrittenText(at, given, written[0])
            yield facts.finding([run.index], confidence="proved", span=span, kind="rewritten")
            return


def _is_kept(given: str, squeezed: str) -> bool:
    quotations = (json.dumps(given, ensure_ascii=False), json.dumps(given), repr(given))
    return _squeezed(given) in squeezed or any(_squeezed(each[1:-1]) in squeezed for each in quotations)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def content_mangled(run: SideRun) -> Iterator[Finding]:
    assert run.chat
    yield from _rewritten(run)
    for area in _AREAS:
        if values := _values(run.chat.chat, area):
            yield from _encoded_twice(run, area, values) if area in ("arguments", "results") else ()
            yield from _python_spelling(run, area, values)


@dataclass(frozen=True)
class DatedPrompt(Facts):
    code = "dated-prompt"
    place: tuple[str, int]

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"{template_of(sides)} writes the date or the time into the prompt, at {excerpt(*self.place)}. So the same "
            "chat gets other ids on another day.",
            "Where ids must repeat, as in a test or a prefix cache, give a system message or a variable that fixes it.",
        )

    @property
    def limit(self) -> Limit:
        return Limit("writes", "the date into the prompt")


def dated_prompt(run: SideRun) -> Iterator[Finding]:
    assert run.chat and run.chat.render
    chat = run.chat.chat
    if "strftime_now" not in (source := chat.template or run.side.ask(Engine.own_template, chat) or ""):
        return
    days = [replace(chat, template=_CLOCK + source, variables=chat.variables | {"fixed_day": day}) for day in _TWO_DAYS]
    one, other = run.chat.render(days)
    if one and other and one != other:
        at = min(shared_start(one, other), len(run.text))
        facts = DatedPrompt((run.text[max(at - 20, 0) : at + 20], min(at, 20)))
        yield facts.finding([run.index], confidence="proved", span=_span(run, at, 0))


DETECTORS = [
    Detector("content-mangled", content_mangled, has_own_template),
    Detector("dated-prompt", dated_prompt, has_own_template),
]
