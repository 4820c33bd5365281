"""Promises that one side breaks by itself, and what is by design."""

import copy
import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import inspector
from inspector.comparison.side import new_sides
from inspector.engines.base import Engine
from tests.helpers.changes import build
from tests.helpers.families import FAMILIES, family
from tests.helpers.support import DIVERGING, PAIR, SMOL, flags, run, texts


def alarms(sides, text, **options):
    findings = inspector.compare(sides, text, **options).findings
    return {each.code: each for each in findings if each.severity != "info"}


def edited(name, edit):
    saved = copy.deepcopy(family(name))
    edit(saved)
    return build(saved)


@settings(max_examples=60)
@given(st.sampled_from(FAMILIES), texts, st.booleans())
def test_a_sound_tokenizer_raises_no_alarm(name, text, add_special):
    found = alarms([build(family(name))], text, add_special=add_special)
    assert {each.kind for each in found.values()} <= {"unknown", "start, typed", "end, typed"}


@pytest.mark.usefixtures("gpt2")
def test_what_is_by_design_is_a_note():
    for model in ("google-bert/bert-base-uncased", "FacebookAI/roberta-base", "google-t5/t5-small"):
        report = inspector.compare([f"tokenizers:{model}", model], "The  Café, here!", add_special=True)
        assert {each.severity for each in report.findings} == {"info"}


@pytest.mark.usefixtures("gpt2")
def test_offsets_that_miss_their_token():
    finding = alarms(["transformers:FacebookAI/roberta-base,add_prefix_space=true"], "red</s>fox")["offsets"]
    assert (finding.span, finding.count) == ([7, 10], 1)
    assert 'reports 8–10, which is "ox"' in finding.message


@pytest.mark.usefixtures("gpt2")
def test_unicode_that_a_library_reads_otherwise_is_no_fault_of_its_own():
    """Punctuation that is newer than the library's tables, and a line end that only Unicode counts as one."""
    assert [each.kind for each in alarms(["tokenizers:google-bert/bert-base-uncased"], "a\u061d\u061eb").values()] == [
        "unknown"
    ]
    assert alarms(["tokenizers:google-t5/t5-small"], "a\x85b") == {}


def test_a_dropped_byte_is_an_error_and_an_unknown_token_a_warning():
    lacking = edited("byte-level", lambda saved: saved["model"]["vocab"].pop("Ą"))
    for text, span in (("the\x04 flour", [3, 4]), ("\x04", [0, 1])):
        finding = alarms([lacking], text)["text-lost"]
        assert (finding.severity, finding.span) == ("error", span)
    assert alarms([build(family("wordpiece"))], "the 🦊")["text-lost"].severity == "warning"
    assert alarms([build(family("wordpiece"))], "the <unk>") == {}


def test_a_check_that_all_sides_fail_alike_on_the_users_text_is_one_error():
    lacking = edited("byte-level", lambda saved: saved["model"]["vocab"].pop("Ą"))
    report = inspector.compare([lacking, lacking], "\x04")
    [finding] = [each for each in report.findings if each.code == "text-lost"]
    assert (finding.severity, finding.sides, report.passed) == ("error", [0, 1], False)
    assert alarms([lacking, build(family("byte-level"))], "\x04")["text-lost"].severity == "error"


def test_a_decoder_that_changes_the_text():
    def tidy(saved):
        step = {"type": "Replace", "pattern": {"String": " !"}, "content": "!"}
        saved["decoder"] = {"type": "Sequence", "decoders": [saved["decoder"], step]}

    finding = alarms([edited("byte-level", tidy)], "n != 0")["round-trip"]
    assert (finding.span, finding.message) == ([1, 2], 'It decodes to "n!= 0" where its tokens spell "n != 0".')
    assert "clean_up_tokenization_spaces" in finding.fix


def test_the_clean_up_is_not_blamed_for_other_changes():
    def respell(saved):
        step = {"type": "Replace", "pattern": {"String": "ou"}, "content": "o"}
        saved["decoder"] = {"type": "Sequence", "decoders": [saved["decoder"], step]}

    assert "clean_up" not in alarms([edited("byte-level", respell)], "flour !!")["round-trip"].fix


