"""Scan a corpus: files → documents → batches of ids → a tally → causes, from a sample of the mismatches."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side
from inspector.datasets.documents import Document, Row
from inspector.datasets.files import Corpus
from inspector.datasets.reading import Reader, Shard
from inspector.diagnose.labels import LabelRules
from inspector.diagnose.probes import PLAIN_TEXT
from inspector.diagnose.windows import Frame
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_ACCEPTED_BYTES, MAX_ACCEPTED_DOCUMENTS, MAX_SIDES, PEEKED_ROWS
from inspector.model.pasted_ids import TrainingRow
from inspector.model.report import Report, SideResult
from inspector.model.roles import looks_like_marker
from inspector.model.scan import ScanBody
from inspector.model.training import ModelFacts
from inspector.model.wording import letter
from inspector.runtime.jobs import Progress
from inspector.workflows.scan.batches import tally_batch
from inspector.workflows.scan.causes import CauseFinder
from inspector.workflows.scan.chat_checks import shapes_in
from inspector.workflows.scan.summary import summarize
from inspector.workflows.scan.sweep import CorpusRequest, Sweep, find_shards
from inspector.workflows.scan.tally import Sample
from inspector.workflows.scan.workers import ScanSides, WorkerPool, switches_of


@dataclass(frozen=True)
class ScanRequest(CorpusRequest):
    ignore: Sequence[str] = ()
    max_length: int | None = None  # a length that training will truncate to
    model: ModelFacts | None = None  # these three are what a trainer knows, where the files and the rows can only hint
    is_wrapped: bool | None = None
    chats: Corpus | None = None  # the rows that its batches were made from


def scan(request: ScanRequest, progress: Progress) -> Report[ScanBody]:
    _check(request)
    shards, in_memory = find_shards(replace(request.corpus, needs_text=len(request.sides) > 1), progress)
    opening = run_sides(request.sides, PLAIN_TEXT, request.settings, progress=progress)
    pool, sweep = _pool(request, opening.sides, shards, _first_labelled(shards, in_memory)), Sweep(shards)
    if request.ignore and not request.scheduler:  # to accept a scan's mismatches, each must be explained
        sweep.tally.random = Sample(MAX_ACCEPTED_DOCUMENTS, MAX_ACCEPTED_BYTES)
    # If only one of several sides loaded, there is nothing to compare, and a long scan would only delay the error.
    has_work = len(pool.sides.related) > 1 or len(pool.runners) == len(request.sides)
    if progress.stop.is_set():
        sweep.stopped = "It was stopped before the first document."
    elif has_work:
        sweep.run(request, pool, opening.sides, tally_batch, progress)
    if request.chats and has_work:
        sweep.tally.shapes = shapes_in(request.chats, WorkerPool(pool.sides, pool.runners), progress)
    finder = CauseFinder(request.sides, request.settings, request.corpus.ids_column, progress)
    return summarize(replace(opening, strict=request.strict), pool.sides, sweep, finder, request.ignore)


def _first_labelled(shards: list[Shard], in_memory: list[Row]) -> list[TrainingRow]:
    documents = (
        each
        for shard in shards
        if shard.columns.training
        for each in (map(shard.columns.document, in_memory) if in_memory else Reader(shard).documents())
    )
    return [each.row for each in islice(documents, PEEKED_ROWS) if isinstance(each, Document) and each.row]


def _label_rules(request: ScanRequest, side: Side, first_rows: list[TrainingRow]) -> LabelRules:
    rules = LabelRules.of(side)
    if model := request.model:
        rules = replace(rules, model=model, ends=(*rules.ends, *model.stops))
    return rules.for_rows(first_rows) if request.is_wrapped is None else replace(rules, is_wrapped=request.is_wrapped)


def _check(request: ScanRequest) -> None:
    request.check()
    if request.max_length is not None and request.max_length < 1:
        raise InspectorError(f"The length is {request.max_length}. Give a number of tokens, such as 2048.")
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
    switches = switches_of(loaded, request.settings)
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
