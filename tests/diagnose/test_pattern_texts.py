"""Texts made from a pattern match it, in the regex engine of tokenizers itself."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Regex, normalizers

from inspector.diagnose.pattern_texts import matching_texts

ATOMS = [
    "a",
    "&",
    r"\.",
    r"\d",
    r"\s",
    r"\p{Han}",
    r"\p{Sc}",
    "[k-p]",
    r"[^\w\s]",
    r"[\x{2460}-\x{2473}]",
    r"\x41",
    "é",
]
REPEATS = ["", "", "+", "{3}", "{2,5}", "+?"]
patterns = st.recursive(
    st.builds(str.__add__, st.sampled_from(ATOMS), st.sampled_from(REPEATS)),
    lambda inner: (
        st.lists(inner, min_size=2, max_size=3).map("".join)
        | st.builds(
            lambda parts, repeat: f"(?:{'|'.join(parts)}){repeat}",
            st.lists(inner, min_size=1, max_size=3),
            st.sampled_from(REPEATS),
        )
    ),
    max_leaves=6,
)


def is_matched(pattern):
    replace = normalizers.Replace(Regex(pattern), "")
    return any(replace.normalize_str(text) != text for text in matching_texts(pattern))


@given(patterns)
def test_some_text_matches(pattern):
    assert is_matched(pattern)


@pytest.mark.parametrize(
    "pattern",
    [
        r"(?<=\$)\d+",
        r"\bhttps?://\S+",
        r"(\w)\1{4}",
        r"(?i)colou?r(?=ful)",
        r"^#+ ",
        r"<!--.*?-->",
        r"(?<q>['`])x\z",
        r"\d{3}-\d{2}-\d{4}",
    ],
)
def test_anchors_and_look_arounds(pattern):
    assert is_matched(pattern)


@pytest.mark.parametrize(
    "pattern", ["(((a{999}){999}){999}){999}", "(" * 5_000, "[", "a{99999999999}", "((((){999}){999}){999})"]
)
def test_a_hostile_pattern_gives_short_texts(pattern):
    assert all(len(text) <= 2_000 for text in matching_texts(pattern))
