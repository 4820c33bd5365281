"""Scan a corpus: files → documents → batches of ids → a tally → causes, from a sample of the mismatches."""

import re
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side
from inspector.datasets.documents import Document
from inspector.datasets.files import Corpus, survey
from inspector.datasets.memory import shard_of
from inspector.datasets.reading import Reader, Shard
from inspector.diagnose.labels import LabelRules
from inspector.diagnose.probes import PLAIN_TEXT
from inspector.diagnose.windows import Frame
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_ACCEPTED_BYTES, MAX_ACCEPTED_DOCUMENTS, MAX_JOBS, MAX_SIDES, PEEKED_ROWS
from inspector.model.pasted_ids import TrainingRow
from inspector.model.report import Report, SideResult
from inspector.model.roles import looks_like_marker
from inspector.model.scan import ScanBody
from inspector.model.settings import Settings
from inspector.model.text import count
from inspector.model.training import ModelFacts
from inspector.model.wording import letter
from inspector.runtime.jobs import Progress
from inspector.runtime.runners import LiveRunner
from inspector.workflows.scan.causes import CauseFinder
from inspector.workflows.scan.chat_checks import shapes_in
from inspector.workflows.scan.cores import core_count, scan_here
from inspector.workflows.scan.summary import Counts, summarize
from inspector.workflows.scan.tally import Sample, Tally
from inspector.workflows.scan.workers import ScanSides, WorkerPool


@dataclass(frozen=True)
class ScanRequest:
    sides: Sequence[Side]
    corpus: Corpus
    settings: Settings
    jobs: int | None = None  # by default, one for each core
    scheduler: str | None = None
    strict: bool = True
    ignore: Sequence[str] = ()
    max_length: int | None = None  # a length that training will truncate to
    model: ModelFacts | None = None  # these three are what a trainer knows, where the files and the rows can only hint
    is_wrapped: bool | None = None
    chats: Corpus | None = None  # the rows that its batches were made from


def scan(request: ScanRequest, progress: Progress) -> Report[ScanBody]:
    _check(request)
    shards, first_rows = _surveyed(replace(request.corpus, needs_text=len(request.sides) > 1), progress)
    opening = run_sides(request.sides, PLAIN_TEXT, request.settings, progress=progress)
    pool, counts = _pool(request, opening.sides, shards, first_rows), Counts(shards)
    if request.ignore and not request.scheduler:  # to accept a scan's mismatches, each must be explained
        counts.tally.random = Sample(MAX_ACCEPTED_DOCUMENTS, MAX_ACCEPTED_BYTES)
    # If only one of several sides loaded, there is nothing to compare, and a long scan would only delay the error.
    has_work = len(pool.sides.related) > 1 or len(pool.runners) == len(request.sides)
    if progress.stop.is_set():
        counts.stopped = "It was stopped before the first document."
    elif has_work:
        _count(_tallies(request, shards, pool, opening.sides), counts, progress)
        if not counts.is_partial:
            _note_unread(counts)
    if request.chats and has_work:
        counts.tally.shapes = shapes_in(request.chats, pool.sides.markers, progress)
    finder = CauseFinder(request.sides, request.settings, request.corpus.ids_column, progress)
    return summarize(replace(opening, strict=request.strict), pool.sides, counts, finder, request.ignore)


def _surveyed(corpus: Corpus, progress: Progress) -> tuple[list[Shard], list[TrainingRow]]:
    """The shards, and the first of their rows that have labels."""
    shards: list[Shard] = []
    if corpus.rows is not None:
        shard, rows = shard_of(corpus.rows, corpus)
        shards, documents = [shard], map(shard.columns.document, rows if shard.columns.training else ())
    else:
        for shard in survey(corpus):
            shards.append(shard)
            progress.update(0, f"Found {count(len(shards), 'file')}")
            if progress.stop.is_set():
                break
        documents = (each for shard in shards if shard.columns.training for each in Reader(shard).documents())  # type: ignore[assignment]
    return shards, [each.row for each in islice(documents, PEEKED_ROWS) if isinstance(each, Document) and each.row]


def _label_rules(request: ScanRequest, side: Side, first_rows: list[TrainingRow]) -> LabelRules:
    rules = LabelRules.of(side)
    if model := request.model:
        rules = replace(rules, model=model, ends=(*rules.ends, *model.stops))
    return rules.for_rows(first_rows) if request.is_wrapped is None else replace(rules, is_wrapped=request.is_wrapped)


def _note_unread(counts: Counts) -> None:
    """A table that gave no text, or that broke off, hides what the user asked about."""
    tally = counts.tally
    skipped = [
        row
        for shard in counts.shards
        if shard.holds_data
        and shard.name not in tally.files_with_text
        and (row := tally.first_without_text.get(shard.name))
    ]
    if unread := {row.place.file: row for row in [*skipped, *tally.cut_short]}:
        first = next(iter(unread.values()))
        counts.unread = f"{count(len(unread), 'file')} could not be read in full."
        counts.error = f"{first.place.file} was not scanned in full. At {first.place}: {first.reason}"


