"""A set of sides that run in parallel, kept warm from one text to the next."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, TypeVar

from inspector.analysis.lane import Lane, Outcome
from inspector.analysis.recording import reproduction, seen_by_sender, stand_in
from inspector.analysis.relation import tokens_related, vocabularies_related
from inspector.analysis.verdict import assemble
from inspector.engines.trust import Access
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_SIDES
from inspector.model.report import Case, Report, Settings, Side, letter
from inspector.model.text import check_text

Result = TypeVar("Result")


@dataclass(frozen=True)
class _Job:
    request: object
    future: Future[Any]


class Comparison:
    """`case` is the link or report that the sides came from, if any."""

    def __init__(self, tokenizers: Sequence[object], access: Access, case: Case | None = None) -> None:
        _check_count(len(tokenizers))
        self.lanes = [Lane(tokenizer, access) for tokenizer in tokenizers]
        self.case = case
        self._origins = {lane: index for index, lane in enumerate(self.lanes)}
        self._jobs: dict[object, _Job] = {}
        self._relations: dict[tuple[Lane, Lane], tuple[object, object, bool]] = {}
        self._latest: tuple[object, Report] | None = None

    @classmethod
    def of(cls, lanes: Sequence[Lane]) -> "Comparison":
        """Another comparison of sides that already exist."""
        comparison = cls([], Access())
        comparison.arrange(list(lanes))
        return comparison

    def arrange(self, lanes: list[Lane]) -> None:
        """Add, remove or reorder sides. Those that stay keep their workers."""
        _check_count(len(lanes))
        self.lanes = lanes
        self._origins = {lane: index for lane, index in self._origins.items() if lane in lanes}
        self._jobs = {key: job for key, job in self._jobs.items() if key in lanes}
        self._relations, self._latest = {}, None

    def restart(self, index: int, access: Access) -> None:
        """Load a side afresh, keeping what the sender saw of it."""
        old, new = self.lanes[index], Lane(self.lanes[index].written, access)
        if old in self._origins:
            self._origins[new] = self._origins[old]
        self.arrange([new if lane is old else lane for lane in self.lanes])

    def report(self, text: str, settings: Settings, *, patience: float | None = None) -> Report:
        """With `patience`, wait that many seconds and leave the slower sides pending: ask again to collect them."""
        check_text(text)
        if settings.split_at is not None and text and not 0 <= settings.split_at <= len(text):
            raise InspectorError(
                f"The prompt can't end at {settings.split_at:,}. Give 0 to {len(text):,}, in code points."
            )
        lanes = tuple(self.lanes)
        if not text and (pasted := next((lane for lane in lanes if lane.is_pasted), None)):
            decoding = self._job("decoding", lanes, partial(pasted.decode_pasted, lanes))
            if not decoding or not wait([decoding], patience).done:
                return assemble(text, settings, [_pending(lane) for lane in lanes])
            text = decoding.result()
            check_text(text)

        request = (text, settings, lanes)
        futures = [self._job(lane, request, partial(lane.run, text, settings, lanes)) for lane in lanes]
        wait([future for future in futures if future], patience)
        outcomes = [
            future.result() if future and future.done() else Outcome(_pending(lane))
            for lane, future in zip(lanes, futures, strict=True)
        ]
        state = (request, [outcome.side.notes if outcome.side.status == "pending" else None for outcome in outcomes])
        if not self._latest or self._latest[0] != state:
            self._latest = state, self._assemble(text, settings, outcomes)
        return self._latest[1]

    def await_report(
        self, text: str, settings: Settings, say: Callable[[str], object], stop: threading.Event | None = None
    ) -> Report:
        """Wait for every side, and meanwhile say what each is doing. After a stop, some may still be pending."""
        while True:
            report = self.report(text, settings, patience=0.1)
            stages = [
                f"{letter(n)}: {side.notes[0]}" for n, side in enumerate(report.sides) if side.status == "pending"
            ]
            if not stages or (stop and stop.is_set()):
                return report
            say("  ".join(stages))

    def _job(self, key: object, request: object, work: Callable[[], Result]) -> Future[Result] | None:
        """Start the work unless it has begun. None while an earlier request still holds the side."""
        job = self._jobs.get(key)
        if not job or (job.request != request and job.future.done()):
            job = self._jobs[key] = _Job(request, in_background(work))
        return job.future if job.request == request else None

    def _assemble(self, text: str, settings: Settings, outcomes: list[Outcome]) -> Report:
        origins = [self._origins.get(lane) for lane in self.lanes]
        seen = seen_by_sender(self.case, origins, text, settings)
        sides = [stand_in(outcome.side, recording) for outcome, recording in zip(outcomes, seen, strict=True)]
        related: list[list[int]] = [[] for _ in sides]
        for first, second in combinations([index for index, side in enumerate(sides) if side.has_tokens], 2):
            one, other = seen[first], seen[second]
            if settings.related:
                are_related = True
            elif outcomes[first].vocabulary and outcomes[second].vocabulary:
                are_related = self._vocabularies_related(first, second, outcomes)
            elif one and other and one.has_tokens and other.has_tokens:
                are_related = origins[second] in one.related
            else:
                are_related = tokens_related(sides[first].tokens, sides[second].tokens)
            if are_related:
                related[first].append(second)
                related[second].append(first)
        sides = [replace(side, related=kin) for side, kin in zip(sides, related, strict=True)]
        return assemble(text, settings, sides, reproduction(sides, seen))

    def _vocabularies_related(self, first: int, second: int, outcomes: list[Outcome]) -> bool:
        """Too slow for every key press, so it is remembered until either vocabulary is reloaded."""
        one, other = outcomes[first].vocabulary, outcomes[second].vocabulary
        assert one and other
        key = self.lanes[first], self.lanes[second]
        known = self._relations.get(key)
        if not known or known[0] is not one or known[1] is not other:
            known = self._relations[key] = one, other, one is other or vocabularies_related(one, other)
        return known[2]


def _pending(lane: Lane) -> Side:
    return replace(lane.blank("pending"), notes=[lane.stage])


def _check_count(sides: int) -> None:
    if sides > MAX_SIDES:
        raise InspectorError(f"That makes {sides} tokenizers, and the limit is {MAX_SIDES}. Remove some.")


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """On a daemon thread: an executor would hold up the exit until a stalled download gave in."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
