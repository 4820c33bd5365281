"""Real tokenizers for the tests: small ones trained here, and a few from the Hub."""

import base64
import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import sentencepiece
from hypothesis import settings
from tokenizers import Tokenizer

from inspector.engines.resolving import SAMPLES
from inspector.model.errors import HubUnreachable
from inspector.model.notation import from_byte_level
from inspector.runtime.worker_process import start_ahead
from inspector.sources import hub
from inspector.sources.hub_source import HubSource
from scripts.train_samples import RECIPES
from tests.helpers.harness import LLAMA_SERVER, free_port, serving
from tests.helpers.support import KEY

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=120, database=None)
settings.load_profile("seeded")


# These start a browser, a cluster, a compiler or a process for each command or script, install other releases of a
# library, or run whole audits. Any other test that takes more than a few seconds is marked as slow by itself.
_SLOW = (
    "browser",
    "test_adapters.py",
    "test_bisect.py",
    "test_cluster.py",
    "test_docs.py",
    "test_real_servers.py",
    "test_repairs.py",
    "test_script.py",
    "test_verdicts.py",
    "test_versions.py",
)

collect_ignore = ["helpers/trl_batches.py"]  # a script for another Python


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.name in _SLOW or item.path.parent.name in _SLOW:
            item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOKINSPECT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("TOKINSPECT_URL", raising=False)
        patch.setenv("TOKINSPECT_LLAMA_SERVER", "")  # so that a GGUF's chat is rendered alike wherever the tests run
        patch.setenv("OLLAMA_HOST", f"127.0.0.1:{free_port()}")  # so that no test reaches the user's own
        start_ahead()  # before any test changes the variables that it is bound to
        yield


@pytest.fixture(scope="session")
def gpt2():
    """GPT-2's folder. Any test that needs the network asks for this."""
    try:
        return hub.fetch(HubSource("openai-community/gpt2", "", None))[0]
    except HubUnreachable:
        pytest.skip("needs the Hugging Face Hub")


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """One folder with each kind of tokenizer file. All but the SentencePiece model hold the shipped sample."""
    folder = tmp_path_factory.mktemp("files")
    shutil.copy(SAMPLES / "port.json", folder / "tokenizer.json")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.model.save(str(folder))

    ranked = sorted((each, piece) for piece, each in tokenizer.get_vocab().items() if each)
    encoded = [(each, base64.b64encode(from_byte_level(piece)).decode()) for each, piece in ranked]
    (folder / "ranks.model").write_text("".join(f"{token} {each}\n" for each, token in encoded))
    config = {"pattern": r" ?\S+|\s", "default_vocab_size": 400, "default_num_special_tokens": 30}
    vocab = [{"rank": each - 1, "token_bytes": token} for each, token in encoded]
    (folder / "tekken.json").write_text(json.dumps({"config": config, "vocab": vocab}))

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(RECIPES.splitlines()),
        model_writer=model,
        model_type="bpe",
        vocab_size=380,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        user_defined_symbols=["<tool>"],
        minloglevel=2,
    )
    (folder / "spm").mkdir()
    (folder / "spm" / "tokenizer.model").write_bytes(model.getvalue())
    (folder / "spm" / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    return folder


@pytest.fixture(scope="session")
def gguf_model(files):
    """The sample's vocabulary in a one-layer model, since llama-server refuses a file with no tensors."""
    from tests.helpers.gguf_files import write_model

    return write_model(files / "tiny.gguf", json.loads((files / "tokenizer.json").read_text()))


@pytest.fixture
def llama_cpp():
    pytest.importorskip("llama_cpp", reason="needs the gguf extra")


@pytest.fixture
def code(tmp_path):
    """Write a Python file, and return the spec of `tokenizer` in it."""

    def write(source, name="port.py"):
        Path(tmp_path, name).write_text(source)
        return f"python:{tmp_path / name}:tokenizer"

    return write


@pytest.fixture(scope="session")
def llama_server(gguf_model):
    program = LLAMA_SERVER
    if not program:
        pytest.skip("needs llama-server on PATH or in TOKINSPECT_LLAMA_SERVER")
    port = free_port()
    command = [program, "-m", gguf_model, "--host", "127.0.0.1", "--port", str(port), "--api-key", KEY, "--no-warmup"]
    with serving(command, f"http://127.0.0.1:{port}/health", stderr=subprocess.DEVNULL):
        yield f"server:http://127.0.0.1:{port}"
