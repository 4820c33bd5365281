"""Scans of real tokenizers, held against plain loops."""

import csv
import io
import json
import random
import signal
import subprocess
import time
from functools import partial

import pytest
from tokenizers import Tokenizer

import inspector
from inspector.engines.resolving import SAMPLES
from inspector.workflows.scan import batches
from scripts.train_samples import RECIPES
from tests.helpers.harness import TOKINSPECT, workers_of
from tests.helpers.support import DIVERGING, HOSTILE, KEY, PAIR, SMOL, flags, run

ORIGINAL, PORT = (Tokenizer.from_file(str(SAMPLES / f"{name}.json")) for name in ("original", "port"))
WRAPPED = f"""
import os, pathlib, time
from tokenizers import Tokenizer
inner = Tokenizer.from_file({str(SAMPLES / "original.json")!r})
def tokenizer(text):
    {{}}
    return inner.encode(text).ids
"""


def write(path, rows):
    path.write_text("".join(json.dumps(row if isinstance(row, dict) else {"text": row}) + "\n" for row in rows))
    return path


def recipes(number, every=3):
    chance, words = random.Random(0), [word for word in RECIPES.split() if word.isalpha()]
    return [
        " ".join(chance.choices(words, k=chance.randint(3, 12))) + f" {DIVERGING}" * (each % every == 0)
        for each in range(number)
    ]


def exported(report):
    return list(csv.DictReader(io.StringIO(report.export("csv"))))


def test_counts_are_those_of_a_plain_loop_and_the_cause_is_named(tmp_path):
    texts = recipes(60)
    report = inspector.scan(PAIR, write(tmp_path / "a.jsonl", texts))
    differing = [line for line, text in enumerate(texts, 1) if ORIGINAL.encode(text).ids != PORT.encode(text).ids]
    assert (report.documents, report.mismatched, report.agree, report.sampled) == (60, len(differing), False, False)
    assert [(row["file"], int(row["line"])) for row in exported(report)] == [
        (str(tmp_path / "a.jsonl"), n) for n in differing
    ]

    size = sum(len(text.encode()) for text in texts)
    for total, tokenizer in zip(report.totals, (ORIGINAL, PORT), strict=True):
        tokens = sum(len(tokenizer.encode(text)) for text in texts)
        assert (total.bytes, total.tokens, total.bytes_per_token) == (size, tokens, round(size / tokens, 3))

    [finding] = report.findings
    assert (finding.code, finding.count, finding.witness) == ("pre-tokenization", 20, report.text)
    assert len(finding.witness) <= 4
    assert not inspector.compare(PAIR, finding.witness).agree
    assert run("replay", finding.link)[0] == 1


def test_many_mismatches_are_sampled_and_a_rare_cause_still_shows(tmp_path):
    texts = [*recipes(3_000, every=2), "flour<|endoftext|>"]
    report = inspector.scan([PAIR[0], f"{PAIR[1]},parse_special=false"], write(tmp_path / "a.jsonl", texts))
    common, rare = report.causes
    assert (report.mismatched, len(exported(report)), report.sampled) == (1_501, 1_501, True)
    assert (common.code, rare.code, rare.place.line) == ("pre-tokenization", "special-parsing", 3_001)
    assert 1_450 <= common.estimate <= 1_501
    assert f"from a sample of {report.examined}" in report.export("text")


def test_the_report_is_the_same_however_the_work_is_shared(tmp_path, monkeypatch):
    path = write(tmp_path / "a.jsonl", recipes(600))
    alone = inspector.scan(PAIR, path, jobs=1)
    workers = set(workers_of())
    monkeypatch.setattr(batches, "BATCH_DOCUMENTS", 7)
    shared = inspector.scan(PAIR, path, jobs=3)
    assert (shared.export("json"), shared.export("csv")) == (alone.export("json"), alone.export("csv"))
    assert set(workers_of()) <= workers


