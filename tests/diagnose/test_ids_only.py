"""Sides that show only ids: pasted ones, which nobody can be asked about, and functions, which can be asked again."""

import json
import random

import pytest
import tiktoken
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

import inspector
from inspector.engines.rank_tables import PRESETS
from inspector.model.notation import from_byte_level
from tests.helpers.changes import build, changed
from tests.helpers.families import FAMILIES, LINES, family
from tests.helpers.support import causes, only_ids

TURNS = "<s>the flour</s>\n<s>the water</s>\n<s>the salt</s>\n"


def pasted(name, text, spelled=None, ids=None):
    tokenizer = build(family(name))
    ids = ids or tokenizer.encode(spelled, add_special_tokens=False).ids
    return causes([tokenizer, f"ids:{ids}"], text)


@pytest.mark.parametrize(
    ("text", "spelled", "code"),
    [
        (TURNS, TURNS.replace("water</s>\n", "water</s>"), "different-text"),
        (TURNS, TURNS.replace("</s>\n", "</s>"), "special-whitespace"),
        ("the flour</s>\nthe", "the flour</s>the", "different-text"),
        (TURNS, TURNS.replace("<s>the salt", "<s> the salt"), "different-text"),
        (TURNS, TURNS.replace("<s>", "<s> "), "prefix-space"),
        (TURNS, TURNS.replace("water</s>", "water"), "different-text"),
        (TURNS, TURNS.replace("water</s>", "water<s>"), "different-text"),
        ("the flour and water", "the flour<s> and water", "different-text"),
        ("the flour and water", "the salt and water", "different-text"),
        ("the flour and water", "the flour and", "different-text"),
        ("the flour and", "the flour and water", "different-text"),
        ("the flour and water", "the flour  and water", "different-text"),
        ("the flour", " the flour", "prefix-space"),
        ("Mix the flour", "mix the flour", "different-text"),
        ("Mix the flour, Add the water", "mix the flour, add the water", "normalization"),
        ("Mix the flour, Add the Water", "mix the flour, add the Water", "different-text"),
        ("the cafe\u0301", "the café", "normalization"),
        (" the" * 70, " the" * 64, "truncation"),
    ],
)
def test_a_stage_is_blamed_for_pasted_ids_only_if_it_predicts_them_all(text, spelled, code):
    assert list(pasted("byte-level", text, spelled)) == [code]


def test_another_text_is_given_with_its_place():
    [finding] = pasted("byte-level", TURNS, TURNS.replace("water</s>\n", "water</s>")).values()
    assert finding.span == [33, 34]
    assert "line 2, column 17" in finding.message
    assert "</s><s>the salt" in finding.message


@settings(max_examples=60)
@given(name=st.sampled_from(FAMILIES), seed=st.integers(0, 1 << 30))
def test_a_word_that_is_replaced_is_another_text(name, seed):
    chance = random.Random(seed)
    words = chance.sample(sorted({word for word in " ".join(LINES).split() if word.isalpha() and word.islower()}), 7)
    at = chance.randrange(1, 5)
    other = [*words[:at], words[-1], *words[at + 1 : -1]]
    assert list(pasted(name, " ".join(words[:-1]), " ".join(other))) == ["different-text"]


@settings(max_examples=60)
@given(name=st.sampled_from(FAMILIES), seed=st.integers(0, 1 << 30))
def test_a_token_that_is_sampled_letter_by_letter_is_non_canonical(name, seed):
    chance, tokenizer = random.Random(seed), build(family(name))
    text = " ".join(chance.choices(["the", "flour", "and", "water"], k=4))
    pieces = tokenizer.encode(text, add_special_tokens=False).tokens
    at = chance.choice([at for at, piece in enumerate(pieces) if len(piece.removeprefix("##")) > 1])
    first, *rest = pieces[at].removeprefix("##")
    mark = "##" if name == "wordpiece" else ""
    pieces[at : at + 1] = [mark + first if pieces[at].startswith("##") else first, *(mark + each for each in rest)]
    assert list(pasted(name, text, ids=[tokenizer.token_to_id(piece) for piece in pieces])) == ["non-canonical"]


def test_a_regex_engine_with_other_spaces_is_not_accused_of_a_missing_merge(gpt2):
    tokenizer = Tokenizer.from_file(str(gpt2 / "tokenizer.json"))
    ranks = {from_byte_level(piece): rank for piece, rank in tokenizer.get_vocab().items() if rank < 50256}
    pattern = PRESETS["llama3"].pattern
    one, other = (
        tiktoken.Encoding("port", pat_str=each, mergeable_ranks=ranks, special_tokens={})
        for each in (
            pattern,
            pattern.replace(r"[^\s", r"[^\s©")
            .replace(r"\s+", r"[\s©]+")
            .replace(r"\s*", r"[\s©]*")
            .replace(r"\S", r"[^\s©]"),
        )
    )
    assert list(causes([one, lambda text: other.encode(text)], "x \xa9'")) == ["pre-tokenization"]


@pytest.mark.parametrize(
    ("merge", "pattern", "text"),
    [("' s", "'s|", "it's"), ("Ġ (", None, "a (b"), ("4 8", None, "x48"), ("Ã ©", None, "é")],
)
def test_a_missing_merge_and_a_split_at_the_same_place_are_told_apart(gpt2, merge, pattern, text):
    saved = json.loads((gpt2 / "tokenizer.json").read_text())
    one = build(saved)
    if pattern:
        split = {"Regex": PRESETS["gpt2"].pattern.replace("[sdmt]", "[dmt]")}
        steps = [saved["pre_tokenizer"] | {"use_regex": False}]
    else:
        split, steps = {"Regex": r"[(\dÃ]"}, [saved["pre_tokenizer"]]
    steps.insert(not pattern, {"type": "Split", "pattern": split, "behavior": "Isolated", "invert": False})
    splitting = build(saved | {"pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}})
    saved["model"]["merges"].remove(merge)
    assert list(causes([one, only_ids(splitting)], text)) == ["pre-tokenization"]
    assert list(causes([one, only_ids(build(saved))], text)) in (["segmentation"], ["unexplained"])


@pytest.mark.parametrize("name", FAMILIES)
def test_an_id_past_the_vocabulary_names_the_token_that_was_added(name):
    saved, _, [token] = changed(family(name), "token_added", random.Random(0))
    [finding] = causes([build(family(name)), only_ids(build(saved))], f"the{token}flour").values()
    assert finding.code == "special-parsing"
    assert token in finding.message


@pytest.mark.slow
def test_witnesses_are_short():
    for change in ("split_added", "merge_missing", "case_changed"):
        other = build(changed(family("byte-level"), change, random.Random(1))[0])
        report = inspector.audit([build(family("byte-level")), only_ids(other)])
        assert 0 < max(len(finding.witness or "") for finding in report.findings) < 20
