"""What `fix` promises of any repair, shown on the sample pair."""

import json
import resource
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from tokenizers import Tokenizer

import inspector
from inspector.edits.vocabulary import list_changes
from inspector.engines.resolving import SAMPLES
from inspector.formats.json_report import read_report
from inspector.model.edits import Edit, in_order, pointer
from tests.helpers.changes import build
from tests.helpers.families import family
from tests.helpers.gguf_files import write_model
from tests.helpers.harness import TOKINSPECT
from tests.helpers.support import DIVERGING, HOSTILE, PAIR, flags, run


def test_the_copy_is_mended_and_the_source_is_not_touched(tmp_path):
    written = json.dumps(json.loads((SAMPLES / "port.json").read_text()), indent=4, ensure_ascii=False) + "\n"
    (port := tmp_path / "port.json").write_text(written)
    mended, saved = tmp_path / "mended.json", tmp_path / "report.json"
    assert run("fix", *flags(PAIR[0], port), "--save", mended, "--format", "json", "-o", saved)[0] == 0

    wanted = Tokenizer.from_file(str(SAMPLES / "original.json")).encode(DIVERGING).ids
    assert Tokenizer.from_file(str(mended)).encode(DIVERGING).ids == wanted
    assert port.read_text() == written
    assert mended.read_text().endswith(written[written.index('    "post_processor"') :])
    [edit] = json.loads(saved.read_text())["edits"]
    assert (edit["file"], edit["path"], edit["code"]) == ("port.json", "/pre_tokenizer", "pre-tokenization")
    assert (edit["old"], edit["new"]) == tuple(json.loads(path.read_text())["pre_tokenizer"] for path in (port, mended))
    with saved.open("rb") as opened:
        assert read_report(opened).body.edits == [Edit(**edit)]

    again = inspector.fix([PAIR[0], mended], save=tmp_path / "again.json")
    assert (again.passed, again.edits, (tmp_path / "again.json").read_bytes()) == (True, [], mended.read_bytes())


def test_the_second_audit_has_texts_of_its_own():
    report = inspector.fix(PAIR)
    covered = [(part.what, part.texts > 0) for part in report.coverage]
    assert ("Random texts", True) in covered
    assert report.seed == 2  # the first audit's is 1


@pytest.mark.parametrize("target", ["taken.json", "dangling", "missing/new.json"])
def test_a_path_that_is_taken_is_refused(tmp_path, target):
    (tmp_path / "taken.json").write_text("mine")
    (tmp_path / "dangling").symlink_to(tmp_path / "nowhere")
    assert run("fix", *flags(*PAIR), "--save", tmp_path / target)[0] == 2
    assert (tmp_path / "taken.json").read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.slow
@pytest.mark.usefixtures("llama_cpp")
def test_nothing_is_left_on_a_full_disk(tmp_path):
    large = write_model(
        tmp_path / "large.gguf", json.loads((SAMPLES / "original.json").read_text()), ballast_gigabytes=1, add_bos=False
    )
    done = subprocess.run(
        [TOKINSPECT, "fix", *flags(PAIR[0], large), "--save", tmp_path / "mended.gguf"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20 << 20, 20 << 20)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "mended.gguf could not be written" in done.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == [large]


def test_another_vocabulary_is_not_copied_over(tmp_path):
    build(family("wordpiece")).save(str(tmp_path / "other.json"))
    report = inspector.fix([PAIR[0], tmp_path / "other.json"], save=tmp_path / "mended.json")
    assert (report.passed, report.edits, (tmp_path / "mended.json").exists()) == (False, [], False)
    assert "different-vocabulary" in [left.code for left in report.unmended]


def test_an_accepted_finding_is_left_alone():
    report = inspector.fix(PAIR, ignore=["pre-tokenization"])
    assert (report.passed, report.edits) == (True, [])


def test_a_side_of_another_kind_is_refused(files):
    status, _, errors = run("fix", *flags(PAIR[0], files / "spm" / "tokenizer.model"))
    assert (status, "Only a tokenizer.json" in errors) == (2, True)


def test_the_diff_stays_text(tmp_path):
    shutil.copy(SAMPLES / "port.json", port := tmp_path / "port.json")
    replacing = {"type": "Replace", "pattern": {"String": "flour"}, "content": HOSTILE}
    port.write_text(json.dumps(json.loads(port.read_text()) | {"normalizer": replacing}))
    report = inspector.fix([PAIR[1], port])
    [diff] = [token.content for token in MarkdownIt().parse(report.export("markdown")) if token.info == "diff"]
    assert ("<img src=x" in diff, diff.endswith("+null\n")) == (True, True)
    assert not set("\x1b\u202e\0") & set(report.export("text"))


@given(st.lists(st.integers(0, 9)), st.lists(st.integers(0, 9), unique=True))
def test_the_edits_of_a_list_give_the_wanted_list(old, new):
    removed, added = list_changes(old, new)
    edits = [Edit("", pointer("list", at), None, new[at], "", "add") for at in added]
    edits += [Edit("", pointer("list", at), old[at], None, "", "remove") for at in removed]
    document = {"list": list(old)}
    for edit in in_order(edits):
        edit.applied_to(document)
    assert document == {"list": new}


def test_an_edit_inside_a_replaced_value_is_dropped():
    whole = Edit("", "/stage", None, {"steps": []}, "")
    assert in_order([Edit("", "/stage/steps/2", None, None, "", "remove"), whole]) == [whole]
