"""Will it stop, does it see the whole chat, and is it trained on the right tokens?"""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

import inspector
from inspector.engines.templates import render_template
from inspector.model.chat import Chat
from inspector.sources import hub
from inspector.sources.hub_source import HubSource
from tests.helpers.chats import END, MESSAGES, PLAIN, chat_model, faults
from tests.helpers.gguf_files import write_model
from tests.helpers.harness import LLAMA_SERVER
from tests.helpers.support import PAIR, SMOL, side

TURNS = [*MESSAGES, {"role": "user", "content": "And then"}, {"role": "assistant", "content": "Eat."}]
CALL = {"type": "function", "function": {"name": "bake", "arguments": {"what": "bread"}}}


@pytest.fixture
def smol(gpt2, tmp_path):
    """Save SmolLM2 with some keys of its JSON files changed, and return the folder."""

    def save(**files):
        folder = shutil.copytree(hub.fetch(HubSource(SMOL, "", None))[0], tmp_path / str(len(list(tmp_path.iterdir()))))
        for name, changes in files.items():
            path = folder / f"{name}.json"
            path.write_text(json.dumps(json.loads(path.read_text()) | changes))
        return folder

    return save


def found(report, code):
    return [finding for finding in report.findings if finding.code == code]


@pytest.mark.slow
def test_a_changed_end_token_is_caught_alone_and_against_the_original(smol):
    end = {"eos_token": END}
    folder = smol(tokenizer_config=end, special_tokens_map=end, generation_config={"eos_token_id": 0})
    assert ("stop-token", "error", 0) in faults(inspector.chat([folder], MESSAGES))
    report = inspector.audit([SMOL, folder])
    assert {("stop-token", "error", 1), ("special-role", "error", 0, 1)} <= faults(report)
    stops = {
        row.source: [token.id for token in row.tokens] for row in report.roles if (row.side, row.role) == (1, "stop")
    }
    assert (stops["transformers"], stops["vLLM"]) == ([0], [0])


def test_files_that_disagree_name_the_runtime_that_goes_on(smol):
    [finding] = found(inspector.chat([smol(generation_config={"eos_token_id": [0]})], MESSAGES), "stop-token")
    assert "transformers stops on" in finding.message
    assert "vLLM" not in finding.message
    assert "2 to eos_token_id in generation_config.json" in finding.fix


def test_a_stock_model_stops_and_gets_a_note_on_its_padding(gpt2):
    report = inspector.chat([SMOL], TURNS)
    assert (report.passed, [each.severity for each in found(report, "pad-token")]) == (True, ["info"])
    unended = "{% for each in messages %}<|im_start|>{{ each.role + ' ' + each.content }}{% endfor %}"
    assert "no marker" in found(inspector.chat([SMOL], TURNS, template=unended), "stop-token")[0].message


@pytest.mark.parametrize(("token", "kind"), [("!", "text"), ("<new_pad>", "beyond")])
def test_a_bad_padding_token(smol, token, kind):
    folder = smol(tokenizer_config={"pad_token": token}, special_tokens_map={"pad_token": token})
    assert [(each.kind, each.severity) for each in found(inspector.chat([folder], MESSAGES), "pad-token")] == [
        (kind, "error")
    ]


@pytest.mark.parametrize(
    ("request_body", "kind", "severity"),
    [
        ({"messages": [{"role": "developer", "content": "Be brief"}, *MESSAGES]}, "message", "error"),
        ({"messages": MESSAGES, "tools": [{"type": "function", "function": {"name": "bake"}}]}, "tools", "error"),
        ({"messages": [MESSAGES[0], MESSAGES[1] | {"tool_calls": [CALL]}]}, "tool-call", "error"),
        ({"messages": [MESSAGES[0], MESSAGES[1] | {"reasoning": "Hm"}]}, "reasoning", "error"),
        ({"messages": [TURNS[0], TURNS[1] | {"reasoning_content": "Hm"}, *TURNS[2:]]}, "earlier-reasoning", "info"),
    ],
)
def test_what_a_template_leaves_out_is_named(tmp_path, request_body, kind, severity):
    known_roles = PLAIN.replace("in messages", "in messages if message.role != 'developer'")
    report = inspector.chat([chat_model(tmp_path / "model", known_roles)], request_body)
    assert [(each.kind, each.severity) for each in found(report, "content-dropped")] == [(kind, severity)]


