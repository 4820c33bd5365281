"""What is cached loads with no Hub, and what is edited is never taken from a cache."""

import json
import shutil

import pytest

import inspector
from inspector.comparison.running import run_sides
from inspector.comparison.side import new_sides
from inspector.diagnose.explanation import explain
from inspector.engines.resolving import SAMPLES
from inspector.model.settings import Settings
from tests.helpers.harness import free_port
from tests.helpers.support import DIVERGING, PAIR, answering, flags, run, side


def with_no_hub(*specs):
    closed = f"http://127.0.0.1:{free_port()}"
    _, output, _ = run("compare", *flags(*specs), DIVERGING, "--format", "json", HF_ENDPOINT=closed)
    return json.loads(output)["sides"]


@pytest.mark.slow
@pytest.mark.usefixtures("gpt2")
def test_each_hub_engine_loads_from_the_cache_with_the_hub_unreachable():
    specs = [f"{engine}:openai-community/gpt2" for engine in ("transformers", "tokenizers", "tiktoken")]
    specs += ["sentencepiece:google-t5/t5-small", "openai-community/gpt2/tokenizer.json"]
    online = inspector.compare(specs, DIVERGING).sides
    *cached, absent = with_no_hub(*specs, "some/model")
    assert [(each["error"], each["ids"], each["commit"]) for each in cached] == [
        (None, each.ids, each.commit) for each in online
    ]
    assert "can't be reached" in absent["error"]


@pytest.mark.usefixtures("llama_cpp")
def test_a_hub_gguf_loads_from_the_cache_with_the_hub_unreachable(gguf_model):
    def answer(request, _):
        listing = {"id": "cached/model", "sha": "b" * 40, "siblings": [{"rfilename": "m.gguf"}]}
        if request.path.startswith("/api/models/cached/model"):
            return 200, {}, json.dumps(listing).encode()
        first = request.headers.get("Range", "").startswith("bytes=0-")
        return (206, {}, gguf_model.read_bytes()) if first else (416, {}, b"")

    with answering(answer) as address:
        status, _, errors = run("compare", "-t", "cached/model/m.gguf", "x", HF_ENDPOINT=address)
    assert status == 0, errors
    [cached] = with_no_hub("cached/model/m.gguf")
    assert (cached["ids"], cached["commit"]) == (side(gguf_model, DIVERGING).ids, "b" * 40)


def test_an_edit_renews_an_open_sides_findings_and_vocabulary(tmp_path):
    path = shutil.copy(SAMPLES / "port.json", tmp_path / "tokenizer.json")
    sides = new_sides([PAIR[0], str(path)])

    def state(text):
        report = explain(sides, run_sides(sides, text, Settings()))
        causes = [each.code for each in report.findings if each.severity == "error"]
        return causes, sides[1].definition().entries[0].piece, "Digits" in str(sides[1].setup().loaded)

    assert state(DIVERGING) == (["pre-tokenization"], "<|endoftext|>", False)
    path.write_text((SAMPLES / "original.json").read_text().replace("<|endoftext|>", "<|end|>"))
    assert state(DIVERGING + "!") == ([], "<|end|>", True)


def test_an_edit_to_the_merges_beside_a_vocabulary_is_seen(files, tmp_path):
    for name in ("vocab.json", "merges.txt"):
        shutil.copy(files / name, tmp_path)
    assert side(tmp_path / "vocab.json", "x").error is None
    (tmp_path / "merges.txt").write_text("zz zz\n")
    assert "vocab.json lacks" in side(tmp_path / "vocab.json", "x").error