def test_a_speech_models_decoder_merges_repeats_by_design(tmp_path):
    from transformers import Wav2Vec2CTCTokenizer

    pieces = ["<pad>", "<s>", "</s>", "<unk>", "|", *"ABFGOT"]
    (tmp_path / "vocab.json").write_text(json.dumps({piece: place for place, piece in enumerate(pieces)}))
    tokenizer, text = Wav2Vec2CTCTokenizer(tmp_path / "vocab.json"), "A FOOT  BAG"
    ids = tokenizer.encode(text)
    assert (tokenizer.decode(ids), tokenizer.decode(ids, group_tokens=False)) == ("A FOT BAG", text)
    [finding] = inspector.compare([tokenizer], text).findings
    assert (finding.code, finding.severity, finding.span) == ("round-trip", "info", [3, 4])
    assert "group_tokens=False" in finding.fix


@pytest.mark.usefixtures("gpt2")
@pytest.mark.parametrize("text", ["\u2603 [UNK]", "[UNK] a \u2603", "[ UNK ] \u2603"])
def test_ordinary_tokens_that_spell_a_marker_are_no_fault_of_decoding(text):
    from tokenizers import Tokenizer

    bert = Tokenizer.from_pretrained("google-bert/bert-base-cased")
    bert.encode_special_tokens = True
    tokens = bert.encode(text, add_special_tokens=False).tokens
    assert {"[UNK]", "[", "]"} <= set(tokens)
    assert "round-trip" not in alarms([bert], text, parse_special=False)


def test_a_piece_that_looks_up_to_another_id():
    def shadow(saved):
        saved["model"]["vocab"].append(list(saved["model"]["vocab"][10]))

    tokenizer = edited("unigram", shadow)
    assert new_sides([tokenizer])[0].ask(Engine.wrong_lookups, [9, 10]) == {10: tokenizer.get_vocab_size() - 1}


def test_a_character_that_breaks_when_streamed_is_shown():
    [finding] = inspector.compare([PAIR[0]], "aé").findings
    assert (finding.code, finding.severity, finding.span) == ("round-trip", "info", [1, 3])
    assert '"<C3>" | "<A9>"' in finding.message


def test_a_doubled_marker():
    bert = build(family("wordpiece"))
    assert "starts with" in alarms([bert], "<s>the", add_special=True)["duplicate-marker"].message
    assert "ends with" in alarms([bert], "the</s>", add_special=True)["duplicate-marker"].message
    assert alarms([bert], "<s>the</s>") == alarms([bert], "", add_special=True) == {}


def test_the_join_of_prompt_and_completion():
    finding = alarms([PAIR[0]], "é the flour", split_at=6)["join-boundary"]
    assert finding.span == [6, 12]
    assert "4 tokens for the prompt and 3 for the completion, but 4 for the whole" in finding.message
    assert '" flour"' in finding.message
    clean = inspector.compare([PAIR[0]], "é the flour", split_at=5)
    assert clean.passed
    assert "3 tokens for the prompt and 1 for the completion make up the 4" in clean.sides[0].notes[-1]
    status, _, said = run("compare", *flags(PAIR[0]), "abc", "--split-at", "4")
    assert (status, "Give 0 to 3" in said) == (2, True)


@pytest.mark.usefixtures("gpt2")
def test_a_loader_that_drops_a_step():
    assert alarms([SMOL], DIVERGING)["loader-override"].severity == "error"
    finding = alarms([SMOL], "Hello")["loader-override"]
    assert finding.severity == "warning"
    assert not inspector.compare([SMOL, f"tokenizers:{SMOL}"], finding.witness).agree
    assert alarms(["openai-community/gpt2", "openai-community/gpt2,add_prefix_space=true"], " a") == {}


def test_ids_that_depart_from_the_config(files, tmp_path):
    shutil.copy(files / "spm" / "tokenizer.model", tmp_path)
    added = {"2": {"content": "<|end|>", "special": True}}
    config = {"tokenizer_class": "LlamaTokenizer", "eos_token": "<|end|>", "added_tokens_decoder": added}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    (tmp_path / "config.json").write_text('{"model_type": "llama", "vocab_size": 380}')
    finding = alarms([tmp_path], "a<|end|>")["declared-id"]
    assert finding.span == [1, 8]
    assert "the id 380, past the model's vocab_size of 380, though tokenizer_config.json declares 2" in finding.message


def test_a_check_that_could_not_run_is_listed():
    report = inspector.compare([PAIR[0], "ids:[1]"], "!", split_at=0)
    not_run = {(each.code, each.side) for each in report.not_run}
    assert not_run == {("offsets", 1), ("round-trip", 1), ("join-boundary", 1), ("declared-id", 1)}


