import hashlib
import json
import shutil
import subprocess
import sys

import pytest
import sentencepiece
import tokenizers
from tiktoken_ext import openai_public

import inspector
from inspector.engines.rank_tables import PRESETS
from tests.helpers.support import DIVERGING, PAIR, SMOL, answering, flags, run, side

TEXT = "if x != y:\r\n\tnaïve 東京 🦊 it's 3.14159<|endoftext|>"


def test_three_libraries_agree_on_gpt2(gpt2):
    report = inspector.compare(
        [f"{each}:openai-community/gpt2" for each in ("transformers", "tokenizers", "tiktoken")], TEXT
    )
    assert report.agree
    assert report.sides[0].ids == tokenizers.Tokenizer.from_file(str(gpt2 / "tokenizer.json")).encode(TEXT).ids
    assert {(each.decoded, each.commit, each.vocabulary_size) for each in report.sides} == {(TEXT, gpt2.name, 50257)}
    assert [each.tokens[-1].kind for each in report.sides] == ["special"] * 3
    assert not any(path.suffix in (".safetensors", ".bin", ".onnx") for path in gpt2.rglob("*"))


@pytest.mark.usefixtures("gpt2")
def test_the_opening_example_differs():
    report = inspector.compare([f"tokenizers:{SMOL}", SMOL], "\n\n1")
    assert [each.ids for each in report.sides] == [[1116, 33], [198, 198, 33]]


@pytest.mark.parametrize("engine", ["transformers", "tokenizers", "tiktoken"])
def test_a_sides_own_switch_overrides_the_setting(gpt2, engine):
    spelled = [27, 91, 437, 1659, 5239, 91, 29]
    specs = [f"{engine}:{gpt2}", f"{engine}:{gpt2},parse_special=true"]
    assert [each.ids for each in inspector.compare(specs, "<|endoftext|>", parse_special=False).sides] == [
        spelled,
        [50256],
    ]


@pytest.mark.parametrize(
    ("source", "engine"),
    [
        ("tokenizer.json", "tokenizers"),
        ("ranks.model,preset=gpt2", "tiktoken"),
        ("vocab.json", "tiktoken"),
        ("tekken.json", "tiktoken"),
        ("spm/tokenizer.model", "sentencepiece"),
        ("spm", "transformers"),
    ],
)
def test_content_decides_the_engine(files, monkeypatch, source, engine):
    monkeypatch.chdir(files)
    result = side(source, "the flour")
    assert (result.error, result.spec, result.decoded) == (None, f"{engine}:./{source}", "the flour")


def test_files_of_one_tokenizer_agree(files):
    specs = [
        f"{files}/tokenizer.json",
        f"{files}/vocab.json",
        f"{files}/ranks.model,preset=gpt2,special=<|endoftext|>:0",
    ]
    assert inspector.compare(specs, TEXT + DIVERGING).agree


def test_tekken_puts_special_ids_first_and_cuts_the_rest(files):
    result = side(files / "tekken.json", "[INST]!<SPECIAL_25>")
    assert (result.ids, result.vocabulary_size) == ([3, 30, 25], 400)


def test_sentencepiece_gives_the_librarys_ids(files):
    processor = sentencepiece.SentencePieceProcessor(model_file=str(files / "spm/tokenizer.model"))
    assert side(f"sentencepiece:{files}/spm,add_bos=true", TEXT).ids == processor.encode(TEXT, add_bos=True)


def test_tiktoken_names(gpt2, tmp_path):
    # The Hub's files have the hashes that tiktoken expects, so they can seed its cache.
    for name, copy in (("vocab.bpe", "merges.txt"), ("encoder.json", "vocab.json")):
        address = f"https://openaipublic.blob.core.windows.net/gpt-2/encodings/main/{name}"
        shutil.copy(gpt2 / copy, tmp_path / hashlib.sha1(address.encode()).hexdigest())
    specs = flags("gpt-2", "gpt2", "tiktoken:gpt2,special=<|x|>:60000")
    _, output, _ = run("compare", *specs, "Hello<|x|>", "--format", "json", TIKTOKEN_CACHE_DIR=str(tmp_path))
    sides = json.loads(output)["sides"]
    assert [each["spec"].partition(",")[0] for each in sides] == [
        "tiktoken:gpt-2",
        "transformers:gpt2",
        "tiktoken:gpt2",
    ]
    assert sides[0]["ids"] == sides[1]["ids"]
    assert sides[2]["ids"] == [15496, 60000]


@pytest.mark.parametrize(
    ("preset", "name"), [("gpt2", "r50k_base"), ("cl100k", "cl100k_base"), ("o200k", "o200k_base")]
)
def test_presets_are_tiktokens_own(monkeypatch, preset, name):
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: {})  # the ranks would be a download
    own = getattr(openai_public, name)()
    assert (PRESETS[preset].pattern, PRESETS[preset].special) == (own["pat_str"], own["special_tokens"])


@pytest.mark.parametrize("preset", ["llama3.1", "llama3.2", "llama3.3"])
def test_later_llama_presets_know_the_renamed_markers(files, preset):
    text = "<|finetune_right_pad_id|><|eom_id|><|python_tag|>"
    assert side(f"{files}/ranks.model,preset={preset}", text).ids == [128004, 128008, 128010]


