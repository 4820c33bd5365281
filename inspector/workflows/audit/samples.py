"""The chats that an audit makes up. They follow the schema of OpenAI's chat request, as clients really fill it in."""

import json
from typing import Any, NamedTuple

from inspector.model.chat import Chat, Message

PLAIN = "plain chats"
_MANY_TURNS = 40


class Shape(NamedTuple):
    name: str
    what: str
    chat: Chat
    features: tuple[str, ...]  # what a template must have to take it; the last is the one that it tries


def _said(role: str, content: object, **fields: object) -> Message:
    return {"role": role, "content": content, **fields}


def _tool(name: str, **properties: dict[str, Any]) -> dict[str, Any]:
    described = {key: each | {"description": f"The {key}."} for key, each in properties.items()}
    parameters = {"type": "object", "properties": described, "required": [*properties][:1]}
    return {"type": "function", "function": {"name": name, "description": "Find a fact.", "parameters": parameters}}


def _without(tool: dict[str, Any], key: str) -> dict[str, Any]:
    return tool | {"function": {name: each for name, each in tool["function"].items() if name != key}}


def _call(arguments: object, call_id: str = "call12345") -> dict[str, Any]:
    return {"id": call_id, "type": "function", "function": {"name": "look_up", "arguments": arguments}}


def _result(content: object = "Two a day.", call_id: str = "call12345") -> Message:
    return _said("tool", content, name="look_up", tool_call_id=call_id)


def _parts(*texts: str) -> list[dict[str, Any]]:
    return [{"type": "text", "text": text} for text in texts]


def _chat(*messages: Message, tools: list[Any] | None = None) -> Chat:
    return Chat([*messages], tools, add_generation_prompt=messages[-1]["role"] != "assistant")


_SYSTEM, _RULE = _said("system", "Answer in one line."), _said("system", "Give no sources.")
_ASK, _REPLY = _said("user", "Why is the sea salty?"), _said("assistant", "Rivers carry minerals to it.")
_ASK_AGAIN, _REPLY_AGAIN = _said("user", "And lakes?"), _said("assistant", "Most of them drain.")
_TOOL = _tool("look_up", topic={"type": "string"})
_CALL, _OTHER_CALL = _call({"topic": "tides"}), _call({"topic": "winds"}, "call67890")
_CALLS, _OTHER_RESULT = _said("assistant", "", tool_calls=[_CALL]), _result("From the west.", "call67890")
_THOUGHT = "Start from the water cycle."
_THINKS = {"reasoning_content": _THOUGHT}


def _plain_shapes() -> dict[str, tuple[str, Chat]]:
    return {
        "plain": (PLAIN, _chat(_ASK, _REPLY)),
        "prompt": ("prompts", _chat(_ASK)),
        "several-turns": ("several turns", _chat(_ASK, _REPLY, _ASK_AGAIN, _REPLY_AGAIN, _said("user", "All?"))),
        "named-speaker": ("a message with a name", _chat(_ASK | {"name": "guest"}, _REPLY)),
        "empty-question": ("an empty question", _chat(_said("user", ""), _REPLY, _ASK_AGAIN)),
        "empty-reply": ("an empty reply", _chat(_ASK, _said("assistant", ""), _ASK_AGAIN)),
        "two-questions": ("two questions in a row", _chat(_ASK, _ASK_AGAIN, _REPLY)),
        "two-replies": ("two replies in a row", _chat(_ASK, _REPLY, _REPLY_AGAIN, _ASK_AGAIN)),
        "reply-first": ("a reply before any question", _chat(_said("assistant", "Ask away."), _ASK, _REPLY)),
    }


def _system_shapes() -> dict[str, tuple[str, Chat]]:
    return {
        "system": ("system messages", _chat(_SYSTEM, _ASK, _REPLY, _ASK_AGAIN, _REPLY_AGAIN)),
        "system-alone": ("a system message alone", _chat(_SYSTEM)),
        "two-systems": ("two system messages", _chat(_SYSTEM, _RULE, _ASK, _REPLY)),
        "late-system": ("a system message in mid-chat", _chat(_SYSTEM, _ASK, _REPLY, _RULE, _ASK_AGAIN)),
    }


def _tool_shapes() -> dict[str, tuple[str, Chat]]:
    place = {"type": "object", "properties": {"port": {"type": "string", "description": "A port."}}}
    nested = _tool(
        "plan_trip",
        stops={"type": "array", "items": place},
        deck={"type": "string", "enum": ["upper", "lower"]},
        cabin={"type": "boolean", "default": False},
    )
    optional = _tool("book", seat={"type": ["string", "null"], "default": None})
    return {
        name: (what, _chat(_ASK, _REPLY, _ASK_AGAIN, _REPLY_AGAIN, tools=tools))
        for name, what, tools in [
            ("tools", "tools", [_TOOL]),
            ("several-tools", "several tools", [_TOOL, _tool("count", things={"type": "integer"})]),
            ("no-description", "a tool with no description", [_without(_TOOL, "description")]),
            ("no-parameters", "a tool with no parameters", [_without(_TOOL, "parameters")]),
            ("nested-schema", "a tool with a nested schema", [nested]),
            ("nullable-parameter", "a parameter that may be null", [optional]),
        ]
    }


