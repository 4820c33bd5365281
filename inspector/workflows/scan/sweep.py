"""One pass over a corpus, on this machine or on a cluster. A scan and a count differ in what they do with a batch."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from inspector.comparison.side import Side
from inspector.datasets.documents import Row
from inspector.datasets.files import Corpus, survey
from inspector.datasets.memory import shard_of
from inspector.datasets.reading import Shard
from inspector.model.checks import Checklist
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_JOBS
from inspector.model.report import SideResult
from inspector.model.settings import Settings
from inspector.model.text import count
from inspector.runtime.jobs import Progress
from inspector.runtime.runners import LiveRunner
from inspector.workflows.scan.batches import BatchWork
from inspector.workflows.scan.cores import core_count, scan_here
from inspector.workflows.scan.journal import Journal
from inspector.workflows.scan.tally import Tally, TooManyGroups
from inspector.workflows.scan.workers import WorkerPool


@dataclass(frozen=True)
class CorpusRequest:
    sides: Sequence[Side]
    corpus: Corpus
    settings: Settings
    jobs: int | None = None  # by default, one for each core
    scheduler: str | None = None
    strict: bool = True

    def check(self) -> None:
        if self.jobs is not None and not 1 <= self.jobs <= MAX_JOBS:
            raise InspectorError(f"--jobs is {self.jobs}. Give a number from 1 to {MAX_JOBS}.")
        if self.scheduler and self.corpus.rows is not None:
            raise InspectorError("A cluster's workers read files. Save the rows, or leave the scheduler out.")
        if not self.sides or not (self.corpus.files or self.corpus.rows is not None):
            raise InspectorError("Give at least one tokenizer, and a file or folder.")


def find_shards(corpus: Corpus, progress: Progress) -> tuple[list[Shard], list[Row]]:
    """Rows in memory can be read only once, so the first of those are returned too."""
    if corpus.rows is not None:
        shard, rows = shard_of(corpus.rows, corpus)
        return [shard], rows
    shards = []
    for shard in survey(corpus):
        shards.append(shard)
        progress.update(0, f"Found {count(len(shards), 'file')}")
        if progress.stop.is_set():
            break
    return shards, []


@dataclass
class Sweep:
    """What the pass has produced."""

    shards: list[Shard]
    tally: Tally = field(default_factory=Tally)
    journal: Journal = field(default_factory=Journal)
    stopped: str | None = None  # these two say how it ended, if that was early
    unread: str | None = None
    error: str | None = None

    @property
    def is_partial(self) -> bool:
        return bool(self.stopped or self.unread)

    @property
    def files(self) -> int:
        return sum(shard.form != "memory" for shard in self.shards)

    @property
    def columns(self) -> list[str]:
        return sorted({name for shard in self.shards for name in shard.columns.text})

    @property
    def documents(self) -> int:
        return max(self.tally.documents, self.tally.training.rows)

    def run(
        self, request: CorpusRequest, pool: WorkerPool, results: list[SideResult], work: BatchWork, progress: Progress
    ) -> None:
        if request.scheduler:
            from inspector.workflows.scan.cluster import scan_on_cluster

            parts = scan_on_cluster(self.shards, pool, work, results, request.scheduler)
        else:
            are_live = all(isinstance(runner, LiveRunner) for runner in pool.runners.values())
            parts = scan_here(self.shards, pool, work, 1 if are_live else request.jobs or core_count())
        self._add_up(parts, progress, compares=len(pool.sides.related) > 1)
        if not self.is_partial:
            self._note_unread()

    def answer(self, checklist: Checklist) -> None:
        """Say how much of the corpus was read."""
        if bad_rows := self.tally.problems["bad-row"]:
            checklist.leave("rows", f"{bad_rows:,} of {count(bad_rows + self.documents, 'row')} could not be read.")
        elif self.documents:
            files = f", in {count(self.files, 'file')}" if self.files else ""
            checklist.saw("rows", f"{'the first' if self.is_partial else 'all'} {self.documents:,}{files}")
        else:
            checklist.leave("rows", "No row was scanned.")
        for question, why in (("finishes", self.stopped), ("files", self.unread)):
            if why:
                checklist.leave(question, why)

    def _add_up(self, parts: Generator[Tally | None], progress: Progress, *, compares: bool) -> None:
        tally, size, start = self.tally, max(sum(shard.size for shard in self.shards), 1), time.monotonic()
        progress.update(0, "Reading")
        try:
            with closing(parts):
                for part in parts:
                    if part:
                        self.journal.extend(part.rows)
                        tally.add(replace(part, rows=[]))
                        speed = tally.read / 1e6 / (time.monotonic() - start)
                        differ = f", {tally.mismatched:,} differ" if compares else ""
                        line = f"{count(tally.documents, 'document')}{differ}, {speed:.1f} MB/s"
                        progress.update(tally.read / size, line)
                    if progress.stop.is_set():
                        self.stopped = f"It was stopped at {min(100 * tally.read // size, 99)}% of the data."
                        return
        except InspectorError as error:
            if not tally.documents or isinstance(error, TooManyGroups):
                raise
            self.error = str(error)
            self.unread = f"An error cut it short at {min(100 * tally.read // size, 99)}% of the data."
        if bad := not self.documents and self.journal.first.get("bad-row"):
            raise InspectorError(f"No row could be scanned. The first is {bad[0].place}: {bad[0].detail}")
        if not tally.files_with_text:
            raise InspectorError(
                f"There {'is no text' if tally.documents else 'are no documents'} in these files. Check that they are "
                "the ones you meant, and that the right column is scanned."
            )

    def _note_unread(self) -> None:
        """A table that gave no text, or that broke off, hides what the user asked about."""
        tally = self.tally
        skipped = [
            row
            for shard in self.shards
            if shard.holds_data
            and shard.name not in tally.files_with_text
            and (row := tally.first_without_text.get(shard.name))
        ]
        if unread := {row.place.file: row for row in [*skipped, *tally.cut_short]}:
            first = next(iter(unread.values()))
            self.unread = f"{count(len(unread), 'file')} could not be read in full."
            self.error = f"{first.place.file} was not scanned in full. At {first.place}: {first.reason}"
