"""What a model will be trained on: rows in files and in memory, other tasks, chats, and real trainers."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer
from transformers import AutoTokenizer, PreTrainedTokenizerFast

import inspector
from inspector.engines.resolving import SAMPLES
from inspector.workflows.scan import cores
from tests.helpers.changes import build
from tests.helpers.chats import MASKED, MESSAGES, PLAIN, chat_model
from tests.helpers.families import family
from tests.helpers.repairs import edit_json
from tests.helpers.support import SMOL

# How a user's turn opens and closes, and how a reply does.
FORMS = {
    "markers": ("<|open|>user\n", "<|close|>\n", "<|open|>assistant\n", "<|close|>\n"),
    "no header for a reply": ("[INST] ", " [/INST]", " ", "<|close|>"),
    "plain headers": ("### Asked:\n", "\n\n", "### Said:\n", "<|close|>\n\n"),
}
TEXTS = st.sampled_from(["Mix the flour", "bake it well", "Salt, then water", "250 grams of rye"])


def tokenizer_of(form, generation=False):
    opens, closes, starts, ends = map(json.dumps, FORMS[form])
    tags = ("{% generation %}", "{% endgeneration %}") if generation else ("", "")
    template = (
        f"{{% for each in messages %}}{{% if each.role == 'user' %}}{{{{ {opens} + each.content + {closes} }}}}"
        f"{{% else %}}{{{{ {starts} }}}}{tags[0]}{{{{ each.content + {ends} }}}}{tags[1]}{{% endif %}}{{% endfor %}}"
        f"{{% if add_generation_prompt %}}{{{{ {starts} }}}}{{% endif %}}"
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_file(str(SAMPLES / "original.json")),
        eos_token="<|close|>",
        pad_token="<|pad|>",
        additional_special_tokens=["<|open|>", "[INST]", "[/INST]", "<image>"],
        chat_template=template,
    )


TOKENIZERS = {form: tokenizer_of(form) for form in FORMS}
CHATML = TOKENIZERS["markers"]


def row_of(form, texts, trained):
    """`trained` gives, for a message's number and its tokens, those of them that carry loss."""
    tokenizer = TOKENIZERS[form]
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    rendered = tokenizer.apply_chat_template(messages, tokenize=False)
    encoded, end = tokenizer(rendered, return_offsets_mapping=True), 0
    ids, labels = encoded.input_ids, [-100] * len(encoded.input_ids)
    for number, text in enumerate(texts):
        start = rendered.index(text, end)
        end = start + len(text) + len("<|close|>") * (number % 2)
        own = [at for at, (low, high) in enumerate(encoded.offset_mapping) if high > start and low < end]
        for at in trained(number, own):
            labels[at] = ids[at]
    return {"input_ids": ids, "labels": labels}


def replies(number, own):
    return own if number % 2 else []


MASKS = {
    "replies": replies,
    "last reply": lambda number, own: own if number == 3 else [],
    "only-prompt": lambda number, own: [] if number % 2 else own,
    "prompt": lambda number, own: own if number else [],
    "prompt, from its middle": lambda number, own: own if number else own[-1:],
    "masked-start": lambda number, own: replies(number, own[2:]),
    "masked-end": lambda number, own: replies(number, own[:-1]),
}
CHAT = ["Mix the flour", "Salt, then water", "And then", "250 grams of rye"]


def outcome(tokenizer, rows, **options):
    report = inspector.scan([tokenizer], rows, **options)
    return [found.kind or found.code for found in report.findings if found.severity != "info"] or list(
        report.training.styles
    )


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=10)
@given(mask=st.sampled_from(list(MASKS)), questions=st.tuples(TEXTS, TEXTS), padding=st.integers(0, 3))
def test_a_mask_is_judged_by_the_templates_own_turns(form, mask, questions, padding):
    row = row_of(form, [questions[0], CHAT[1], questions[1], CHAT[3]], MASKS[mask])
    row = {
        "input_ids": row["input_ids"] + [TOKENIZERS[form].pad_token_id] * padding,
        "labels": row["labels"] + [-100] * padding,
    }
    assert outcome(TOKENIZERS[form], [row]) == [mask.partition(",")[0]]