def test_a_column_of_ids_is_one_more_side(tmp_path):
    texts = recipes(9)
    path = write(tmp_path / "a.jsonl", [{"text": text, "input_ids": PORT.encode(text).ids} for text in texts])
    assert inspector.scan(PAIR[1:], path, ids_column="input_ids").passed
    report = inspector.scan(PAIR[:1], path, ids_column="input_ids")
    assert (report.mismatched, report.sides[1].name, report.findings[0].sides) == (3, "input_ids", [0, 1])
    assert report.sides[1].ids == PORT.encode(report.text).ids


def test_a_gguf_is_scanned_with_its_own_template(tmp_path, llama_cpp):
    from tests.helpers.gguf_files import write_model

    template = "{{ bos_token }}{% for m in messages %}{{ m.content }}{% endfor %}"
    model = write_model(tmp_path / "a.gguf", json.loads((SAMPLES / "port.json").read_text()), template=template)
    report = inspector.scan([PAIR[0], model], write(tmp_path / "a.jsonl", chats(8)))
    rendered = [f"<|endoftext|>How?{row['messages'][1]['content']}" for row in chats(8)]
    assert (report.mismatched, report.totals[1].tokens) == (2, sum(len(PORT.encode(text)) for text in rendered))
    assert "With pre=smollm, B agrees" in report.findings[0].message


def test_a_real_llama_server_is_scanned(tmp_path, llama_server, monkeypatch):
    monkeypatch.setenv("TOKINSPECT_API_KEY", KEY)
    texts = [*recipes(30), "", "é🦊<|endoftext|>"]
    report = inspector.scan([*PAIR, llama_server], write(tmp_path / "a.jsonl", texts))
    assert (report.mismatched, report.totals[2].tokens) == (10, sum(len(PORT.encode(text)) for text in texts))
    assert [(each.code, each.sides, each.documents) for each in report.causes] == [
        ("pre-tokenization", [0, 1], 10),
        ("pre-tokenization", [0, 2], 10),
    ]


def test_a_marker_that_only_a_server_adds_is_named(tmp_path, llama_server, monkeypatch):
    monkeypatch.setenv("TOKINSPECT_API_KEY", KEY)
    report = inspector.scan([PAIR[1], llama_server], write(tmp_path / "a.jsonl", recipes(5)), add_special=True)
    assert [(each.code, each.documents) for each in report.causes] == [("markers", 5)]


def test_a_report_replays_though_its_text_has_no_stored_ids(tmp_path):
    rows = [{"text": text, "ids": PORT.encode(text).ids} for text in recipes(9)]
    report = inspector.scan(PAIR, write(tmp_path / "a.jsonl", rows), ids_column="ids")
    assert (len(report.sides), [finding.sides for finding in report.findings]) == (2, [[0, 1], [0, 2]])
    (tmp_path / "report.json").write_text(report.export("json"))
    assert run("replay", tmp_path / "report.json")[0] == 1


def test_a_column_of_ids_against_a_server_which_lists_no_vocabulary(tmp_path, llama_server, monkeypatch):
    monkeypatch.setenv("TOKINSPECT_API_KEY", KEY)
    rows = [{"text": text, "same": PORT.encode(text).ids, "other": ORIGINAL.encode(text).ids} for text in recipes(9)]
    path = write(tmp_path / "a.jsonl", rows)
    assert inspector.scan([llama_server], path, ids_column="same").passed
    report = inspector.scan([llama_server], path, ids_column="other")
    [finding] = report.findings
    assert (report.mismatched, finding.count, "no vocabulary" in finding.message) == (3, 3, True)
    assert all("no vocabulary" in report.export(form) for form in ("text", "json", "markdown", "html"))


def test_prompt_and_completion_check_the_join(tmp_path):
    pairs = [("Mix the", " flour"), ("Mix the ", "flour"), ("Mix th", "e flour"), ("", "Mix")]
    path = write(tmp_path / "a.jsonl", [{"prompt": prompt, "completion": rest} for prompt, rest in pairs])
    report = inspector.scan(PAIR[:1], path)
    assert (report.mismatched, report.unjoined, report.agree, report.passed) == (0, 2, True, False)
    assert [(row["line"], row["problem"]) for row in exported(report)] == [
        ("2", "join-boundary"),
        ("3", "join-boundary"),
    ]
    [finding] = report.findings
    assert (finding.code, finding.count) == ("join-boundary", 2)
    assert "join-boundary" in run("compare", *flags(PAIR[0]), *finding.flags, "--", finding.witness)[1]


