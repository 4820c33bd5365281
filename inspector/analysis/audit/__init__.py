"""Look for the texts on which sides differ, or on which one fails a check. Likely faults come first."""

import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import product

from inspector.analysis.audit import texts
from inspector.analysis.audit.baseline import changes
from inspector.analysis.audit.conclusion import conclude
from inspector.analysis.audit.definitions import study
from inspector.analysis.audit.examiner import TEXT_CHECKS, Effort, Examiner, packed
from inspector.analysis.comparison import in_background
from inspector.analysis.differences import matching_flags
from inspector.analysis.explanation import explain
from inspector.analysis.lane import Lane
from inspector.analysis.probes import PROBES
from inspector.analysis.verdict import pairs_of
from inspector.model.audit import Audit, Coverage, Difference
from inspector.model.baseline import Recording
from inspector.model.errors import InspectorError, did_you_mean
from inspector.model.findings import TITLES
from inspector.model.limits import AUDIT_SECONDS, MAX_AUDIT_SECONDS
from inspector.model.report import Report, Settings

_BATCH = 2_000  # texts; others who share a worker wait for one batch at most
_SMALL_BATCH = 100
_CHIEF_SPECIAL = 50  # tokens, each of which gets a text for each kind of neighbour
_CHECKED_SPECIAL = 5  # tokens; all are compared, but checks need the slow path

Steps = Iterator[int | None]  # after each piece of work, the number of texts that it covered; None if a side crashed


@dataclass(frozen=True)
class Request:
    seconds: float = AUDIT_SECONDS
    seed: int = 0
    related: bool = False
    ignore: Sequence[str] = ()
    baseline: Sequence[Recording] = ()

    def __post_init__(self) -> None:
        if not 0 < self.seconds <= MAX_AUDIT_SECONDS:
            raise InspectorError(f"An audit can't take {self.seconds} seconds. Give it up to {MAX_AUDIT_SECONDS:,}.")
        for code in set(self.ignore) - TITLES.keys():
            hint = did_you_mean(code, TITLES) or f" The codes are {', '.join(TITLES)}."
            raise InspectorError(f"There is no finding named {code}.{hint}")


