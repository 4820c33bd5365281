"""Run tokenizers: each in a worker from one shared, bounded pool, or in this process if it is a live object."""

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar, cast

from inspector.engines.base import Engine
from inspector.engines.entry import Plan
from inspector.engines.own_code import adopt
from inspector.engines.registry import ENGINES
from inspector.model.encoding import TokenizerInfo
from inspector.model.errors import Crashed, Declined, InspectorError, Killed, user_message
from inspector.model.limits import MAX_SPARE_WORKERS, MAX_WORKERS
from inspector.runtime.environments import python_for
from inspector.runtime.worker_process import WorkerProcess

P = ParamSpec("P")
Result = TypeVar("Result")
OnStage = Callable[[str], object]  # told what a load is doing, such as installing

_LIVE = threading.Lock()  # two sides may share one live object, which need not be thread-safe


class LiveRunner:
    """Runs a live object in this process, since it may not survive pickling. Nothing can stop it if it hangs."""

    def __init__(self, tokenizer: object) -> None:
        self._tokenizer = tokenizer
        self._loaded: tuple[Engine, TokenizerInfo] | None = None

    def load(self, on_stage: OnStage = str) -> TokenizerInfo:
        with _LIVE:
            if not self._loaded:
                engine = adopt(self._tokenizer)
                self._loaded = engine, engine.info()
            return self._loaded[1]

    def call(self, method: Callable[Concatenate[Engine, P], Result], /, *args: P.args, **_: P.kwargs) -> Result:
        assert self._loaded
        try:
            with _LIVE:
                return cast(Result, getattr(self._loaded[0], method.__name__)(*args))
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a Rust panic is not an Exception
            raise Crashed(user_message(error, loading=False)) from None

    def isolated(self, visitor: object = None) -> "LiveRunner":
        """A live object can't be copied, so it is shared."""
        return self


class WorkerRunner:
    """One plan's worker. It starts on demand, and again after a crash, an eviction or an edit to its files."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._lock = threading.RLock()
        self._running: tuple[WorkerProcess, TokenizerInfo] | None = None
        self._process: WorkerProcess | None = None  # the latest process, set while it is still loading
        self._stamp: object = None
        self._folder = str(Path.cwd())
        self.users: weakref.WeakSet[object] = weakref.WeakSet()
        self.last_used = time.monotonic()
        self._visitors: weakref.WeakKeyDictionary[object, PrivateRunner] = weakref.WeakKeyDictionary()

    def isolated(self, visitor: object = None) -> "PrivateRunner":
        """A worker for the same plan that nobody else waits on. A visitor gets the same one each time."""
        if visitor is None:
            return PrivateRunner(self.plan)
        runner = self._visitors.setdefault(visitor, PrivateRunner(self.plan))
        runner.users.add(visitor)
        return runner

    def load(self, on_stage: OnStage = str) -> TokenizerInfo:
        with self._lock:
            self.last_used = time.monotonic()
            stamp = _stamp(self.plan)
            if self._running and (stamp != self._stamp or not self._running[0].alive):
                self._stop()
            if not self._running:
                with suppress(Killed):
                    self._running = self._start(on_stage, may_retry=True)
                self._running, self._stamp = self._running or self._start(on_stage), stamp
            return self._running[1]

    def call(self, method: Callable[Concatenate[Engine, P], Result], /, *args: P.args, **_: P.kwargs) -> Result:
        """Call a method of `Engine`, with positional arguments, on the worker's engine. Raises Crashed."""
        with suppress(Killed):  # that may have nothing to do with the call, so try once more
            return cast(Result, self._call(method.__name__, args))
        return cast(Result, self._call(method.__name__, args))

    def run(self, function: Callable[P, Result], /, *args: P.args, **_: P.kwargs) -> Result:
        """Borrow the worker's core for a function of ours. A pinned environment lacks the libraries for that."""
        return cast(Result, self._call("run", (function, *args)))

    def _call(self, method: str, arguments: tuple[object, ...]) -> object:
        with self._lock:
            self.last_used = time.monotonic()
            if not (self._running and self._running[0].alive):
                self.load()
            assert self._running
            try:
                return self._running[0].call(method, arguments)
            except Crashed as error:
                if not isinstance(error, Declined):
                    self._stop()  # a panic may have left the library in a broken state
                raise

    def evict(self) -> bool:
        """Stop the worker, unless it is at work."""
        if not self._lock.acquire(blocking=False):
            return False
        try:
            self._stop()
        finally:
            self._lock.release()
        return True

    def interrupt(self, patience: float) -> None:
        """Kill the worker if a call still holds it after that many seconds. The next call starts another."""
        if self._lock.acquire(timeout=patience):
            self._lock.release()
        elif self._process:
            self._process.kill()

    def _start(self, on_stage: OnStage, *, may_retry: bool = False) -> tuple[WorkerProcess, TokenizerInfo]:
        plan = self.plan
        python = python_for(plan.engine, plan.version, on_stage) if plan.version else None
        on_stage("Loading")
        self._admit()
        process = None
        try:
            process = self._spawn(python)
            return process, process.load()
        except (Crashed, OSError) as error:
            if process:
                process.stop()
            POOL.release(self)
            raise (error if may_retry and isinstance(error, Killed) else InspectorError(str(error))) from None

    def _spawn(self, python: str | None) -> WorkerProcess:
        process = self._process = WorkerProcess(self.plan, python, self._folder)
        return process

    def _admit(self) -> None:
        POOL.admit(self)

    def _stop(self) -> None:
        if self._running:
            self._running[0].stop()
            self._running = None
            POOL.release(self)