def test_a_batch_of_arrays_gives_what_its_rows_give_in_a_file(tmp_path):
    rows = [row_of("markers", CHAT, MASKS[mask]) for mask in ("replies", "masked-end")]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    batch = {key: np.array([row[key] for row in rows]) for key in rows[0]} | {"pixel_values": np.zeros((2, 3, 4, 4))}
    reports = [inspector.scan([CHATML], given) for given in (tmp_path / "rows.jsonl", iter([batch]), batch)]
    assert reports[0].training == reports[1].training == reports[2].training
    trained = sum(label != -100 for row in rows for label in row["labels"])
    assert reports[1].verdict.startswith(
        f"Trains on {trained} of {2 * len(rows[0]['labels'])} tokens. The labels are wrong in 1"
    )
    assert "⟦Salt, then water⟧<|close|>" in repr(reports[1])


@pytest.mark.parametrize("field", ["position_ids", "seq_lengths"])
def test_each_packed_sequence_needs_its_own_end(field):
    whole = row_of("markers", CHAT[:2], replies)
    cut = {key: values[:-2] for key, values in whole.items()}
    for first, expected in ((whole, "replies"), (cut, "no-end")):
        lengths = [len(first["labels"]), len(whole["labels"])]
        marks = lengths if field == "seq_lengths" else [at for length in lengths for at in range(length)]
        assert outcome(CHATML, [{key: first[key] + whole[key] for key in whole} | {field: marks}]) == [expected]


def test_blocks_and_windows_may_be_cut_but_a_truncated_chat_may_not():
    stream = row_of("markers", CHAT, replies)["input_ids"] * 6
    blocks = [{"input_ids": stream[at : at + 29], "labels": stream[at : at + 29]} for at in range(0, len(stream), 29)]
    assert "wrapped" in (report := inspector.scan([CHATML], blocks)).verdict and report.passed
    text = CHATML.encode(" ".join(CHAT))
    assert outcome(CHATML, [{"input_ids": text[at : at + 12], "labels": text[at : at + 12]} for at in (0, 6)]) == [
        "everything"
    ]
    truncated = {key: values[:-4] for key, values in row_of("markers", CHAT, replies).items()}
    assert outcome(CHATML, [truncated] * 5) == ["no-end"]
    assert outcome(CHATML, [{"input_ids": stream[:7], "labels": stream[:7]}]) == ["no-reply"]


@pytest.mark.parametrize(
    ("config", "labels", "expected"),
    [
        ({"is_encoder_decoder": True}, [7, 0], "targets"),
        ({"is_encoder_decoder": True}, [7, 8], "no-end"),
        ({"architectures": ["AForTokenClassification"]}, [-100, 2, 0], "classes"),
        ({"architectures": ["AForTokenClassification"]}, [2, 0], "length"),
        ({"architectures": ["AForCausalLM"]}, [-100, 2, 0], "other-ids"),
        ({"vocab_size": 294}, [260, 294, 0], "no-embedding"),
        ({"max_position_embeddings": 2}, [260, 294, 0], "too-long"),
        ({"text_config": {}, "image_token_index": 294}, [260, 294, 0], "loss"),
    ],
)
def test_the_config_says_which_checks_apply(tmp_path, config, labels, expected):
    spec = chat_model(tmp_path / "model", None)
    edit_json(tmp_path / "model/config.json", **config)
    assert outcome(spec, [{"input_ids": [260, 294, 0], "labels": labels}]) == [expected]


def test_a_target_text_is_shown_and_its_source_is_not_marked_as_trained(tmp_path):
    spec = chat_model(tmp_path / "model", None)
    edit_json(tmp_path / "model/config.json", is_encoder_decoder=True)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "model")
    row = {"input_ids": tokenizer.encode("Mix the flour"), "labels": tokenizer.encode(" water<|endoftext|>")}
    report = inspector.compare([spec, f"ids:{row}"], "")
    assert report.sides[1].assistant_mask is None
    assert 'target text " water<|endoftext|>"' in repr(report)


def test_a_templates_own_mask_is_checked_and_compared(tmp_path):
    templates = {
        "sound": MASKED,
        "plain": PLAIN,
        "short": MASKED.replace(" + eos_token }}{% endgeneration %}", " }}{% endgeneration %}{{ eos_token }}"),
    }
    templates["empty"] = PLAIN + "{% generation %}{% endgeneration %}"
    sides = {name: chat_model(tmp_path / name, template) for name, template in templates.items()}

    def kinds(*names):
        findings = inspector.chat([sides[name] for name in names], MESSAGES).findings
        return [found.kind for found in findings if found.severity == "error"]

    assert (kinds("sound"), kinds("short"), kinds("empty")) == ([], ["masked-end"], ["nothing"])
    assert kinds("sound", "plain") == ["mask"]


