from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import inspector
from inspector.comparison.alignment import Pair, align
from inspector.comparison.spans import place_tokens
from inspector.model.encoding import Encoding
from inspector.model.notation import Entry
from tests.helpers.support import DIVERGING, PAIR, SMOL

SIZE = 12
cuts = st.sets(st.integers(1, SIZE - 1)).map(lambda inner: sorted({0, SIZE, *inner}))


def tokens_cut_at(edges):
    lengths = [end - start for start, end in pairwise(edges)]
    return place_tokens("a" * SIZE, Encoding(lengths, entries={n: Entry("", b"a" * n) for n in lengths}), None, None)


@given(st.lists(cuts, min_size=2, max_size=5), st.booleans())
def test_matches_a_naive_alignment(sides, related):
    expected = []
    for start, end in pairwise(sorted(set.intersection(*map(set, sides)))):
        inside = [[edge for edge in edges if start < edge < end] for edges in sides]
        if others := [index for index, edges in enumerate(inside) if edges != inside[0]]:
            expected.append(([start, end], [0, *others]))
    pairs = [Pair(0, index, related) for index in range(1, len(sides))]
    found = align(SIZE, dict(enumerate(map(tokens_cut_at, sides))), pairs)
    assert [(each.span, each.sides) for each in found] == expected


def spans(report):
    return [each.span for each in report.divergences]


def test_one_extra_token_marks_only_its_place():
    report = inspector.compare(PAIR, DIVERGING + " the flour")
    assert spans(report) == [[6, 8]]
    assert report.verdict == "A and B should match but differ in 1 place, at line 1, column 7."


def test_a_prefix_space_and_a_marker_have_empty_spans(files):
    model = f"sentencepiece:{files}/spm"
    assert spans(inspector.compare([model, f"{files}/spm"], " the flour")) == [[0, 0]]
    assert spans(inspector.compare([model, f"{model},add_eos=true"], "the")) == [[3, 3]]


@pytest.mark.usefixtures("gpt2")
def test_other_ids_count_only_between_related_sides():
    repo = "FacebookAI/xlm-roberta-base"
    related = inspector.compare([f"tokenizers:{repo}", f"sentencepiece:{repo}"], "open the")
    assert spans(related) == [[0, 4], [4, 8]]

    sides = ["tokenizers:openai-community/gpt2", f"tokenizers:{SMOL}"]
    unrelated = inspector.compare(sides, "open the")
    assert (unrelated.divergences, unrelated.agree) == ([], False)
    assert [(each.code, each.severity) for each in unrelated.findings] == [("different-vocabulary", "info")]
    assert spans(inspector.compare(sides, "open the", related=True)) == [[0, 4], [4, 8]]


def test_related_sides_are_compared_though_the_reference_is_not_kin(files):
    report = inspector.compare([f"sentencepiece:{files}/spm", *PAIR], DIVERGING)
    assert [each.span for each in report.divergences if each.related] == [[6, 8]]
    assert report.verdict.startswith("B and C should match but differ in 1 place")


def test_empty_text_agrees():
    report = inspector.compare(PAIR, "")
    assert (report.agree, report.divergences, report.sides[0].ids) == (True, [], [])


def test_each_family_gets_its_own_clause(files):
    model = f"sentencepiece:{files}/spm"
    report = inspector.compare([*PAIR, model, f"{model},name=copy"], DIVERGING)
    assert report.verdict.startswith(
        "A and B should match but differ in 1 place, at line 1, column 7; C and D agree; C and D are unrelated to A"
    )
    assert set(report.divergences.mismatched.tolist()) == {0, 0b11}