def test_content_that_is_only_escaped_is_not_dropped():
    escaping = "{% for each in messages %}{{ each.content | tojson | upper | e }}{% endfor %}"
    report = inspector.chat(PAIR[:1], [{"role": "user", "content": 'a "b" <c>\n'}], template=escaping)
    assert not found(report, "content-dropped")


def test_earlier_turns_that_change_are_found_at_any_turn(tmp_path):
    forgetting = PLAIN.replace(
        "message.content", "(message.content if loop.last else message.content.split('</think>')[-1])"
    )
    model = chat_model(tmp_path / "model", forgetting)
    messages = [TURNS[0], TURNS[1] | {"content": "<think>Hm</think>Bake."}, *TURNS[2:]]
    [finding] = found(inspector.chat([model], messages), "history-changed")
    library = AutoTokenizer.from_pretrained(tmp_path / "model")
    before, after = (library.apply_chat_template(messages[:size])["input_ids"] for size in (2, 3))
    first = next(at for at, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1])
    assert f"message 3 is added. The first to move is token {first}, from id {before[first]}" in finding.message
    assert not found(inspector.chat([model], messages, template=PLAIN + "{{ eos_token }}"), "history-changed")


def test_an_added_marker_counts_in_a_users_text_and_not_in_a_reply(gpt2):
    report = inspector.chat(
        ["HuggingFaceTB/SmolLM3-3B"], [TURNS[0] | {"content": "<think>"}, TURNS[1] | {"content": "<think>"}]
    )
    assert [each.count for each in found(report, "special-in-content")] == [1]


@settings(max_examples=25)
@given(
    extra=st.sampled_from(
        [{}, {"tool_calls": None}, {"content": None}, {"reasoning": "Hm"}, {"reasoning_content": None}]
    ),
    continues=st.booleans(),
)
def test_every_side_renders_as_apply_chat_template_does(tmp_path_factory, extra, continues):
    template = "{% for m in messages %}{{ 'tool_calls' in m }}{{ m.reasoning_content }}{{ m.content }}.{% endfor %}"
    folder = tmp_path_factory.getbasetemp() / "rendering"
    model = f"transformers:{folder}" if folder.exists() else chat_model(folder, template)
    messages, options = [TURNS[0], TURNS[1] | extra, *TURNS[2:]], {"continue_final_message": continues}
    wanted = AutoTokenizer.from_pretrained(folder).apply_chat_template(messages, tokenize=False, **options)
    assert inspector.chat([model], {"messages": messages, **options}).text == wanted
    assert render_template(template, Chat(messages, options=options), {}).text == wanted


@pytest.mark.slow
@pytest.mark.parametrize("has_server", [True, False])
def test_a_gguf_whose_template_has_drifted_is_caught(files, tmp_path, llama_cpp, monkeypatch, has_server):
    if has_server and not LLAMA_SERVER:
        pytest.skip("needs llama-server on PATH or in TOKINSPECT_LLAMA_SERVER")
    monkeypatch.setenv("TOKINSPECT_LLAMA_SERVER", LLAMA_SERVER if has_server else "")
    saved, template = json.loads((files / "tokenizer.json").read_text()), "{{ bos_token }}" + PLAIN
    model = chat_model(tmp_path / "model", template)
    same = write_model(tmp_path / "same.gguf", saved, template=template)
    report = inspector.chat([model, same], MESSAGES)
    assert report.passed
    assert ("llama.cpp's own engine." if has_server else "Jinja of transformers") in " ".join(report.sides[1].notes)
    drifted = write_model(
        tmp_path / "drifted.gguf",
        saved,
        template=template.replace("in messages", "in messages if message.role != 'system'"),
    )
    assert ("template", "error", 0, 1) in faults(inspector.audit([model, drifted]))


