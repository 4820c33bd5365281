"""A forked worker must act as a newly started one does."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
import transformers
from transformers import AutoTokenizer

from inspector.comparison.side import new_sides
from inspector.engines.base import Engine
from inspector.model.errors import Crashed
from inspector.model.settings import Settings
from tests.helpers.chats import chat_model
from tests.helpers.harness import workers_of
from tests.helpers.support import DIVERGING

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")


@pytest.fixture
def model(tmp_path):
    chat_model(tmp_path / "model", None)
    return tmp_path / "model"


def started(spec):
    """A loaded side, and its worker."""
    before, [side] = set(workers_of()), new_sides([str(spec)])
    side.load()
    [worker] = set(workers_of()) - before
    return side, worker


def is_forked(worker):
    return worker.ppid() != os.getpid()


def test_it_has_the_folder_of_the_moment_and_nobody_elses_pipes(model, tmp_path, monkeypatch):
    _, earlier = started(f"{model},padding_side=left")
    monkeypatch.chdir(tmp_path)
    side, worker = started(model)
    assert (is_forked(worker), worker.cwd(), worker.num_fds()) == (True, str(tmp_path), earlier.num_fds())
    assert side.encode(DIVERGING, Settings()).ids == AutoTokenizer.from_pretrained(model).encode(DIVERGING)


def test_it_has_the_variables_of_the_moment(model, monkeypatch):
    (model / "own.py").write_text("import os\nraise RuntimeError(os.environ['SET_LATE'])")
    config = json.loads((model / "tokenizer_config.json").read_text()) | {"tokenizer_class": "Own"}
    (model / "tokenizer_config.json").write_text(
        json.dumps(config | {"auto_map": {"AutoTokenizer": [None, "own.Own"]}})
    )
    monkeypatch.setenv("SET_LATE", "after the import")
    with pytest.raises(Exception, match="after the import"):
        new_sides([f"{model},trust_remote_code=true"])[0].load()


def test_a_setting_that_is_read_at_import_gets_a_new_interpreter(model, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert not is_forked(started(model)[1])


def test_a_users_code_gets_a_new_interpreter(model, code):
    started(model)
    side, worker = started(code("import sys\ntokenizer = lambda text: [int('transformers' in sys.modules)]"))
    assert (is_forked(worker), side.encode("a", Settings()).ids) == (False, [0])


def test_its_crash_is_named_and_the_next_text_works(model):
    side, worker = started(model)
    worker.suspend()  # so that the signal arrives in the middle of the call
    threading.Timer(0.3, lambda: (worker.send_signal(signal.SIGSEGV), worker.resume())).start()
    with pytest.raises(Crashed, match="Segmentation"):
        side.call(Engine.decode, [5])
    assert side.call(Engine.decode, [5]) == AutoTokenizer.from_pretrained(model).decode([5])


def test_its_hang_ends_at_the_time_limit(model, monkeypatch):
    side, worker = started(model)
    monkeypatch.setenv("TOKINSPECT_TIMEOUT", "0.3")
    worker.suspend()
    with pytest.raises(Crashed, match="out of time"):
        side.call(Engine.decode, [5])
    worker.wait(5)


_PROGRAM = """
import json, sys, inspector
while sys.stdin.readline():
    [side] = inspector.compare([sys.argv[1]], "the flour").sides
    print(json.dumps(side.error or side.ids), flush=True)
"""


@pytest.fixture
def running(model, tmp_path):
    """Another program that uses the API. Gives it, and a function that has it compare."""
    (packages := tmp_path / "site-packages").mkdir()
    search_path = f"{packages}:{tmp_path / 'checkout'}"
    command, environment = [sys.executable, "-c", _PROGRAM, model], os.environ | {"PYTHONPATH": search_path}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    ) as program:

        def compare():
            print(file=program.stdin, flush=True)
            return json.loads(program.stdout.readline())

        yield program, compare


def test_the_work_goes_on_if_the_fork_server_is_killed(running, model):
    program, compare = running
    compare()
    [worker] = workers_of(program.pid)
    (server := worker.parent()).kill()
    while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
        pass
    assert compare() == AutoTokenizer.from_pretrained(model).encode("the flour")
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE


def test_neither_outlives_a_killed_parent(running):
    program, compare = running
    compare()
    [worker] = workers_of(program.pid)
    processes = [worker, worker.parent()]
    worker.suspend()  # as if it were stuck in native code
    program.kill()
    _, left = psutil.wait_procs(processes, timeout=5)
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.slow
def test_a_package_that_is_installed_meanwhile_is_used(running, tmp_path):
    program, compare = running
    compare()
    [worker] = workers_of(program.pid)
    (tmp_path / "site-packages" / "transformers.py").write_text("raise RuntimeError('the new release')")
    worker.kill()
    assert "the new release" in compare()


@pytest.fixture
def checkout(tmp_path):
    """A second home for transformers, made of links to the installed one's files."""
    (folder := tmp_path / "checkout" / "transformers").mkdir(parents=True)
    for file in Path(transformers.__file__).parent.iterdir():
        if file.name != "__pycache__":
            (folder / file.name).symlink_to(file)
    return folder


@pytest.mark.slow
def test_an_edit_to_a_checkout_of_transformers_is_used(checkout, running, model):
    program, compare = running
    assert compare() == AutoTokenizer.from_pretrained(model).encode("the flour")
    [worker] = workers_of(program.pid)
    (checkout / "__init__.py").unlink()
    (checkout / "__init__.py").write_text("raise RuntimeError('the edit')")
    worker.kill()
    assert "the edit" in compare()