def test_the_llama4_preset_numbers_its_markers_as_meta_does(files):
    """The ids are those of llama-models 0.3.0."""
    wanted = {
        "<|begin_of_text|>": 200000,
        "<|eot|>": 200008,
        "<|finetune_right_pad|>": 200018,
        "<|image_start|>": 200080,
        "<|patch|>": 200092,
        "<|reasoning_thinking_end|>": 201143,
        "<|reserved_special_token_903|>": 202047,
    }
    assert side(f"{files}/ranks.model,preset=llama4", "".join(wanted)).ids == list(wanted.values())


def test_an_edited_file_is_read_again(files, tmp_path):
    path = shutil.copy(files / "ranks.model", tmp_path)
    before = side(f"{path},preset=gpt2", " the").ids
    (tmp_path / "ranks.model").write_text("".join((files / "ranks.model").read_text().splitlines(True)[:256]))
    assert (len(before), len(side(f"{path},preset=gpt2", " the").ids)) == (1, 4)


@pytest.mark.parametrize("name", ["tokenizer.json", "ranks.model", "vocab.json", "tekken.json"])
def test_files_saved_on_windows_read_the_same(files, tmp_path, name):
    for each in (name, "merges.txt"):
        (tmp_path / each).write_bytes(b"\xef\xbb\xbf" + (files / each).read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    options = ",preset=gpt2" * (name == "ranks.model")
    assert inspector.compare([f"{files / name}{options}", f"{tmp_path / name}{options}"], DIVERGING).agree


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("./absent.json", "no file or folder"),
        ("./cut.json", "damaged or cut short"),
        ("./cut.model", "Check that its files are whole"),
        ("./empty.json", "is empty"),
        ("./page.json", "Fetch the raw file"),
        ("./pointer.json", "git lfs pull"),
        ("./config/config.json", "not a tokenizer by itself"),
        ("./config", "found no vocabulary"),
        ("./outside", "can name any file"),
        ("./versioned", "can name any file"),
        ("sentencepiece:./config", "needs a SentencePiece model"),
        ("sentencepiece:{files}/ranks.model", "is a rank file, which sentencepiece can't load. Use tiktoken:"),
        ("{files}/ranks.model", ",preset=NAME"),
        ("{files}/ranks.model,preset=lama3", "Did you mean llama3"),
        ("{files}/ranks.model,pattern=(", "can't compile"),
        ("{files}/ranks.model,preset=gpt2,special=<x>:5", "free id"),
        ("{files}/spm/tokenizer.model,add_bso=true", "Did you mean add_bos"),
        ("{files}/spm,class=pipeline", "no tokenizer class"),
        ("tiktoken:cl100k_bse", "Did you mean cl100k_base"),
        ("a/b,token=hf_secret", "hf auth login"),
        ('a/b,token="x,hf_secret"', "hf auth login"),
        pytest.param("://" * 300_000, "over 20,000 characters", id="too long"),
    ],
)
def test_a_side_that_will_not_load_costs_only_its_lane(files, tmp_path, monkeypatch, spec, message):
    monkeypatch.chdir(tmp_path)
    contents = {
        "cut.json": (files / "tokenizer.json").read_bytes()[:3000],
        "cut.model": (files / "spm/tokenizer.model").read_bytes()[:3001],
        "versioned/tokenizer_config.json": b'{"fast_tokenizer_files": ["../tokenizer.1.0.0.json"]}',
        "empty.json": b"",
        "page.json": b"<!doctype html>",
        "pointer.json": b"version https://git-lfs.github.com/spec/v1\n",
        "config/config.json": b'{"model_type": "gpt2"}',
        "outside/tokenizer_config.json": json.dumps({"vocab": str(files / "merges.txt")}).encode(),
    }
    for name, data in contents.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    report = inspector.compare([spec.replace("{files}", str(files)), PAIR[0]], "the")
    assert message in report.sides[0].error
    assert (report.sides[0].ids, report.agree) == (None, False)
    assert report.sides[1].ids
    assert "hf_secret" not in report.export("json")


@pytest.mark.usefixtures("gpt2")
def test_a_pair_that_tiktoken_cannot_hold_is_refused():
    assert "don't follow merge order" in side("tiktoken:FacebookAI/roberta-base", "x").error
    assert "lacks 21 of the 256 bytes" in side(f"tiktoken:{SMOL}", "x").error


def test_an_option_that_transformers_swallows_is_pointed_out(files):
    assert any("Did you mean add_prefix_space" in note for note in side(f"{files}/spm,add_prefix_spce=true", "x").notes)


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [(403, "GatedRepo", "is gated"), (401, "RepoNotFound", "Check the spelling"), (404, "RevisionNotFound", "after @")],
)
def test_hub_refusals_name_the_remedy(tmp_path, status, code, message):
    with answering(lambda *_: (status, {"X-Error-Code": code}, b"{}")) as hub:
        result = run("compare", "-t", "some/model", "x", HF_ENDPOINT=hub, HF_HOME=str(tmp_path))
    assert result[0] == 2
    assert message in result[2]


@pytest.mark.usefixtures("gpt2")
def test_the_cache_answers_with_no_network():
    specs = flags("tokenizers:openai-community/gpt2", "some/model")
    _, output, errors = run("compare", *specs, "Hello", "--format", "json", HF_HUB_OFFLINE="1")
    assert json.loads(output)["sides"][0]["ids"] == [15496]
    assert "can't be reached" in errors


def test_the_api_loads_no_heavy_library():
    script = "import inspector, sys; inspector.compare(['sample:port'], 'x'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"streamlit", "transformers", "tokenizers", "pandas", "torch"}.isdisjoint(loaded)
