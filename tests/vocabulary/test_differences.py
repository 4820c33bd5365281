import json
from dataclasses import replace

import pytest
import sentencepiece.sentencepiece_model_pb2 as sentencepiece_proto
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from inspector.comparison.side import new_sides
from inspector.engines.hf_tokenizers import TokenizersEngine
from inspector.engines.resolving import SAMPLES
from inspector.model.encoding import SpecialToken
from inspector.model.notation import from_byte_level
from inspector.vocabulary.differences import compare_definitions, compare_special_tokens

SAVED = (SAMPLES / "port.json").read_text()
MERGES = json.loads(SAVED)["model"]["merges"]
SIZE = len(json.loads(SAVED)["model"]["vocab"])
places = st.integers(0, len(MERGES) - 1)


def edited(change=lambda model: None):
    saved = json.loads(SAVED)
    change(saved["model"])
    return TokenizersEngine(Tokenizer.from_str(json.dumps(saved))).definition()


def loaded(spec):
    return new_sides([str(spec)])[0].definition()


def product(place):
    return from_byte_level("".join(MERGES[place]))


def kinds(differences):
    return {name for name, rows in vars(differences).items() if isinstance(rows, list) and rows}


ORIGINAL = edited()


@pytest.fixture(scope="module")
def ranks(files):
    return loaded(f"{files}/vocab.json")


def test_faithful_conversions_raise_no_alarm(files, ranks):
    scored, converted = loaded(f"{files}/spm/tokenizer.model"), loaded(f"{files}/spm")
    for one, other in [(ORIGINAL, edited()), (ORIGINAL, ranks), (ranks, ORIGINAL), (scored, converted)]:
        assert kinds(compare_definitions(one, other)) == set()
    assert compare_definitions(ranks, ORIGINAL).whole_words == (True, False)


def test_a_gguf_has_the_same_merges(llama_cpp, gguf_model):
    differences = compare_definitions(edited(lambda model: model["merges"].pop(9)), loaded(gguf_model))
    assert (kinds(differences), differences.suspects) == ({"merges_added"}, [product(9)])


@given(places)
def test_one_merge_missing(ranks, place):
    port = edited(lambda model: model["merges"].pop(place))
    [merge] = compare_definitions(ORIGINAL, port).merges_missing
    assert (merge.rank, [merge.left.piece, merge.right.piece]) == (place, MERGES[place])
    assert compare_definitions(port, ORIGINAL).merges_added == [merge]
    against_table = compare_definitions(ranks, port)
    assert (kinds(against_table), against_table.suspects) == ({"merges_missing", "lookup_only"}, [product(place)])


@given(places, places)
def test_a_merge_that_moved_and_not_those_it_displaced(ranks, start, end):
    port = edited(lambda model: model["merges"].insert(end, model["merges"].pop(start)))
    for original in (ORIGINAL, ranks):
        differences = compare_definitions(original, port)
        assert len(differences.moved) == (start != end)
        if abs(start - end) > 1:  # of two neighbours, either may be the one that moved
            assert (differences.suspects, differences.moved[0].other_rank) == ([product(start)], end)


def test_a_converted_list_can_lack_a_second_way_to_make_a_piece(ranks):
    vocab = json.loads(SAVED)["model"]["vocab"]
    splits = ([piece[:cut], piece[cut:]] for piece in vocab for cut in range(1, len(piece)))
    every_way = [pair for pair in splits if set(pair) <= vocab.keys()]
    second = next(pair for pair in every_way if pair not in MERGES)
    assert kinds(compare_definitions(ranks, edited(lambda model: model.update(merges=every_way)))) == set()
    every_way.remove(second)
    [merge] = compare_definitions(ranks, edited(lambda model: model.update(merges=every_way))).merges_missing
    assert (merge.left.data, merge.right.data, merge.rank) == (*map(from_byte_level, second), None)


@given(st.lists(st.integers(2, SIZE - 2), min_size=2, max_size=2, unique=True), st.sampled_from([0, 1, 1000]))
def test_two_swapped_ids_stand_out_from_a_shift(swapped, shift):
    def change(model):
        swap = dict(zip(swapped, reversed(swapped), strict=True))
        model["vocab"] = {piece: swap.get(each, each) + shift * (each > 0) for piece, each in model["vocab"].items()}

    differences = compare_definitions(ORIGINAL, edited(change))
    assert kinds(differences) <= {"renumbered", "exceptions"}
    assert differences.shift == (shift or None)
    assert [row.id for row in (differences.exceptions if shift else differences.renumbered)] == sorted(swapped)
    assert set(differences.suspects[:2]) == {ORIGINAL.entries[each].data for each in swapped}


def test_a_lone_missing_piece_comes_before_a_block_of_added_ones():
    def change(model):
        del model["vocab"]["".join(model["merges"].pop())]
        model["vocab"] |= {f"new{number}": 2000 + number for number in range(50)}

    differences = compare_definitions(ORIGINAL, edited(change))
    assert (len(differences.missing), len(differences.added), differences.shared) == (1, 50, SIZE - 1)
    assert differences.suspects[:2] == [product(-1), b"new0"]


def test_a_changed_score_but_not_rounding_nor_an_added_token(files, tmp_path):
    model = sentencepiece_proto.ModelProto.FromString((files / "spm" / "tokenizer.model").read_bytes())
    assert model.pieces[3].piece == "<tool>"
    model.pieces[3].score, model.pieces[270].score = 5, -55.5
    (tmp_path / "tokenizer.model").write_bytes(model.SerializeToString())
    original = loaded(f"{files}/spm/tokenizer.model")
    rounded = replace(
        original, model=replace(original.model, scores=[each * (1 + 5e-8) for each in original.model.scores])
    )
    differences = compare_definitions(rounded, loaded(tmp_path / "tokenizer.model"))
    assert [(row.id, row.other_score) for row in differences.rescored] == [(270, -55.5)]
    assert [row.id for row in differences.moved] == [270]


def test_a_piece_that_is_listed_twice_is_not_renumbered():
    twice = replace(ORIGINAL, entries=ORIGINAL.entries | {SIZE: ORIGINAL.entries[40]})
    assert kinds(compare_definitions(twice, twice)) == set()
    assert [row.id for row in compare_definitions(twice, ORIGINAL).missing] == [SIZE]


def test_special_tokens_differ_in_ids_and_matching_flags_alone():
    one = [SpecialToken(each, piece, ["special", "eos"]) for each, piece in enumerate(["<a>", "<b>", "<c>", "<d>"])]
    other = [("<a>", 0, ["control"]), ("<b>", 9, []), ("<c>", 2, ["rstrip"]), ("<e>", 3, [])]
    found = compare_special_tokens(one, [SpecialToken(each, piece, flags) for piece, each, flags in other])
    assert [(row.piece, bool(row.one), bool(row.other)) for row in found] == [
        ("<b>", True, True),
        ("<c>", True, True),
        ("<d>", True, False),
        ("<e>", False, True),
    ]
