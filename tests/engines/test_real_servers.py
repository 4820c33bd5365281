"""A model's folder against vLLM, llama-server and Ollama. Each starts once, so one test holds all that it is asked."""

import json
import os
import shutil
import subprocess
import sys

import httpx
import pytest

import inspector
from inspector.formats.script import write_script
from inspector.model.report import Case
from tests.helpers.chats import CHATML, MESSAGES, audit_of_chats, check, faults, served_model
from tests.helpers.gguf_files import write_model
from tests.helpers.harness import LLAMA_SERVER, VLLM, free_port, serving
from tests.helpers.repairs import edit_json
from tests.helpers.support import DIVERGING, PAIR, flags, replayed, run, side

# It takes content only as a string and arguments only as an object, and ignores the developer role without naming it.
# So what a server does to a request shows.
JINJA = (
    "{% if tools %}<|im_start|>tools\n{% for tool in tools %}{{ tool | tojson }}\n{% endfor %}<|im_end|>\n{% endif %}"
    "{% for m in messages if m.role[0] != 'd' %}<|im_start|>{{ m.role + '\n' + (m.content or '') }}"
    "{% for call in m.tool_calls or [] %}"
    '<call>{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}</call>'
    "{% endfor %}<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
STRICT = (
    "{% if messages[1:] | selectattr('role', 'eq', 'system') | list %}{{ raise_exception('Too late.') }}{% endif %}"
)
GO = (
    "{{ if .Tools }}<|im_start|>tools\n{{ range .Tools }}{{ json . }}\n{{ end }}<|im_end|>\n{{ end }}"
    '{{ range .Messages }}{{ if ne .Role "developer" }}<|im_start|>{{ .Role }}\n{{ .Content }}{{ range .ToolCalls }}'
    '<call>{"name": "{{ .Function.Name }}", "arguments": {{ json .Function.Arguments }}}</call>'
    "{{ end }}<|im_end|>\n{{ end }}{{ end }}<|im_start|>assistant\n"
)
# With no id, type or wrapper, as a data set may hold one.
CALLS = [
    MESSAGES[0],
    {"role": "assistant", "tool_calls": [{"function": {"name": "bake", "arguments": {"heat": "é"}}}]},
    {"role": "tool", "content": "Done."},
]


def changed(template):
    return template.replace('"arguments"', '"parameters"')


def folder_with(path, template, **options):
    folder = served_model(path, template, **options)
    edit_json(folder / "config.json", architectures=["LlamaForCausalLM"])
    return folder


def gguf_of(folder, path, **options):
    saved, config = (json.loads((folder / f"{name}.json").read_text()) for name in ("tokenizer", "tokenizer_config"))
    eos = json.loads((folder / "config.json").read_text())["eos_token_id"]
    return write_model(path, saved, **{"template": config["chat_template"], "eos": eos, "add_bos": False} | options)


def assert_sound(folder, served):
    report = inspector.audit([folder, served])
    assert (report.exit_status, check(report, "same-chats").state) == (0, "passed"), report
    assert not [found for found in report.findings if found.check == "same-chats" and found.severity != "info"]
    assert "joins a content's parts" in check(report, "same-chats").detail
    assert inspector.chat([folder, served], CALLS, generation_prompt=True).passed
    return report


def assert_call_format_differs(folder, served):
    report = audit_of_chats([folder, served])
    [error] = [found for found in report.findings if found.severity == "error"]
    assert (report.exit_status, error.code) == (1, "template"), report
    assert '"arguments"' in error.message and '"parameters"' in error.message


def assert_developer_is_rewritten(folder, served):
    report = inspector.chat(
        [folder, served], [{"role": "developer", "content": "Be brief."}, MESSAGES[0]], generation_prompt=True
    )
    [cause] = [found for found in report.findings if found.is_cause]
    assert (cause.code, cause.severity, cause.confidence) == ("rewritten-request", "error", "proved")
    assert cause.message.startswith("B turns developer messages into system messages. ")


def test_vllm(tmp_path):
    if not VLLM:
        pytest.skip("needs vllm on PATH or in TOKINSPECT_VLLM")
    folder, address = folder_with(tmp_path / "sound", STRICT + JINJA), f"http://127.0.0.1:{(port := free_port())}"
    command = [VLLM, "launch", "render", folder, "--host", "127.0.0.1", "--port", str(port)]
    on_cpu = {"CUDA_VISIBLE_DEVICES": "", "VLLM_TARGET_DEVICE": "cpu", "VLLM_NO_USAGE_STATS": "1"}
    with serving(command, f"{address}/version", env=os.environ | on_cpu, stderr=subprocess.DEVNULL):
        report = assert_sound(folder, address)
        assert (1, "late-system", "refused") in [(each.side, each.shape, each.outcome) for each in report.shapes]
        assert_call_format_differs(folder_with(tmp_path / "changed", STRICT + changed(JINJA)), address)
        assert_developer_is_rewritten(folder, address)

        lenient = audit_of_chats([folder_with(tmp_path / "lenient", JINJA), address])
        assert (check(lenient, "same-chats").state, "Too late." in str(lenient)) == ("unchecked", True)
        too_long = inspector.compare([folder, address], "é" * 70_000)
        assert (too_long.exit_status, faults(too_long), check(too_long, "runs").state) == (2, set(), "unchecked")


def test_llama_server(tmp_path):
    if not LLAMA_SERVER:
        pytest.skip("needs llama-server on PATH or in TOKINSPECT_LLAMA_SERVER")
    dated = "{{ date_string | default('long ago') }}"
    folder, base = folder_with(tmp_path / "folder", dated + JINJA), folder_with(tmp_path / "bare", None)
    (models := tmp_path / "models").mkdir()
    for name, template in {"sound": dated + JINJA, "changed": dated + changed(JINJA), "base": None}.items():
        gguf_of(folder, models / f"{name}.gguf", template=template)
    address = f"http://127.0.0.1:{(port := free_port())}"
    command = [LLAMA_SERVER, "--models-dir", models, "--host", "127.0.0.1", "--port", str(port), "--no-warmup"]
    with serving(command, f"{address}/health", stderr=subprocess.DEVNULL):
        sound = f"{address},model=sound"
        assert "sets date_string" in check(assert_sound(folder, sound), "same-chats").detail
        assert_call_format_differs(folder, f"{address},model=changed")
        report = inspector.chat([folder, sound], MESSAGES)
        assert (report.passed, faults(report)) == (True, {("rewritten-request", "warning", 0, 1)})
        assert "--no-prefill-assistant" in str(report)
        assert inspector.chat([folder, sound], CALLS[:2]).exit_status == 2  # the server would drop the call unseen
        # It has a template of its own to fall back on, which is not the model's.
        assert check(audit_of_chats([base, f"{address},model=base"]), "same-chats").state != "failed"


@pytest.mark.usefixtures("llama_cpp")
def test_ollama(tmp_path, monkeypatch):
    if not (ollama := shutil.which("ollama")):
        pytest.skip("needs ollama on PATH")
    address = f"http://127.0.0.1:{free_port()}"
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "store"))
    monkeypatch.setenv("OLLAMA_HOST", address)
    environment = os.environ | {"HOME": str(tmp_path), "OLLAMA_NO_CLOUD": "1"}
    folder = folder_with(tmp_path / "folder", JINJA, special=["<|over|>"])
    over = side(folder, "<|over|>").ids[0]
    model = gguf_of(folder, tmp_path / "model.gguf", says=over)

    def create(name, template, *lines):
        (tmp_path / "Modelfile").write_text("\n".join([f"FROM {model}", f'TEMPLATE """{template}"""', *lines]))
        subprocess.run([ollama, "create", name], cwd=tmp_path, env=environment, check=True, capture_output=True)
        return f"ollama:{name}"

    def generated(name):
        body = {"model": name, "messages": MESSAGES[:1], "stream": False, "options": {"num_predict": 2, "top_k": 1}}
        return httpx.post(f"{address}/api/chat", json=body, timeout=60).json()

    def stops(spec):
        return check(inspector.chat([spec], MESSAGES[:1]), "stops").state

    with serving([ollama, "serve"], address, env=environment, stderr=subprocess.DEVNULL):
        sound = create("Tiny:q1", GO)
        assert "compact JSON" in check(assert_sound(folder, sound), "same-chats").detail
        assert_call_format_differs(folder, create("changed", changed(GO)))
        assert len(inspector.chat([sound], MESSAGES[:1]).sides[0].ids) == generated("Tiny:q1")["prompt_eval_count"]
        assert "as in ollama:" in side(address, "x").error

        # Ollama takes no tools for such a template, and the folder's ignores them.
        plain = create(
            "plain",
            "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n",
        )
        assert inspector.audit([folder_with(tmp_path / "plain", CHATML, special=["<|over|>"]), plain]).passed
        assert check(audit_of_chats([folder, plain]), "same-chats").state != "passed"
        with_system = inspector.chat([folder, create("pirate", GO, "SYSTEM Arr.")], MESSAGES[:1])
        assert (faults(with_system), "SYSTEM" in str(with_system)) == ({("rewritten-request", "error", 0, 1)}, True)

        # The model says only <|over|>, which is special, and is no end token of its GGUF.
        going_on = create("going", ended := GO.replace("<|im_end|>", "<|over|>"))
        assert (stops(going_on), generated("going")["message"]["content"]) == ("failed", "<|over|>" * 2)
        assert 'PARAMETER stop "<|over|>"' in str(inspector.chat([going_on], MESSAGES[:1]))
        assert (stops(create("over", ended, "PARAMETER stop <|over|>")), generated("over")["done_reason"]) == (
            "passed",
            "stop",
        )
        assert stops(create("words", GO.replace("<|im_end|>", "\nEND OF TURN"), 'PARAMETER stop "END OF"')) == "passed"

        shutil.copytree(tmp_path / "store", tmp_path / "other")
        create("Tiny:q1", changed(GO))
        status, _, errors = run(
            "chat", "-t", sound, "-", stdin=json.dumps(MESSAGES).encode(), OLLAMA_MODELS=str(tmp_path / "other")
        )
        assert (status, "does not hold" in errors) == (2, True)

    status, output, _ = run("audit", *flags(folder, sound), "--format", "json")
    undone = {each["id"] for each in json.loads(output)["checks"] if each["state"] == "unchecked"}
    assert (status, undone) == (2, {"same-chats", "stops", "chats"})
    assert inspector.chat([folder, f"llama.cpp:{sound}"], MESSAGES).passed  # the GGUF alone
    report = inspector.compare([PAIR[0], sound], DIVERGING)
    assert report.sides[1].ids == side("ollama:tiny:Q1", DIVERGING).ids == side(PAIR[1], DIVERGING).ids
    assert subprocess.run([sys.executable, "-c", write_script(report)], capture_output=True).stdout
    assert "Did you mean Tiny:q1?" in side("ollama:Tiny", "x").error
    assert replayed(Case("x", [sound]))[1].sides[0].status == "held"
