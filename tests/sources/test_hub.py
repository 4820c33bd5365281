"""A model on the Hub is what the user's own line of code would load."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from transformers import AutoTokenizer

import inspector
from inspector.diagnose.probes import PROBES
from inspector.runtime.environments import pip_settings
from inspector.sources.hub import with_gguf_named
from inspector.sources.hub_source import HubSource, parse_hub_source
from tests.helpers.support import PAIR, SMOL, answering, run, side

COMMIT = "a" * 40


@pytest.mark.parametrize("model", [SMOL, "google-t5/t5-small", "google-bert/bert-base-cased"])
@pytest.mark.usefixtures("gpt2")
def test_a_hub_id_gives_the_ids_of_auto_tokenizer(model):
    text = " ".join(PROBES)
    assert side(model, text, add_special=True).ids == AutoTokenizer.from_pretrained(model).encode(text)


def hub_with(files):
    """A stand-in for the Hub that has these files in every repository."""

    def answer(request, _):
        name = request.path.partition("/resolve/")[2].partition("/")[2]
        headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{abs(hash(name))}"'}
        if "/tree/" in request.path:
            listed = [{"type": "file", "path": name, "size": len(data), "oid": name} for name, data in files.items()]
            folder = request.path.partition("?")[0].partition("/tree/")[2].partition("/")[2]
            return 200, {}, json.dumps([file for file in listed if file["path"].startswith(folder)]).encode()
        if request.path.startswith("/api/"):
            siblings = [{"rfilename": name, "size": len(data)} for name, data in files.items()]
            return 200, {}, json.dumps({"id": "x", "sha": COMMIT, "siblings": siblings}).encode()
        return (200, headers, files[name]) if name in files else (404, headers | {"X-Error-Code": "EntryNotFound"}, b"")

    return answering(answer)


@pytest.mark.slow
def test_the_class_is_chosen_by_the_name_and_named_templates_are_fetched(gpt2, tmp_path):
    files = {
        "tokenizer.json": (gpt2 / "tokenizer.json").read_bytes(),
        "tokenizer_config.json": b'{"tokenizer_class": "BertTokenizer"}',
        "config.json": b'{"model_type": "bert"}',
        "chat_template.jinja": b"plain",
        "additional_chat_templates/tool_use.jinja": b"with tools",
    }
    chat = json.dumps({"messages": [{"role": "user", "content": "Hi"}], "tools": [{"type": "function"}]}).encode()
    with hub_with(files) as address:
        hub = {"HF_ENDPOINT": address, "HF_HUB_CACHE": str(tmp_path)}
        arguments = "chat", "-t", "deepseek-ai/deepseek-coder-tiny", "-", "--format", "json"  # a name in its list
        report = json.loads(run(*arguments, stdin=chat, **hub)[1])
        program = (
            "from transformers import AutoTokenizer as A; "
            "print(A.from_pretrained('deepseek-ai/deepseek-coder-tiny').encode('with tools'))"
        )
        wanted = subprocess.check_output([sys.executable, "-c", program], env=os.environ | hub)
    assert (report["text"], report["sides"][0]["ids"]) == ("with tools", json.loads(wanted))


@pytest.mark.parametrize(("status", "advice"), [(429, "limiting your requests"), (503, "trouble of its own")])
def test_the_hubs_own_trouble_gets_its_own_advice(tmp_path, status, advice):
    with answering(lambda *_: (status, {}, b"")) as address:
        assert advice in run("compare", "-t", "a/b", "x", HF_ENDPOINT=address, HF_HUB_CACHE=str(tmp_path))[2]


def test_the_librarys_warnings_are_passed_on(gpt2, tmp_path):
    shutil.copy(gpt2 / "tokenizer.json", tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    (tmp_path / "config.json").write_text('{"model_type": "llama"}')
    assert any(note.startswith("transformers warns: ") for note in side(tmp_path, "x").notes)


@pytest.mark.parametrize(
    ("written", "source"),
    [
        ("hf://o/r", HubSource("o/r", "", None)),
        ("hf://o/r@v1/sub/tokenizer.json", HubSource("o/r", "sub/tokenizer.json", "v1")),
        ("hf://models/o/r@refs/pr/3/a.gguf", HubSource("o/r", "a.gguf", "refs/pr/3")),
        ("o/r:Q4_K_M", HubSource("o/r", "", None, "Q4_K_M")),
        ("hf.co/o/r:q8_0", HubSource("o/r", "", None, "q8_0")),
        ("https://HuggingFace.co/o/r/discussions/84#x", HubSource("o/r", "", None)),
    ],
)
def test_spellings(written, source):
    assert parse_hub_source(written) == source


def test_a_quantization_picks_the_first_part_of_its_model():
    names = ["mmproj-Q4_K_M.gguf", "m-IQ4_K_M.gguf", *(f"Q4_K_M/m-Q4_K_M-0000{part}-of-00002.gguf" for part in (2, 1))]
    assert with_gguf_named(HubSource("o/r", "", None, "q4_k_m"), names).path == names[-1]


@pytest.mark.parametrize("other", ["mtp-m", "eagle3-m", "dflash-m", "dspark-m", "imatrix"])
def test_a_quantization_never_picks_a_draft_model(other):
    names = [f"{other}-Q8_0.gguf", "with-mtp-layers/a-longer-name-Q8_0.gguf"]
    assert with_gguf_named(HubSource("o/r", "", None, "Q8_0"), names).path == names[1]
    assert with_gguf_named(HubSource("o/r", names[0], None), names).path == names[0]


@pytest.mark.parametrize("spec", ["https://huggingface.co/datasets/o/r", "server:https://huggingface.co/o/r"])
def test_an_address_on_the_hub_is_never_a_server(spec):
    assert "not a server" in inspector.compare([PAIR[0], spec], "x").sides[1].error


def test_pips_own_settings_are_read(tmp_path, monkeypatch):
    (tmp_path / "pip.conf").write_text("[global]\nindex-url = http://127.0.0.1:9/simple\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    monkeypatch.setenv("PIP_QUIET", "1")
    assert pip_settings()["index-url"] == "http://127.0.0.1:9/simple"