def row(labels, ids=(260, 294, 0, 0), **more):
    return {"input_ids": list(ids), "labels": labels, **more}


ROWS = {
    None: row([-100, 294, 0, -100], attention_mask=[1, 1, 1, 0]),
    "masked-end": row([-100, 294, -100, -100], attention_mask=[1, 1, 1, 0]),
    "padding": row([-100, 294, 0, 0], attention_mask=[1, 1, 1, 0]),
    "nothing": row([-100] * 4),
    "shifted": row([294, 0, 0, -100]),
    "length": row([260]),
    "no-end": row([260, 294], ids=(260, 294)),
}


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("printed", [json.dumps, str])
def test_a_training_row(kind, printed):
    report = inspector.compare([PAIR[0], f"ids:{printed(ROWS[kind])}"], "")
    assert [each.kind for each in found(report, "loss-mask")] == ([kind] if kind else [])
    assert report.sides[1].assistant_mask[:1] == [int(ROWS[kind]["labels"][0] != -100)]
    assert side(PAIR[0], report.text).ids == inspector.compare([PAIR[0], report.sides[1].spec], "").sides[1].ids


def test_a_tokenized_data_set(tmp_path):
    rows = [{"attention_mask": [1] * len(each["input_ids"])} | each for each in [*ROWS.values(), ROWS[None]]]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    report = inspector.scan(PAIR[:1], tmp_path, max_length=2)
    assert "The labels are wrong in 6 of 8 rows. 4 rows would lose the end" in report.verdict
    assert {each.kind for each in report.findings} == {*filter(None, ROWS), "truncated"}
    assert all("masks the end marker" in report.export(form) for form in ("text", "json", "markdown", "html", "csv"))
    assert "masks the end marker" in report._repr_html_()
    pq.write_table(pa.Table.from_pylist(rows[:1]), tmp_path / "a.parquet")
    assert inspector.scan(PAIR[:1], tmp_path).passed


def test_a_rollout_tells_sampled_ids_from_lost_text(tmp_path):
    model = chat_model(tmp_path / "model", PLAIN)
    text = inspector.chat([model], MESSAGES).text
    sampled = [*side(PAIR[1], text[: text.index("our")]).ids, *side(PAIR[1], text[text.index("our") :]).ids]
    rows = [{"messages": MESSAGES, "ids": ids} for ids in (sampled, side(PAIR[1], text.replace("\n", "", 1)).ids)]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    report = inspector.scan([model], tmp_path / "a.json", ids_column="ids")
    assert {cause.code: cause.documents for cause in report.causes} == {"non-canonical": 1, "different-text": 1}


@pytest.mark.slow
def test_segment_ids_of_a_pair(gpt2, tmp_path):
    bert = hub.fetch(HubSource("google-bert/bert-base-uncased", "", None))[0]
    shutil.copy(bert / "tokenizer.json", tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast"}')
    wanted = AutoTokenizer.from_pretrained(bert)("salt", "and oil")
    report = inspector.compare([bert, f"tokenizers:{bert}"], "salt", pair="and oil", add_special=True)
    assert report.passed
    assert [(each.ids, each.token_type_ids) for each in report.sides] == [
        (wanted["input_ids"], wanted["token_type_ids"])
    ] * 2
    assert "token_type_ids" not in AutoTokenizer.from_pretrained(tmp_path)("salt", "and oil")
    [finding] = found(inspector.audit([bert, tmp_path]), "segment-ids")
    assert finding.flags[-2] == "--pair"
