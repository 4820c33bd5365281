import json
import shutil
import socket
import subprocess
import sys
import time

import pytest
from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing

import inspector
from inspector.comparison.running import run_sides
from inspector.comparison.side import new_sides
from inspector.engines.entry import Plan
from inspector.engines.registry import load
from inspector.engines.servers import connection
from inspector.formats.link import read_link, write_link
from inspector.formats.script import write_script
from inspector.model.settings import Settings
from inspector.runtime.jobs import Progress
from inspector.sources.trust import Access
from inspector.workflows.audit.examiner import Examiner
from inspector.workflows.chat import ChatRequest, chat
from tests.helpers.chats import END, MESSAGES, PLAIN, audit_of_chats, chat_model, check, faults
from tests.helpers.gguf_files import write_sentencepiece
from tests.helpers.harness import LLAMA_SERVER, free_port, serving
from tests.helpers.support import DIVERGING, KEY, PAIR, answering, flags, replying, run, side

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
        return "".join(f"{message['content'] or ''}<|endoftext|>" for message in fields["messages"])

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


@pytest.mark.parametrize("has_jinja", [True, False])
def test_sglang_gets_the_generation_prompt_as_it_wants_it(marking, has_jinja):
    """As its _tokenize_chat_request."""
    routes = documented_routes(marking, "SGLang")

    def tokenize(fields, usual=routes["/tokenize"]):
        if "add_generation_prompt" in fields and not has_jinja:
            return 400, {"message": "add_generation_prompt is supported only with a Jinja chat template."}
        if fields.get("continue_final_message") and fields.get("add_generation_prompt") is False:
            return 400, {"message": "continue_final_message needs add_generation_prompt to open the assistant turn."}
        return usual(fields)

    with replying(routes | {"/tokenize": tokenize}) as address:
        assert inspector.chat([PAIR[1], address], MESSAGES[:1]).sides[1].has_tokens
        assert inspector.chat([PAIR[1], address], {"messages": MESSAGES, "continue_final_message": True}).sides[1].ids
        assert inspector.chat([PAIR[1], address], MESSAGES).sides[1].has_tokens == has_jinja


def test_tgis_own_endings_and_tool_prompt_are_not_blamed_on_the_template(marking, tmp_path):
    """As its ChatTemplate::apply."""
    folder = chat_model(tmp_path / "model", PLAIN)

    def chat_tokenize(fields):
        *earlier, last = fields["messages"]
        last = last | {"content": last["content"] + ("\n---\nGiven the functions" if fields.get("tools") else "")}
        text = "".join(f"[{said['role']}]\n{said['content']}{END}" for said in (*earlier, last))
        text = text.removesuffix(END) if last["role"] == "assistant" else f"{text}[assistant]\n"
        ids = marking.encode(text, add_special_tokens=False).ids
        return {"templated_text": text, "tokenize_response": [{"id": each} for each in ids]}

    with replying(documented_routes(marking, "TGI") | {"/chat_tokenize": chat_tokenize}) as address:
        for messages in (MESSAGES, MESSAGES[:1]):
            report = inspector.chat([folder, address], messages)
            assert (report.passed, faults(report)) == (True, {("rewritten-request", "warning", 0, 1)})
        case = read_link(write_link(report))
        sides = [*new_sides([folder]), *new_sides(case.specs[1:], Access(trusted=False))]
        opened = chat(ChatRequest(sides, case.chat, case.settings, case), Progress())
        assert (opened.sides[1].status, faults(opened)) == ("held", faults(report))
        scanned = inspector.scan([folder, address], [{"messages": MESSAGES}], jobs=1)
        assert faults(scanned) == {("rewritten-request", "error", 0, 1)}
        report = inspector.chat([folder, address], {"messages": MESSAGES[:1], "tools": [{"name": "bake"}]})
    assert [(each.code, each.confidence) for each in report.findings if each.is_cause] == [
        ("rewritten-request", "inferred")
    ]


def test_teis_default_prompt_and_size_limit(marking):
    """As its tokenize_input."""
    routes = documented_routes(marking, "TEI")

    def tokenize(fields, usual=routes["/tokenize"]):
        if len(fields["inputs"]) > 250:
            return 422, {"error": "Input validation error: `inputs` must have less than 250 characters. Given: 600"}
        return usual(fields | {"inputs": f"the\n{fields['inputs']}"})

    with replying(routes | {"/tokenize": tokenize}) as address:
        short, long = (inspector.compare([PAIR[1], address], "flour " * times, related=True) for times in (1, 100))
        scanned = inspector.scan([PAIR[1], address], [{"text": "flour " * 100}], jobs=1, related=True)
    assert (scanned.exit_status, faults(scanned), "more than the server takes" in str(scanned)) == (2, set(), True)
    assert [each.code for each in short.findings if each.is_cause] == ["markers"]
    assert (long.exit_status, faults(long), "more than the server takes" in long.sides[1].error) == (2, set(), True)


@pytest.mark.slow
def test_a_refused_chat_is_unchecked(marking, tmp_path):
    routes = documented_routes(marking, "SGLang")

    def tokenize(fields, usual=routes["/tokenize"]):
        has_call = any("tool_calls" in said for said in fields.get("messages", ()))
        return (400, {"message": "No calls here."}) if has_call else usual(fields)

    folder = chat_model(tmp_path / "model", "{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}")
    call = {"role": "assistant", "content": "", "tool_calls": [{"name": "bake", "arguments": {}}]}
    with replying(routes | {"/tokenize": tokenize}) as address:
        report = inspector.chat([address], [MESSAGES[0], call])
        assert (report.exit_status, faults(report), "No calls here." in str(report)) == (2, set(), True)
        report = audit_of_chats([folder, address])
    assert [check(report, name).state for name in ("same-chats", "chats")] == ["unchecked"] * 2
    assert check(report, "same-chats").detail.count("No calls here.") == 1


def test_an_audit_takes_a_text_over_a_size_limit_in_parts(marking):
    routes = documented_routes(marking, "TEI")

    def tokenize(fields, usual=routes["/tokenize"]):
        return (413, {"error": "length limit exceeded"}) if len(fields["inputs"]) > 1000 else usual(fields)

    with replying(routes | {"/tokenize": tokenize}) as address:
        sides, settings = new_sides([PAIR[0], address]), Settings(related=True)
        examiner = Examiner(sides, run_sides(sides, "the flour", settings), (), [])
        examiner.sweep(["the", "flour " * 500], settings, "together")
        assert (examiner.counts["compared"], examiner.too_long, examiner.findings) == (5, 1500, [])
        examiner.examine("flour " * 500 + DIVERGING, settings)
    assert ([each.code for each in examiner.findings], examiner.refusals) == (["pre-tokenization"], [])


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
