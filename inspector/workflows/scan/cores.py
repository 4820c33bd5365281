"""Scan on this machine.

One reader feeds a worker pool on each core, and the tallies come back in the corpus's order.
"""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from queue import SimpleQueue

from inspector.datasets.reading import Shard
from inspector.datasets.sharding import by_seeking
from inspector.model.errors import InspectorError
from inspector.runtime.jobs import Job
from inspector.runtime.runners import WorkerRunner
from inspector.workflows.scan.batches import BatchWork, batches, tally_shards
from inspector.workflows.scan.tally import Tally
from inspector.workflows.scan.workers import WorkerPool

_BATCHES_AHEAD = 4  # for each pool

_PART_BYTES, _LARGEST_PART = 4 << 20, 64 << 20

_Task = Callable[[WorkerPool], Tally]
_Jobs = SimpleQueue[tuple[_Task, Future[Tally]] | None]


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
        for number, task in enumerate(_tasks(shards, first, work, jobs)):
            # They are added one by one, since a small corpus needs only one.
            if number % _BATCHES_AHEAD == 0 and len(pools) < jobs:
                pools.append(first.copy() if pools else first)
                Job(partial(_work, pools[-1], todo))
            pending.append(Future())
            todo.put((task, pending[-1]))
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


def _tasks(shards: list[Shard], first: WorkerPool, work: BatchWork, jobs: int) -> Iterator[_Task]:
    """Rows of ids alone are checked in Python and not by a tokenizer, so there each worker reads a part by itself."""
    can_lend = jobs > 1 and all(
        isinstance(each, WorkerRunner) and not each.plan.version for each in first.runners.values()
    )
    unread: list[Shard] = []  # small files share a batch
    for shard in shards:
        is_lent = can_lend and not shard.columns.has_text and shard.size > 2 * _PART_BYTES
        parts = by_seeking(shard, _PART_BYTES) if is_lent else None
        if not parts or max(part.size for part in parts) > _LARGEST_PART:
            unread.append(shard)
            continue
        yield from (partial(work, batch) for batch in batches(unread))
        yield from (partial(_in_worker, part, work) for part in parts)
        unread = []
    yield from (partial(work, batch) for batch in batches(unread))


def _in_worker(part: Shard, work: BatchWork, pool: WorkerPool) -> Tally:
    runner = next(iter(pool.runners.values()))
    assert isinstance(runner, WorkerRunner)
    return runner.run(tally_shards, [part], work, WorkerPool(pool.sides, {}))


def _work(pool: WorkerPool, todo: _Jobs) -> None:
    with suppress(InspectorError):  # its first batch will raise the same error to the caller
        pool.load()
    while job := todo.get():
        task, future = job
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(task(pool))
            except Exception as error:
                future.set_exception(error)
