"""The audit: it finds a fault with no text given, and guards a build."""

import csv
import io
import json
import random
from dataclasses import replace

import pytest
from tokenizers import Tokenizer

import inspector
from inspector.api import Result
from inspector.comparison.side import new_sides
from inspector.engines.resolving import SAMPLES
from inspector.model.codes import CAUSES
from inspector.runtime.jobs import Progress
from inspector.workflows.audit import AuditRequest, audit, texts
from tests.helpers.changes import build, changed
from tests.helpers.families import family
from tests.helpers.support import PAIR, flags, run


def audited(sides, until):
    """Stop on reaching a kind of text, not by the clock, so that a slow machine covers the same."""

    class Stopping(Progress):
        def update(self, share, line):
            if line.startswith(until):
                self.stop.set()

    report = audit(AuditRequest(new_sides(sides), 600), Stopping())
    assert (report.passed, report.body.partial) == (False, True)
    return Result(**vars(report.with_body(replace(report.body, partial=False))))


def faults(report):
    return [each for each in report.findings if each.code in CAUSES and each.severity != "info"]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("byte-level", "merge_missing"),
        ("byte-fallback", "merge_missing"),
        ("byte-level", "ids_swapped"),
        ("wordpiece", "ids_swapped"),
        ("wordpiece", "piece_missing"),
        ("byte-level", "character_replaced"),
        ("byte-level", "special_strips"),
        ("byte-level", "marker_added"),
        ("byte-level", "truncation_saved"),
        ("unigram", "decoder_changed"),
    ],
)
def test_one_change_is_found_named_and_witnessed(name, change):
    saved, code, _ = changed(family(name), change, random.Random(5))
    sides = [build(family(name)), build(saved)]
    report = audited(sides, "Checks on texts")
    assert {each.code for each in faults(report)} == {code}
    for finding in faults(report):
        settings = finding.shown_by.settings
        again = inspector.compare(
            sides, finding.witness, add_special=settings.add_special, parse_special=settings.parse_special
        )
        assert code in [each.code for each in again.findings]
        assert len(finding.witness) <= 16 or code == "truncation"
    assert not report.passed


def test_a_loud_fault_does_not_hide_quiet_ones():
    saved = family("byte-level")
    for change in ("merge_missing", "ids_swapped", "ids_shifted", "case_changed"):
        saved = changed(saved, change, random.Random(2))[0]
    found = {(each.code, each.kind) for each in faults(audited([build(family("byte-level")), build(saved)], "Special"))}
    assert found == {
        ("segmentation", "merge"),
        ("id-mismatch", "piece"),
        ("id-mismatch", "shift"),
        ("normalization", "case"),
    }


def test_a_port_that_shows_only_ids_is_swept():
    port = build(changed(family("byte-level"), "merge_missing", random.Random(1))[0])
    report = audited([build(family("byte-level")), lambda text: port.encode(text).ids], "Long words")
    assert {(each.code, each.confidence) for each in faults(report)} >= {("segmentation", "inferred")}
    assert "The definition of B, which lists no vocabulary" in report.not_covered


def test_a_clean_result_says_what_it_covered_and_claims_no_proof():
    real = Tokenizer.from_file(str(SAMPLES / "original.json"))
    report = inspector.audit([PAIR[0], lambda text: real.encode(text).ids])
    assert (report.passed, report.agree, report.findings) == (True, True, [])
    assert "evidence and not proof" in report.verdict
    assert all(each.done for each in report.coverage)
    assert report.not_covered
    assert (report.text, [side.ids for side in report.sides]) == ("", [[], []])  # it shows no text of its own


def test_equal_definitions_under_one_library_need_no_sweep():
    report = audit(AuditRequest(new_sides([PAIR[0], PAIR[0]]), will_be_saved=False), Progress())
    assert (report.passed, "their definitions are equal" in report.verdict) == (True, True)
    assert "Every assigned character" not in [part.what for part in report.body.coverage]


def test_a_difference_that_changes_nothing_is_a_note():
    saved = json.loads(json.dumps(family("byte-level")))
    saved["model"]["vocab"]["unreachable"] = len(saved["model"]["vocab"])
    report = inspector.audit([build(family("byte-level")), build(saved)])
    assert "differ in 1 way that no text showed" in report.verdict
    [finding] = report.findings
    assert (finding.severity, finding.witness, report.passed) == ("info", None, True)
    assert 'A lacks 1 piece, such as "unreachable"' in finding.message


def test_one_side_gets_the_checks():
    saved = json.loads(json.dumps(family("byte-level")))
    del saved["model"]["vocab"]["Ą"]
    report = inspector.audit([build(saved)])
    [lost] = report.findings
    assert (lost.code, lost.severity, lost.witness, report.passed) == ("text-lost", "warning", "\x04", True)
    assert "It drops some rare characters, such as U+0004." in str(report)

    saved["truncation"] = {"max_length": 300, "strategy": "LongestFirst", "stride": 0, "direction": "Right"}
    assert [each.kind for each in inspector.audit([build(saved)]).findings if each.severity == "error"] == ["cut-off"]
    saved = json.loads(json.dumps(family("byte-level"))) | {"decoder": None}
    assert [each.code for each in inspector.audit([build(saved)]).findings if each.severity == "error"] == [
        "round-trip"
    ]


