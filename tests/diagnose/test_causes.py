"""Each kind of fault gets its own cause and no other, on any tokenizer."""

import json
import random
import re
from itertools import permutations

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from tokenizers import AddedToken, Tokenizer, pre_tokenizers

import inspector
from inspector.engines.rank_tables import PRESETS
from inspector.model.codes import CAUSES
from scripts.train_samples import RECIPES
from tests.helpers.changes import CHANGES, build, changed
from tests.helpers.families import FAMILIES, family
from tests.helpers.support import DIVERGING, PAIR, SMOL, causes, only_ids

FRAGMENTS = [
    *RECIPES.split(" "),
    *[" "] * 30,
    *("  ", "\n", "\n\n", "\t", "1932", " 250", "it's", "It’s", "é", "ﬁ", "—", "ß", "§", "東京", "🦊"),
    *["<s>", "</s>", " <s> ", "</s>\n"] * 3,
]


def pair(name, change, seed=0):
    return build(family(name)), build(changed(family(name), change, random.Random(seed))[0])


@pytest.mark.parametrize("change", CHANGES)
@settings(max_examples=12)
@given(seed=st.integers(0, 1 << 30))
def test_one_random_change_gets_its_cause_and_no_other(change, seed):
    chance = random.Random(seed)
    results = (
        (name, changed(family(name), change, chance)) for name in [*chance.sample(FAMILIES, len(FAMILIES)), "lookup"]
    )
    name, (saved, code, touched) = next(each for each in results if each[1])
    one, other = build(family(name)), build(saved)
    words = [one.decode([one.token_to_id(each)], False) if each in one.get_vocab() else each for each in touched]
    texts = ("".join(chance.choices(FRAGMENTS + words * 40, k=chance.randint(1, 14))) for _ in range(30))

    def result(tokenizer, text):
        ids = tokenizer.encode(text).ids
        return ids, tokenizer.decode(ids, False)

    text = next((text for text in texts if result(one, text) != result(other, text)), None)
    assume(text is not None)
    report = inspector.compare(chance.sample([one, other], 2), text, add_special=True)
    assert {each.code for each in report.findings} & CAUSES.keys() == {code}
    assert all(each.causes == [code] for each in report.divergences)
    # The edit that a repair would make is the proof, so a single change is always proved.
    assert {each.confidence for each in report.findings if each.code == code} == {"proved"}


@pytest.mark.parametrize(
    ("name", "change", "text", "code"),
    [
        ("byte-level", "prefix_changed", "flour and water", "prefix-space"),
        ("byte-level", "case_changed", "Mix The flour", "normalization"),
        ("byte-fallback", "character_replaced", "a’b—cßd§e", "normalization"),
        ("byte-level", "marker_added", "the flour", "markers"),
        ("byte-level", "ids_shifted", "the flour and the water", "id-mismatch"),
        ("byte-level", "special_unlisted", "a<s>b</s>c", "special-parsing"),
        ("byte-level", "special_strips", "a <s> b </s> c", "special-whitespace"),
        ("wordpiece", "truncation_saved", "the flour and the water " * 200, "truncation"),
        ("byte-fallback", "fallback_off", "the 🦊", "byte-fallback"),
    ],
)
def test_a_side_that_shows_only_ids_gets_the_same_cause(name, change, text, code):
    one, other = pair(name, change)
    assert list(causes([one, only_ids(other)], text, add_special=True)) == [code]


def test_equal_causes_are_one_finding_with_a_count_and_a_proof():
    [finding] = causes(PAIR, DIVERGING * 3).values()
    assert (finding.code, finding.count, finding.span, finding.confidence) == ("pre-tokenization", 3, [6, 8], "proved")
    assert "A's pre-tokenizer has Digits(individual_digits) before ByteLevel" in finding.message
    assert "B has no such step" in finding.message


def test_one_text_can_hold_several_causes():
    report = inspector.compare([PAIR[0], PAIR[1] + ",parse_special=false"], DIVERGING + " the<|endoftext|>")
    assert [each.causes for each in report.divergences] == [["pre-tokenization"], ["special-parsing"]]