def test_unrelated_sides_are_counted_by_script(tmp_path, gpt2):
    texts = ["Hello there", "Привет, мир", "ሰላም ለዓለም", "42"]
    report = inspector.scan(
        [f"tokenizers:{gpt2}", "tokenizers:google-bert/bert-base-uncased"], write(tmp_path / "a.jsonl", texts)
    )
    assert [finding.code for finding in report.findings] == ["different-vocabulary"]
    found = {(each.script, each.side): (each.tokens, each.unknown) for each in report.scripts}
    assert {script for script, _ in found} == {"Latin", "Cyrillic", "Ethiopic", "No letters"}
    assert (found["Latin", 0], found["Ethiopic", 0][1], found["Ethiopic", 1]) == ((2, 0), 0, (2, 2))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "said"),
    [("os.abort()", "died"), ("raise ValueError('no')", "ValueError"), ("time.sleep(60)", "out of time")],
)
def test_a_document_that_kills_an_engine_is_isolated(tmp_path, code, monkeypatch, fault, said):
    monkeypatch.setenv("TOKINSPECT_TIMEOUT", "1.5")
    texts = [*recipes(20), "poison", *recipes(20)]
    report = inspector.scan(
        [PAIR[0], code(WRAPPED.format(f"if 'poison' in text: {fault}"))], write(tmp_path / "a.jsonl", texts)
    )
    assert (report.documents, report.crashed, report.mismatched, report.agree) == (41, 1, 0, False)
    assert [total.documents for total in report.totals] == [41, 40]
    [row] = exported(report)
    assert (row["line"], row["problem"], row["sides"], said in row["detail"]) == ("21", "crash", "B", True)
    assert [(finding.code, finding.sides) for finding in report.findings] == [("crash", [1])]


def test_live_objects_scan_too(tmp_path):
    report = inspector.scan([ORIGINAL, lambda text: PORT.encode(text).ids], [write(tmp_path / "a.jsonl", recipes(9))])
    assert (report.documents, report.mismatched, report.findings[0].severity) == (9, 3, "error")


@pytest.mark.slow
def test_an_interrupt_keeps_a_partial_report(tmp_path, code):
    stall = f"if text == 'stall': pathlib.Path({str(tmp_path / 'stalled')!r}).touch(); time.sleep(600)"
    path = write(tmp_path / "a.jsonl", [*["flour"] * 4_000, "stall"])
    command = [TOKINSPECT, "scan", *flags(PAIR[0], code(WRAPPED.format(stall))), path, "--jobs=1", "--format=json"]
    # A shell starts background jobs with Ctrl-C ignored, and their children inherit that.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=heed_ctrl_c) as process:
        while not (tmp_path / "stalled").exists() and process.poll() is None:
            time.sleep(0.2)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate(timeout=15)[0])
    assert (process.returncode, report["partial"], report["documents"], report["mismatched"]) == (2, True, 4_000, 0)
    assert report["verdict"].startswith("Unfinished.")


@pytest.mark.slow
def test_the_command_exits_as_diff_does(tmp_path):
    path = write(tmp_path / "a.jsonl", ["flour", {"text": None}])
    status, said, _ = run("scan", *flags(*PAIR), "a.jsonl", cwd=tmp_path)
    assert (status, said.startswith("A and B agree on 1 document."), "1 of 2 rows could not be read" in said) == (
        2,
        True,
        True,
    )
    assert "a.jsonl:2" in said
    for scanned in (path, tmp_path):
        status, _, error = run("scan", *flags(*PAIR), scanned, "-o", path)
        assert (status, "one of the files" in error) == (2, True)
    status, said, _ = run("scan", *flags(*PAIR, "./missing.json"), path, "--format=json")
    assert (status, json.loads(said)["documents"], json.loads(said)["agree"]) == (2, 1, False)