def test_a_crash_is_isolated_and_the_audit_goes_on(code):
    source = f"""import os, tokenizers
real = tokenizers.Tokenizer.from_file({str(SAMPLES / "port.json")!r})
def tokenizer(text):
    return os.abort() if "\\u2029" in text else real.encode(text).ids
"""
    report = audited([PAIR[0], code(source)], "Every byte")
    found = {each.code: each.witness for each in report.findings}
    assert (found["crash"], "pre-tokenization" in found) == ("\u2029", True)


def test_a_failure_that_no_text_repeats_does_not_pass():
    real, calls = build(family("byte-level")), []

    def flaky(text):
        calls.append(text)
        assert len(calls) != 50
        return real.encode(text).ids

    report = audited([real, flaky], "Special")
    assert ([(each.code, each.witness) for each in report.findings], report.passed) == ([("crash", None)], False)


@pytest.mark.slow
def test_the_command_and_its_exit_status(tmp_path):
    status, out, _ = run("audit", *flags(*PAIR), "--format", "json")
    [finding] = json.loads(out)["findings"]
    assert (status, finding["code"]) == (1, "pre-tokenization")
    assert json.loads(run("replay", finding["link"], "--format", "json")[1])["text"] == finding["witness"]
    (tmp_path / "audit.json").write_text(out)
    assert "This reproduces" in run("replay", tmp_path / "audit.json")[1]
    assert run("audit", *flags(*PAIR), "--ignore", "Pre-Tokenization")[0] == 0
    for arguments, words in (
        (["--ignore", "pretokenization"], "Did you mean pre-tokenization?"),
        (["-t", "./nowhere"], "There is no file"),
        (["-t", "ids:1 2"], "can't be audited"),
        (["--seconds", "0"], "can't take"),
        (["--baseline", SAMPLES / "port.json"], "is no report"),
    ):
        status, _, said = run("audit", *flags(*PAIR), *arguments)
        assert (status, words in said) == (2, True), said


@pytest.mark.slow
def test_a_baseline_fails_the_build_when_ids_change(tmp_path):
    baseline = tmp_path / "baseline.json"
    baseline.write_text(inspector.audit([PAIR[0]]).export("json"))
    assert inspector.audit([PAIR[0]], baseline=baseline).passed
    report = inspector.audit([PAIR[1]], baseline=baseline)
    assert (report.exit_status, report.verdict) == (1, "sample:port has changed since the baseline.")
    assert [each.code for each in report.findings] == ["pre-tokenization"]
    assert not inspector.compare(PAIR, report.findings[0].witness).agree
    assert inspector.audit([PAIR[1]], baseline=baseline, ignore=["pre-tokenization"]).passed


@pytest.mark.slow
def test_assert_same_fails_readably():
    inspector.assert_same(PAIR[0], PAIR[0])
    with pytest.raises(AssertionError, match=r"(?s)not the same tokenizer.*error\[pre-tokenization\].*shortest text"):
        inspector.assert_same(*PAIR)
    with pytest.raises(inspector.InspectorError, match="There is no file"):
        inspector.assert_same(PAIR[0], "./nowhere")


def test_every_export_has_the_findings():
    report = inspector.audit(PAIR, seconds=0.001)
    assert all("not reached" in report.export(form, verbose=True) for form in ("text", "markdown", "html"))
    row, _ = csv.DictReader(io.StringIO(report.export("csv")))
    assert json.loads(row["witness"]) == report.findings[0].witness


def test_the_sweep_holds_every_byte_and_is_seeded():
    assert set("".join(texts.every_byte()).encode()) == {*range(0xC0), *range(0xC2, 0xF5)}
    assert all(
        data in next(texts.completions(data)).encode() for data in (b"\xe0", b"\xf0\x9f", b"\x80", b"\xa6\x8aa\xed")
    )
    one, other = (texts.fuzzed(random.Random(7), ["a", "b"], ["<s>"], 20) for _ in range(2))
    assert one == other


@pytest.mark.slow
def test_one_side_records_every_token_only_for_a_baseline(tmp_path):
    printed = run("audit", "-t", PAIR[0], "--verbose")[1]
    assert "Checks on every token" in printed and "Every token, alone" not in printed
    run("audit", "-t", PAIR[0], "--save-texts", tmp_path / "texts.jsonl")
    texts = {json.loads(line)["text"] for line in (tmp_path / "texts.jsonl").read_bytes().splitlines()}
    tokenizer = Tokenizer.from_file(str(SAMPLES / "original.json"))
    words = {tokenizer.decode([each]) for each in tokenizer.get_vocab().values()}
    assert {word for word in words if word.strip().isalpha()} <= texts
