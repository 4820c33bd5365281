import pytest

import inspector
from tests.helpers.support import side

GPT2 = "tokenizers:openai-community/gpt2"

pytestmark = pytest.mark.usefixtures("gpt2")


def read(ids, text):
    tokens = inspector.compare([GPT2, f"ids:{ids}"], text).sides[1].tokens
    return [(token.piece, token.span, token.fault) for token in tokens]


def test_with_no_text_the_ids_are_decoded():
    report = inspector.compare([GPT2, "ids:tensor([15496, 995])"], "")
    assert (report.text, report.agree) == ("Hello world", True)


def test_a_marker_spelled_out():
    report = inspector.compare([GPT2, "ids:27 91 437 1659 5239 91 29"], "<|endoftext|>")
    assert [(each.span, each.related) for each in report.divergences] == [([0, 13], True)]


def test_a_wrong_id_is_marked_and_the_rest_stay_in_place():
    assert read([464, 3290, 3332], "The cat sat") == [
        ("The", [0, 3], None),
        ("Ġdog", [3, 7], "not-in-text"),
        ("Ġsat", [7, 11], None),
    ]
    assert [fault for *_, fault in read([464, 3290, 3797, 3332], "The cat sat")] == [None, "not-in-text", None, None]
    assert [fault for *_, fault in read([15496, 995], "Helloworld")] == [None, "not-in-text"]


@pytest.mark.parametrize("absent", [-100, 50257, 10**17])
def test_an_id_outside_the_vocabulary_is_marked(absent):
    assert [fault for *_, fault in read([464, absent, 3332], "The cat sat")] == [None, "not-in-vocabulary", None]


def test_markers_that_the_text_lacks_count_as_inserted():
    spans = [span for _, span, _ in read([50256, 50256, 464, 50256], "<|endoftext|>The")]
    assert spans == [None, [0, 13], [13, 16], None]


def test_ids_need_a_vocabulary():
    assert "first side" in side("ids:1 2", "x").error
    assert "has not loaded" in inspector.compare(["./absent", GPT2, "ids:1"], "x").sides[2].error


def test_a_marker_typed_near_the_start_is_not_taken_for_the_added_one():
    sides = ["tokenizers:FacebookAI/roberta-base", "ids:[0, 34447, 1437, 0, 259, 2]"]
    own, pasted = inspector.compare(sides, "Use <s> here", add_special=True).sides
    assert [(each.kind, each.span) for each in pasted.tokens] == [(each.kind, each.span) for each in own.tokens]


def test_decoding_leaves_out_only_markers_that_text_cannot_hold(files):
    model = f"sentencepiece:{files}/spm,add_bos=false"
    report = inspector.compare([model, f"ids:{[1, *side(model, 'the flour').ids]}"], "")
    assert (report.text, report.sides[1].tokens[0].kind) == ("the flour", "inserted")
    assert inspector.compare([GPT2, "ids:464 50256"], "").text == "The<|endoftext|>"


def test_half_a_character_is_not_replaced():
    report = inspector.compare([GPT2, f"ids:{side(GPT2, 'hi 🦊').ids[:-1]}"], "")
    assert report.text == "hi "
