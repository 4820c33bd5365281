"""Faults in a model folder's small files, which no single text shows. The library judges the saved copy."""

import json
import shutil

import pytest
from tokenizers import Tokenizer, normalizers
from transformers import AutoTokenizer, GenerationConfig

import inspector
from inspector.engines.resolving import SAMPLES
from tests.helpers.chats import END, MESSAGES, PLAIN, chat_model
from tests.helpers.repairs import edit_json, mended
from tests.helpers.support import PAIR

pytestmark = pytest.mark.slow
TOOLS = [{"type": "function", "function": {"name": "bake", "description": "Bake it.", "parameters": {}}}]


@pytest.fixture
def good(tmp_path):
    """A model with a token of its own for each role."""
    chat_model(folder := tmp_path / "good", PLAIN)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_special_tokens({"bos_token": "<|go|>", "eos_token": "<|done|>", "pad_token": "<|pad|>"})
    tokenizer.chat_template = "{{ bos_token }}" + PLAIN
    tokenizer.save_pretrained(folder)
    ids = {f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in ("bos", "eos", "pad")}
    edit_json(folder / "generation_config.json", **ids)
    edit_json(folder / "config.json", text_config=ids)
    return folder


@pytest.fixture
def bad(good):
    return shutil.copytree(good, good.with_name("bad"))


def read(path):
    return json.loads(path.read_text())


@pytest.mark.parametrize("roles", [["pad"], ["bos"], ["eos", "pad"]])
def test_a_lost_role_is_restored(good, bad, tmp_path, roles):
    edit_json(bad / "tokenizer_config.json", **{f"{role}_token": None for role in roles})
    report = mended([good, bad], tmp_path / "mended")
    wanted, copy = (AutoTokenizer.from_pretrained(folder) for folder in (good, report.saved))
    assert (report.passed, copy.special_tokens_map) == (True, wanted.special_tokens_map)
    assert [edit.keys for edit in report.edits] == [[f"{role}_token"] for role in roles]


def test_a_role_that_only_the_copy_has_is_no_fault(good, bad):
    edit_json(good / "tokenizer_config.json", pad_token=None)
    assert inspector.audit([good, bad]).passed


def test_wrong_ids_in_the_models_configs(good, bad, tmp_path):
    edit_json(bad / "generation_config.json", bos_token_id=0)
    edit_json(bad / "config.json", text_config=read(bad / "config.json")["text_config"] | {"eos_token_id": 0})
    report = mended([good, bad], tmp_path / "mended")
    assert (report.passed, len(report.edits)) == (True, 2)
    for name in ("config.json", "generation_config.json"):
        assert read(tmp_path / "mended" / name) == read(good / name)


@pytest.mark.parametrize("in_configs_too", [True, False])
def test_the_configs_name_the_right_ids_after_tokens_are_renumbered(good, bad, tmp_path, in_configs_too):
    saved, ids = read(bad / "tokenizer.json"), read(bad / "generation_config.json")
    start, end = saved["added_tokens"][1:3]
    start["content"], end["content"] = end["content"], start["content"]
    edit_json(bad / "tokenizer.json", **saved)
    if in_configs_too:
        swapped = ids | {"bos_token_id": ids["eos_token_id"], "eos_token_id": ids["bos_token_id"]}
        edit_json(bad / "generation_config.json", **swapped)
    report = mended([good / "tokenizer.json", bad], tmp_path / "mended")
    copy, generation = AutoTokenizer.from_pretrained(report.saved), GenerationConfig.from_pretrained(report.saved)
    assert copy.eos_token_id == generation.eos_token_id == ids["eos_token_id"]
    assert copy.bos_token_id == generation.bos_token_id == ids["bos_token_id"]
    assert report.passed


def test_a_token_that_only_added_tokens_json_has(good, bad, tmp_path):
    edit_json(bad / "added_tokens.json", **{"<extra>": len(AutoTokenizer.from_pretrained(good))})
    assert "<extra>" in AutoTokenizer.from_pretrained(bad).get_vocab()
    report = mended([good, bad], tmp_path / "mended", only=["added-tokens"])
    assert AutoTokenizer.from_pretrained(report.saved).get_vocab() == AutoTokenizer.from_pretrained(good).get_vocab()