def test_what_a_parsed_token_does_to_its_neighbours_has_the_same_cause():
    assert list(causes([PAIR[1], PAIR[1] + ",parse_special=false"], "Steps:\n\n<|endoftext|>")) == ["special-parsing"]


def test_nothing_is_proved_where_a_second_fault_keeps_the_sides_apart():
    lowered = changed(family("byte-level"), "case_changed", random.Random(0))[0]
    assert causes([build(family("byte-level")), build(lowered)], "Mix")["normalization"].confidence == "proved"
    shifted = changed(lowered, "ids_shifted", random.Random(0))[0]
    assert causes([build(family("byte-level")), build(shifted)], "Mix")["normalization"].confidence == "observed"


def test_sides_that_truncate_alike_are_not_blamed_for_it():
    saved = changed(family("byte-level"), "truncation_saved", random.Random(0))[0]
    saved["truncation"] |= {"direction": "Right", "max_length": 6}
    one = build(saved)
    saved["model"]["merges"].remove(["h", "e"])
    assert causes([one, build(saved)], "he" + " the" * 9)["segmentation"].span == [0, 2]


def test_a_special_token_that_a_unigram_model_finds_is_a_piece_like_any():
    split = {"type": "Split", "pattern": {"String": "/"}, "behavior": "Isolated", "invert": False}
    saved = family("unigram")
    other = saved | {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [saved["pre_tokenizer"], split]}}
    assert list(causes([build(saved), build(other)], "a</s>", parse_special=False)) == ["pre-tokenization"]


def test_bytes_mapped_by_a_fixed_offset():
    ids = [byte + 3 for byte in "鬱".encode()]
    [finding] = causes([PAIR[0], f"ids:{ids}"], "鬱").values()
    assert (finding.code, finding.confidence) == ("byte-fallback", "inferred")
    assert "plus 3" in finding.message


def test_unrelated_sides_get_no_other_cause(files):
    report = inspector.compare([PAIR[0], files / "spm" / "tokenizer.model"], "the flour", add_special=True)
    assert [each.code for each in report.findings if each.code in CAUSES] == ["different-vocabulary"]


@pytest.mark.slow
@pytest.mark.usefixtures("gpt2")
def test_real_faults_on_the_hub():
    found = causes(["sentencepiece:google-t5/t5-small", "tokenizers:google-t5/t5-small"], "------- a </s> b")
    assert {code: each.severity for code, each in found.items()} == {"special-parsing": "error", "tie": "error"}
    [finding] = causes(["tokenizers:openai-community/gpt2", "tokenizers:FacebookAI/roberta-base"], "the cat").values()
    assert (finding.code, finding.count) == ("id-mismatch", 2)
    assert causes([f"tokenizers:{SMOL}", SMOL], "a  1")["pre-tokenization"].confidence == "proved"


@pytest.mark.usefixtures("llama_cpp")
def test_a_gguf_is_told_which_pre_tokenizers_agree(gguf_model):
    [finding] = causes([PAIR[0], gguf_model], DIVERGING).values()
    assert (finding.code, finding.confidence) == ("pre-tokenization", "proved")
    named = [word.strip(",") for word in finding.fix.split() if word.startswith("pre=")]
    assert "pre=smollm" in named
    assert "pre=gpt-2" not in named
    assert all(inspector.compare([PAIR[0], f"{gguf_model},{each}"], DIVERGING).agree for each in named)
    assert list(causes([f"{gguf_model},pre=smollm", gguf_model], DIVERGING)) == ["pre-tokenization"]


def test_a_dropped_step_is_not_blamed_on_unicode(gpt2):
    report = inspector.compare(
        [f"tokenizers:{SMOL}", SMOL], "\U00011de0's"
    )  # a digit since Unicode 17, which only the Digits step knows
    assert [(each.code, each.kind) for each in report.findings if each.code in CAUSES] == [("pre-tokenization", "")]


