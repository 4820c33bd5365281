"""A worker as its parent sees it: start one, and call it. worker.py is the other end."""

import pickle
import signal
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from inspector.engines.entry import Plan
from inspector.model.errors import Crashed, Killed, TimedOut
from inspector.model.limits import LOAD_SECONDS, encode_seconds
from inspector.runtime.process import Process

_SCRIPT = str(Path(__file__).with_name("worker.py"))
_READS_WHOLE_VOCABULARY = ("load", "definition", "setup")
# Many workers may run at once, so none takes every core. With two threads, a batch is encoded in 0.6 of the time.
_ENVIRONMENT = {"TOKENIZERS_PARALLELISM": "true", "RAYON_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}


class WorkerProcess(Process):
    """`python` is a pinned environment's interpreter. `imports` are made at once, before the first call."""

    def __init__(self, python: str | None = None, *imports: str, cwd: str | None = None) -> None:
        # -P keeps this folder off the path; -E keeps PYTHONPATH's packages out of a pinned environment.
        interpreter = [python, "-E"] if python else [sys.executable]
        super().__init__([*interpreter, "-u", "-P", _SCRIPT, *imports], cwd=cwd, environment=_ENVIRONMENT)

    def call(self, method: str, arguments: tuple[object, ...]) -> Any:
        """Call one of the engine's methods, or `load`. Raises Crashed."""
        request = pickle.dumps((method, arguments))
        seconds = LOAD_SECONDS if method in _READS_WHOLE_VOCABULARY else encode_seconds(len(request))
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


_head_starts: list[WorkerProcess] = []


@cache
def start_ahead() -> None:
    """Start one worker for the first transformers side, since that library takes longer to import than the app."""
    _head_starts.append(WorkerProcess(None, "transformers.models.auto.tokenization_auto"))


def started_ahead(plan: Plan) -> WorkerProcess | None:
    if plan.engine == "transformers" and not plan.version:
        with suppress(IndexError):
            return _head_starts.pop()
    return None