def _check(request: ScanRequest) -> None:
    if request.jobs is not None and not 1 <= request.jobs <= MAX_JOBS:
        raise InspectorError(f"--jobs is {request.jobs}. Give a number from 1 to {MAX_JOBS}.")
    if request.scheduler and request.corpus.rows is not None:
        raise InspectorError("A cluster's workers read files. Save the rows, or leave the scheduler out.")
    if request.max_length is not None and request.max_length < 1:
        raise InspectorError(f"The length is {request.max_length}. Give a number of tokens, such as 2048.")
    if not request.sides or not (request.corpus.files or request.corpus.rows is not None):
        raise InspectorError("A scan needs at least one tokenizer, and a file or folder.")
    if request.corpus.ids_column and len(request.sides) == MAX_SIDES:
        raise InspectorError(f"The column of ids is a side too, and the limit is {MAX_SIDES}. Remove a tokenizer.")
    for index, side in enumerate(request.sides):
        if not side.can_encode:
            raise InspectorError(f"{letter(index)} is the ids of one text. Remove it, and name a column of ids.")


def _pool(
    request: ScanRequest, results: list[SideResult], shards: list[Shard], first_rows: list[TrainingRow]
) -> WorkerPool:
    loaded = {index: request.sides[index] for index, result in enumerate(results) if result.loaded}
    # A side that crashed on the first text has not been shown to be unrelated to any other.
    crashed = [index for index in loaded if results[index].error]
    related = {index: list(loaded) if index in crashed else results[index].related + crashed for index in loaded}
    unknown_ids = {
        index: [token.id for token in results[index].special_tokens if "unknown" in token.flags] for index in loaded
    }
    ids_side = len(request.sides) if request.corpus.ids_column and loaded else None
    if ids_side is not None:
        related[ids_side], unknown_ids[ids_side] = [min(loaded), *related[min(loaded)]], unknown_ids[min(loaded)]
    switches = {
        index: {add: side.switches(replace(request.settings, add_special=add)) for add in (False, True)}
        for index, side in loaded.items()
    }
    rules, frame = LabelRules(), Frame()
    if loaded:
        side = loaded[min(loaded)]
        needs_rules = request.max_length or any(shard.columns.training for shard in shards)
        rules = _label_rules(request, side, first_rows) if needs_rules else LabelRules(model=side.setup().model)
        frame = Frame.of(side, results[min(loaded)].tokens)
    special = {
        token.piece
        for index in loaded
        for token in results[index].special_tokens
        if looks_like_marker(token.piece) or ("special" in token.flags and token.piece.strip())
    }
    markers = re.compile("|".join(map(re.escape, sorted({*special, "</think>"}))))
    sides = ScanSides(
        switches,
        request.settings.add_special,
        related,
        unknown_ids,
        ids_side,
        rules,
        markers,
        request.max_length,
        frame,
    )
    return WorkerPool(sides, {index: side.runner for index, side in loaded.items() if side.runner})


def _tallies(
    request: ScanRequest, shards: list[Shard], pool: WorkerPool, results: list[SideResult]
) -> Generator[Tally | None]:
    if request.scheduler:
        from inspector.workflows.scan.cluster import scan_on_cluster

        return scan_on_cluster(shards, pool, results, request.scheduler)
    are_live = all(isinstance(runner, LiveRunner) for runner in pool.runners.values())
    jobs = 1 if are_live else request.jobs or core_count()
    return scan_here(shards, pool, jobs)


def _count(parts: Generator[Tally | None], counts: Counts, progress: Progress) -> None:
    tally, size, start = counts.tally, max(sum(shard.size for shard in counts.shards), 1), time.monotonic()
    progress.update(0, "Scanning")
    try:
        with closing(parts):
            for part in parts:
                if part:
                    counts.journal.extend(part.rows)
                    tally.add(replace(part, rows=[]))
                    speed = tally.read / 1e6 / (time.monotonic() - start)
                    line = f"{count(tally.documents, 'document')}, {tally.mismatched:,} differ, {speed:.1f} MB/s"
                    progress.update(tally.read / size, line)
                if progress.stop.is_set():
                    counts.stopped = f"It was stopped at {min(100 * tally.read // size, 99)}% of the data."
                    return
    except InspectorError as error:
        if not tally.documents:
            raise
        counts.error = str(error)
        counts.unread = f"An error cut it short at {min(100 * tally.read // size, 99)}% of the data."
    if bad := not tally.documents and not tally.training.rows and counts.journal.first.get("bad-row"):
        raise InspectorError(f"No row could be scanned. The first is {bad[0].place}: {bad[0].detail}")
    if not tally.files_with_text:
        raise InspectorError(
            f"There {'is no text' if tally.documents else 'are no documents'} in these files. Check that they are the "
            "ones you meant, and that the right column is scanned."
        )
