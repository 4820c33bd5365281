"""Scan on a Dask cluster. A task reads its own shards, and only its tally comes back.

Dask runs a lost worker's tasks again, and each tally is added once, in the corpus's order.
"""

import threading
import uuid
import zlib
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from inspector.datasets.reading import Shard
from inspector.datasets.sharding import split
from inspector.engines.entry import Plan
from inspector.engines.resolving import resolve
from inspector.model.errors import InspectorError, summary
from inspector.model.limits import CONNECT_SECONDS, SHARD_BYTES
from inspector.model.report import SideResult
from inspector.model.spec import parse_spec
from inspector.model.wording import letter
from inspector.runtime.runners import PrivateRunner, Runner, WorkerRunner
from inspector.sources.trust import Access
from inspector.workflows.scan.batches import BatchWork, tally_shards
from inspector.workflows.scan.tally import Tally
from inspector.workflows.scan.workers import ScanSides, WorkerPool

_TASKS_AHEAD = 4  # for each of the cluster's threads
_SMALLEST_SHARD = 16 << 10


@dataclass(frozen=True)
class _RemoteSide:
    """How a cluster's worker loads a side, and checks that it got the same tokenizer."""

    source: Plan | str  # a spec, where each machine fetches its own copy from the Hub
    identity: object


@dataclass(frozen=True)
class _Task:
    scan: str
    sides: ScanSides
    work: BatchWork
    remote_sides: dict[int, _RemoteSide]


def scan_on_cluster(
    shards: list[Shard], pool: WorkerPool, work: BatchWork, sides: list[SideResult], address: str
) -> Generator[Tally | None]:
    """Yields None while it waits, so that the caller can stop."""
    remote_sides = {side: _remote_side(runner, sides[side]) for side, runner in pool.runners.items()}
    task = _Task(uuid.uuid4().hex, pool.sides, work, remote_sides)
    with _connect(address) as client:
        threads = sum(client.nthreads().values()) or 1
        size = min(max(sum(shard.size for shard in shards) // (_TASKS_AHEAD * threads), _SMALLEST_SHARD), SHARD_BYTES)
        pending: deque[Any] = deque()
        try:
            cuts = {shard.path: client.submit(split, shard, size, pure=False) for shard in shards if shard.size > size}
            parts: list[Shard] = []
            for shard in shards:
                parts += (yield from _result(cuts.pop(shard.path))) if shard.path in cuts else [shard]
            for group in _grouped(parts, size):
                pending.append(client.submit(_scan_shards, task, group, pure=False))
                if len(pending) >= _TASKS_AHEAD * threads:
                    yield (yield from _result(pending.popleft()))
            while pending:
                yield (yield from _result(pending.popleft()))
        finally:
            with suppress(Exception):  # the cluster may be gone
                if client.status == "running":
                    client.cancel(list(pending))
                    client.run(_close_pools, task.scan, on_error="ignore", callback_timeout=CONNECT_SECONDS)


def _remote_side(runner: Runner, side: SideResult) -> _RemoteSide:
    if not isinstance(runner, WorkerRunner):
        raise InspectorError(
            "A live object can't be sent to a cluster. Name it by a spec, such as python:file.py:name."
        )
    return _RemoteSide(side.spec if side.commit else runner.plan, _identity(runner, side.commit))


def _identity(runner: Runner, commit: str | None) -> object:
    info = runner.load()
    return info.version, commit, zlib.crc32(b"".join(info.fingerprint or ()))


def _connect(address: str) -> Any:
    try:
        dask = import_module("distributed")
    except ImportError:
        raise InspectorError(
            '--scheduler needs Dask. In the project\'s folder, run pip install ".[cluster]".'
        ) from None
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InspectorError(
            f"No Dask scheduler answers at {address} ({summary(error)}). Give its address, such as tcp://host:8786."
        ) from None
    try:
        client.wait_for_workers(1, CONNECT_SECONDS)
    except TimeoutError:
        client.close()
        raise InspectorError(f"The cluster has no workers. Start some with: dask worker {address}") from None
    return client


def _result(future: Any) -> Generator[None, None, Any]:
    while True:
        try:
            return future.result(0.1 if not future.done() else None)
        except InspectorError:
            raise
        except Exception as error:
            if isinstance(error, TimeoutError) and future.status != "error":
                yield None
                continue
            raise InspectorError(
                f"The cluster failed ({summary(error)}). "
                "Check that it is up, and that its scheduler and workers have this release of tokenizer-inspector."
            ) from None


def _grouped(shards: list[Shard], size: int) -> Iterator[list[Shard]]:
    """Small files share a task."""
    group: list[Shard] = []
    total = 0
    for shard in shards:
        if group and total + shard.size > size:
            yield group
            group, total = [], 0
        group.append(shard)
        total += shard.size
    yield group


# The rest runs on the cluster's workers. Loading takes seconds, so each thread keeps its pool until the scan ends.

_pools: dict[int, tuple[str, WorkerPool]] = {}


def _scan_shards(task: _Task, shards: list[Shard]) -> Tally:
    for shard in shards:
        if shard.size and not Path(shard.path).exists():
            raise InspectorError(
                f"A worker has no file {shard.path}. Put the corpus at the same path on every machine."
            )
    return tally_shards(shards, task.work, _pool(task))


def _pool(task: _Task) -> WorkerPool:
    thread = threading.get_ident()
    if thread in _pools:
        scan, pool = _pools[thread]
        if scan == task.scan:
            return pool
        del _pools[thread]
        pool.close()
    runners: dict[int, Runner] = {}
    pool = WorkerPool(task.sides, runners, is_copy=True)
    try:
        for side, remote in task.remote_sides.items():
            runners[side], commit = _runner(remote.source)
            if _identity(runners[side], commit) != remote.identity:
                raise InspectorError(f"{letter(side)} has another release or vocabulary there. Make them the same.")
    except InspectorError as error:
        pool.close()
        raise InspectorError(f"A worker could not load the sides. {error}") from None
    _pools[thread] = task.scan, pool
    return pool


def _runner(source: Plan | str) -> tuple[Runner, str | None]:
    if isinstance(source, Plan):
        return PrivateRunner(source), None
    resolved = resolve(parse_spec(source), Access())
    return PrivateRunner(resolved.plan), resolved.commit


def _close_pools(ended: str) -> None:
    for scan, pool in list(_pools.values()):
        if scan == ended:
            pool.close()
