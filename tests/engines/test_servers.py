import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest
from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing

import inspector
from inspector.engines.entry import Plan
from inspector.engines.registry import load
from inspector.engines.servers import connection
from inspector.formats.script import write_script
from inspector.model.report import Case
from tests.helpers.gguf_files import write_sentencepiece
from tests.helpers.harness import LLAMA_SERVER, free_port, serving
from tests.helpers.support import DIVERGING, KEY, PAIR, answering, flags, replayed, run, side

TEXT = DIVERGING + " é🦊<|endoftext|>"

# From vLLM's TokenizeCompletionRequest and DetokenizeRequest.
VLLM_FIELDS = {
    "/tokenize": {"model", "prompt", "add_special_tokens", "return_token_strs"},
    "/detokenize": {"model", "tokens"},
}


def test_a_real_llama_server(llama_server):
    specs = flags(*PAIR, llama_server, f"{llama_server}/v1,add_special=true,parse_special=false")
    status, output, errors = run("compare", *specs, TEXT, "--format", "json", TOKINSPECT_API_KEY=KEY)
    _, port, served, switched = json.loads(output)["sides"]
    assert (status, served["decoded"], served["related"]) == (1, TEXT, [0, 1, 3])
    assert [(each["id"], each["bytes"], each["span"]) for each in served["tokens"]] == [
        (each["id"], each["bytes"], each["span"]) for each in port["tokens"]
    ]
    assert switched["ids"] == [0, *side(PAIR[1], TEXT, parse_special=False).ids]
    assert switched["tokens"][0]["kind"] == "inserted"
    assert KEY not in output + errors


def test_a_missing_key_names_the_variable(llama_server):
    status, _, errors = run("compare", "-t", llama_server, "x", TOKINSPECT_API_KEY="")
    assert status == 2
    assert "Set TOKINSPECT_API_KEY" in errors


@pytest.mark.parametrize("gives_pieces", [True, False])
def test_vllm_requests_use_its_documented_fields(files, gives_pieces):
    tokenizer, requests = Tokenizer.from_file(str(files / "tokenizer.json")), []

    def answer(request, body):
        reply = {"version": "0.16.0", "data": [{"id": name, "owned_by": "vllm"} for name in ("base", "lora")]}
        if body:
            requests.append((request.path, fields := json.loads(body)))
            if request.path == "/tokenize":
                encoding = tokenizer.encode(fields["prompt"])
                reply = {"tokens": encoding.ids, "token_strs": encoding.tokens if gives_pieces else None}
            else:
                reply = {"prompt": tokenizer.decode(fields["tokens"], skip_special_tokens=False)}
        return 200, {}, json.dumps(reply).encode()

    with answering(answer) as address:
        assert "Choose one with ,model=" in side(address, "x").error
        report = inspector.compare([PAIR[1], f"{address},model=lora"], TEXT)
    assert report.agree
    assert [each.span for each in report.sides[0].tokens] == [each.span for each in report.sides[1].tokens]
    assert all(fields.keys() == VLLM_FIELDS[path] and fields["model"] == "lora" for path, fields in requests)
    assert not any(fields["add_special_tokens"] for _, fields in requests if fields.get("prompt") == TEXT)


def replying(routes):
    """A server with these routes. Each is a reply, or a function from the request's fields to one."""

    def answer(request, body):
        if (route := routes.get(request.path)) is None:
            return 404, {}, b""
        return 200, {}, json.dumps(route(json.loads(body)) if callable(route) else route).encode()

    return answering(answer)


@pytest.fixture
def marking(files):
    """The sample, with a start marker."""
    tokenizer = Tokenizer.from_file(str(files / "tokenizer.json"))
    tokenizer.post_processor = TemplateProcessing("<|endoftext|> $A", special_tokens=[("<|endoftext|>", 0)])
    return tokenizer


