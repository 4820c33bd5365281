"""A pass means that the question was looked into, whole."""

import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import inspector
from inspector.engines.resolving import SAMPLES
from inspector.model.checks import QUESTIONS, Check, Checklist, exit_status, tone
from inspector.runtime.jobs import Progress
from tests.helpers.chats import MESSAGES, PLAIN, chat_model
from tests.helpers.repairs import edit_json
from tests.helpers.support import DIVERGING, PAIR, SMOL, flags, run

RELEASED = Path(__file__).parents[1] / "formats" / "samples"
STATES = st.sampled_from(["passed", "failed", "unchecked", "not-applicable"])


def states(report):
    return {check.id: check.state for check in report.checks}


def errors(report):
    return {each.code for each in report.findings if each.severity == "error"}


def with_stages(folder, **stages):
    (path := folder / "port.json").write_text(json.dumps(json.loads((SAMPLES / "original.json").read_text()) | stages))
    return path


@given(st.lists(st.builds(Check, st.sampled_from(list(QUESTIONS)), STATES, st.just(""))), st.booleans())
def test_only_checks_make_a_pass(checks, strict):
    found = {check.state for check in checks}
    is_whole = bool(checks) and found <= {"passed", "not-applicable"}
    assert (exit_status(checks, strict=True) == 0, tone(checks) == "good") == (is_whole, is_whole)
    assert "failed" not in found or exit_status(checks, strict=strict) != 0


def test_a_question_that_nothing_answers_is_unchecked():
    assert [check.state for check in Checklist("offsets").checks([])] == ["unchecked"]


def test_a_side_that_fails_to_load_leaves_the_others_audited():
    for sides in ([*PAIR, "./absent"], ["./absent", *PAIR]):
        report = inspector.audit(sides, strict=False)
        assert (report.exit_status, errors(report), report.agree) == (2, {"pre-tokenization"}, False)
        assert "are not the same tokenizer" in report.verdict and "could not run" in report.verdict


def test_a_failure_outranks_running_out_of_time():
    assert inspector.audit(PAIR, seconds=0.001).exit_status == 1
    with pytest.raises(AssertionError, match="Unfinished"):
        inspector.assert_same(PAIR[0], PAIR[0], seconds=0.001)


def test_a_port_too_slow_for_a_batch_gets_the_same_audit(tmp_path, monkeypatch):
    def audited(seconds):
        (tmp_path / "port.py").write_text(f"""
import json, sys, time, tokenizers
port = tokenizers.Tokenizer.from_file({str(SAMPLES / "port.json")!r})
for line in sys.stdin:
    ask = json.loads(line)
    port.encode_special_tokens = not ask["parse_special"]
    time.sleep({seconds} * (ask["text"].startswith("we") and len(ask["text"]) < 7))
    print(json.dumps({{"ids": port.encode(ask["text"]).ids}}), flush=True)
""")
        report = inspector.audit([PAIR[0], f"command:{sys.executable} {tmp_path}/port.py"])
        return report.verdict, report.checks, [(each.code, each.witness) for each in report.findings]

    monkeypatch.setenv("TOKINSPECT_TIMEOUT", "2")
    assert audited(0.035) == audited(0)


def test_progress_tells_the_time_left(monkeypatch):
    progress = Progress()
    progress.update(0, "Texts")
    progress.update(0.25, "Texts")
    monkeypatch.setattr(progress, "_started", progress._started - 60)
    assert progress.status == "Texts; about 3 min left"


@pytest.mark.parametrize("pattern", ["&(amp|lt|gt);", r"\d{3}-\d{4}", r"(?i)\bcolour\b", r"<\w+ ?/>"])
def test_a_step_that_only_one_side_has_is_reached(tmp_path, pattern):
    step = {"type": "Replace", "pattern": {"Regex": pattern}, "content": "x"}
    assert errors(inspector.audit([PAIR[0], with_stages(tmp_path, normalizer=step)])) >= {"normalization"}


def test_a_step_that_no_text_reaches_is_unchecked(tmp_path):
    step = {"type": "Replace", "pattern": {"Regex": r"(?<n>zq)\k<n>\k<n>j"}, "content": "x"}
    report = inspector.audit([PAIR[0], with_stages(tmp_path, normalizer=step)])
    assert (report.exit_status, states(report)["definitions"]) == (2, "unchecked")
    assert "no text showed" in report.verdict


@pytest.mark.parametrize(
    "extra",
    [
        "{% if persona %}{{ persona }}{% endif %}",
        "{% if effort == 'xhigh' %}Think hard.{% endif %}",
        "{% if messages[0].speaker is defined %}{{ messages[0].speaker }}{% endif %}",
        "{% if '/quiet' in messages[-1].content %}Shh.{% endif %}",
        "{% if messages[0].role == 'narrator' %}Once{% endif %}",
        "{% if messages | length > 150 %}Long.{% endif %}",
        "{% for each in documents or [] %}{{ each.title }}{% endfor %}",
    ],
)
def test_what_only_one_template_reads_is_tried(tmp_path, extra):
    sides = [chat_model(tmp_path / "a", PLAIN), chat_model(tmp_path / "b", extra + PLAIN)]
    assert errors(inspector.audit(sides)) == {"template"}


def test_templates_that_are_only_written_differently_pass_and_say_so(tmp_path):
    report = inspector.audit([chat_model(tmp_path / "a", PLAIN), chat_model(tmp_path / "b", "{# note #}" + PLAIN)])
    assert (report.passed, "no text showed" in report.verdict) == (True, True)


