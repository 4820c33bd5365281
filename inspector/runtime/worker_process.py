"""A worker as its parent sees it: start one, and call it. worker.py is the other end."""

import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from inspector.engines.entry import EngineEntry, Plan
from inspector.engines.registry import ENGINES
from inspector.model.encoding import TokenizerInfo
from inspector.model.errors import Crashed, Killed, TimedOut
from inspector.model.limits import LOAD_SECONDS, encode_seconds
from inspector.runtime.forking import ForkServer, can_fork
from inspector.runtime.process import Process, program

_SCRIPT = str(Path(__file__).with_name("worker.py"))
_SLOW_IMPORT = "transformers.models.auto.tokenization_auto"
_LONG_CALLS = ("load", "definition", "setup", "run")  # their work does not grow with their request
# Many workers may run at once, so none takes every core. With two threads, a batch is encoded in 0.6 of the time.
_ENVIRONMENT = {"TOKENIZERS_PARALLELISM": "true", "RAYON_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}

_fork_server: ForkServer | None = None
_starting = threading.Lock()


class WorkerProcess(Process):
    """`python` is a pinned environment's interpreter. The worker runs in `folder`."""

    def __init__(self, plan: Plan, python: str | None, folder: str) -> None:
        environment = os.environ | _ENVIRONMENT
        if ENGINES[plan.engine].runs_users_code:  # Python's cache misses an edit within a second that keeps the size
            environment["PYTHONDONTWRITEBYTECODE"] = "1"
        self._loading = plan, folder, environment
        if not python and (server := _fork_server_for(ENGINES[plan.engine])):
            with suppress(OSError):  # a new interpreter will work instead, or say what is wrong
                super().__init__(server.fork)
                return
        super().__init__(program(_command(python), cwd=folder, environment=environment))

    def load(self) -> TokenizerInfo:
        """Load its tokenizer, or read that one's files again. Raises Crashed."""
        return cast(TokenizerInfo, self.call("load", self._loading))

    def call(self, method: str, arguments: tuple[object, ...]) -> Any:
        """Call one of the engine's methods. Raises Crashed."""
        request = pickle.dumps((method, arguments))
        seconds = LOAD_SECONDS if method in _LONG_CALLS else encode_seconds(len(request))
        with self.deadline(seconds):
            try:
                self.stdin.write(request)
                self.stdin.flush()
                result, problem = pickle.load(self.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                remedy = " It was still loading: check its files." if method == "load" else ""
                raise self._death(seconds, remedy) from None
        if problem:
            raise problem
        return result

    def _death(self, seconds: float, remedy: str) -> Crashed:
        status = self.wait()
        if self.timed_out:
            return TimedOut(f"It ran out of time after {seconds:.0f} s, and was stopped.{remedy}")
        cause = f"{signal.strsignal(-status)}, signal {-status}" if status < 0 else f"exit status {status}"
        output = f" Its last output: {output}" if (output := self.last_output()) else ""
        is_from_outside = -status in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP) and not self.was_killed
        return (Killed if is_from_outside else Crashed)(f"Its process died ({cause}).{output}{remedy}")


def _command(python: str | None) -> list[str]:
    # -P keeps this folder off the path; -E keeps PYTHONPATH's packages out of a pinned environment.
    return [*([python, "-E"] if python else [sys.executable]), "-u", "-P", _SCRIPT]


def start_ahead() -> None:
    """Start the fork server, unless it has been started."""
    global _fork_server
    with _starting:
        if not _fork_server and can_fork():
            _fork_server = ForkServer([*_command(None), _SLOW_IMPORT], os.environ | _ENVIRONMENT)


def _fork_server_for(engine: EngineEntry) -> ForkServer | None:
    """Other engines use it too if they need not wait for it, since they render chats with transformers.

    One that needs trust does not, since the user's code may have to set things up before it imports a library.
    """
    if needs_import := engine.name == "transformers":
        start_ahead()
    server = _fork_server
    return server if server and not engine.risk and (needs_import or server.is_ready) and server.is_usable else None