def test_a_data_set_of_chats_gets_the_checks_of_one_with_counts(tmp_path):
    called = MESSAGES[1] | {"tool_calls": [{"function": {"name": "bake", "arguments": {"loaf": "rye"}}}]}
    typed = MESSAGES[0] | {"content": "Say <|endoftext|> now"}
    chats = [MESSAGES] * 5 + [[MESSAGES[0], called]] * 3 + [[typed, MESSAGES[1]]] * 2
    report = inspector.scan([chat_model(tmp_path / "model", PLAIN)], [{"messages": chat} for chat in chats])
    assert {found.code: found.count for found in report.findings} == {"content-dropped": 3, "special-in-content": 2}


def test_the_length_of_a_chat_with_an_image_is_left_unchecked(tmp_path):
    side = chat_model(tmp_path / "model", PLAIN.replace("message.content", "(message.content | tojson)"))
    rows = [{"messages": [MESSAGES[0] | {"content": [{"type": "image"}]}, MESSAGES[1]]}]
    assert [inspector.scan([side], rows, max_length=length).exit_status for length in (None, 512)] == [0, 2]


@pytest.mark.parametrize(
    ("row", "chats"),
    [
        ({"prompt": MESSAGES[:1], "chosen": MESSAGES[1:], "rejected": [MESSAGES[1] | {"content": "No"}]}, 2),
        (
            {"prompt": "Mix the flour", "chosen": MESSAGES, "rejected": [MESSAGES[0], MESSAGES[1] | {"content": "No"}]},
            2,
        ),
        ({"instruction": "Mix the flour", "input": "", "output": MESSAGES[1]["content"]}, 1),
    ],
)
def test_preference_and_alpaca_rows_are_read_whole(tmp_path, row, chats):
    side = chat_model(tmp_path / "model", PLAIN)
    expected = [MESSAGES, [MESSAGES[0], MESSAGES[1] | {"content": "No"}]][:chats]
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "model")
    tokens = sum(len(tokenizer.apply_chat_template(chat)["input_ids"]) for chat in expected)
    report = inspector.scan([side], [row])
    assert (report.documents, report.totals[0].tokens) == (chats, tokens)


@pytest.mark.parametrize("given", [[], iter(()), 7, [{"input_ids": [[1], [2]], "labels": [[1]]}]])
def test_rows_that_cannot_be_read_get_a_message(given):
    with pytest.raises(inspector.InspectorError):
        inspector.scan([CHATML], given)