@pytest.mark.parametrize("order", [1, -1])
def test_a_lost_template_is_a_difference(tmp_path, order):
    sides = [chat_model(tmp_path / "a", PLAIN), chat_model(tmp_path / "b", None)][::order]
    (tmp_path / "rows.jsonl").write_text(json.dumps({"messages": MESSAGES}))
    for report in (
        inspector.chat(sides, MESSAGES),
        inspector.scan(sides, tmp_path / "rows.jsonl"),
        inspector.audit(sides),
    ):
        assert (report.exit_status, errors(report)) == (1, {"template"})
    assert inspector.chat(sides, MESSAGES, template=PLAIN).passed


def test_a_check_that_was_asked_for_fails_on_every_side_alike(tmp_path):
    assert states(inspector.compare([PAIR[0]] * 2, "the flour", split_at=4))["joins"] == "failed"
    (tmp_path / "rows.jsonl").write_text('{"prompt": "the ", "completion": "flour"}')
    assert inspector.scan([PAIR[0]] * 2, tmp_path / "rows.jsonl").exit_status == 1


def test_identical_copies_pass_an_audit_that_one_alone_fails(tmp_path):
    model = chat_model(tmp_path / "a", PLAIN)
    edit_json(tmp_path / "a" / "generation_config.json", eos_token_id=5)
    report = inspector.audit([model, model])
    assert (report.passed, states(report)["stops"], inspector.audit([model]).exit_status) == (True, "not-applicable", 1)
    assert "warning[stop-token]" in str(report)


def test_an_accepted_crash_is_no_comparison(tmp_path):
    def port(text):
        return inspector.compare([PAIR[0]], text).sides[0].ids if "\t" not in text else 1 / 0

    (tmp_path / "rows.json").write_text('["the", "a\\tb"]')
    for report in (
        inspector.compare([PAIR[0], port], "a\tb", ignore="crash"),
        inspector.scan([PAIR[0], port], tmp_path / "rows.json", ignore="crash"),
    ):
        assert (report.exit_status, states(report)["same-ids"]) == (2, "unchecked")


def test_the_verdict_names_the_data(tmp_path):
    (tmp_path / "rows.jsonl").write_text(json.dumps({"id": "doc-1", "data": {"text": DIVERGING}}))
    assert 'the column "data.text" of "rows.jsonl"' in inspector.scan(PAIR, tmp_path / "rows.jsonl").verdict


@pytest.mark.parametrize(
    ("file", "values", "code"),
    [
        ("tokenizer_config", {"chat_template": PLAIN.replace("]{{", "]: {{")}, "template"),
        ("tokenizer_config", {"chat_template": "{{ persona }}" + PLAIN}, "template"),
        ("tokenizer_config", {"chat_template": None}, "template"),
        ("tokenizer_config", {"bos_token": None}, "special-role"),
        ("generation_config", {"eos_token_id": [0, 5]}, "special-role"),
    ],
)
def test_a_baseline_holds_the_chats_and_the_roles(tmp_path, file, values, code):
    model, baseline = chat_model(tmp_path / "a", PLAIN), tmp_path / "baseline.json"
    edit_json(tmp_path / "a" / "generation_config.json", eos_token_id=0)
    baseline.write_text(inspector.audit([model]).export("json"))
    edit_json(tmp_path / "a" / f"{file}.json", **values)
    report = inspector.audit([model], baseline=baseline)
    assert (states(report)["baseline"], errors(report)) == ("failed", {code})


def test_a_baseline_outlives_the_date_in_a_template(tmp_path):
    model, baseline = chat_model(tmp_path / "a", "{{ strftime_now('%S') }}" + PLAIN), tmp_path / "baseline.json"
    baseline.write_text(inspector.audit([model]).export("json"))
    assert states(inspector.audit([model], baseline=baseline))["baseline"] == "passed"


def test_an_unfinished_baseline_passes_nothing(tmp_path):
    (baseline := tmp_path / "baseline.json").write_text(inspector.audit(PAIR[:1], seconds=0.001).export("json"))
    assert inspector.audit(PAIR[:1], baseline=baseline).exit_status == 2


def test_a_baseline_of_format_1_still_guards():
    statuses = [inspector.audit([side], baseline=RELEASED / "baseline-1.json").exit_status for side in PAIR]
    assert statuses == [0, 1]


def test_the_place_of_a_fault_is_drawn():
    report = inspector.compare([PAIR[0]], "salt and oil " * 400 + "the flour", split_at=13 * 400 + 4)
    assert "·flour" in str(report).partition("fix:")[2] and len(str(report)) < 1_500


def test_a_model_fits_on_one_screen(gpt2):
    status, output, _ = run("audit", *flags(SMOL))
    assert (status, output.splitlines()[0]) == (1, "SmolLM2-135M-Instruct has 1 fault.")
    assert len(output.splitlines()) <= 40 and len(output) <= 3_000
    assert "AutoTokenizer drops the step that splits digits" in output and "http" not in output
    assert "Special roles" in run("audit", *flags(SMOL), "--verbose")[1]


@pytest.mark.parametrize("model", ["google-t5/t5-small", "google-bert/bert-base-uncased", "FacebookAI/roberta-base"])
def test_a_stock_model_with_nothing_to_mend_passes(gpt2, model):
    assert inspector.audit([model]).passed