class PrivateRunner(WorkerRunner):
    """One more worker for a plan, at a low priority. Its owner closes it, but for a visitor's, which the pool stops."""

    _closed = False

    def close(self) -> None:
        """Stop for good, from any thread, even in the middle of a call."""
        self._closed = True
        self.interrupt(0)
        with self._lock:
            self._stop()

    def reload(self) -> None:
        """Read its files again in the same process, which saves importing the library again."""
        with self._lock:
            if self._running and self._running[0].alive:
                try:
                    self._running = self._running[0], self._running[0].load()
                    self._stamp = _stamp(self.plan)
                except Crashed:  # the next load says why
                    self._stop()

    def _admit(self) -> None:
        if self.users:  # the number of visitors has no limit of its own
            super()._admit()

    def _spawn(self, python: str | None) -> WorkerProcess:
        process = super()._spawn(python)
        process.give_way()
        if self._closed:  # checked last, so that no close() slips in between
            process.kill()
        return process


def _stamp(plan: Plan) -> object:
    """A value that changes when the source's files do, so that an edit shows without a restart."""
    path = Path(ENGINES[plan.engine].watched_path(plan.source))
    if not path.is_absolute():  # a name or an address
        return None
    try:
        files: Iterable[os.DirEntry[str] | Path]
        files = os.scandir(path) if path.is_dir() else [path, *path.parent.glob("merges.txt")]  # goes with vocab.json
        stats = {each.name: each.stat() for each in files}
        return {name: (stat.st_mtime_ns, stat.st_size) for name, stat in stats.items()}
    except OSError:
        return None


class Pool:
    """Shares workers between sides and visitors, and limits their number."""

    def __init__(self) -> None:
        self._runners: weakref.WeakValueDictionary[Plan, WorkerRunner] = weakref.WeakValueDictionary()
        self._running: set[WorkerRunner] = set()
        self._changed = threading.Condition()

    def runner(self, plan: Plan, user: object) -> WorkerRunner:
        with self._changed:
            runner = self._runners.setdefault(plan, WorkerRunner(plan))
            runner.users.add(user)
            return runner

    def admit(self, newcomer: WorkerRunner) -> None:
        """Make room for one more worker, by stopping those unused the longest or else by waiting."""
        with self._changed:
            while True:
                oldest_first = sorted(self._running, key=lambda runner: (bool(runner.users), runner.last_used))
                spare = sum(not runner.users for runner in oldest_first)
                for runner in oldest_first:
                    if (spare > MAX_SPARE_WORKERS or len(self._running) >= MAX_WORKERS) and runner.evict():
                        spare -= 1
                if len(self._running) < MAX_WORKERS:
                    self._running.add(newcomer)
                    return
                self._changed.wait(0.1)

    def release(self, runner: WorkerRunner) -> None:
        with self._changed:
            self._running.discard(runner)
            self._changed.notify()


POOL = Pool()
Runner = LiveRunner | WorkerRunner