@pytest.mark.parametrize("name", FAMILIES)
def test_a_normaliser_that_replaces_a_phrase_loses_no_text(name):
    saved = family(name)
    step = {"type": "Replace", "pattern": {"String": "the salt"}, "content": "salt"}
    steps = [step, *filter(None, [saved["normalizer"]])]
    other = saved | {"normalizer": {"type": "Sequence", "normalizers": steps}}
    report = inspector.compare([build(saved), build(other)], "flour and the salt and water")
    assert [(each.code, each.confidence) for each in report.findings if each.severity != "info"] == [
        ("normalization", "proved")
    ]


def test_another_pattern_is_not_blamed_on_unicode(gpt2):
    saved = json.loads((gpt2 / "tokenizer.json").read_text())
    saved["model"]["vocab"]["ĠðĿ"] = 50257  # so that a space merges with some numbers, and not with those nearest
    saved["model"]["merges"].append("Ġ ðĿ")
    saved["added_tokens"] = []
    split = {"type": "Split", "pattern": {"Regex": PRESETS["llama3"].pattern}, "behavior": "Isolated", "invert": False}
    steps = [split, saved["pre_tokenizer"] | {"use_regex": False}]
    other = saved | {"pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}}
    found = causes([build(saved), build(other)], " \U0001d2c5")  # a number since Unicode 15
    assert [(each.code, each.kind) for each in found.values()] == [("pre-tokenization", "")]


def test_a_loader_that_gives_the_pieces_another_meaning_is_still_compared(gpt2):
    report = inspector.compare([f"tokenizers:{gpt2}", f"transformers:{gpt2},class=LlamaTokenizer"], "salt and oil")
    errors = {each.code for each in report.findings if each.severity == "error"}
    assert errors >= {"pre-tokenization", "text-lost", "loader-override"}
    assert {each.code for each in report.findings} & CAUSES.keys() == {"pre-tokenization"}


def test_a_special_flag_is_not_taken_for_a_switch():
    saved = family("byte-level")
    other = saved | {"added_tokens": [token | {"special": False} for token in saved["added_tokens"]]}
    for sides, value in (([saved, other], "true"), ([other, saved], "false")):
        [finding] = causes(list(map(build, sides)), "a<s>", parse_special=False).values()
        assert f"special flag to {value} in B" in finding.fix
        assert "2 other tokens" in finding.fix


@pytest.mark.parametrize("change", ["split_added", "case_changed", "marker_added"])
def test_the_value_in_a_fix_mends_the_second_side(change):
    for one, other in permutations([family("byte-level"), changed(family("byte-level"), change, random.Random(0))[0]]):
        text = "Mix the flour: it's 1932."
        [finding] = causes([build(one), build(other)], text, add_special=True).values()
        key, value = re.fullmatch(r"In B's tokenizer.json, set (\w+) to: (.*)", finding.fix).groups()
        assert not causes([build(one), build(other | {key: json.loads(value)})], text, add_special=True)


def test_no_fix_copies_a_fault_that_the_first_side_shows_by_itself(tmp_path):
    sound, broken = family("byte-level"), changed(family("byte-level"), "decoder_changed", random.Random(0))[0]
    paths = [tmp_path / "sound.json", tmp_path / "broken.json"]
    for path, saved in zip(paths, (sound, broken), strict=True):
        path.write_text(json.dumps(saved))
    [forward], [back] = (causes(pair, "the flour").values() for pair in permutations(paths))
    assert causes([paths[0], build(broken)], "the flour")["decoding"].to_mend is None
    assert (forward.to_mend, forward.is_either_wrong, back.to_mend) == ([0, 1], False, [1, 0])
    assert "In B's tokenizer.json, set decoder" in forward.fix
    assert back.fix.startswith("Mend A")


def test_a_fix_counts_the_other_tokens_with_the_fault():
    saved = json.loads(json.dumps(family("byte-level")))
    del saved["model"]["merges"][20:120]
    [finding] = inspector.compare([build(family("byte-level")), build(saved)], " flour").findings
    assert "99 other merges" in finding.fix


def test_an_added_token_is_matched_even_where_a_unigram_model_finds_the_special_ones():
    one, other = build(family("unigram")), build(family("unigram"))
    other.add_tokens(["<note>"])
    assert list(causes([one, other], "a <note>b", parse_special=False)) == ["added-tokens"]


@pytest.mark.parametrize("direction", ["left", "right"])
@pytest.mark.parametrize("other_length", [24, 32])
def test_padding_is_blamed_only_if_the_sides_pad_differently(direction, other_length):
    one, other = pair("byte-level", "case_changed")
    text = "THE FLOUR"
    assert len(one.encode(text)) != len(other.encode(text))
    one.enable_padding(direction=direction, length=24)
    other.enable_padding(direction=direction, length=other_length)
    assert causes([one, other], text).keys() == {"normalization"} | ({"truncation"} if other_length != 24 else set())


@pytest.mark.usefixtures("gpt2")
@pytest.mark.parametrize("text", ["[UNK]", "[SEP]🦊]1"])
def test_with_parsing_off_a_marker_is_words_like_any(text):
    one, other = (Tokenizer.from_pretrained("google-bert/bert-base-uncased") for _ in range(2))
    other.normalizer.lowercase = False
    assert list(causes([one, other], text, add_special=True, parse_special=False)) == ["normalization"]


def test_an_unknown_token_covers_the_word_that_its_own_pre_tokenizer_made():
    one, other = build(family("wordpiece")), build(family("wordpiece"))
    other.pre_tokenizer = pre_tokenizers.Sequence([one.pre_tokenizer, pre_tokenizers.Digits()])
    report = inspector.compare([one, other], "the٣the")
    assert [each.code for each in report.findings if each.code in CAUSES] == ["pre-tokenization"]
    under = ["the٣the".encode()[slice(*token.span)].decode() for token in report.sides[1].tokens]
    assert under == ["the٣the"[start:end] for start, end in other.encode("the٣the", add_special_tokens=False).offsets]


def test_a_special_token_that_a_wordpiece_model_finds_is_a_piece_like_any():
    one, other = build(family("wordpiece")), build(family("wordpiece"))
    other.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    assert list(causes([one, other], "the <s>", parse_special=False)) == ["pre-tokenization"]


def test_a_token_that_one_side_lacks_is_not_also_blamed_for_its_flags():
    one, other = build(family("byte-level")), build(family("byte-level"))
    one.add_special_tokens([AddedToken("<gap>", lstrip=True, rstrip=True)])
    assert list(causes([one, other], "the\n<gap>\nflour")) == ["special-parsing"]


def test_the_edit_that_a_fix_names_is_the_one_that_mends():
    saved = json.loads(json.dumps(family("byte-level")))
    saved["model"]["merges"].remove(["h", "e"])
    [finding] = causes([build(family("byte-level")), build(saved)], "he").values()
    merge, index = re.search(r"add (.*) at /model/merges/(\d+)", finding.fix).groups()
    saved["model"]["merges"].insert(int(index), json.loads(merge))
    assert (finding.confidence, saved) == ("proved", family("byte-level"))


def test_a_fix_is_not_said_to_work_where_the_loader_would_ignore_it(tmp_path):
    lowered = build(changed(family("byte-level"), "case_changed", random.Random(0))[0])
    build(family("byte-level")).save(str(tmp_path / "tokenizer.json"))
    as_saved, rebuilt = (
        causes([lowered, f"transformers:{tmp_path},class={name}"], "Mix")["normalization"]
        for name in ("PreTrainedTokenizerFast", "GPT2Tokenizer")
    )
    assert ("they agree here" in as_saved.message, "they agree here" in rebuilt.message) == (True, False)
    assert ("class=PreTrainedTokenizerFast" in as_saved.fix, "class=PreTrainedTokenizerFast" in rebuilt.fix) == (
        False,
        True,
    )