@pytest.mark.slow
def test_real_trl_batches(tmp_path):
    if not (python := os.environ.get("TOKINSPECT_TRL_PYTHON")):
        pytest.skip("needs a Python with TRL in TOKINSPECT_TRL_PYTHON")
    tokenizer_of("markers", generation=True).save_pretrained(tmp_path / "model")
    script = Path(__file__).parents[1] / "helpers/trl_batches.py"
    done = subprocess.run([python, script, tmp_path / "model", tmp_path / "out"], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    expected = {
        "padded": ("everything", "padding"),
        "packed": ("everything", "masked-end"),
        "wrapped": ("wrapped", "masked-end"),
        "padding-free": ("everything", "shifted"),
        "completion-only": ("the last reply only", "prompt"),
        "assistant-only": ("the replies only", "masked-start"),
    }
    setups, others = json.loads(done.stdout.splitlines()[-1])
    assert others == {"cut texts": ["no-end"], "a stream of calls": ["tool-call"]}
    for name, (sound, mistaken) in setups.items():
        style, kind = expected.pop(name)
        assert sound["passed"] and style in sound["verdict"], (name, sound)
        assert not mistaken["passed"] and kind in mistaken["kinds"], (name, mistaken)
    assert not expected


def test_lengths_that_do_not_fit_are_named_and_no_count_is_claimed():
    report = inspector.scan([CHATML], [{"input_ids": [5, 6, 7], "labels": [5, 6, 7], "seq_lengths": [2, 9]}])
    assert report.verdict == "The labels are wrong in 1 of 1 row."
    assert "seq_lengths" in report.findings[0].message


def test_windows_beside_their_text_pass_but_a_lone_cut_does_not():
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=build(family("wordpiece")), pad_token="<pad>")
    text = "Mix the flour with water, then bake it well. Salt the rye, and let the dough rest until it has risen."
    windows = tokenizer(text, max_length=12, stride=3, truncation=True, return_overflowing_tokens=True).input_ids
    assert len(windows) > 2
    report = inspector.compare([tokenizer, f"ids:{windows[1]}"], text, add_special=True)
    assert report.passed and report.verdict.startswith("B is a window over this text")
    for ids in (windows[0], windows[1][:4] + windows[1][5:], tokenizer.encode(text)[2:-2]):
        assert not inspector.compare([tokenizer, f"ids:{ids}"], text, add_special=True).passed

    def passes(some):
        rows = [{"text": text, "input_ids": ids} for ids in some]
        return inspector.scan([tokenizer], rows, ids_column="input_ids", add_special=True).passed

    padded = tokenizer.pad({"input_ids": windows}, padding="max_length", max_length=13).input_ids
    assert passes(windows) and passes(padded) and not passes(windows[:1])
    asked = tokenizer("Mix", text, max_length=16, truncation="only_second", return_overflowing_tokens=True).input_ids
    assert inspector.compare([tokenizer, f"ids:{asked[1]}"], "Mix", pair=text, add_special=True).passed


def test_a_text_over_the_models_length_gets_a_warning(tmp_path):
    spec = chat_model(tmp_path / "model", PLAIN)
    length = len(AutoTokenizer.from_pretrained(tmp_path / "model").encode(CHAT[0]))
    edit_json(tmp_path / "model/config.json", max_position_embeddings=length)

    def warnings(report):
        assert report.passed
        return [(found.code, found.count) for found in report.findings if found.severity == "warning"]

    assert warnings(inspector.compare([spec], CHAT[0])) == []
    assert warnings(inspector.compare([spec], CHAT[0] + "!")) == [("too-long", 1)]
    assert warnings(inspector.chat([spec], MESSAGES)) == [("too-long", 1)]
    assert warnings(inspector.scan([spec], [{"text": CHAT[0] + "!" * more} for more in range(3)])) == [("too-long", 2)]
    assert "too-long" not in dict(warnings(inspector.audit([spec])))


def test_a_class_is_drawn_beside_its_token(tmp_path):
    spec = chat_model(tmp_path / "model", None)
    edit_json(tmp_path / "model/config.json", architectures=["AForTokenClassification"])
    report = inspector.compare([spec, "ids:{'input_ids': [260, 294, 0], 'labels': [-100, 2, -100]}"], "")
    assert report.passed and f"│{report.sides[1].tokens.label(1)}→2│" in repr(report)


def test_a_data_set_of_chats_counts_the_rows_whose_words_are_lost():
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=build(family("wordpiece")),
        eos_token="</s>",
        unk_token="<unk>",
        chat_template=PLAIN.replace("[", "").replace("]", ""),
    )
    said = ["mix", "mix the flour ☃", "mix it", "bake ☃ it", "the flour"]
    rows = [{"messages": [{"role": "user", "content": text}, {"role": "assistant", "content": "mix"}]} for text in said]
    lossy = sum(tokenizer.unk_token_id in tokenizer.apply_chat_template(row["messages"])["input_ids"] for row in rows)
    found = {each.code: each.count for each in inspector.scan([tokenizer], rows).findings if each.severity != "info"}
    assert found["text-lost"] == lossy == 2


