"""Each kind of repair, judged by the real library on the saved copy."""

import json
import random
import shutil

import gguf
import pytest
import sentencepiece
import tiktoken
from tokenizers import Tokenizer
from transformers import AutoTokenizer, GPT2Tokenizer

import inspector
from inspector.comparison.side import new_sides
from inspector.engines.resolving import SAMPLES
from inspector.model.notation import from_byte_level
from inspector.runtime.jobs import Progress
from inspector.workflows.fix import FixRequest, fix
from tests.helpers.changes import CHANGES, build, changed
from tests.helpers.chats import END, MESSAGES, PLAIN, chat_model
from tests.helpers.families import LINES, family
from tests.helpers.gguf_files import write_model
from tests.helpers.repairs import edit_json, mended
from tests.helpers.support import DIVERGING, PAIR

AWKWARD = ["  a  b ", " <s> x </s> ", "ﬁ é ß § ’ — &amp; ... colour\r\n``", "IT'S 12345 🦊", "<think> [NOTE] <tool_7>"]
TEXTS = [*LINES, *AWKWARD, "".join(LINES) * 3]


def assert_same(one, other, texts=TEXTS):
    for text in texts:
        assert (ids := one.encode(text).ids) == other.encode(text).ids, text
        assert one.decode(ids, False) == other.decode(ids, False)


def seeded(saved, names, seed):
    chance = random.Random(seed)
    for name in names:
        saved = changed(saved, name, chance)[0]
    return saved


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("byte-level", ["ids_shifted", "merge_missing", "case_changed"]),
        ("byte-level", ["merge_moved", "pattern_changed", "special_strips"]),
        ("byte-level", ["special_strips", "padding_saved", "prefix_changed"]),
        ("lookup", ["lookup_changed", "special_unlisted", "spaces_changed"]),
        ("byte-fallback", ["fallback_off", "marker_added", "ids_swapped"]),
        ("unigram", ["ids_swapped", "form_changed", "decoder_changed"]),
        ("wordpiece", ["piece_missing", "split_dropped", "truncation_saved"]),
    ],
)
def test_three_changes_at_once(tmp_path, kind, names):
    original = build(family(kind))
    original.save(str(tmp_path / "original.json"))
    (tmp_path / "port.json").write_text(json.dumps(seeded(family(kind), names, 0)))
    report = mended([tmp_path / "original.json", tmp_path / "port.json"], tmp_path / "mended.json")
    pieces = [original.decode([token_id]) for token_id in range(original.get_vocab_size())]
    assert_same(original, Tokenizer.from_file(report.saved), [*TEXTS, *pieces])
    assert {edit.code for edit in report.edits} <= {CHANGES[name][0] for name in names}
    assert any("embedding rows moved" in warning for warning in report.warnings) == any(
        name.startswith("ids_") for name in names
    )


def test_lookup_of_a_piece_whose_merge_never_happens(tmp_path):
    """The definitions' part of the audit must find it, since there is no time for the rest."""
    saved = json.loads(json.dumps(family("byte-level")))
    for piece, merge in (("qz", ["q", "z"]), ("zx", ["z", "x"]), ("qzx", ["q", "zx"])):
        saved["model"]["vocab"][piece] = len(saved["model"]["vocab"])
        saved["model"]["merges"].append(merge)
    for name, looks_up in (("original", True), ("port", False)):
        (tmp_path / name).write_text(json.dumps(saved | {"model": saved["model"] | {"ignore_merges": looks_up}}))
    report = mended([tmp_path / "original", tmp_path / "port"], tmp_path / "mended")
    assert Tokenizer.from_file(report.saved).encode("qzx").tokens == ["qzx"]


def test_towards_tiktoken(tmp_path):
    """Its pattern means something else to tokenizers, and its special token follows a hole in the ids."""
    saved = json.loads((SAMPLES / "port.json").read_text())
    ranks = {from_byte_level(piece): each for piece, each in saved["model"]["vocab"].items() if piece != END}
    pattern = r"\p{N}{1,2}+| ?\p{L}++|\s++$|\s|[^\s\p{L}\p{N}]+"
    reference = tiktoken.Encoding(
        "own", pat_str=pattern, mergeable_ranks=ranks, special_tokens={END: 0, "<|x|>": 9_000}
    )
    (tmp_path / "port.json").write_text(json.dumps(seeded(saved, ["merge_missing", "merge_moved"], 0)))
    report = mended([reference, tmp_path / "port.json"], tmp_path / "mended.json")
    copy = Tokenizer.from_file(report.saved)
    for text in [*TEXTS, "a <|x|> 123456  \n  \nb  ", *(data.decode(errors="replace") for data in ranks)]:
        assert copy.encode(text).ids == reference.encode(text, allowed_special="all")
    assert "9,001 embedding rows" in str(report.warnings)


