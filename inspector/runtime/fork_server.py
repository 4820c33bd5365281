"""The fork server's own process: it imports transformers, and forks a worker for each request.

forking.py is the other end. The server never loads a tokenizer or sees a text, so each worker starts clean.
"""

import gc
import os
import select
import signal
import socket
from contextlib import suppress
from importlib import import_module
from pathlib import Path


def fork_workers(*modules: str) -> None:
    """Import the modules, and serve requests. This returns only in a new worker."""
    for module in modules:
        import_module(module)
    if len(list(Path("/proc/self/task").iterdir())) > 1:  # a worker would inherit the locks that other threads hold
        raise SystemExit("A library has started a thread.")
    gc.freeze()  # a collection writes to every object, which would make each worker copy all the shared memory
    _Server().run()


class _Server:
    """A request holds four descriptors: a worker's three standard streams, and a pipe for its id and exit status."""

    def __init__(self) -> None:
        self._requests = socket.socket(fileno=os.dup(0))
        self._workers: dict[int, int] = {}  # each one's process id, by its status pipe
        self._watcher = select.poll()
        self._watcher.register(self._requests, select.POLLIN)

    def run(self) -> None:
        signal.signal(signal.SIGCHLD, self._report_exits)
        while True:
            descriptor, _ = self._watcher.poll()[0]
            if descriptor in self._workers:
                self._release(descriptor)
            elif not (request := socket.recv_fds(self._requests, 1, 4)[1]):
                os._exit(0)  # the parent has gone, and an ordinary exit would spend time unloading the libraries
            elif pid := os.fork():
                self._adopt(pid, request)
            else:
                return self._become_worker(request)

    def _adopt(self, pid: int, request: list[int]) -> None:
        *streams, status_pipe = request
        for stream in streams:
            os.close(stream)
        os.setpgid(pid, pid)
        _write_number(status_pipe, pid)
        self._workers[status_pipe] = pid
        self._watcher.register(status_pipe, select.POLLERR)  # which it gets when the parent closes the other end
        self._report_exits()

    def _become_worker(self, request: list[int]) -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for number, stream in enumerate(request[:3]):
            os.dup2(stream, number)
        for descriptor in (self._requests.detach(), *request, *self._workers):
            os.close(descriptor)

    def _report_exits(self, *_: object) -> None:
        """An ended worker keeps its id until it is released, so that the parent's signals can't hit another process."""
        for status_pipe, pid in self._workers.items():
            if ended := os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                _write_number(status_pipe, ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status)

    def _release(self, status_pipe: int) -> None:
        pid = self._workers.pop(status_pipe)
        self._watcher.unregister(status_pipe)
        os.close(status_pipe)
        os.kill(pid, signal.SIGKILL)  # it is still running if the parent gave up waiting for it
        os.waitpid(pid, 0)


def _write_number(pipe: int, number: int) -> None:
    with suppress(BrokenPipeError):
        os.write(pipe, b"%d\n" % number)