@pytest.mark.parametrize(
    ("old", "new"), [("in messages", "in messages[-50:]"), ("message.content", "message.content | trim")]
)
def test_a_template_that_differs_only_on_a_rare_chat(good, bad, tmp_path, old, new):
    wanted = (good / "chat_template.jinja").read_text()
    (bad / "chat_template.jinja").write_text(wanted.replace(old, new))
    assert AutoTokenizer.from_pretrained(mended([good, bad], tmp_path / "mended").saved).chat_template == wanted


def test_a_template_that_is_only_written_differently_gets_a_note(good, bad):
    (bad / "chat_template.jinja").write_text("{# A remark. #}" + (good / "chat_template.jinja").read_text())
    report = inspector.fix([good, bad])
    [note] = [finding for finding in report.findings if finding.code == "template"]
    assert (report.passed, report.edits, note.severity) == (True, [], "info")
    assert "A remark" in note.message


@pytest.mark.parametrize("as_files", [True, False])
@pytest.mark.parametrize("owner", ["good", "bad"])
def test_a_template_for_tools_that_only_one_side_has(good, bad, tmp_path, owner, as_files):
    plain = (good / "chat_template.jinja").read_text()
    for_tools = "{{ tools | tojson }}" + plain
    if as_files:
        (folder := tmp_path / owner / "additional_chat_templates").mkdir()
        (folder / "tool_use.jinja").write_text(for_tools)
    else:
        for folder in (good, bad):
            (folder / "chat_template.jinja").unlink()
            edit_json(folder / "tokenizer_config.json", chat_template=plain)
        named = [{"name": "default", "template": plain}, {"name": "tool_use", "template": for_tools}]
        edit_json(tmp_path / owner / "tokenizer_config.json", chat_template=named)
    report = mended([good, bad], tmp_path / "mended")
    wanted, copy = (AutoTokenizer.from_pretrained(folder) for folder in (good, report.saved))
    for tools in (None, TOOLS):
        assert copy.apply_chat_template(MESSAGES, tools) == wanted.apply_chat_template(MESSAGES, tools)
    assert (report.passed, len(report.edits)) == (True, 1)


def test_padding_that_only_a_batch_shows(tmp_path):
    original = Tokenizer.from_file(str(SAMPLES / "original.json"))
    (padding := Tokenizer.from_str(original.to_str())).enable_padding(pad_token=END)
    padding.save(str(tmp_path / "port.json"))
    copy = Tokenizer.from_file(mended([PAIR[0], tmp_path / "port.json"], tmp_path / "mended.json").saved)
    batch = ["Mix", "Mix the flour"]
    assert [each.ids for each in copy.encode_batch(batch)] == [each.ids for each in original.encode_batch(batch)]


def test_the_advice_for_a_config_that_spells_special_tokens_works(good, bad):
    edit_json(bad / "tokenizer_config.json", split_special_tokens=True)
    [finding] = [each for each in inspector.compare([bad], "<|done|>").findings if each.code == "loader-override"]
    assert finding.fix == "Set split_special_tokens to false in tokenizer_config.json."
    edit_json(bad / "tokenizer_config.json", split_special_tokens=False)
    assert inspector.compare([good, bad], "<|done|>").passed


@pytest.mark.parametrize("legacy", [True, False])
def test_the_advice_for_a_space_after_special_tokens_works(files, tmp_path, legacy):
    sides = [shutil.copytree(files / "spm", tmp_path / name) for name in ("good", "bad")]
    for folder, value in zip(sides, (legacy, not legacy), strict=True):
        edit_json(folder / "tokenizer_config.json", legacy=value)
    [finding] = [each for each in inspector.compare(sides, "Mix</s>it").findings if each.code == "prefix-space"]
    assert finding.fix.startswith(f"Set legacy to {json.dumps(legacy)} in B")


def test_the_advice_for_a_folder_with_no_tokenizer_json_works(files, tmp_path):
    reference = AutoTokenizer.from_pretrained(files / "spm").backend_tokenizer
    reference.normalizer = normalizers.Lowercase()
    reference.save(str(tmp_path / "reference.json"))
    sides, text = [tmp_path / "reference.json", files / "spm"], "Mix THE Flour"
    [finding] = [each for each in inspector.compare(sides, text).findings if each.code == "normalization"]
    assert finding.fix.startswith("B has no tokenizer.json")
    copy = AutoTokenizer.from_pretrained(mended(sides, tmp_path / "mended").saved)
    assert copy.encode(text, add_special_tokens=False) == reference.encode(text, add_special_tokens=False).ids