def _call_shapes() -> dict[str, tuple[str, Chat]]:
    def around(*messages: Message) -> Chat:
        return _chat(_ASK, *messages, _REPLY, tools=[_TOOL])

    def calling(arguments: object) -> Chat:
        return around(_CALLS | {"tool_calls": [_call(arguments)]}, _result())

    long_id = "call_Qm3xT8vLp2Zr7KdW5nHs9YbA"
    unnamed = {key: each for key, each in _result().items() if key != "name"}
    second_round = _CALLS | {"tool_calls": [_OTHER_CALL]}
    both = _CALLS | {"tool_calls": [_CALL, _OTHER_CALL]}
    return {
        "tool-call": ("tool calls", around(_CALLS, _result())),
        "null-content": ("null content beside a call", around(_CALLS | {"content": None}, _result())),
        "no-content": ("a call with no content", around({"role": "assistant", "tool_calls": [_CALL]}, _result())),
        "text-beside-call": ("text beside a call", around(_CALLS | {"content": "Let me look."}, _result())),
        "parallel-calls": ("parallel calls", around(both, _result(), _OTHER_RESULT)),
        "two-rounds": ("two rounds of calls", around(_CALLS, _result(), second_round, _OTHER_RESULT)),
        "string-arguments": ("arguments as a JSON string", calling(json.dumps({"topic": "tides"}))),
        "no-arguments": ("a call with no arguments", calling({})),
        "typed-arguments": (
            "arguments that are null or true",
            calling({"topic": "tides", "at": None, "all": True, "n": 2}),
        ),
        "nested-arguments": ("nested arguments", calling({"topic": "marées", "in": {"ports": ["Brest", "Vigo"]}})),
        "long-call-id": (
            "a call's id as OpenAI writes it",
            around(_CALLS | {"tool_calls": [_CALL | {"id": long_id}]}, _result(call_id=long_id)),
        ),
        "unnamed-result": ("a result with no name", around(_CALLS, unnamed)),
        "json-result": ("a result that is JSON", around(_CALLS, _result(json.dumps({"tides": 2})))),
        "empty-result": ("an empty result", around(_CALLS, _result(""))),
        "call-last": ("a call with no result yet", _chat(_ASK, _CALLS, tools=[_TOOL])),
        "result-last": ("a result with no reply yet", _chat(_ASK, _CALLS, _result(), tools=[_TOOL])),
        "question-after-result": ("a question right after a result", around(_CALLS, _result(), _ASK_AGAIN)),
        "call-without-tools": ("a call whose tools are not sent again", _chat(_ASK, _CALLS, _result(), _REPLY)),
    }


def _shapes() -> list[Shape]:
    def thinking(reply: Message) -> Message:
        return reply | {"content": f"<think>\n{_THOUGHT}\n</think>\n\n{reply['content']}"}

    def calling(*messages: Message) -> Chat:
        return _chat(_ASK, *messages, tools=[_TOOL])

    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}
    by_features: dict[tuple[str, ...], dict[str, tuple[str, Chat]]] = {
        ("plain",): _plain_shapes(),
        ("system",): _system_shapes(),
        ("developer",): {"developer": ("developer messages", _chat(_SYSTEM | {"role": "developer"}, _ASK, _REPLY))},
        ("reasoning",): {
            "reasoning": ("reasoning", _chat(_ASK, _REPLY | _THINKS, _ASK_AGAIN, _REPLY_AGAIN | _THINKS)),
            "reasoning-alone": ("reasoning with null content", _chat(_ASK, _said("assistant", None) | _THINKS)),
        },
        ("tags",): {"think-tags": ("<think> tags", _chat(_ASK, thinking(_REPLY), _ASK_AGAIN, thinking(_REPLY_AGAIN)))},
        ("tools",): _tool_shapes(),
        ("calls",): _call_shapes(),
        ("parts",): {
            "text-parts": (
                "content given as a list of parts",
                _chat(_ASK | {"content": _parts("Read this.", "Then that.")}, _REPLY),
            ),
            "reply-parts": ("a reply given as parts", _chat(_ASK, _REPLY | {"content": _parts("Rivers.")}, _ASK_AGAIN)),
        },
        ("parts", "images"): {"image": ("images", _chat(_ASK | {"content": [image, *_parts("Which sea?")]}, _REPLY))},
        ("system", "tools"): {
            "system-and-tools": ("a system message beside tools", _chat(_SYSTEM, _ASK, tools=[_TOOL]))
        },
        ("system", "parts"): {
            "system-parts": ("a system message given as parts", _chat(_SYSTEM | {"content": _parts("Be brief.")}, _ASK))
        },
        ("calls", "parts"): {"result-parts": ("a result given as parts", calling(_CALLS, _result(_parts("Two."))))},
        ("reasoning", "calls"): {
            "reasoning-beside-call": ("reasoning beside a call", calling(_CALLS | _THINKS, _result()))
        },
    }
    return [
        Shape(name, what, chat, features)
        for features, shapes in by_features.items()
        for name, (what, chat) in shapes.items()
    ]


SHAPES = _shapes()
_IN_FULL = (
    *("plain", "prompt", "system", "late-system", "developer", "reasoning", "think-tags"),
    *("tools", "tool-call", "question-after-result", "text-parts"),
)


def sample_chats() -> dict[str, Chat]:
    """The shapes that are also encoded and recorded, by what they hold."""
    return {shape.what: shape.chat for shape in SHAPES if shape.name in _IN_FULL}


def rarer_chats() -> list[Chat]:
    """These are tried only to tell two templates apart."""
    spaced = [each | {"content": f" \n{each['content']} \n\n"} for each in (_SYSTEM, _ASK, _REPLY, _ASK_AGAIN)]
    return [
        *(shape.chat for shape in SHAPES if shape.name not in _IN_FULL),
        Chat(spaced),
        _chat(_said("user", "<b>É</b> & \"ß\"\r\n\n\tand 'more'. " * 300), _said("assistant", "")),
        _chat(*(_said(role, f"Turn {turn}.") for turn in range(_MANY_TURNS) for role in ("user", "assistant"))),
        *(Chat([_ASK], add_generation_prompt=True, variables={"enable_thinking": on}) for on in (False, True)),
    ]