def test_a_scan_that_cannot_run_says_why(tmp_path):
    for files, options, message in [
        (tmp_path / "missing.jsonl", {}, "no file or folder"),
        (tmp_path, {"jobs": 0}, "--jobs"),
        (1, {}, "paths of files"),
        (write(tmp_path / "empty.jsonl", []), {}, "no documents"),
        (write(tmp_path / "chats.jsonl", chats(1)), {}, "chats.jsonl:1.*chat template"),
    ]:
        with pytest.raises(inspector.InspectorError, match=message):
            inspector.scan(PAIR, files, **options)


def test_texts_and_file_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = inspector.scan(PAIR, write(tmp_path / "=1+1 <img src=x>\x1b.jsonl", [HOSTILE + DIVERGING]).name)
    assert not any(cell.startswith("=") for row in exported(report) for cell in row.values())
    assert "<img src=x" not in report.export("html")
    assert not any("\x1b" in report.export(form) for form in ("text", "json", "markdown", "csv"))


def chats(number):
    return [
        {"messages": [{"role": "user", "content": "How?"}, {"role": "assistant", "content": text}]}
        for text in recipes(number, every=4)
    ]


@pytest.mark.slow
def test_chats_under_two_releases_match_a_plain_loop(tmp_path, gpt2):
    from transformers import AutoTokenizer

    from inspector.runtime.environments import python_for

    path = write(tmp_path / "chats.jsonl", chats(40))
    loop = f"""
import json, transformers
tokenizer = transformers.AutoTokenizer.from_pretrained({SMOL!r})
print([tokenizer.apply_chat_template(json.loads(line)["messages"]) for line in open({str(path)!r})])
"""
    old = json.loads(subprocess.check_output([python_for("transformers", "4.57.6", print), "-E", "-c", loop]))
    tokenizer = AutoTokenizer.from_pretrained(SMOL)
    new = [tokenizer.apply_chat_template(row["messages"])["input_ids"] for row in chats(40)]

    report = inspector.scan([f"transformers==4.57.6:{SMOL}", f"transformers:{SMOL}"], path)
    assert report.mismatched == sum(map(list.__ne__, old, new)) == 10
    assert [total.tokens for total in report.totals] == [sum(map(len, old)), sum(map(len, new))]
    assert (report.causes[0].code, report.causes[0].documents) == ("pre-tokenization", 10)


def with_template(each_message, generation_prompt=""):
    from transformers import PreTrainedTokenizerFast

    template = "{% for m in messages %}" + each_message + "{{ eos_token }}{% endfor %}"
    template += "{% if add_generation_prompt %}" + generation_prompt + "{% endif %}"
    return PreTrainedTokenizerFast(
        tokenizer_file=str(SAMPLES / "original.json"), chat_template=template, eos_token="<|endoftext|>"
    )


@pytest.mark.parametrize(("generation_prompt", "unjoined"), [("assistant:", 0), ("assistant: ", 1), ("model:", 2)])
def test_a_chats_prompt_must_begin_the_whole(tmp_path, generation_prompt, unjoined):
    prompt = [{"role": "user", "content": "How?"}]
    rows = [{"prompt": prompt, "completion": [{"role": "assistant", "content": said}]} for said in ("flour", "§")]
    side = with_template("{{ m.role }}: {{ m.content }};", generation_prompt)
    report = inspector.scan([side], write(tmp_path / "a.jsonl", rows))
    assert report.unjoined == unjoined
    assert [finding.code for finding in report.findings] == ["join-boundary"] * bool(unjoined)


def test_each_side_renders_with_its_own_template(tmp_path):
    path = write(tmp_path / "chats.jsonl", chats(5))
    plain, spaced = with_template("{{ m.role }}:{{ m.content }}"), with_template("{{ m.role }}: {{ m.content }}")
    assert inspector.scan([plain, PAIR[0]], path).passed
    report = inspector.scan([plain, spaced], path)
    assert [(finding.code, finding.count) for finding in report.findings] == [("template", 5)]
    assert [side.text[:9] for side in report.sides] == ["user:How?", "user: How"]
    report = inspector.scan([plain, with_template("{{ raise_exception('no') }}"), PAIR[0]], path)
    assert report.verdict.startswith("B failed on 5 of 5 documents; A and C agree on 5 documents.")
    assert (report.crashed, [finding.code for finding in report.findings]) == (5, ["template-refused"])