def test_a_folder_towards_sentencepiece(files, tmp_path):
    report = mended([f"sentencepiece:{files}/spm", files / "spm"], tmp_path / "mended")
    reference = sentencepiece.SentencePieceProcessor(model_file=str(files / "spm" / "tokenizer.model"))
    before, after = (AutoTokenizer.from_pretrained(folder) for folder in (files / "spm", report.saved))
    for text in [*LINES, " a  b", "  "]:
        assert after.encode(text, add_special_tokens=False) == reference.encode(text)
    assert (after.special_tokens_map, after.encode("a")) == (before.special_tokens_map, before.encode("a"))
    # SentencePiece matches <tool> inside its model, so it alone adds no space after it.
    assert (report.passed, [left.code for left in report.unmended]) == (False, ["special-parsing", "prefix-space"])


def test_markers_renamed_only_in_the_config(files, tmp_path):
    shutil.copytree(files / "spm", model := tmp_path / "model")
    declared = {"1": {"content": "<|start|>", "special": True}, "2": {"content": "<|stop|>", "special": True}}
    edit_json(
        model / "tokenizer_config.json", bos_token="<|start|>", eos_token="<|stop|>", added_tokens_decoder=declared
    )
    report = mended([model], tmp_path / "mended")
    assert AutoTokenizer.from_pretrained(report.saved).convert_tokens_to_ids(["<|start|>", "<|stop|>"]) == [1, 2]
    assert sentencepiece.SentencePieceProcessor(model_file=f"{report.saved}/tokenizer.model").eos_id() == 2


def test_a_loader_that_overrides_its_file_and_the_weights(tmp_path):
    chat_model(model := tmp_path / "model", None, "original")
    edit_json(model / "tokenizer_config.json", tokenizer_class="GPT2Tokenizer")
    (model / "model.safetensors").write_bytes(weights := random.Random(0).randbytes(100_000))
    report = mended([model], tmp_path / "bare")
    wanted = Tokenizer.from_file(str(model / "tokenizer.json")).encode(DIVERGING).ids
    assert AutoTokenizer.from_pretrained(report.saved).encode(DIVERGING) == wanted
    assert [warning for warning in report.warnings if "particular to GPT2Tokenizer" in warning]
    assert sorted(path.name for path in (tmp_path / "bare").iterdir()) == ["tokenizer.json", "tokenizer_config.json"]
    mended([model], tmp_path / "whole", with_weights=True)
    assert (tmp_path / "whole" / "model.safetensors").read_bytes() == weights
    with pytest.raises(inspector.InspectorError, match="inside the folder"):
        inspector.fix([model], save=model / "mended")


@pytest.fixture
def chatting(tmp_path):
    """A model that ends its replies with <|done|>, and a copy that stops on another token."""
    chat_model(good := tmp_path / "good", None)
    tokenizer = AutoTokenizer.from_pretrained(good)
    tokenizer.add_special_tokens({"eos_token": "<|done|>", "additional_special_tokens": ["<|done|>"]})
    tokenizer.chat_template = PLAIN.replace("eos_token", "'<|done|>'")
    tokenizer.save_pretrained(good)
    edit_json(good / "generation_config.json", eos_token_id=tokenizer.eos_token_id)
    shutil.copytree(good, bad := tmp_path / "bad")
    edit_json(bad / "tokenizer_config.json", eos_token=END)
    edit_json(bad / "generation_config.json", eos_token_id=0)
    return good, bad, tokenizer


def test_roles_stop_ids_and_the_template(chatting, tmp_path):
    good, bad, wanted = chatting
    (bad / "chat_template.jinja").write_text(wanted.chat_template.replace("[", "("))
    report = mended([good, bad], tmp_path / "mended")
    copy = AutoTokenizer.from_pretrained(report.saved)
    assert (copy.eos_token, copy.apply_chat_template(MESSAGES)) == ("<|done|>", wanted.apply_chat_template(MESSAGES))
    assert json.loads((tmp_path / "mended" / "generation_config.json").read_text())["eos_token_id"] == copy.eos_token_id
    assert (report.passed, len(report.edits)) == (True, 3)


def test_a_missing_template_is_restored(chatting, tmp_path):
    good, bad, wanted = chatting
    (bad / "chat_template.jinja").unlink()
    copy = AutoTokenizer.from_pretrained(mended([good, bad], tmp_path / "mended").saved)
    assert copy.apply_chat_template(MESSAGES) == wanted.apply_chat_template(MESSAGES)