def documented_routes(tokenizer, server):
    """From SGLang's serving_tokenize.py, and from router/src of text-generation-inference and its sibling."""

    def tokens(text, add):
        encoding = tokenizer.encode(text, add_special_tokens=add)
        spans = zip(encoding.ids, encoding.offsets, strict=True)
        return [{"id": each, "text": text[start:stop], "start": start, "stop": stop} for each, (start, stop) in spans]

    def rendered(fields):
        return "".join(f"{message['content']}<|endoftext|>" for message in fields["messages"])

    def sglang_ids(fields):
        if "messages" in fields:
            return tokenizer.encode(rendered(fields), add_special_tokens=False).ids
        return tokenizer.encode(fields["prompt"], add_special_tokens=fields.get("add_special_tokens", True)).ids

    return {
        "SGLang": {
            "/v1/models": {"data": [{"id": "tiny", "owned_by": "sglang"}]},
            "/server_info": {"version": "1.2.3"},
            "/tokenize": lambda fields: {"tokens": sglang_ids(fields)},
            "/detokenize": lambda fields: {
                "text": tokenizer.decode(fields["tokens"], fields.get("skip_special_tokens", True))
            },
        },
        "TGI": {
            "/v1/models": {"data": [{"id": "tiny", "owned_by": "tiny"}]},
            "/info": {"model_id": "tiny", "router": "text-generation-router", "version": "1.2.3"},
            "/tokenize": lambda fields: tokens(fields["inputs"], True),
            "/chat_tokenize": lambda fields: {
                "templated_text": rendered(fields),
                "tokenize_response": tokens(rendered(fields), False),
            },
        },
        "TEI": {
            "/info": {"model_id": "tiny", "model_type": {"embedding": {"pooling": "cls"}}, "version": "1.2.3"},
            "/tokenize": lambda fields: [tokens(fields["inputs"], fields.get("add_special_tokens", True))],
            "/decode": lambda fields: [tokenizer.decode(fields["ids"], fields.get("skip_special_tokens", True))],
        },
    }[server]


@pytest.mark.parametrize("server", ["SGLang", "TGI", "TEI"])
def test_a_server_with_its_documented_replies(marking, server):
    with replying(documented_routes(marking, server)) as address:
        for add in (False, True):
            report = inspector.compare([PAIR[0], address], TEXT, add_special=add)
            served, ids = report.sides[1], marking.encode(TEXT, add_special_tokens=add).ids
            assert (served.library, served.version, served.ids) == (f"{server} server", "1.2.3", ids)
            assert served.decoded == marking.decode(ids, False)
            shown = subprocess.run([sys.executable, "-c", write_script(report)], capture_output=True, text=True)
            assert "the ids differ" in shown.stderr
        if server != "TEI":
            chatted = inspector.chat([PAIR[1], address], [{"role": "user", "content": "flour"}]).sides[1]
            assert chatted.ids == marking.encode("flour<|endoftext|>", add_special_tokens=False).ids


def test_vllm_with_a_mistral_tokenizer(marking):
    """As vllm/tokenizers/mistral.py: it never parses special tokens, and each piece is decoded by itself."""
    marking.encode_special_tokens = True

    def tokenize(fields):
        ids = marking.encode(fields["prompt"], add_special_tokens=fields["add_special_tokens"]).ids
        return {"tokens": ids, "token_strs": [marking.decode([each], False) for each in ids]}

    routes = {"/v1/models": {"data": [{"id": "tiny", "owned_by": "vllm"}]}, "/version": {}, "/tokenize": tokenize}
    with replying(
        routes | {"/detokenize": lambda fields: {"prompt": marking.decode(fields["tokens"], False)}}
    ) as address:
        report = inspector.compare([PAIR[1], address], TEXT, parse_special=False)
    assert (report.agree, [found for found in report.findings if found.sides == [1]]) == (True, [])
    assert [token.bytes for token in report.sides[0].tokens] == [token.bytes for token in report.sides[1].tokens]
    assert "never parses" in str(report.sides[1].notes)


def test_a_server_that_is_still_loading(monkeypatch):
    monkeypatch.setattr(connection, "SERVER_SECONDS", 0.3)
    loading = answering(lambda *_: (503, {}, b'{"error": {"code": 503, "message": "Loading model"}}'))
    with loading as address, pytest.raises(inspector.InspectorError, match="still loading"):
        load(Plan("server", address))


