import json
import time

import pytest
from tokenizers import Tokenizer

import inspector
from inspector.engines import server
from inspector.engines.entry import Plan
from inspector.engines.registry import load
from tests.helpers.harness import free_port
from tests.helpers.support import DIVERGING, KEY, PAIR, answering, flags, run, side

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
    assert not any(fields.get("add_special_tokens") for _, fields in requests)  # vLLM's own default is on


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
    monkeypatch.setattr(server, "SERVER_SECONDS", 0.2)
    silent = answering(lambda *_: time.sleep(1) or (200, {}, b""))
    with silent as address, pytest.raises(inspector.InspectorError, match="did not answer"):
        load(Plan("server", address))
