"""Witnesses, stages, and findings in every export."""

import csv
import io
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

import inspector
from inspector.comparison.running import run_sides
from inspector.comparison.side import new_sides
from inspector.diagnose.explanation import explain
from inspector.diagnose.shrinking import shrink
from inspector.diagnose.stages import stages
from inspector.engines.resolving import SAMPLES
from inspector.formats import report_1
from inspector.formats.saved import SavedFinding
from inspector.model.settings import Settings, Witness
from tests.helpers.changes import build
from tests.helpers.families import family
from tests.helpers.support import DIVERGING, PAIR, flags, run, texts


def explained(sides, text, **settings):
    sides = new_sides(sides)
    return sides, explain(sides, run_sides(sides, text, Settings(**settings)))


def test_a_witness_is_minimal_and_shows_the_same_cause():
    text = "the flour " * 5_000 + DIVERGING + " and water" * 5_000
    status, out, _ = run("compare", *flags(*PAIR), "--shrink", "--format", "json", stdin=text.encode())
    report = json.loads(out)
    assert (status, report["text"], [each["witness"] for each in report["findings"]]) == (1, text, ["\n\n1"])


def test_shrinking_does_not_slip_to_another_cause():
    saved = json.loads(json.dumps(family("byte-fallback")))
    saved["model"]["merges"].remove(next(each for each in saved["model"]["merges"] if "".join(each) == "he"))
    saved["added_tokens"] = [each for each in saved["added_tokens"] if each["content"] != "<s>"]
    sides = [build(family("byte-fallback")), build(saved)]
    found = {each.code: each.witness for each in inspector.compare(sides, "a <s> xhey", shrink=True).findings}
    assert (found["special-parsing"], found["segmentation"]) == ("<s>", "he")


def test_a_join_shrinks_with_its_split():
    [finding] = inspector.compare([PAIR[0]], "Mix the flour", split_at=8, shrink=True).findings
    assert (len(finding.witness), finding.flags) == (2, ["--split-at", "1"])
    assert run("compare", *flags(PAIR[0]), *finding.flags, finding.witness)[0] == 1


def test_a_crash_shrinks_to_its_threshold(code):
    port = code("import os\ndef tokenizer(text):\n    return os.abort() if 'a' * 700 in text else [1]")
    report = inspector.compare([PAIR[0], port], "b" * 50 + "a" * 900, shrink=True)
    assert (report.findings[0].code, report.findings[0].witness) == ("crash", "a" * 700)


def test_when_time_is_up_the_witness_is_the_best_so_far():
    port = build(json.loads((SAMPLES / "port.json").read_text()))

    def slow(text):
        time.sleep(0.2 * (text != DIVERGING))
        return port.encode(text).ids

    sides, report = explained([PAIR[0], slow], DIVERGING)
    assert shrink(sides, report, report.findings[0], seconds=0.01).witness == DIVERGING


def test_pasted_ids_have_no_witness():
    assert inspector.compare([PAIR[0], "ids:[1, 2]"], "the", shrink=True).findings[0].witness is None


def test_stages_mark_the_first_that_differs():
    sides, report = explained(PAIR, DIVERGING)
    shown = {stage.name: stage for stage in stages(sides, report, 6, 8)}
    assert [name for name, stage in shown.items() if stage.first_difference] == ["Chunks"]
    chunks = [[item.text for item in cell.items] for cell in shown["Chunks"].cells]
    assert chunks == [[":", "\n\n", "1"], [":", "\n", "\n", "1"]]
    tree = shown["Merges or scores"].cells[0].items[1]
    assert (tree.text, tree.detail[:5], [part.text for part in tree.parts]) == ("\n\n", "rank ", ["\n", "\n"])


def test_stages_show_changed_code_points_scores_and_markers():
    sides, report = explained([build(family("wordpiece")), build(family("unigram"))], "Mix", add_special=True)
    shown = {stage.name: stage.cells for stage in stages(sides, report, 0, 3)}
    assert [(each.text, each.detail) for each in shown["Normalised text"][0].items] == [("m", "was U+004D"), ("ix", "")]
    assert all(float(each.detail) < 0 for each in shown["Merges or scores"][1].items)
    assert [each.detail for each in shown["Added markers"][0].items] == ["1, before", "2, after"]


@pytest.mark.parametrize("form", ["text", "markdown", "html", "csv", "json"])
def test_findings_are_in_every_export(form):
    written = inspector.compare(PAIR, DIVERGING).export(form)
    assert "pre-tokenization" in written
    assert "B has no such step" in written


def test_the_csv_keeps_its_first_columns():
    header = next(csv.reader(io.StringIO(inspector.compare(PAIR, DIVERGING).export("csv"))))
    assert (header[0], header[10:13]) == ("divergence", ["should match", "error", "cause"])


def test_a_reader_gets_the_senders_finding_for_a_side_that_is_only_recorded(files):
    link = inspector.compare([PAIR[0], files / "tokenizer.json"], DIVERGING).link()
    [finding] = json.loads(run("replay", link, "--format", "json")[1])["findings"]
    assert (finding["confidence"], finding["message"][:15]) == ("proved", "The sender saw:")


@pytest.mark.parametrize(("first", "second"), [(DIVERGING, "the \x1b flour"), ("the \x1b flour", DIVERGING)])
def test_a_pair_shrinks_to_a_pair_that_still_differs(first, second):
    report = inspector.compare(PAIR, first, pair=second, shrink=True)
    [finding] = [each for each in report.findings if each.severity == "error"]
    short = finding.witness, finding.flags[-1]
    assert finding.flags[:-1] == ["--pair"]
    assert sorted(map(len, short)) == [1, 3]
    one, other = (Tokenizer.from_file(str(SAMPLES / f"{name}.json")).encode(*short) for name in ("original", "port"))
    assert one.ids != other.ids
    assert f"shortest text: {json.dumps(short[0])} --pair {json.dumps(short[1])}" in str(report)


@given(first=texts, second=texts | st.sampled_from(["--pair", "--related", "--split-at"]), is_on=st.booleans())
def test_a_witness_of_report_1_reads_back_from_its_flags(first, second, is_on):
    for as_pair in (False, True):
        witness = Witness(first + second, Settings(is_on, not is_on, split_at=len(first), as_pair=as_pair))
        text, flags = witness.arguments
        saved = SavedFinding(
            code="markers", severity="error", confidence="observed", sides=[0], message="", witness=text, flags=flags
        )
        assert report_1.with_witness(saved).shown_by == witness