def test_a_wrong_setting_is_reset_and_not_hidden_by_another_class(tmp_path):
    chat_model(model := tmp_path / "model", None)
    edit_json(model / "tokenizer_config.json", tokenizer_class="GPT2Tokenizer", add_prefix_space=True)
    saved = json.loads((model / "tokenizer.json").read_text())
    (model / "tokenizer.json").write_text(json.dumps(seeded(saved, ["merge_missing"], 0)))
    report = mended([PAIR[1], model], tmp_path / "mended")
    assert [edit.keys[0] for edit in report.edits] == ["model", "add_prefix_space"]
    assert GPT2Tokenizer.from_pretrained(report.saved).encode(LINES[0]) == build(saved).encode(LINES[0]).ids


def test_a_model_that_would_not_stop(chatting, tmp_path):
    _, bad, wanted = chatting
    assert mended([bad], tmp_path / "mended").passed
    stops = json.loads((tmp_path / "mended" / "generation_config.json").read_text())["eos_token_id"]
    assert stops == [0, wanted.eos_token_id]


def test_truncation_left_on(tmp_path):
    (tokenizer := build(family("byte-level"))).enable_truncation(8)
    tokenizer.save(str(tmp_path / "port.json"))
    assert_same(
        build(family("byte-level")), Tokenizer.from_file(mended([tmp_path / "port.json"], tmp_path / "a").saved)
    )


def fields_and_tensors(path):
    reader = gguf.GGUFReader(path)
    fields = {key: field.contents() for key, field in reader.fields.items() if not key.startswith("GGUF.")}
    return fields, {tensor.name: (tensor.shape.tolist(), tensor.data.tobytes()) for tensor in reader.tensors}


@pytest.mark.usefixtures("llama_cpp")
def test_a_gguf(tmp_path):
    saved = json.loads((SAMPLES / "port.json").read_text())
    saved["model"]["vocab"]["<|tool|>"] = len(saved["model"]["vocab"])
    with_tool = saved | {
        "added_tokens": [*saved["added_tokens"], {"content": "<|tool|>", "id": len(saved["model"]["vocab"]) - 1}]
    }
    good = write_model(tmp_path / "good.gguf", with_tool, "smollm", template=PLAIN)
    bad = write_model(tmp_path / "bad.gguf", saved, "qwen2", template=PLAIN.replace("[", "(("), eos=5, add_bos=False)
    report = mended([good, bad], tmp_path / "mended.gguf")
    assert fields_and_tensors(report.saved) == fields_and_tensors(good)
    assert len(report.edits) == 5


@pytest.mark.usefixtures("llama_cpp")
def test_a_ggufs_split_is_found_from_a_tokenizer_json(tmp_path):
    saved = json.loads((SAMPLES / "original.json").read_text())
    report = mended([PAIR[0], write_model(tmp_path / "bad.gguf", saved, None, add_bos=False)], tmp_path / "mended.gguf")
    assert fields_and_tensors(report.saved)[0]["tokenizer.ggml.pre"] == "smollm"


@pytest.mark.usefixtures("llama_cpp")
def test_of_equal_splits_the_commonest_wins_however_it_decodes(gpt2, tmp_path):
    bad = write_model(tmp_path / "bad.gguf", json.loads((gpt2 / "tokenizer.json").read_text()), "qwen2")
    report = inspector.fix([f"tiktoken:{gpt2}", bad])
    assert [edit.new for edit in report.edits] == ["gpt-2"]


@pytest.mark.usefixtures("llama_cpp")
def test_stopping_while_tensors_are_copied_leaves_nothing(tmp_path):
    class Stopping(Progress):
        def update(self, share, line):
            if line.startswith("Copying"):
                self.stop.set()

    saved = json.loads((SAMPLES / "original.json").read_text())
    large = write_model(tmp_path / "large.gguf", saved, ballast_gigabytes=40, add_bos=False)
    report = fix(FixRequest(new_sides([PAIR[0], str(large)]), 0.3, save=tmp_path / "mended.gguf"), Stopping())
    assert (report.passed, report.body.saved, len(report.body.edits)) == (False, None, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["large.gguf"]


@pytest.mark.parametrize(("holder", "is_mended"), [("[unused0]", True), ("zorb", False)])
def test_no_id_is_given_to_two_pieces(tmp_path, holder, is_mended):
    """Another piece holds the id of the one that the port lacks. Only a placeholder makes way."""
    port = json.loads(json.dumps(original := family("wordpiece")))
    port["model"]["vocab"][holder] = port["model"]["vocab"].pop("the")
    port["normalizer"]["lowercase"] = False
    for name, saved in (("original", original), ("port", port)):
        (tmp_path / f"{name}.json").write_text(json.dumps(saved))
    report = mended([tmp_path / "original.json", tmp_path / "port.json"], tmp_path / "mended.json")
    vocab = json.loads((tmp_path / "mended.json").read_text())["model"]["vocab"]
    assert vocab == (original if is_mended else port)["model"]["vocab"]
    assert report.passed == is_mended
    assert is_mended or "--only segmentation" in report.unmended[0].reason