def test_a_data_set_of_chats_counts_the_rows_that_the_loader_changes(gpt2):
    saved = Tokenizer.from_file(hf_hub_download(SMOL, "tokenizer.json"))
    loaded = AutoTokenizer.from_pretrained(SMOL)
    said = ["Hi", "It is a:   7 of them", "Hello there", "It is 7"]
    rows = [{"messages": [{"role": "user", "content": text}, MESSAGES[1]]} for text in said]
    texts = [loaded.apply_chat_template(row["messages"], tokenize=False) for row in rows]
    changed = sum(saved.encode(text).ids != loaded.encode(text) for text in texts)
    assert [(each.code, each.count) for each in inspector.scan([SMOL], rows).findings] == [("loader-override", changed)]
    assert inspector.scan([SMOL], rows[::2]).passed


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_workers_that_read_parts_give_what_one_reader_gives(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(cores, "_PART_BYTES", 500)
    CHATML.save_pretrained(tmp_path / "model")
    sound = row_of("markers", ["Mix the flour", "bake it well"], lambda number, tokens: tokens if number % 2 else [])
    rows = [sound | {"labels": [-100] * len(sound["labels"])} if at % 7 == 3 else sound for at in range(60)]
    rows[40] = sound | {"labels": None}
    if suffix == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / "rows.parquet", row_group_size=8)
    else:
        (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\r\n" for row in rows))
    lent, lend = [], cores._in_worker
    monkeypatch.setattr(cores, "_in_worker", lambda part, *rest: lent.append(part) or lend(part, *rest))
    one, two = (inspector.scan([tmp_path / "model"], [tmp_path / f"rows.{suffix}"], jobs=jobs) for jobs in (1, 2))
    assert len(lent) > 2 and one.export("csv") == two.export("csv") and one.training == two.training
    assert [row.place.line for row in two.first_rows] == [41, *range(4, 61, 7)]


def test_texts_that_were_cut_off_are_no_blocks():
    texts = [f"Answer this question: {said} " + "and the flour " * 9 for said in CHAT]
    rows = [{"input_ids": (ids := CHATML.encode(text)[:40]), "labels": ids} for text in texts]
    assert outcome(CHATML, rows) == ["no-end"]


def test_a_doubled_start_and_an_unknown_label_are_named():
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=build(family("unigram")), bos_token="<s>", eos_token="</s>", unk_token="<unk>"
    )

    def codes(text):
        rows = [{"input_ids": (ids := tokenizer.encode(text)), "labels": ids}]
        return [(found.code, found.severity) for found in inspector.scan([tokenizer], rows).findings]

    assert codes("<s>Mix</s>") == []
    assert codes("<s><s>Mix</s>") == [("duplicate-marker", "error")]
    assert codes("<s>Mix ☃</s>") == [("text-lost", "warning")]


@pytest.mark.parametrize(
    ("call", "result"),
    [
        ("call find<|close|>", "<results>{{ m.content }}</results>"),  # the next reply has no header
        ("call find<image>", "Result: {{ m.content }}\n<|open|>assistant\n"),  # a call ends with a marker of its own
    ],
)
def test_a_tools_result_is_told_from_the_reply_after_it(call, result):
    tokenizer = tokenizer_of("markers")
    tokenizer.chat_template = (
        "{% for m in messages %}{% if m.role == 'user' %}<|open|>user\n{{ m.content }}<|close|>\n<|open|>assistant\n"
        f"{{% elif m.role == 'tool' %}}{result}{{% elif m.tool_calls %}}{{{{ m.content }}}}{call}"
        "{% else %}{{ m.content }}<|close|>{% endif %}{% endfor %}"
    )
    called = {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "find", "arguments": {}}}]}
    chat = [MESSAGES[0], called, {"role": "tool", "content": "Salt, then water"}, MESSAGES[1]]
    text = tokenizer.apply_chat_template(chat, tokenize=False)
    encoded = tokenizer(text, return_offsets_mapping=True)

    def passes(*trained):
        spans = [(text.index(part), text.index(part) + len(part)) for part in trained]
        mask = [int(any(low < end and high > start for start, end in spans)) for low, high in encoded.offset_mapping]
        rows = [{"input_ids": encoded.input_ids, "loss_mask": mask}]
        return "prompt" not in outcome(tokenizer, rows)

    assert passes(call, "Steps: bake it.<|close|>")
    assert not passes(call, "then water", "Steps: bake it.<|close|>")


def test_a_data_set_of_chats_counts_the_rows_whose_words_the_template_changes():
    tokenizer = tokenizer_of("markers")
    tokenizer.chat_template = tokenizer.chat_template.replace("each.content", "each.content | replace('rye', 'oat')")
    rows = [{"messages": [MESSAGES[0], {"role": "assistant", "content": text}]} for text in CHAT]
    assert [(found.kind, found.count) for found in inspector.scan([tokenizer], rows).findings] == [("rewritten", 1)]