@pytest.mark.usefixtures("gpt2")
def test_unknown_words_are_placed_by_the_librarys_own_punctuation():
    from tokenizers import Tokenizer

    bert = Tokenizer.from_pretrained("google-bert/bert-base-uncased")
    for text in ("a\u2e56 \u2e56", "a\u2e56 a", "x\u061d y\u2e4f. \u2e5d"):  # marks that are newer than its tables
        report = inspector.compare([bert], text)
        assert report.passed
        spans = [
            (len(text.encode()[:start].decode()), len(text.encode()[:end].decode()))
            for start, end in (token.span for token in report.sides[0].tokens)
        ]
        assert spans == bert.encode(text, add_special_tokens=False).offsets


@pytest.mark.parametrize("model", ["google-t5/t5-small", "google-bert/bert-base-uncased"])
@pytest.mark.usefixtures("gpt2")
def test_an_added_token_that_breaks_words_is_named_with_the_real_decoded_text(model):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    tokenizer.add_tokens(["Quillon"])
    decoded = tokenizer.decode(tokenizer.encode("six Quillons", add_special_tokens=False))
    found = {each.kind: each for each in inspector.compare([tokenizer], "six Quillons").findings}
    assert found["added-token"].severity == "warning"
    assert '"quillon"' in found["added-token"].message.lower()
    assert f'"{decoded}"' in found["added-token"].message
    assert "streaming-spaces" in {each.kind for each in inspector.compare([tokenizer], "six seven").findings}


@pytest.mark.parametrize("kind", FAMILIES)
@settings(max_examples=25)
@given(words=st.lists(st.sampled_from(["u", "v", "the", "mixes", "a a", "€", ",", "🦊"]), min_size=8, max_size=12))
def test_a_side_that_keeps_the_end_of_a_text_has_no_other_fault(kind, words):
    whole, cut, text = build(family(kind)), build(family(kind)), " ".join(words)
    cut.enable_truncation(5, direction="left")
    report = inspector.compare([whole, cut], text)
    errors = {(found.code, found.kind) for found in report.findings if found.severity == "error"}
    assert errors <= {("truncation", "cut-off"), ("text-lost", "cut-off")}
    assert ("truncation", "cut-off") in errors
    one, other = ([token.span for token in side.tokens if token.span] for side in report.sides)
    assert one[1 - len(other) :] == other[1:]


@pytest.mark.parametrize("prefix", ["tokenizers:", "transformers:"])
def test_two_pieces_with_one_id(tmp_path, prefix):
    saved = json.loads(json.dumps(family("wordpiece")))
    saved["model"]["vocab"]["zorb"] = shared = saved["model"]["vocab"]["the"]
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast"}')
    report = inspector.compare([f"{prefix}{tmp_path}"], "Mix")
    assert [found.summary for found in report.findings if found.kind == "shared"] == [
        f'"the" and "zorb" have the same id, {shared}.'
    ]
    assert not report.passed


def test_a_missing_piece_is_named_with_its_mark():
    port = json.loads(json.dumps(family("wordpiece")))
    port["model"]["vocab"]["[unused0]"] = port["model"]["vocab"].pop("##th")
    report = inspector.compare([build(family("wordpiece")), build(port)], "ath")
    assert 'B has no piece "##th"' in next(found.message for found in report.findings if found.is_cause)


def test_a_left_cut_is_named_as_that_on_a_text_that_repeats_and_beside_padding():
    whole, cut = (build(family("byte-level")) for _ in range(2))
    cut.enable_truncation(4, direction="left")
    cut.enable_padding(length=6)
    [found] = [
        each for each in inspector.compare([whole, cut], "é" * 9).findings if each.is_cause and each.kind == "cut-off"
    ]
    assert "keeps the last 4 tokens" in found.message and "set truncation to" in found.fix


def test_no_advice_gives_a_piece_an_id_that_another_keeps():
    port = json.loads(json.dumps(family("wordpiece")))
    vocab = port["model"]["vocab"]
    vocab["zorb"], vocab["the"] = vocab["the"], len(vocab)
    [found] = [
        each for each in inspector.compare([build(family("wordpiece")), build(port)], "the").findings if each.is_cause
    ]
    assert 'First move or remove "zorb"' in found.fix and "/model/vocab" not in found.fix