class Auditor:
    """`link` makes a witness's link. While `run` works, `examiner.witnessed` holds the findings so far."""

    def __init__(self, lanes: Sequence[Lane], request: Request, link: Callable[[Report], str | None]) -> None:
        if not lanes:
            raise InspectorError("There is nothing to audit. Add a tokenizer.")
        if any(lane.is_pasted for lane in lanes):
            raise InspectorError("Pasted ids stand for one text, so they can't be audited. Compare them instead.")
        self.examiner, self._lanes, self._request = Examiner(lanes, link), list(lanes), request
        self._settings = Settings(related=request.related)
        self._pieces = cache(self._list_pieces)
        self._batch = _BATCH
        self._recordings: list[Recording] = []
        self._differences: list[Difference] = []

    def run(self, progress: Callable[[float, str], None], stop: threading.Event) -> Audit:
        opening = self.examiner.comparison.await_report(PROBES[0], self._settings, partial(progress, 0), stop)
        coverage: list[Coverage] = []
        if all(side.status in ("ran", "crashed") for side in opening.sides):
            self.examiner.pairs = [pair[:2] for pair in pairs_of(opening.sides) if pair.related]
            # A side that lists no vocabulary may be a server, which a large batch would keep past its time limit.
            self._batch = _BATCH if all(side.vocabulary_size for side in opening.sides) else _SMALL_BATCH
            try:
                coverage += self._against_baseline(progress)
                for each in self._search(progress, stop):
                    coverage.append(each)
            except InspectorError as error:  # such as a side that won't load again
                self.examiner.report_failure(error)
                coverage.append(Coverage("The rest, since a side failed", 0, done=False))
            opening = explain(self._lanes, opening)
        audit = conclude(opening, self.examiner, coverage, self._differences, list(self._request.ignore), stop.is_set())
        return replace(audit, seed=self._request.seed, recordings=self._recordings)

    def _against_baseline(self, progress: Callable[[float, str], None]) -> list[Coverage]:
        """All of it, whatever the time: a build must not pass because its machine was slow."""
        baseline = self._request.baseline
        if not baseline:
            return []
        progress(0, "The baseline")
        for finding, shown_by in changes(
            self._lanes[0], baseline, self._request.related, every=bool(self._request.ignore)
        ):
            self.examiner.differed = True
            self.examiner.report(finding, shown_by)
        return [Coverage("The baseline's texts", sum(len(each.texts) for each in baseline), done=True)]

    def _search(self, progress: Callable[[float, str], None], stop: threading.Event) -> Iterator[Coverage]:
        started, is_over = time.monotonic(), False
        for what, steps in self._plan():
            covered, done = 0, not is_over
            for step in () if is_over else steps:
                covered, done = covered + (step or 0), done and step is not None
                share = (time.monotonic() - started) / self._request.seconds
                progress(min(share, 1), what)
                if is_over := share >= 1 or stop.is_set():
                    done = False
                    break
            yield Coverage(what, covered, done)

    def _plan(self) -> list[tuple[str, Steps]]:
        has_pairs = bool(self.examiner.pairs)
        return [
            ("Texts that often break ports", self._likely()),
            *[("Differences in the definitions", self._definitions())] * has_pairs,
            ("Special tokens beside spaces, newlines and letters", self._special_tokens()),
            ("Checks on texts that often break ports", self._checked_alone()),
            ("Digits, indentation, line ends, contractions, emoji", self._both(texts.runs, share=10)),
            ("Every byte", self._both(texts.every_byte)),
            ("Unicode by script and category", self._both(texts.by_category, share=10)),
            ("Composed and decomposed forms", self._both(texts.normal_forms, share=5)),
            ("Every token, alone", self._swept(self._pieces)),
            ("Every token, in context", self._swept(lambda: texts.in_context(self._pieces()))),
            ("Long words and long texts", self._long()),
            ("Every assigned character", self._swept(texts.every_character)),
            ("Checks on every token", self._checked(self._pieces)),
            ("Random texts", self._fuzz()),
        ]

    @cached_property
    def _all_settings(self) -> list[Settings]:
        """The four, less any that the specs make equal, or that a user's code can't follow."""
        four = [Settings(add, parse, self._request.related) for add, parse in product((False, True), (True, False))]
        unheeded = {name for lane in self._lanes for name in lane.load().unheeded}
        four = [each for each in four if all(getattr(each, name) == getattr(self._settings, name) for name in unheeded)]
        by_effect = {str([lane.switches(each) for lane in self._lanes]): each for each in reversed(four)}
        return [each for each in four if each in by_effect.values()]

    @cached_property
    def _special(self) -> list[str]:
        """Those with unusual flags first."""
        tokens = [token for lane in self._lanes for token in lane.load().special_tokens]
        return list(dict.fromkeys(each.piece for each in sorted(tokens, key=lambda each: not matching_flags(each))))

    def _list_pieces(self) -> list[str]:
        definitions = [job.result() for job in [in_background(lane.definition) for lane in self._lanes]]
        entries = (entry for each in definitions if each for entry in each.entries.values())
        return texts.alone(dict.fromkeys(entry.data for entry in entries if entry.kind == "ordinary" and entry.data))

    def _sweep(self, some: list[str], settings: Settings, effort: Effort = "sampled", *, record: bool = True) -> Steps:
        for start in range(0, len(some), self._batch):
            batch = some[start : start + self._batch]
            ids = self.examiner.sweep(batch, settings, effort)
            if record and ids is not None:
                self._recordings.append(Recording(settings.add_special, settings.parse_special, batch, ids))
            yield None if ids is None else len(batch)

    def _swept(self, make: Callable[[], list[str]]) -> Steps:
        yield from self._sweep(make(), self._settings)

    def _checked(self, make: Callable[[], list[str]]) -> Steps:
        some = make()
        for start in range(0, len(some), _BATCH):
            for text in packed(some[start : start + _BATCH]):
                self.examiner.examine(text, self._settings, TEXT_CHECKS)
            yield len(some[start : start + _BATCH])

    def _both(self, make: Callable[[], list[str]], share: int = 1) -> Steps:
        """Compare the ids of all, and run the checks on one in `share`."""
        some = make()
        yield from self._sweep(some, self._settings)
        yield from (0 for _ in self._checked(lambda: some[::share]))

    def _one_at_a_time(self, some: Iterable[str], settings: Settings) -> Steps:
        for text in some:
            self.examiner.examine(text, settings, TEXT_CHECKS)
            yield 1

    def _likely(self) -> Steps:
        some = PROBES + texts.around_special(self._special[:_CHECKED_SPECIAL])
        for settings in self._all_settings:
            yield from self._sweep(some, settings, "one by one" if settings == self._settings else "together")
        for settings in self._all_settings:
            self.examiner.examine(PROBES[2], settings)

    def _checked_alone(self) -> Steps:
        """Alone, since a start of text is a place of its own, and decoding is compared only where the ids agree."""
        yield from self._one_at_a_time(PROBES, self._settings)
        yield from self._one_at_a_time(texts.around_special(self._special[:_CHECKED_SPECIAL]), self._settings)

    def _special_tokens(self) -> Steps:
        some = texts.around_special(self._special[:_CHIEF_SPECIAL]) + texts.among_text(self._special[_CHIEF_SPECIAL:])
        for settings in self._all_settings:
            yield from self._sweep(some, settings, "together")

    def _definitions(self) -> Steps:
        for job in [in_background(lane.definition) for lane in self._lanes]:
            job.result()
        for pair in self.examiner.pairs:
            found = study(self._lanes, *pair)
            self._differences += found.differences
            for batch in found.batches:
                yield from self._sweep(batch, self._settings, "together", record=False)
                if any(each.code == "id-mismatch" and each.sides == [*pair] for each, _ in self.examiner.witnessed):
                    self.examiner.renumbering[pair] = found.renumbering

    def _long(self) -> Steps:
        for text in texts.long_texts():
            yield from self._sweep([text], self._settings)

    def _fuzz(self) -> Steps:
        chance = random.Random(self._request.seed)
        while True:
            some, settings = (
                texts.fuzzed(chance, self._pieces() or PROBES, self._special, 500),
                chance.choice(self._all_settings),
            )
            yield from self._sweep(some, settings, record=False)
            yield from (0 for _ in self._one_at_a_time(some[:3], settings))
