"""Get workers from a process that has already imported transformers, since that import takes over a second.

fork_server.py is the other end.
"""

import os
import select
import signal
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from inspector.model.limits import LOAD_SECONDS

# Python, transformers and the Hub's library read the variables with these prefixes once, as they start.
_READ_AT_IMPORT = ("PYTHON", "TRANSFORMERS_", "HF_", "HUGGINGFACE_", "XDG_CACHE_HOME", "HOME")
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")


def can_fork() -> bool:
    """On macOS, a forked process can crash in a system library. A checkout of transformers can change at any time."""
    found = find_spec("transformers")
    is_installed = found is not None and Path(found.origin or "").parent.parent.name in _PACKAGE_FOLDERS
    return sys.platform == "linux" and is_installed


class ForkServer:
    """`command` runs `fork_workers`. It ends when this process does."""

    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self.is_ready = False  # whether it has forked a worker, and so has finished its import
        self._conditions = _import_conditions()
        self._requests, theirs = socket.socketpair()
        with theirs:
            quiet = subprocess.DEVNULL
            self._server = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=quiet, stderr=quiet, env=environment, process_group=0
            )

    @property
    def is_usable(self) -> bool:
        """Whether its workers would act as newly started ones do."""
        return self._server.poll() is None and self._conditions == _import_conditions()

    def fork(self, log: IO[bytes]) -> "ForkedChild":
        """Waits for the import. Raises OSError if the server ends, or if the import takes too long."""
        (their_input, stdin), (stdout, their_output), (status, their_status) = os.pipe(), os.pipe(), os.pipe()
        child = ForkedChild(os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb"), os.fdopen(status, "rb", buffering=0))
        try:
            socket.send_fds(self._requests, [b"\n"], [their_input, their_output, log.fileno(), their_status])
        finally:
            for descriptor in (their_input, their_output, their_status):
                os.close(descriptor)
        child.wait_until_started()
        self.is_ready = True
        return child


def _import_conditions() -> object:
    """A value that changes with what the import depends on. Installing a package changes the time of its folder."""
    variables = {name: value for name, value in os.environ.copy().items() if name.startswith(_READ_AT_IMPORT)}
    folders = [Path(entry) for entry in sys.path if str(entry).endswith(_PACKAGE_FOLDERS)]
    return variables, {folder: folder.stat().st_mtime_ns for folder in folders if folder.is_dir()}


class ForkedChild:
    """Stands in for a `Popen`. Only the fork server can wait for its child, so it tells us the id and exit status."""

    def __init__(self, stdin: IO[bytes], stdout: IO[bytes], status: IO[bytes]) -> None:
        self.stdin, self.stdout, self._status = stdin, stdout, status
        self.pid = 0
        self.returncode: int | None = None

    def wait_until_started(self) -> None:
        if not (self._has_news(LOAD_SECONDS) and (line := self._status.readline())):
            raise ChildProcessError("The fork server gave no worker.")
        self.pid = int(line)

    def poll(self) -> int | None:
        return self.wait() if self.returncode is None and self._has_news(0) else self.returncode

    def wait(self) -> int:
        if self.returncode is None:
            with self._status:
                self.returncode = int(self._status.readline() or -signal.SIGKILL)  # with no line, the server was killed
        return self.returncode

    def _has_news(self, seconds: float) -> bool:
        watcher = select.poll()
        watcher.register(self._status, select.POLLIN)
        return bool(watcher.poll(seconds * 1000))
