"""Scan on this machine. One reader feeds a crew on each core, and their tallies come back in the corpus's order."""

import os
import threading
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, wait
from contextlib import suppress
from queue import SimpleQueue

from inspector.analysis.corpus.batches import Batch, batches, check
from inspector.analysis.corpus.crew import Crew
from inspector.analysis.corpus.reading import Shard
from inspector.analysis.corpus.tally import Tally
from inspector.model.errors import InspectorError

_BATCHES_AHEAD = 4  # for each crew

_Jobs = SimpleQueue[tuple[Batch, Future[Tally]] | None]


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def scan_here(shards: list[Shard], first: Crew, jobs: int) -> Generator[Tally | None]:
    """None says that nothing has come yet, so that the caller can stop. Closing this closes the crews."""
    todo: _Jobs = SimpleQueue()
    pending: deque[Future[Tally]] = deque()
    crews: list[Crew] = []

    def oldest() -> Generator[Tally | None]:
        while not wait([pending[0]], 0.1).done:
            yield None
        yield pending.popleft().result()

    try:
        for number, batch in enumerate(batches(shards)):
            if number % _BATCHES_AHEAD == 0 and len(crews) < jobs:  # a small corpus is done before another could load
                crews.append(first.twin() if crews else first)
                threading.Thread(target=_work, args=(crews[-1], todo), daemon=True).start()
            pending.append(Future())
            todo.put((batch, pending[-1]))
            if len(pending) >= _BATCHES_AHEAD * jobs:
                yield from oldest()
        while pending:
            yield from oldest()
    finally:
        for future in pending:
            future.cancel()
        for crew in crews:
            todo.put(None)
            crew.close()


def _work(crew: Crew, todo: _Jobs) -> None:
    with suppress(InspectorError):  # its first batch fails the same way, and says so
        crew.load()
    while job := todo.get():
        batch, future = job
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(check(batch, crew))
            except Exception as error:
                future.set_exception(error)
