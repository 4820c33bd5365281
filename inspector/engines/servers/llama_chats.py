"""How llama.cpp's server takes a chat, whether the user started it or we did."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from inspector.engines.servers import rewrites, wire
from inspector.model.chat import Chat, Message
from inspector.model.dialect import Dialect, Rewrite
from inspector.model.errors import TemplateFailed, TemplateRefused


def llama_body(chat: Chat) -> dict[str, Any]:
    return wire.openai_body(chat, "reasoning_content")


def template_fault(said: str) -> TemplateFailed | None:
    """The fault, if an error of the server's came from its template engine."""
    if raised := re.search(r"Jinja Exception: (.*)", said, re.DOTALL):
        return TemplateRefused(f"llama.cpp says: {_on_one_line(raised[1])}")
    if re.search("While executing|parser generation failed", said):
        return TemplateFailed(f"llama.cpp can't render it: {_on_one_line(said)}")
    return None


def _on_one_line(said: str) -> str:
    return " ".join(said.split())[:400]


def _string_arguments(chat: Chat) -> Iterator[Chat]:
    yield wire.each_arguments(chat, wire.as_string)


def _without_system(chat: Chat) -> Iterator[Chat]:
    match chat.messages:
        case [{"role": "system", "content": str(system)}, {"content": str(content)} as second, *others]:
            yield replace(chat, messages=[second | {"content": f"{system}\n{content}"}, *others])
        case [{"role": "system"}]:
            yield replace(chat, messages=[])


def _reasoning_as_a_part(chat: Chat) -> Iterator[Chat]:
    def changed(said: Message) -> Message:
        if not (reasoning := said.get("reasoning_content")):
            return said
        texts = wire.texts_in(content := said.get("content")) or [content or ""]
        parts = [{"type": "thinking", "thinking": reasoning}, *({"type": "text", "text": text} for text in texts)]
        return said | {"content": parts}

    yield wire.each_message(chat, changed)


def _dated(chat: Chat) -> Iterator[Chat]:
    """The server may be in another time zone."""
    for day in (date.today() + timedelta(days) for days in (0, -1, 1)):
        dates = {"date_string": day.strftime("%d %b %Y"), "datetime": day.strftime("%b %d %Y")}
        yield replace(chat, variables=dates | chat.variables)


def llama_dialect(template: str, *, continues_replies: bool) -> Dialect:
    """After common/chat.cpp. Which of these it does depends on what it finds the template able to take."""
    known = [
        rewrites.COMPLETES,
        rewrites.PARSES_ARGUMENTS,
        Rewrite("passes a call's arguments on as a string", "Outside the server, do the same.", _string_arguments),
        rewrites.renames_reasoning("reasoning_content"),
        rewrites.FILLS_CONTENT,
        rewrites.joins_parts("\n"),
        rewrites.DEVELOPER_AS_SYSTEM,
        Rewrite("moves the system message into the next one", "Put it there yourself.", _without_system),
        rewrites.MAKES_PARTS,
        rewrites.rebuilds_messages(("type", "function", "id"), ("name", "arguments")),
        rewrites.rebuilds_tools({"description": "", "parameters": {}}),
    ]
    if "[THINK]" in template:  # its handler for Mistral's templates
        known.append(Rewrite("passes reasoning on as a part", "Outside the server, do the same.", _reasoning_as_a_part))
    known += [rewrites.sets("date_string", _dated)] if re.search("date_string|datetime", template) else []
    known += [rewrites.SETS_THINKING] if "enable_thinking" in template else []
    if continues_replies:
        fix = f"{rewrites.APPENDS_REPLY.fix} Or start the server with --no-prefill-assistant."
        known.append(replace(rewrites.APPENDS_REPLY, fix=fix, edit=_continued))
    return Dialect(known, continues_replies)


def _continued(text: str, sent: Chat, served: str) -> str:
    """Between the prompt and the reply, the server writes a block of reasoning in the tags that the template uses."""
    reply = wire.with_reasoning_in(wire.with_parts_joined(sent, "\n"), "reasoning").messages[-1]
    content, reasoning = str(reply.get("content") or ""), re.escape(str(reply.get("reasoning") or ""))
    tag = r"(?:\s*[<\[][^\s<>\[\]]+[>\]])?\s*"
    for prompt in (text, re.sub(r"(?i)(?:\s*[<\[]/?\w*think\w*[>\]])+\s*\Z", "", text)):
        block = served.removeprefix(prompt.rstrip()).removesuffix(content)
        is_framed = served.startswith(prompt.rstrip()) and served.endswith(content)
        if is_framed and re.fullmatch(rf"{tag}{reasoning}{tag}", block) and "think" in block.lower():
            return served
    return text + content
