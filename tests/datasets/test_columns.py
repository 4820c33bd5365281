"""A scan reads the data that was meant, or asks."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector import InspectorError
from inspector.datasets.sharding import split
from inspector.model.chat import Chat, read_chat
from tests.datasets.tables import CHAT, WRITERS, arrow, json_lines, parquet, read
from tests.helpers.support import texts

TOOLS = [{"type": "function", "function": {"name": "f", "description": "Looks it up"}}]
LABELLED = {"input_ids": [5, 6], "labels": [-100, 6]}
every_form = pytest.mark.parametrize("name", WRITERS)


@pytest.fixture
def written(shards, name):
    return lambda objects, **options: shards(name, WRITERS[name](objects), **options)


@every_form
@pytest.mark.parametrize(
    ("row", "wanted", "chosen", "expected"),
    [
        ({"id": "doc-1", "data": {"text": "a b"}}, None, "data.text", ["a b"]),
        ({"id": 1, "data": {"page": {"body": "a b"}}}, None, "data.page.body", ["a b"]),
        ({"title": "A title", "Data": {"text": "a b"}}, "data.TEXT", "Data.text", ["a b"]),
        ({"data.text": "flat", "data": {"text": "nested"}}, "data.text", "data.text", ["flat"]),
        ({"v1.2": {"text": "a"}, "v1": "b"}, "v1.2.text", "v1.2.text", ["a"]),
        ({"title": "A title", "paragraphs": ["a", "b"]}, "paragraphs", "paragraphs", ["a", "b"]),
        ({"id": "a1", "parts": [{"text": "a b"}, {"text": "c"}]}, None, "parts.text", ["a b", "c"]),
        ({"messages": CHAT}, "messages.content", "messages.content", ["Hi", "Hello"]),
    ],
)
def test_nested_text_is_read(written, row, wanted, chosen, expected):
    [shard] = written([row], column=wanted)
    assert (shard.columns.text, [each.text for each in read([shard])]) == ((chosen,), expected)


@every_form
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"title": "One", "paragraphs": ["a b", "c"]}, '"title", "paragraphs"'),
        ({"id": "doc-1", "data": {"body": "a b"}}, '"id", "data.body"'),
        ({"context": "a b", "answers": {"text": ["b c"]}}, '"context", "answers.text"'),
        ({"body": "a b", "authors": [{"name": "Ann"}]}, '"body", "authors.name"'),
        ({"id": "doc-1", "vector": [0.5]}, '"doc-1" looks like a name'),
    ],
)
def test_other_text_is_not_passed_over(shards, written, row, message):
    with pytest.raises(InspectorError, match=message):
        written([row])
    with pytest.raises(InspectorError, match=message):
        shards("one.json", json.dumps(row, indent=1))


@pytest.mark.parametrize("wanted", [None, "text", "data.text"])
def test_rows_inside_one_object_are_read(shards, wanted):
    content = json.dumps({"name": "My rows", "data": [{"id": "a", "text": "b"}, {"id": "c", "text": "d"}]})
    assert [each.text for each in read(shards("a.json", content, column=wanted))] == ["b", "d"]


@settings(max_examples=20)
@given(
    st.lists(st.sampled_from(["a", "b.c", "é f"]), min_size=1, max_size=3),
    st.lists(st.lists(texts.map("~{}".format), min_size=1, max_size=3), min_size=1, max_size=4),
    st.integers(1, 200),
)
def test_each_text_on_a_path_is_a_document_with_its_own_place(shards, keys, lists, size):
    objects = lists
    for key in reversed(keys):
        objects = [{"id": "doc-1", key: value} for value in objects]
    for name, write in WRITERS.items():
        [whole] = shards(name, write(objects), column=".".join(keys))
        found = read([whole])
        assert [each.text for each in found] == [text for each in lists for text in each]
        assert [each.place for each in found] == sorted({each.place for each in found})
        assert read(split(whole, size)) == found


@every_form
def test_a_nested_chat_keeps_its_settings_and_ids(written):
    body = {"model": "m-1", "messages": CHAT, "tools": TOOLS, "chat_template_kwargs": {"style": "brief"}}
    row = {"custom_id": "request-1", "url": "/v1/chat/completions", "body": body, "out": {"ids": [1, 2]}}
    plain = row | {"body": {"messages": CHAT, "chat_template_kwargs": {"enable_thinking": False}}}
    [shard] = written([row, plain], ids_column="out.ids")
    assert shard.columns.text == ("body.messages",)
    assert [(each.chat, each.ids_spec) for each in read([shard])] == [
        (Chat(CHAT, TOOLS, variables={"style": "brief"}), "ids:[1, 2]"),
        (Chat(CHAT, variables={"enable_thinking": False}), "ids:[1, 2]"),
    ]


@every_form
@pytest.mark.parametrize("blank", [None, ""])
def test_a_column_that_starts_empty_is_not_passed_over(written, blank):
    def rows(cell):
        return [{"title": "One"} | cell(blank)] * 150 + [{"title": "Two"} | cell("a b")]

    assert read(written(rows(lambda text: {"text": text})))[-1].text == "a b"
    assert read(written(rows(lambda text: {"data": {"text": text}}), column="data.text"))[-1].text == "a b"
    assert (
        read(written(rows(lambda text: {"data": {"text": text} if text else None}), column="data.text"))[-1].size == 3
    )
    with pytest.raises(InspectorError, match='"title", "body"'):
        written(rows(lambda text: {"body": text}))


def test_a_column_that_first_appears_late_stops_the_scan(shards):
    found = shards("a.jsonl", json_lines([{"title": "One"}] * 150 + [{"title": "Two", "text": "a b"}]))
    with pytest.raises(InspectorError, match=r'a\.jsonl:151 has text in "text".*--column'):
        read(found)


def test_a_chat_keeps_all_that_its_row_says(shards):
    row = {
        "conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}],
        "system": "Be brief.",
        "tools": TOOLS,
        "documents": [{"title": "T", "text": "a b"}],
        "chat_template_kwargs": {"enable_thinking": False},
        "add_generation_prompt": True,
        "continue_final_message": False,
    }
    messages = [{"role": "system", "content": "Be brief."}, *CHAT]
    expected = Chat(messages, TOOLS, True, None, {"enable_thinking": False}, {"documents": row["documents"]})
    assert (read_chat(row), read_chat(row).ignored_fields, read_chat(expected.body)) == (expected, [], expected)
    table = io.StringIO()
    csv.writer(table).writerows([row, [json.dumps(it) if isinstance(it, dict | list) else it for it in row.values()]])
    for name, content in {**{name: write([row]) for name, write in WRITERS.items()}, "a.csv": table.getvalue()}.items():
        assert [each.chat for each in read(shards(name, content))] == [expected], name


def test_a_prompt_keeps_the_system_prompt(shards):
    [document] = read(shards("a.jsonl", json_lines([{"system": "S", "prompt": CHAT[:1], "completion": CHAT[1:]}])))
    assert document.prompt == Chat([{"role": "system", "content": "S"}, CHAT[0]], add_generation_prompt=True)


def test_sharegpt_roles_become_the_usual_ones():
    call = {"name": "f", "arguments": {"x": 1}}
    turns = {"system": "S", "Human": "Hi", "function_call": json.dumps(call), "observation": "2", "chatgpt": "Two"}
    row = {"system": "S", "conversations": [{"from": speaker, "value": value} for speaker, value in turns.items()]}
    messages = read_chat(row).messages
    assert [each["role"] for each in messages] == ["system", "user", "assistant", "tool", "assistant"]
    assert messages[2]["tool_calls"] == [{"type": "function", "function": call}]
    assert read_chat([{"from": "human", "content": "Hi", "name": "Ann"}]).messages == [CHAT[0] | {"name": "Ann"}]
    with pytest.raises(InspectorError, match="different system prompts"):
        read_chat(row | {"system": "Another"})


@every_form
def test_labelled_rows_give_their_text_if_it_is_needed(written):
    rows = [{"question": "Why so", **LABELLED}]
    assert [(each.has_text, list(each.row.labels)) for each in read(written(rows))] == [(False, [-100, 6])]
    for options in ({"needs_text": True}, {"ids_column": "input_ids"}):
        [document] = read(written(rows, **options))
        assert (document.text, list(document.row.ids), bool(document.ids)) == (
            "Why so",
            [5, 6],
            "ids_column" in options,
        )


@every_form
@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        ({}, {"needs_text": True}, "only ids. Give one side to check the labels"),
        ({"n": "17", "position_ids": [0, 1]}, {"needs_text": True}, "only ids"),
        ({"source": "web"}, {"needs_text": True}, '"web" looks like a name'),
        ({}, {"ids_column": "input_ids"}, 'that "input_ids" should be compared with.*--column'),
        ({"question": "Why", "answer": "So"}, {"ids_column": "input_ids"}, '--column: "question", "answer"'),
    ],
)
def test_labelled_rows_with_no_plain_text_are_refused(written, more, options, message):
    with pytest.raises(InspectorError, match=message):
        written([more | LABELLED], **options)


@pytest.mark.parametrize("kind", [pa.timestamp("ms"), pa.timestamp("us", "Nowhere/Town"), pa.duration("s")])
@pytest.mark.parametrize("wanted", [None, "data.text"])
def test_a_time_that_python_cannot_hold_does_no_harm(shards, kind, wanted):
    time = pa.scalar(2**62, kind)
    data = pa.StructArray.from_arrays([pa.array(["a b"]), pa.array([time]), pa.array([[time]])], ["text", "at", "all"])
    rows = [{"at": time, "data": data[0]}]
    for name, content in {"a.parquet": parquet(rows), "a.arrow": arrow(rows)}.items():
        assert [each.text for each in read(shards(name, content, column=wanted))] == ["a b"]


def test_a_parquet_map_is_an_object_and_a_bad_string_costs_only_its_row(shards):
    cells = pa.array([b"a", b"\xff", b"b"]).view(pa.string())
    written = io.BytesIO()
    pq.write_table(pa.table({"data": pa.MapArray.from_arrays([0, 1, 2, 3], ["text"] * 3, cells)}), written)
    assert [getattr(each, "text", None) for each in read(shards("a.parquet", written.getvalue()))] == ["a", None, "b"]
