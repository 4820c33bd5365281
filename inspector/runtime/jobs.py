"""Background work. Everything that runs on another thread, for the page, the command or the API, is a `Job`."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeVar

from inspector.model.findings import Finding
from inspector.model.report import Report

_SECONDS_TO_JUDGE = 2
Item = TypeVar("Item")
Result = TypeVar("Result")
_SECONDS_TO_STOP = 3


@dataclass
class Progress:
    """Shared between long work and whoever watches it. Once `stop` is set, the work returns what it has so far."""

    share: float = 0.0  # from 0 to 1
    line: str = "Starting"
    findings: list[Finding] = field(default_factory=list)  # so far
    so_far: Report | None = None  # what an audit would report if it were stopped now
    stop: threading.Event = field(default_factory=threading.Event)
    _started: float = field(default_factory=time.monotonic)  # when the share was last 0

    def update(self, share: float, line: str) -> None:
        self.share, self.line = min(share, 1.0), line
        if not share:
            self._started = time.monotonic()

    @property
    def status(self) -> str:
        """Its line, with the time that is left once that can be judged."""
        spent = time.monotonic() - self._started
        if spent < _SECONDS_TO_JUDGE or not 0 < self.share < 1:
            return self.line
        left = spent * (1 - self.share) / self.share
        return f"{self.line}; about {f'{left / 60:,.0f} min' if left > 90 else f'{max(left, 1):.0f} s'} left"


class Job(Future[Result]):
    """Starts at once, on a daemon thread. An executor would delay the program's exit until a stalled download ended."""

    def __init__(self, work: Callable[[], Result]) -> None:
        super().__init__()
        threading.Thread(target=self._run, args=[work], daemon=True).start()

    def _run(self, work: Callable[[], Result]) -> None:
        try:
            self.set_result(work())
        except BaseException as error:
            self.set_exception(error)

    def wait(self, seconds: float | None) -> bool:
        """Whether it is done within that time."""
        return bool(wait([self], seconds).done)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    return [job.result() for job in [Job(partial(work, item)) for item in items]]


def run_watched(work: Callable[[Progress], Result], show: Callable[[Progress], object], *, can_stop: bool) -> Result:
    """Run work and show its progress. If it can stop, the first Ctrl-C asks it to, and a second one gives up."""
    progress = Progress()
    job = Job(partial(work, progress))
    while True:
        try:
            if job.wait(0.1):
                return job.result()
            show(progress)
        except KeyboardInterrupt:
            if progress.stop.is_set() or not can_stop:
                raise
            progress.stop.set()
        except SystemExit:  # on a signal. Work that still wrote temporary files would race with their removal.
            progress.stop.set()
            job.wait(_SECONDS_TO_STOP)
            raise


class LatestJob(Generic[Result]):
    """Works on one request at a time, and keeps the last result. Requests made meanwhile are dropped, not queued."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # Streamlit builds downloads on another thread
        self._latest: tuple[object, Job[Result]] | None = None

    def start(self, request: object, work: Callable[[], Result]) -> Job[Result] | None:
        """The job for this request, or None while an earlier request is still running. Ask again then."""
        with self._lock:
            if not self._latest or (self._latest[0] != request and self._latest[1].done()):
                self._latest = request, Job(work)
            return self._latest[1] if self._latest[0] == request else None

    def result(self, request: object, work: Callable[[], Result], patience: float | None) -> Result | None:
        """Start the work if need be, and return its result if that comes within `patience` seconds."""
        job = self.start(request, work)
        if not job and self._latest:
            self._latest[1].wait(patience)
        return job.result() if job and job.wait(patience) else None

    def peek(self, request: object) -> Result | None:
        latest = self._latest
        return latest[1].result() if latest and latest[0] == request and latest[1].done() else None


class LatestJobs(Generic[Item, Result]):
    """A `LatestJob` for each of several items, such as sides, so that a slow one doesn't hold up the others."""

    def __init__(self) -> None:
        self._jobs: dict[Item, LatestJob[Result]] = {}

    def finished(
        self, items: Sequence[Item], request: object, work: Callable[[Item], Result], patience: float | None
    ) -> dict[Item, Result]:
        """The results that are ready within `patience` seconds."""
        self._jobs = {item: self._jobs.get(item) or LatestJob() for item in items}
        started = {item: job for item in items if (job := self._jobs[item].start(request, partial(work, item)))}
        wait(started.values(), patience)
        return {item: job.result() for item, job in started.items() if job.done()}
