"""Any chat that we read can be put in each server's form, and rewritten as each server would."""

import copy
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.engines.ollama_chats import ollama_body, ollama_dialect
from inspector.engines.servers.llama_chats import llama_dialect
from inspector.engines.servers.wire import has_other_parts, openai_body
from inspector.model.chat import Chat
from inspector.sources.ollama import OllamaModel
from inspector.workflows.chat.rewriting import forms_of

KEYS = st.sampled_from(["type", "function", "name", "arguments", "parameters", "id", "text"])
VALUES = st.recursive(
    st.sampled_from([None, 1, "", "function", "text", '{"a": 1}', "{"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
MESSAGES = st.fixed_dictionaries(
    {"role": st.sampled_from(["system", "developer", "user", "assistant", "tool"])},
    optional={
        "content": st.none() | st.just("Hi") | st.lists(VALUES, max_size=2),
        **dict.fromkeys(["tool_calls", "tool_call_id", "reasoning", "name"], VALUES),
    },
)
DIALECTS = [
    llama_dialect("[THINK]", continues_replies=True),
    ollama_dialect(OllamaModel("tiny", "", Path(), None, "Be brief.", [{"role": "user", "content": "Hi"}], [])),
]


@settings(max_examples=40)
@given(st.builds(Chat, st.lists(MESSAGES, min_size=1, max_size=3), st.none() | st.lists(VALUES, max_size=2)))
def test_an_odd_chat_raises_nothing_and_is_left_as_it_was(chat):
    before = copy.deepcopy(chat)
    assert len(openai_body(chat, "reasoning")["messages"]) == len(chat.messages)
    assert has_other_parts(chat) or len(ollama_body(chat)["messages"]) == len(chat.messages)
    for dialect in DIALECTS:
        assert forms_of(chat, dialect)[0].chat == chat
        for edit in (each.edit for each in dialect.rewrites if each.edit):
            assert edit('{"a": 1}', chat, '{"a":1}').startswith('{"a":')
    assert chat == before


def test_each_result_gets_the_id_of_its_call():
    calls = [{"name": "bake", "arguments": {"heat": "é"}}, {"id": "mine", "function": {"name": "cool"}}]
    results = [{"role": "tool", "content": "Cold.", "tool_call_id": "mine"}, {"role": "tool", "content": "Hot."}]
    sent, *answers = openai_body(Chat([{"role": "assistant", "tool_calls": calls}, *results]), "reasoning")["messages"]
    assert sent["tool_calls"] == [
        {"type": "function", "function": {"name": "bake", "arguments": '{"heat": "é"}'}, "id": "call00001"},
        {"type": "function", "function": {"name": "cool", "arguments": "{}"}, "id": "mine"},
    ]
    assert [each["tool_call_id"] for each in answers] == ["mine", "call00001"]
