from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from inspector.comparison.running import run_sides
from inspector.comparison.side import new_sides
from inspector.engines.resolving import SAMPLES
from inspector.model.settings import Settings
from tests.helpers.support import SMOL, covered, side, texts

BERT = "tokenizers:google-bert/bert-base-uncased"
T5 = "sentencepiece:google-t5/t5-small"
XLMR = "tokenizers:FacebookAI/xlm-roberta-base"


@pytest.fixture(scope="module")
def lossless(gpt2, files):
    return new_sides([f"tokenizers:{gpt2}", f"tiktoken:{gpt2}", "sample:port", f"sentencepiece:{files}/spm"])


@pytest.fixture(scope="module")
def lossy(gpt2, files):
    roberta = "FacebookAI/roberta-base,add_prefix_space=true"
    return new_sides([BERT, T5, XLMR, "google-t5/t5-small", roberta, f"{files}/spm", f"tokenizers:{SMOL}"])


def assert_ordered(result, size):
    assert result.error is None
    spans = [token.span for token in result.tokens if token.span]
    assert all(0 <= start <= end <= size for start, end in spans)
    assert all(one[0] <= other[0] and one[1] <= other[1] for one, other in pairwise(spans))
    exact = [token.span for token in result.tokens if token.span and token.exact]
    assert all(one[1] <= other[0] for one, other in pairwise(exact))


@given(text=texts, add=st.booleans(), parse=st.booleans())
def test_spans_rebuild_the_text_on_lossless_sides(lossless, text, add, parse):
    data = text.encode()
    for result in run_sides(lossless, text, Settings(add, parse)).sides:
        assert_ordered(result, len(data))
        assert b"".join(data[slice(*token.span)] for token in result.tokens if token.span) == data
        assert all(token.exact for token in result.tokens)


@given(text=texts, add=st.booleans(), parse=st.booleans())
def test_spans_are_ordered_and_inside_the_text(lossy, text, add, parse):
    report = run_sides(lossy, text, Settings(add, parse))
    for result in report.sides:
        assert_ordered(result, len(text.encode()))
    assert not any(token.fault for result in report.sides for token in result.tokens)


@given(words=st.lists(st.text("abcXYZé", min_size=1, max_size=8), min_size=1, max_size=6))
def test_spans_of_plain_words_are_exact_and_cover_them(lossy, words):
    text = " ".join(words)
    for result in run_sides(lossy, text, Settings()).sides:
        assert all(token.exact for token in result.tokens)
        under = b"".join(text.encode()[slice(*token.span)] for token in result.tokens)
        assert under.replace(b" ", b"") == "".join(words).encode()


@given(text=texts)
def test_bert_spans_start_where_its_sound_offsets_do(lossy, text):
    """Whatever the text, the plain words around it are exact."""
    text = f"flour {text} water"
    tokens = run_sides(lossy, text, Settings()).sides[0].tokens
    assert tokens[0].exact and tokens[-1].exact
    for token in tokens:
        if token.exact:
            assert len(text.encode()[: token.span[0]].decode()) <= token.reported[0] < token.reported[1]
            assert token.reported[1] <= len(text.encode()[: token.span[1]].decode())


@given(text=texts, ids=st.lists(st.integers(-2, 430), max_size=12))
def test_any_ids_can_be_drawn_over_any_text(text, ids):
    report = run_sides(new_sides(["sample:port", f"ids:{ids}"]), text, Settings())
    assert report.sides[1].ids == ids
    assert_ordered(report.sides[1], len(report.text.encode()))
    assert bool(report.divergences) != report.agree


@pytest.mark.usefixtures("gpt2")
@pytest.mark.parametrize(
    ("spec", "text", "under"),
    [
        (BERT, "Naïve  Cafe\u0301!", ["Naïve", "Cafe\u0301", "!"]),
        (BERT, "x🦊x x 🦊 [UNK]", ["x🦊x", "x", "🦊", "[UNK]"]),
        (BERT, "🦊東京[SEP]🦊", ["🦊", "東", "京", "[SEP]", "🦊"]),
        (BERT, "서", ["서", "서"]),
        (T5, "a  東京 b", ["", "a", " ", "東京", " ", "b"]),
        (T5, "<unk>", ["", "<", "unk", ">"]),
        ("tokenizers:google-t5/t5-small", "<unk>aunk", ["<unk>", "", "a", "unk"]),
        ("tokenizers:google-t5/t5-small", "a東<unk>京", ["", "a", "東", "<unk>", "", "京"]),
        (BERT + ",parse_special=false,add_special=true", "🦊 [CLS]🦊", [None, "🦊", "[", "CL", "S", "]", "🦊", None]),
        (XLMR, "\x01\x01abc def", ["ab", "c", " de", "f"]),
        (f"tokenizers:{SMOL}", "stop\x04here", ["stop", "here"]),
        (f"tokenizers:{SMOL}", "a>\x04<b", ["a", ">\x04<", "b"]),
        ("FacebookAI/roberta-base,add_prefix_space=true", "red</s>fox <mask>", ["red", "</s>", "fox", "<mask>"]),
        ("facebook/wav2vec2-base-960h", "A B", ["A", " ", "B"]),
    ],
)
def test_known_spans(spec, text, under):
    assert covered(spec, text) == under


@pytest.mark.usefixtures("gpt2")
def test_spans_that_cannot_be_exact_say_so():
    assert [token.exact for token in side(BERT, "ok 서 he\x00llo").tokens] == [True, False, False, False]
    assert [token.exact for token in side(XLMR, "the  the the").tokens] == [True, False, True]


def test_byte_fallback_and_markers(files):
    tokens = side(f"sentencepiece:{files}/spm,add_bos=true,add_eos=true", "é<tool>").tokens
    assert [(token.piece, token.bytes, token.kind, token.span) for token in tokens] == [
        ("<s>", "3c733e", "inserted", None),
        ("▁", "20", "ordinary", [0, 0]),
        ("<0xC3>", "c3", "byte", [0, 1]),
        ("<0xA9>", "a9", "byte", [1, 2]),
        ("<tool>", "3c746f6f6c3e", "added", [2, 8]),
        ("</s>", "3c2f733e", "inserted", None),
    ]
    assert [token.reported for token in tokens] == [None, [0, 0], [0, 0], [0, 1], [1, 7], None]


@pytest.mark.parametrize(("direction", "under"), [("right", [" the", " flour"]), ("left", [" the", " text"])])
def test_truncation(direction, under):
    tokenizer = Tokenizer.from_file(str(SAMPLES / "port.json"))
    tokenizer.enable_truncation(2, direction=direction)
    tokenizer.enable_padding(length=3)
    assert covered(tokenizer, " the flour and the text") == [*under, None]


def test_added_token_matched_after_normalising():
    tokenizer = Tokenizer(models.WordLevel({"<unk>": 0, "a": 1}, unk_token="<unk>"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    tokenizer.add_tokens(["COVID"])
    assert covered(tokenizer, "A Covid zz!? COVID") == ["A", "Covid", "zz", "!?", "COVID"]
