"""Each adapter, as the command prints it, built and run on its real library."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import inspector
from inspector.diagnose.probes import PROBES
from tests.helpers.harness import LLAMA_SERVER
from tests.helpers.support import PAIR, run

NODE_MODULES = Path(__file__).parents[2] / "node_modules"
TEXT = " ".join(PROBES[:60]) + " 🦊\u2028<|endoftext|>"


def printed(name, path):
    status, source, _ = run("adapter", name)
    assert status == 0
    path.write_text(source)
    return path


@pytest.fixture
def node_folder(tmp_path):
    if not shutil.which("node") or not (NODE_MODULES / "js-tiktoken").exists():
        pytest.skip("needs Node.js, and npm install")
    (tmp_path / "node_modules").symlink_to(NODE_MODULES)
    return tmp_path


@pytest.mark.usefixtures("gpt2")
def test_js_tiktoken(node_folder):
    sides = ["tiktoken:openai-community/gpt2", f"command:node {printed('js-tiktoken', node_folder / 'port.mjs')} gpt2"]
    assert all(inspector.compare(sides, TEXT, parse_special=parse).agree for parse in (True, False))
    findings = inspector.audit(sides).findings
    faults = [found for found in findings if found.severity == "error" and not found.is_crash]
    assert {found.code for found in faults} == {"pre-tokenization"}
    witnesses = {found.kind: found.witness for found in faults if found.kind != "unicode-version"}
    assert list(witnesses) == ["whitespace-class"]
    assert len(witnesses["whitespace-class"]) <= 4


def test_huggingface_js(node_folder, gpt2):
    port = f"command:node {printed('huggingface-js', node_folder / 'port.mjs')} {gpt2 / 'tokenizer.json'}"
    report = inspector.compare([f"tokenizers:{gpt2}", port], TEXT)
    assert (report.agree, report.sides[1].decoded) == (True, TEXT)
    assert "It says that it ignores parse_special." in report.sides[1].notes


def test_go(tmp_path, gguf_model):
    if not (LLAMA_SERVER and shutil.which("go")):
        pytest.skip("needs Go, and llama.cpp installed with its headers")
    prefix = Path(LLAMA_SERVER).parents[1]
    paths = {"CGO_CFLAGS": f"-I{prefix}/include", "CGO_LDFLAGS": f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib"}
    build = ["go", "build", "-o", "port", printed("go", tmp_path / "port.go")]
    subprocess.run(build, cwd=tmp_path, env=os.environ | paths | {"CGO_ENABLED": "1", "CC": "cc"}, check=True)
    sides = [PAIR[1], f"command:{tmp_path}/port {gguf_model}"]
    assert all(inspector.compare(sides, TEXT, parse_special=parse).agree for parse in (True, False))
    assert inspector.compare(sides, "", add_special=True).sides[1].ids == [0]


@pytest.mark.crates
def test_rust(tmp_path):
    if not shutil.which("cargo"):
        pytest.skip("needs Rust")
    subprocess.run(["cargo", "init", "--name", "port", "--vcs", "none"], cwd=tmp_path, check=True)
    printed("rust", tmp_path / "src" / "main.rs")
    subprocess.run("cargo add tiktoken-rs serde_json && cargo build", shell=True, cwd=tmp_path, check=True)
    sides = ["cl100k_base", f"command:{tmp_path}/target/debug/port"]
    assert all(inspector.compare(sides, TEXT, parse_special=parse).agree for parse in (True, False))
