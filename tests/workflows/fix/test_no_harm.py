"""A repair takes nothing from a side, copies no fault, and does only what was asked."""

import json
import random
import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer
from transformers import AutoTokenizer

import inspector
from tests.helpers.changes import CHANGES, build, changed
from tests.helpers.chats import PLAIN, chat_model
from tests.helpers.families import FAMILIES, family
from tests.helpers.repairs import edit_json, mended

pytestmark = pytest.mark.slow
SOME_CHANGES = st.lists(st.sampled_from(list(CHANGES)), max_size=2, unique=True)


def written(path, kind, names, seed=0):
    saved, chance = family(kind), random.Random(seed)
    for name in names:
        saved = (changed(saved, name, chance) or [saved])[0]
    path.write_text(json.dumps(saved))
    return path


def states(sides):
    return {check.id: check.state for check in inspector.audit(sides).checks}


@settings(max_examples=4)
@given(kind=st.sampled_from(FAMILIES), to_reference=SOME_CHANGES, to_side=SOME_CHANGES, seed=st.integers(0, 999))
def test_a_saved_copy_passes_every_check_that_its_source_passed(kind, to_reference, to_side, seed):
    with tempfile.TemporaryDirectory() as folder:
        reference = written(Path(folder, "a.json"), kind, to_reference, seed)
        source, copy = written(Path(folder, "b.json"), kind, to_side, seed + 1), Path(folder, "copy.json")
        assume(inspector.fix([reference, source], save=copy).edits)
        for others in ([], [reference]):
            before, after = states([*others, source]), states([*others, copy])
            assert not [check for check in after if (before.get(check), after[check]) == ("passed", "failed")]
        old, new = (Tokenizer.from_file(str(path)) for path in (source, copy))
    assert old.get_vocab().keys() <= new.get_vocab().keys()
    for token in old.get_added_tokens_decoder().values():
        assert new.token_to_id(token.content) in new.encode(token.content).ids


def test_a_token_is_removed_only_when_that_is_asked_for(tmp_path):
    base = written(tmp_path / "a.json", "byte-level", [])
    extended = written(tmp_path / "b.json", "byte-level", ["word_added", "token_added", "case_changed"])
    before = Tokenizer.from_file(str(extended)).get_vocab()

    report = mended([base, extended], tmp_path / "kept.json")
    assert [edit.path for edit in report.edits] == ["/normalizer"]
    assert Tokenizer.from_file(report.saved).get_vocab() == before
    assert all("--only" in left.reason for left in report.unmended)

    report = mended([base, extended], tmp_path / "bare.json", only=["added-tokens", "special-parsing"])
    assert Tokenizer.from_file(report.saved).get_vocab() == build(family("byte-level")).get_vocab()
    assert Tokenizer.from_file(report.saved).normalizer is not None


def test_words_that_a_port_lost_are_put_back(tmp_path):
    extended = written(tmp_path / "a.json", "byte-level", ["word_added"])
    report = mended([extended, written(tmp_path / "b.json", "byte-level", [])], tmp_path / "copy.json")
    assert report.passed
    assert Tokenizer.from_file(report.saved).get_vocab() == Tokenizer.from_file(str(extended)).get_vocab()


def test_a_references_own_fault_is_copied_only_once_it_is_accepted(tmp_path):
    sides = [
        written(tmp_path / "a.json", "byte-level", ["truncation_saved"]),
        written(tmp_path / "b.json", "byte-level", []),
    ]
    report = inspector.fix(sides, save=tmp_path / "copy.json")
    assert (report.edits, report.saved, report.passed) == ([], None, False)
    assert next(found.to_mend for found in report.findings if found.code == "truncation") == [1, 0]
    assert [edit.path for edit in inspector.fix(sides, ignore=["text-lost"]).edits] == ["/truncation"]


def test_a_template_that_drops_messages_is_not_copied(tmp_path):
    sides = [tmp_path / "a", tmp_path / "b"]
    chat_model(sides[0], PLAIN.replace("in messages", "in messages[-1:]"))
    chat_model(sides[1], PLAIN)
    assert not inspector.fix(sides).edits


def test_only_the_named_finding_is_mended_and_other_ids_get_an_example(tmp_path):
    base = written(tmp_path / "a.json", "byte-level", [])
    port = written(tmp_path / "b.json", "byte-level", ["case_changed", "split_added"])
    report = inspector.fix([base, port], only=["normalization"])
    assert [edit.path for edit in report.edits] == ["/normalizer"]
    assert "gives some texts other ids" in report.warnings[0]
    assert "no fault named stop-token" in inspector.fix([base, port], only=["stop-token"]).verdict


def test_a_sentence_model_keeps_cutting_at_its_declared_length(tmp_path):
    source = written(tmp_path / "tokenizer.json", "wordpiece", ["truncation_saved"])
    edit_json(tmp_path / "sentence_bert_config.json", max_seq_length=48)
    report = mended([source], tmp_path / "copy.json")
    assert len(Tokenizer.from_file(report.saved).encode("the flour " * 99).ids) == 48
    assert not inspector.fix([report.saved]).edits


def test_weights_behind_a_link_are_copied_and_a_dangling_link_is_refused(tmp_path):
    chat_model(folder := tmp_path / "model", PLAIN)
    (tmp_path / "store").mkdir()
    (tmp_path / "store/part.bin").write_bytes(b"weights")
    (folder / "shards").symlink_to(tmp_path / "store")
    mended([folder], tmp_path / "copy", with_weights=True)
    assert (tmp_path / "copy/shards/part.bin").read_bytes() == b"weights"

    (folder / "model.safetensors").symlink_to(tmp_path / "gone")
    with pytest.raises(inspector.InspectorError, match="link to nothing"):
        inspector.fix([folder], save=tmp_path / "other", with_weights=True)
    assert not (tmp_path / "other").exists()


def test_advice_on_stopping_names_the_file_that_is_edited(tmp_path):
    chat_model(folder := tmp_path / "model", PLAIN)
    edit_json(folder / "config.json", eos_token_id=AutoTokenizer.from_pretrained(folder).encode("a")[0])
    [finding] = (found for found in inspector.audit([folder]).findings if found.code == "stop-token")
    [edit] = inspector.fix([folder]).edits
    assert (finding.confidence, edit.file) == ("inferred", "config.json")
    assert " in config.json" in finding.fix


def test_a_stop_token_is_mended_by_name_beside_a_reference(tmp_path):
    sides = [tmp_path / "a", tmp_path / "b"]
    for folder, stop in zip(sides, (0, 70), strict=True):
        chat_model(folder, PLAIN)
        edit_json(folder / "generation_config.json", eos_token_id=stop)
    assert [edit.new for edit in inspector.fix(sides, only=["stop-token"]).edits] == [0]
