"""Searching vocabularies, and a word's forms."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.comparison.side import new_sides
from inspector.model.errors import InspectorError
from inspector.ui.vocabulary_tables import declared_table, match_table
from inspector.vocabulary import search as vocabulary
from inspector.vocabulary.search import Index, search
from inspector.vocabulary.word_forms import word_forms
from tests.helpers.support import PAIR, side, texts


def loaded(spec):
    return new_sides([str(spec)])[0]


@pytest.fixture(scope="module")
def indexes(files):
    return {0: Index(loaded(PAIR[0]).definition()), 2: Index(loaded(files / "spm" / "tokenizer.model").definition())}


def found(indexes, query, mode="text", **options):
    return [match.entry.data for match in search(indexes, query, mode, most=2000, **options).best]


def test_a_piece_has_one_row_whatever_the_notation(indexes, files):
    expected = {0: side(PAIR[0], " flour").ids[0], 2: side(f"{files}/spm/tokenizer.model", "flour").ids[0]}
    for query in (" flour", " FLOUR", "Ġflour", "▁flour"):
        assert [match.ids for match in search(indexes, query, "text", most=9).best] == [expected]
    assert found(indexes, " FLOUR", match_case=True) == []


def test_the_closest_come_first_and_all_are_counted(indexes):
    matches = search(indexes, "he", "text", most=2)
    assert {match.entry.data.lower() for match in matches.best} == {b"he"}
    assert matches.counts[0] == len(found({0: indexes[0]}, "he")) > 2


@given(st.binary(min_size=1, max_size=2) | st.sampled_from([b"th", b" t", b"\n "]))
def test_bytes_are_found_as_a_plain_loop_finds_them(indexes, data):
    expected = {entry.data for index in indexes.values() for entry in index.definition.entries.values()}
    assert set(found(indexes, data.hex(" "), "bytes")) == {each for each in expected if data in each}


@given(texts, st.sampled_from(["text", "id", "bytes", "regex"]))
def test_any_query_gives_a_table_or_a_message(indexes, query, mode):
    try:
        matches = search(indexes, query, mode, most=5)
    except InspectorError:
        assert mode != "text"
    else:
        assert len(match_table(matches.best, indexes)) == len(matches.best)


def test_an_id_shows_what_it_is_on_each_side(indexes):
    assert found(indexes, "[0]", "id") == [b"<|endoftext|>", b"<unk>"]
    assert found({0: indexes[0]}, "3-1, 99999999999", "id") == [b"!", b'"', b"#"]


def test_part_of_a_character_is_shown_as_bytes(indexes):
    shown = [match_table(search(indexes, query, "bytes", most=1).best, indexes).text[0] for query in ("e2", "5c", "0a")]
    assert shown == ['"<E2>"', json.dumps("\\"), r'"\n"']


def test_a_regex(indexes):
    assert found(indexes, "^ fl.*r$", "regex") == [b" flour"]
    assert found(indexes, "^(.*)*(.*)*(.*)*x{9}$", "regex") == []  # a backtracking engine would never end


@pytest.mark.parametrize(
    ("query", "mode", "message"),
    [
        ("(", "regex", "missing"),
        ("a(?=b)", "regex", "no look-around"),
        ("((a{1000}){1000}){1000}", "regex", "Invalid regular expression"),
        ("the", "id", "Give ids"),
        ("1.5", "id", "Give ids"),
        ("e2 9", "bytes", "two digits each"),
        ("x" * 3000, "text", "Give a part"),
        ("\ud800", "text", "lone surrogate"),
    ],
    ids=lambda each: ascii(each)[:20],
)
def test_a_bad_query_gets_a_message(indexes, query, mode, message):
    with pytest.raises(InspectorError, match=message):
        found(indexes, query, mode)


def test_a_slow_regex_is_stopped(indexes, monkeypatch):
    monkeypatch.setattr(vocabulary, "SEARCH_SECONDS", -1)
    with pytest.raises(InspectorError, match="Make it simpler"):
        found(indexes, "a", "regex")


def test_declared_ids_are_set_against_those_given(files, tmp_path):
    shutil.copy(files / "spm" / "tokenizer.model", tmp_path)
    added = {"1": {"content": "<s>", "special": True}, "2": {"content": "<|end|>", "special": True}}
    config = {"tokenizer_class": "LlamaTokenizer", "pad_token": "<pad>", "added_tokens_decoder": added}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    (tmp_path / "config.json").write_text('{"model_type": "llama", "vocab_size": 380}')
    assert declared_table(
        {0: loaded(PAIR[0]), 1: loaded(files / "vocab.json"), 2: loaded(tmp_path)}
    ).to_numpy().tolist() == [
        ["C", '"<|end|>"', 380, "2", "tokenizer_config.json"],
        ["C", '"<pad>"', 381, "under 380", "config.json"],
    ]


def test_a_word_with_and_without_its_space(gpt2):
    forms = word_forms(loaded(f"tokenizers:{gpt2}"), "hello")
    assert forms.single_ids == [31373, 23748, 15496, 18435]
    assert forms.sequences[4:] == [side(f"tokenizers:{gpt2}", text).ids for text in ("HELLO", " HELLO")]


@pytest.mark.parametrize("word", ["endoftext", "<|endoftext|>"])
def test_a_special_token_by_its_id_and_spelled_out(word):
    assert 0 not in word_forms(loaded(PAIR[0]), "endoftext").single_ids
    forms = word_forms(loaded(PAIR[0]), word, with_special=word.isalpha())
    assert (forms.forms[0].how, forms.single_ids) == ("as a special token", [0])
    assert side(PAIR[0], word, parse_special=False).ids in forms.sequences


def test_markers_and_an_inserted_space_are_not_part_of_a_word(files):
    plain = word_forms(loaded(f"{files}/spm/tokenizer.model"), "flour")
    marked = loaded(f"{files}/spm/tokenizer.model,add_bos=true,add_eos=true")
    assert word_forms(marked, "flour") == plain
    entries = marked.definition().entries
    assert {b"flour", b" flour"} <= {b"".join(entries[each].data for each in ids) for ids in plain.sequences}


def test_the_unknown_token_stays_out_of_the_lists(gpt2):
    forms = word_forms(loaded("tokenizers:google-bert/bert-base-uncased"), "🦊")
    assert ([form.ids for form in forms.forms], forms.sequences) == ([[100], [100]], [])
