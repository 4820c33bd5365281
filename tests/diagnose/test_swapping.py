"""Several faults at once, words that were added, and ids that no tokenizer's parts explain."""

import json
import random

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import inspector
from benchmarks.causes import combinations, texts_that_show, with_changes
from inspector.formats.link import read_link
from tests.helpers.changes import CHANGES, build
from tests.helpers.families import FAMILIES, LINES, family
from tests.helpers.support import causes, replayed

WORDS = [f" {word}" for word in " ".join(LINES).split()]


@settings(max_examples=40)
@given(kind=st.sampled_from(FAMILIES), size=st.integers(2, 3), seed=st.integers(0, 1 << 30))
def test_several_changes_get_no_cause_but_their_own(kind, size, seed):
    chance = random.Random(seed)
    names, one = next(combinations(size, chance)), build(family(kind))
    other, touched = with_changes(family(kind), names, seed)
    assume(other and (text := next(texts_that_show(one, other, touched, WORDS, chance), None)))
    found = set(causes([one, other], text, add_special=True))
    assert set() < found <= {CHANGES[name][0] for name in names}


def test_a_fault_under_another_is_named_too():
    one, other = build(family("byte-level")), with_changes(family("byte-level"), ["case_changed"], 0)[0]
    other.enable_truncation(2)
    text = " the flour and the water. Mix"
    assert one.encode(text).ids[:2] == other.encode(text).ids
    found = causes([one, other], text)
    assert set(found) == {"normalization", "truncation"}
    assert found["normalization"].confidence == "proved"


def test_added_words_say_what_they_do_to_the_old_ones():
    one, other = build(family("byte-level")), build(family("byte-level"))
    other.add_tokens(["lou"])
    assert len(one.encode(" flour").ids) == 1
    [finding] = causes([one, other], "the flour").values()
    assert (finding.code, finding.kind) == ("added-tokens", "extra")
    for fact in ("ids are intact", 'flour" becomes', "lone space", f"needs {other.get_vocab_size():,} embedding"):
        assert fact in finding.message
    assert inspector.audit([one, other], ignore=["added-tokens"]).passed


def test_a_port_that_always_gives_one_id_is_not_cut_off():
    assert "truncation" not in causes([build(family("byte-level")), lambda text: [0]], "Mix the flour and the water")


@pytest.mark.parametrize("change", ["split_added", "merge_missing", "spaces_changed", "word_added", "ids_swapped"])
def test_a_links_reader_sees_the_senders_causes_at_the_divergences(tmp_path, change):
    one, (other, touched) = build(family("byte-level")), with_changes(family("byte-level"), [change], 0)
    paths = [str(tmp_path / name) for name in ("a.json", "b.json")]
    one.save(paths[0])
    other.save(paths[1])
    sent = inspector.compare(paths, next(texts_that_show(one, other, touched, WORDS, random.Random(0))))
    read = replayed(read_link(sent.link()))[1]
    assert all(side.recorded for side in read.sides)
    assert read.divergences.causes.tolist() == sent.divergences.causes.tolist()


def test_pasted_ids_with_a_space_after_a_marker_still_spell_the_text():
    tokenizer = build(family("byte-fallback"))
    ids = tokenizer.encode("flour<s>\n").ids
    spaced = [*ids[:-1], tokenizer.token_to_id("▁"), ids[-1]]
    found = causes([tokenizer, f"ids:{spaced}"], "flour<s>\n")
    assert found and "different-text" not in found


@pytest.mark.slow
def test_an_audit_counts_each_fault_once():
    """The left cut hides what the other two do, and the two pre-tokenizers hold other Unicode tables."""
    port = json.loads(json.dumps(family("wordpiece")))
    port["model"]["vocab"]["[unused0]"] = port["model"]["vocab"].pop("##th")
    port["pre_tokenizer"] = {"type": "Whitespace"}
    port["truncation"] = {"direction": "Left", "max_length": 9, "strategy": "LongestFirst", "stride": 0}
    report = inspector.audit([build(family("wordpiece")), build(port)])
    causes = sorted((found.code, found.kind) for found in report.findings if found.is_cause)
    assert causes == [("pre-tokenization", ""), ("segmentation", "piece"), ("truncation", "cut-off")]
