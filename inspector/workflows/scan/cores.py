"""Scan on this machine.

One reader feeds a worker pool on each core, and the tallies come back in the corpus's order.
"""

import os
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from queue import SimpleQueue

from inspector.datasets.reading import Shard
from inspector.model.errors import InspectorError
from inspector.runtime.jobs import Job
from inspector.workflows.scan.batches import Batch, BatchWork, batches
from inspector.workflows.scan.tally import Tally
from inspector.workflows.scan.workers import WorkerPool

_BATCHES_AHEAD = 4  # for each pool

_Jobs = SimpleQueue[tuple[Batch, Future[Tally]] | None]


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def scan_here(shards: list[Shard], first: WorkerPool, work: BatchWork, jobs: int) -> Generator[Tally | None]:
    """Yields None while it waits, so that the caller can stop. Closing the generator closes the pools."""
    todo: _Jobs = SimpleQueue()
    pending: deque[Future[Tally]] = deque()
    pools: list[WorkerPool] = []

    def oldest() -> Generator[Tally | None]:
        while not wait([pending[0]], 0.1).done:
            yield None
        yield pending.popleft().result()

    try:
        for number, batch in enumerate(batches(shards)):
            if (
                number % _BATCHES_AHEAD == 0 and len(pools) < jobs
            ):  # added one by one, since a small corpus needs only one
                pools.append(first.copy() if pools else first)
                Job(partial(_work, pools[-1], work, todo))
            pending.append(Future())
            todo.put((batch, pending[-1]))
            if len(pending) >= _BATCHES_AHEAD * jobs:
                yield from oldest()
        while pending:
            yield from oldest()
    finally:
        for future in pending:
            future.cancel()
        for pool in pools:
            todo.put(None)
            pool.close()


def _work(pool: WorkerPool, work: BatchWork, todo: _Jobs) -> None:
    with suppress(InspectorError):  # its first batch will raise the same error to the caller
        pool.load()
    while job := todo.get():
        batch, future = job
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work(batch, pool))
            except Exception as error:
                future.set_exception(error)