def test_a_request_is_sent_again_if_the_server_hangs_up():
    asked = []

    def answer(request, body):
        asked.append(json.loads(body))
        if len(asked) == 1:
            request.connection.shutdown(socket.SHUT_RDWR)
        return 200, {}, b'{"tokens": [7]}'

    with answering(answer) as address:
        assert connection.Connection(address).ask("/tokenize", {"content": "a"}) == {"tokens": [7]}
    assert asked == [{"content": "a"}] * 2


def test_a_real_llama_router(gguf_model, files, tmp_path):
    if not LLAMA_SERVER:
        pytest.skip("needs llama-server on PATH or in TOKINSPECT_LLAMA_SERVER")
    shutil.copy(gguf_model, tmp_path / "bpe.gguf")
    write_sentencepiece(tmp_path / "spm.gguf", files / "spm" / "tokenizer.model")
    address = f"http://127.0.0.1:{(port := free_port())}"
    command = [LLAMA_SERVER, "--models-dir", tmp_path, "--host", "127.0.0.1", "--port", str(port), "--no-warmup"]
    with serving(command, f"{address}/health", stderr=subprocess.DEVNULL):
        assert "bpe, spm" in side(address, "x").error
        for model, reference in (("bpe", PAIR[1]), ("spm", f"sentencepiece:{files}/spm")):
            report = inspector.compare([reference, f"{address},model={model}"], "the flour")
            assert report.agree, report.sides[1].error
            assert [found for found in report.findings if 1 in found.sides] == []
        template = "{{ eos_token }}"  # only the model's own properties name it
        chatted = inspector.chat([f"{address},model=spm"], [{"role": "user", "content": "x"}], template=template)
        assert chatted.sides[0].text == "</s>"


@pytest.mark.usefixtures("llama_cpp")
def test_a_real_ollama(gguf_model, tmp_path, monkeypatch):
    if not (ollama := shutil.which("ollama")):
        pytest.skip("needs ollama on PATH")
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "store"))
    address = f"http://127.0.0.1:{free_port()}"
    environment = os.environ | {"OLLAMA_HOST": address, "HOME": str(tmp_path), "OLLAMA_NO_CLOUD": "1"}
    (tmp_path / "Modelfile").write_text(f"FROM {gguf_model}")
    with serving([ollama, "serve"], address, env=environment, stderr=subprocess.DEVNULL):
        subprocess.run([ollama, "create", "Tiny:q1"], cwd=tmp_path, env=environment, check=True, capture_output=True)
        assert "as in ollama:Tiny:q1" in side(address, "x").error
    report = inspector.compare([PAIR[0], "ollama:Tiny:q1"], DIVERGING)
    assert report.sides[1].ids == side("ollama:tiny:Q1", DIVERGING).ids == side(PAIR[1], DIVERGING).ids
    assert subprocess.run([sys.executable, "-c", write_script(report)], capture_output=True).stdout
    assert "Did you mean Tiny:q1?" in side("ollama:Tiny", "x").error
    assert replayed(Case("x", ["ollama:Tiny:q1"]))[1].sides[0].status == "held"


def test_an_echoed_key_is_blanked():
    with answering(lambda request, _: (500, {}, request.headers["Authorization"].encode())) as address:
        _, output, errors = run("compare", "-t", address, "x", "--format", "json", TOKINSPECT_API_KEY=KEY)
    assert "Bearer ***" in errors
    assert KEY not in output + errors


@pytest.mark.parametrize("address", [f"http://me:{KEY}@127.0.0.1:1", f"http://127.0.0.1:1/?key={KEY}"])
def test_a_key_in_the_address_is_refused_and_blanked(address):
    report = inspector.compare([f"server:{address}"], "x")
    assert "TOKINSPECT_API_KEY" in report.sides[0].error
    assert KEY not in report.export("json")


def test_a_silent_or_absent_server(monkeypatch):
    assert "can't be reached" in side(f"server:http://127.0.0.1:{free_port()}", "x").error
    monkeypatch.setattr(connection, "SERVER_SECONDS", 0.2)
    silent = answering(lambda *_: time.sleep(1) or (200, {}, b""))
    with silent as address, pytest.raises(inspector.InspectorError, match="did not answer"):
        load(Plan("server", address))
