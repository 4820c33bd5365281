"""The chats that an audit makes up."""

from inspector.model.chat import Chat, Message

PLAIN = "plain chats"
_MANY_TURNS = 40
_TOOL = {
    "name": "look_up",
    "description": "Find a fact.",
    "parameters": {
        "type": "object",
        "properties": {"topic": {"type": "string", "description": "What to find."}},
        "required": ["topic"],
    },
}
_CALL = {"id": "call12345", "type": "function", "function": {"name": "look_up", "arguments": {"topic": "tides"}}}


def _said(role: str, content: object, **fields: object) -> Message:
    return {"role": role, "content": content, **fields}


def sample_chats() -> dict[str, Chat]:
    """By what they hold."""
    turns = [_said("user", "Why is the sea salty?"), _said("assistant", "Rivers carry minerals to it.")]
    more = [_said("user", "And lakes?"), _said("assistant", "Most of them drain.")]
    tools = [{"type": "function", "function": _TOOL}]
    result = _said("tool", "Two a day.", name="look_up", tool_call_id=_CALL["id"])

    def thinking(messages: list[Message], *, inline: bool) -> list[Message]:
        thought = "Start from the water cycle."
        opening, fields = (f"<think>\n{thought}\n</think>\n\n", {}) if inline else ("", {"reasoning_content": thought})
        return [
            _said("assistant", opening + each["content"], **fields) if each["role"] == "assistant" else each
            for each in messages
        ]

    parts = [{"type": "text", "text": text} for text in ("Read this.", "Then that.")]
    return {
        PLAIN: Chat(turns),
        "prompts": Chat(turns[:1], add_generation_prompt=True),
        "system messages": Chat([_said("system", "Answer in one line."), *turns, *more]),
        "developer messages": Chat([_said("developer", "Answer in one line."), *turns]),
        "reasoning": Chat(thinking(turns + more, inline=False)),
        "<think> tags": Chat(thinking(turns + more, inline=True)),
        "tools": Chat(turns, tools),
        "tool calls": Chat([turns[0], _said("assistant", "", tool_calls=[_CALL]), result, turns[1]], tools),
        "content given as a list of parts": Chat([_said("user", parts), turns[1]]),
    }


def rarer_chats() -> list[Chat]:
    """These are tried only to tell two templates apart."""
    plain, with_system, with_tools, with_call = map(
        sample_chats().__getitem__, (PLAIN, "system messages", "tools", "tool calls")
    )
    (question, reply), system = plain.messages, with_system.messages[0]
    *_, result, _ = with_call.messages
    calls = _said("assistant", "Let me look.", tool_calls=[_CALL, _CALL | {"id": "call67890"}])
    return [
        Chat([_said(each["role"], f" \n{each['content']} \n\n") for each in with_system.messages]),
        Chat([_said("user", "<b>É</b> & \"ß\"\r\n\n\tand 'more'. " * 300), _said("assistant", "")]),
        Chat([_said(role, f"Turn {turn}.") for turn in range(_MANY_TURNS) for role in ("user", "assistant")]),
        Chat([question, question, reply, reply]),
        Chat([question, reply, system, question], add_generation_prompt=True),
        Chat([system, question], with_tools.tools, add_generation_prompt=True),
        Chat([question, calls, result, result | {"tool_call_id": "call67890"}], with_tools.tools, True),
        *(Chat([question], add_generation_prompt=True, variables={"enable_thinking": on}) for on in (False, True)),
    ]
