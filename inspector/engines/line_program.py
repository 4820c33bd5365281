"""A running program that answers each line of its input with one line.

It stays in its worker's process group, so it ends with the worker. Any failure here restarts both.
"""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from inspector.model.errors import Crashed, InspectorError, TimedOut
from inspector.model.limits import ANSWER_BYTES_PER_BYTE, SPARE_ANSWER_BYTES, encode_seconds

Answer = TypeVar("Answer")
_BLOCK_BYTES = 1 << 16
_GATHER_SECONDS = 0.002  # waking for each line of a batch would cost more than reading it
_KEPT_ERROR_BYTES = 800
_SHARE_OF_TIME = 0.8  # give up before the worker is killed, while the program's stderr can still be shown


class LineProgram:
    def __init__(self, arguments: list[str], expected: str) -> None:
        """`expected` tells the user what the program should have done."""
        try:
            pipe = subprocess.PIPE
            self._child = subprocess.Popen(arguments, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)
        except OSError as error:
            raise InspectorError(
                f"{arguments[0]} can't be started ({error.strerror}). Give a program on PATH, or a path such as ./port."
            ) from None
        assert self._child.stdin and self._child.stdout and self._child.stderr
        pipes = self._child.stdin, self._child.stdout, self._child.stderr
        self._input, self._output, self._errors = (pipe.fileno() for pipe in pipes)
        for descriptor in (self._input, self._output, self._errors):
            os.set_blocking(descriptor, False)
        self._expected, self._last_errors = expected, b""
        self._has_answered = False

    def exchange(self, requests: list[bytes], read: Callable[[bytes], Answer]) -> list[Answer]:
        """Send all the lines without waiting, and read one answer for each as it comes. Raises Crashed."""
        if self._has_answered:
            self._last_errors = b""  # they were about other texts
        unsent, unread, answers = memoryview(b"".join(requests)), bytearray(), list[Answer]()
        room = SPARE_ANSWER_BYTES + ANSWER_BYTES_PER_BYTE * len(unsent)
        seconds = _SHARE_OF_TIME * encode_seconds(len(unsent) // 6)  # an escape takes up to six bytes
        deadline = time.monotonic() + seconds
        with selectors.DefaultSelector() as pipes:
            pipes.register(self._input, selectors.EVENT_WRITE)
            pipes.register(self._output, selectors.EVENT_READ)
            pipes.register(self._errors, selectors.EVENT_READ)
            while len(answers) < len(requests):
                if time.monotonic() > deadline:
                    raise self._silence(seconds, unread)
                for ready, _ in pipes.select(deadline - time.monotonic()):
                    if ready.fd == self._input:
                        is_open = bool(unsent := self._write(unsent))
                    elif ready.fd == self._errors:
                        is_open = self._read_errors()
                    elif is_open := bool(block := os.read(self._output, _BLOCK_BYTES)):
                        unread += block
                        if (room := room - len(block)) < 0:
                            raise self.failure(f"It flooded its output with {_start_of(unread)}.")
                        if b"\n" in block:
                            *lines, unread = unread.split(b"\n")
                            answers += map(read, map(bytes, lines))
                            deadline = time.monotonic() + seconds
                    else:
                        raise self._death(unread)
                    if not is_open:
                        pipes.unregister(ready.fd)
                if len(requests) - len(answers) > 100 and answers:
                    time.sleep(_GATHER_SECONDS)
        if len(answers) > len(requests) or unread:
            raise self.failure("It answered out of step, with more lines than it was sent.")
        self._has_answered = True
        return answers

    def _silence(self, seconds: float, unread: bytearray) -> TimedOut:
        hint = "" if self._has_answered else " Does it flush its output after each line?"
        cause = f"It gave no answer for {seconds:.0f} s, and was stopped.{_unfinished(unread)}{hint}"
        return TimedOut(str(self.failure(cause)))

    def _write(self, unsent: memoryview) -> memoryview:
        """Returns what is still to be sent."""
        try:
            return unsent[os.write(self._input, unsent) :]
        except BrokenPipeError:  # the end of its output, or the deadline, will tell why
            return unsent[:0]

    def _read_errors(self) -> bool:
        """False once the program has closed its stderr."""
        with suppress(BlockingIOError):
            block = os.read(self._errors, _BLOCK_BYTES)
            self._last_errors = (self._last_errors + block)[-_KEPT_ERROR_BYTES:]
            return bool(block)
        return True

    def _death(self, unread: bytearray) -> Crashed:
        try:
            status = self._child.wait(1)
        except subprocess.TimeoutExpired:
            return self.failure("It closed its output before it had answered.")
        cause = f"{signal.strsignal(-status)}, signal {-status}" if status < 0 else f"exit status {status}"
        return self.failure(f"The program ended ({cause}) before it had answered.{_unfinished(unread)}")

    def failure(self, cause: str) -> Crashed:
        self._read_errors()
        errors = " ".join(self._last_errors.decode(errors="replace").split())
        return Crashed(f"{cause} {self._expected}" + (f" Its stderr ends: {errors}" if errors else ""))


def _start_of(output: bytearray) -> str:
    return repr(output[:120].decode(errors="replace"))


def _unfinished(line: bytearray) -> str:
    return f" It had printed {_start_of(line)}, with no line end." if line else ""
