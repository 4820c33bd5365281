"""The rewrites that several servers share. They are sent from a worker, so each is made of named functions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from inspector.engines.servers import wire
from inspector.model.chat import Chat, Message, function_of
from inspector.model.dialect import Rewrite

_END_WITH_A_QUESTION = "End the chat with a user's or a tool's message, and ask for the generation prompt."


def _completed(chat: Chat) -> Iterator[Chat]:
    yield wire.completed(chat)


COMPLETES = Rewrite(
    "needs an id and a type on each call, which we filled in", "Give each call and result its id.", _completed
)


def _parsed_arguments(chat: Chat) -> Iterator[Chat]:
    yield wire.each_arguments(chat, wire.as_object)


PARSES_ARGUMENTS = Rewrite(
    "parses a call's arguments", "Outside the server, give the template the arguments as an object.", _parsed_arguments
)


def _empty_content(chat: Chat) -> Iterator[Chat]:
    yield wire.each_message(chat, lambda said: said | {"content": ""} if said.get("content") is None else said)


FILLS_CONTENT = Rewrite(
    "turns null content into an empty text", 'Outside the server, give the template "" as that content.', _empty_content
)


def _joined_parts(separator: str, chat: Chat) -> Iterator[Chat]:
    yield wire.with_parts_joined(chat, separator)


def joins_parts(separator: str) -> Rewrite:
    return Rewrite("joins a content's parts", "Give each content as one string.", partial(_joined_parts, separator))


def _content_as_parts(chat: Chat) -> Iterator[Chat]:
    def as_parts(said: Message, *, of_results: bool) -> Message:
        content = said.get("content")
        if said["role"] == "tool" and not of_results:
            return wire.with_parts_joined(Chat([said]), "\n").messages[0]
        parts = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
        return said | {"content": parts}

    yield from (wire.each_message(chat, partial(as_parts, of_results=each)) for each in (False, True))


MAKES_PARTS = Rewrite(
    "turns each content into a list of parts",
    "Have the template write one text part as it writes a string.",
    _content_as_parts,
)


def _as_system(chat: Chat) -> Iterator[Chat]:
    if all(said["role"] != "developer" for said in chat.messages):
        return
    yield (
        chat := wire.each_message(chat, lambda said: said | {"role": "system"} if said["role"] == "developer" else said)
    )
    systems = wire.with_parts_joined(Chat([said for said in chat.messages if said["role"] == "system"]), "\n")
    merged = {"role": "system", "content": "\n\n".join(str(said.get("content") or "") for said in systems.messages)}
    yield replace(chat, messages=[merged, *(said for said in chat.messages if said["role"] != "system")])


DEVELOPER_AS_SYSTEM = Rewrite(
    "turns developer messages into system messages", "Give such a message the role system.", _as_system
)


def _renamed_reasoning(names: Sequence[str], chat: Chat) -> Iterator[Chat]:
    yield wire.with_reasoning_in(chat, *names)


def renames_reasoning(*names: str) -> Rewrite:
    does = f"passes reasoning on as {' and '.join(names)}"
    return Rewrite(
        does, "Outside the server, use the field that the template reads.", partial(_renamed_reasoning, names)
    )


def _picked(record: Any, keys: Sequence[str]) -> dict[str, Any]:
    return {key: record[key] for key in keys if record.get(key) not in (None, [])}


def _rebuilt_messages(call_keys: Sequence[str], function_keys: Sequence[str], chat: Chat) -> Iterator[Chat]:
    def call(given: Any) -> Any:
        return _picked(given | {"function": _picked(function_of(given), function_keys)}, call_keys)

    known = ("role", "name", "tool_call_id", "tool_calls", "reasoning_content", "reasoning", "thinking")
    yield wire.each_message(
        wire.each_call(chat, call), lambda said: _picked(said, known) | {"content": said.get("content")}
    )


def rebuilds_messages(call_keys: Sequence[str], function_keys: Sequence[str]) -> Rewrite:
    """The keys are in the order in which it gives them to the template."""
    does = "passes on only the fields of a message that it knows, in an order of its own"
    fix = "Have the template read OpenAI's fields by their names."
    return Rewrite(does, fix, partial(_rebuilt_messages, call_keys, function_keys))


def _rebuilt_tools(defaults: dict[str, object], optional: Sequence[str], chat: Chat) -> Iterator[Chat]:
    def rebuilt(function: dict[str, Any]) -> dict[str, Any]:
        fields = {key: function.get(key, default) for key, default in {"name": "", **defaults}.items()}
        return {"type": "function", "function": fields | _picked(function, optional)}

    yield replace(chat, tools=chat.tools and [rebuilt(function_of(tool)) for tool in chat.tools])


def rebuilds_tools(defaults: dict[str, object], optional: Sequence[str] = ()) -> Rewrite:
    fix = "Give each tool its type, then a function with a name, a description and parameters, in that order."
    return Rewrite("rebuilds each tool from the fields that it knows", fix, partial(_rebuilt_tools, defaults, optional))


def _without_settings(chat: Chat) -> Iterator[Chat]:
    yield replace(chat, variables={}, options={key: each for key, each in chat.options.items() if key != "documents"})


IGNORES_SETTINGS = Rewrite(
    "takes no chat_template_kwargs or documents", "Make the template's defaults what you need.", _without_settings
)


def _thinking(chat: Chat) -> Iterator[Chat]:
    yield from (replace(chat, variables={"enable_thinking": on} | chat.variables) for on in (True, False))


def sets(name: str, forms: Callable[[Chat], Iterator[Chat]]) -> Rewrite:
    return Rewrite(f"sets {name} by itself", f"Set {name} in chat_template_kwargs.", forms, is_routine=True)


SETS_THINKING = sets("enable_thinking", _thinking)


def _prompted(chat: Chat) -> Iterator[Chat]:
    yield chat.first(len(chat.messages), add_generation_prompt=True)


ALWAYS_PROMPTS = Rewrite("always adds the generation prompt", _END_WITH_A_QUESTION, _prompted, is_routine=True)


def ends_with_a_reply(chat: Chat) -> bool:
    return bool(chat.messages[-1]["role"] == "assistant")


def _prompt_for_the_reply(chat: Chat) -> Iterator[Chat]:
    yield chat.first(len(chat.messages) - 1, add_generation_prompt=True)


def _with_the_reply(text: str, sent: Chat, served: str) -> str:
    return text + str(wire.with_parts_joined(sent, "").messages[-1].get("content") or "")


def _continued(chat: Chat) -> Iterator[Chat]:
    yield replace(chat, add_generation_prompt=False, options=chat.options | {"continue_final_message": True})


_LEAVES_OPEN = "leaves a last reply open, for the model to continue"
# One server cuts the template's text off after the reply, and another writes the reply after the prompt for it.
CUTS_AFTER_REPLY = Rewrite(_LEAVES_OPEN, _END_WITH_A_QUESTION, _continued, None, ends_with_a_reply, is_routine=True)
APPENDS_REPLY = replace(CUTS_AFTER_REPLY, forms=_prompt_for_the_reply, edit=_with_the_reply)
