"""Count a corpus's tokens: a scan's pass over the documents, with no comparison of their ids."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from math import nan

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side
from inspector.comparison.verdict import without_text
from inspector.datasets.reading import Shard
from inspector.diagnose.checks.text_lost import minds_whitespace
from inspector.diagnose.probes import PLAIN_TEXT
from inspector.diagnose.side_run import runs_of
from inspector.model.count import CountBody
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_GROUPS, MAX_PRICE
from inspector.model.report import Report
from inspector.model.settings import Settings
from inspector.model.wording import joined, letter, quoted
from inspector.runtime.jobs import Progress
from inspector.workflows.count.batches import Counting
from inspector.workflows.count.summary import summarize
from inspector.workflows.scan.sweep import CorpusRequest, Sweep, find_shards
from inspector.workflows.scan.workers import ScanSides, WorkerPool, switches_of


@dataclass(frozen=True)
class CountRequest(CorpusRequest):
    prices: Mapping[int, float] = field(default_factory=dict)  # by side, in dollars for a million tokens


def read_prices(given: Iterable[tuple[object, object]], sides: int) -> dict[int, float]:
    """
    >>> read_prices([("b", "$2.50")], 2)
    {1: 2.5}
    """
    letters, prices = list(map(letter, range(sides))), {}
    for name, price in given:
        if (side := str(name).strip().upper()) not in letters:
            raise InspectorError(
                f"A price is for {quoted(str(name))}, which is no side's letter. Give {joined(letters, 'or')}, in the "
                "order of the tokenizers, and dollars for a million tokens, such as A=2.50."
            )
        if letters.index(side) in prices:
            raise InspectorError(f"{side} has two prices. Give one.")
        try:
            amount = float(str(price).strip().removeprefix("$"))
        except ValueError:
            amount = nan
        if not 0 <= amount <= MAX_PRICE:
            raise InspectorError(
                f"The price of {side} is {quoted(str(price))}. Give the dollars for a million tokens as a number from "
                f"0 to {MAX_PRICE:,}, such as {side}=2.50."
            )
        prices[letters.index(side)] = abs(amount)
    return prices


def count(request: CountRequest, progress: Progress) -> Report[CountBody]:
    request.check()
    for index, side in enumerate(request.sides):
        if not side.can_encode:
            raise InspectorError(f"{letter(index)} is the ids of one text, and can't count others. Remove it.")
    shards, _ = find_shards(replace(request.corpus, needs_text=True), progress)
    sweep = Sweep(list(map(_without_labels, shards)))

    opening = run_sides(request.sides, PLAIN_TEXT, request.settings, progress=progress)
    # A side that shows only ids has no lane without another's vocabulary, but it can be counted.
    loaded = {index: side for index, side in enumerate(request.sides) if side.info}
    results = [loaded[index].result("ran") if index in loaded else each for index, each in enumerate(opening.sides)]
    runs = runs_of(request.sides, opening)
    measured = {
        index: index not in runs or minds_whitespace(runs[index])
        for index, side in loaded.items()
        if side.has_vocabulary
    }
    if progress.stop.is_set():
        sweep.stopped = "It was stopped before the first document."
    elif loaded:
        sides = ScanSides(switches_of(loaded, request.settings), request.settings.add_special)
        pool = WorkerPool(sides, {index: side.runner for index, side in loaded.items() if side.runner})
        only_group = f"{len(shards):,} files" if len(shards) > MAX_GROUPS else None
        sweep.run(request, pool, results, Counting(measured, bool(request.corpus.by), only_group).tally, progress)
    report = replace(without_text(replace(opening, sides=results)), strict=request.strict)
    padding = [index for index, run in runs.items() if run.side.has_vocabulary and _pads(run.side)]
    return summarize(report, sweep, [*measured], padding, request.corpus.by, request.prices)


def _pads(side: Side) -> bool:
    """With no markers asked for, only padding is inserted."""
    return not side.switches(Settings())[0] and 1 in (side.encode("a", Settings()).inserted or ())


def _without_labels(shard: Shard) -> Shard:
    return replace(shard, columns=replace(shard.columns, training=()))
