"""A child process that can be killed, and that never outlives this one."""

import math
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from inspector.runtime.forking import ForkedChild

# Native code can run forever without noticing that its parent died, so a shell watches for that. It reads a pipe from
# this process, which closes however this process ends, and then kills the child's whole group.
_GUARD = 'read _; kill -s KILL -- "-$0"'
_WATCH_SECONDS = 0.25

# Starts a child in a process group of its own, with the given file as its stderr.
Start = Callable[[IO[bytes]], subprocess.Popen[bytes] | ForkedChild]


def program(command: list[str], *, cwd: str | None = None, environment: dict[str, str]) -> Start:
    return lambda log: subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        cwd=cwd,
        env=environment,
        process_group=0,  # not a session, since Linux gives each of those an equal share, whatever its priority
    )


class Process:
    def __init__(self, start: Start) -> None:
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 (lives as long as the child)
        self._child = start(self._log)
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, str(self._child.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._child.stdin and self._child.stdout
        self.stdin, self.stdout = self._child.stdin, self._child.stdout
        self.timed_out = self.was_killed = False  # by us
        self._due, self._stopped = math.inf, threading.Event()
        threading.Thread(target=self._watch_the_clock, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        """Kill the child if the block runs too long. The log is cleared, since it may hold another visitor's text."""
        if os.fstat(self._log.fileno()).st_size:
            self._log.truncate(0)
        self._due = time.monotonic() + seconds
        try:
            yield
        finally:
            self._due = math.inf

    def _watch_the_clock(self) -> None:
        """One thread serves every deadline, since starting a timer would take longer than most calls do."""
        while not self._stopped.wait(_WATCH_SECONDS):
            if time.monotonic() > self._due:
                self.timed_out = True
                self.kill()

    def kill(self) -> None:
        self.was_killed = True
        if self._child.returncode is None:  # after a wait, another process may have its id
            with suppress(OSError):
                os.killpg(self._child.pid, signal.SIGKILL)

    def give_way(self) -> None:
        """Lower its priority, so that long work doesn't slow anyone's typing."""
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, self._child.pid, 15)

    def wait(self) -> int:
        return self._child.wait()

    def last_output(self) -> str:
        skipped = self._log.seek(max(0, os.fstat(self._log.fileno()).st_size - 400))
        return ("…" if skipped else "") + " ".join(self._log.read(400).decode(errors="replace").split())

    def stop(self) -> None:
        self._stopped.set()
        self._guard.communicate()
        self._child.wait()
        for file in (self.stdin, self.stdout, self._log):
            with suppress(OSError):
                file.close()
