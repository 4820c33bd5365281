"""From texts that may show a fault to one finding for each fault, with a witness that was run again."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from inspector.analysis.checks import RUNNERS
from inspector.analysis.comparison import Comparison, in_background
from inspector.analysis.explanation import causes, checks, explain
from inspector.analysis.lane import Lane
from inspector.analysis.shrinking import shrink
from inspector.model.errors import Crashed, InspectorError
from inspector.model.findings import Finding
from inspector.model.report import Report, Settings
from inspector.model.text import shared_ends

TEXT_CHECKS = ("offsets", "text-lost", "round-trip")  # the others don't need many texts

_SHRINK_SECONDS = 4
_TRIED_ALONE = 4  # of a batch's mismatches; the rest are judged together, as one text
_MOST_ALIKE = 150  # mismatches that are examined among texts with the same kinds of character
_PACKED_CHARACTERS = 20_000

Effort = Literal["one by one", "together", "sampled"]  # how a batch's mismatches are examined
Ids = list[list[int]]


class Examiner:
    def __init__(self, lanes: Sequence[Lane], link: Callable[[Report], str | None]) -> None:
        self.lanes, self._link = list(lanes), link
        self.comparison = Comparison.of(self.lanes)
        self.pairs: list[tuple[int, int]] = []  # the sides that should match
        self.renumbering: dict[tuple[int, int], dict[int, int]] = {}  # a known fault to look past, for each pair
        self.witnessed: list[tuple[Finding, Report]] = []
        self.differed = False
        self._shapes: Counter[frozenset[str]] = Counter()
        self._seen: set[object] = set()

    def sweep(self, texts: list[str], settings: Settings, effort: Effort) -> Ids | None:
        """Compare ids alone, and examine the mismatches. Returns the first side's ids."""
        try:
            jobs = [in_background(partial(lane.encode_many, texts, settings)) for lane in self.lanes]
            results: list[Ids] = [job.result() for job in jobs]
        except Crashed as error:
            self._find_crash(texts, settings)
            self.report_failure(error)
            return None
        self.differed |= any(each != results[0] for each in results)
        suspects = sorted(
            {texts[at] for pair in self.pairs for at in self._mismatches(pair, results, settings)}, key=_short_first
        )
        if effort == "sampled":
            suspects = [text for text in suspects if self._is_rare(text)]
        alone = len(suspects) if effort == "one by one" else _TRIED_ALONE
        for text in suspects[:alone] + packed(suspects[alone:]):
            self.examine(text, settings, ())
        return results[0]

    def _mismatches(self, pair: tuple[int, int], results: list[Ids], settings: Settings) -> list[int]:
        """Those that differ in a way not met before, so that one loud fault costs little."""
        one, other = (results[side] for side in pair)
        renumbering, found = self.renumbering.get(pair, {}), []
        for at, (mine, theirs) in enumerate(zip(one, other, strict=True) if one != other else ()):
            if mine != theirs and (mine := [renumbering.get(each, each) for each in mine]) != theirs:
                found += [at] * self._is_new(hash((pair, settings, core_of(mine, theirs))))
        return found

    def _is_rare(self, text: str) -> bool:
        """A loud fault fills its own kinds of text with mismatches, and would use up the time for the other kinds."""
        shape = frozenset(map(unicodedata.category, text))
        self._shapes[shape] += 1
        return self._shapes[shape] <= _MOST_ALIKE

    def _find_crash(self, texts: list[str], settings: Settings) -> None:
        """Halve down to one text. Each crash costs a reload, so the rest of the batch is given up."""
        while len(texts) > 1 and not any(finding.code == "crash" for finding, _ in self.witnessed):
            half = texts[: len(texts) // 2]
            try:
                for lane in self.lanes:
                    lane.encode_many(half, settings)
                texts = texts[len(half) :]
            except Crashed:
                texts = half
        if len(texts) == 1:
            self.examine(texts[0], settings, ())

    def examine(self, text: str, settings: Settings, codes: Collection[str] = RUNNERS.keys()) -> None:
        """Look for causes, and run these checks."""
        report = self.comparison.report(text, settings)
        self.differed |= not report.agree
        for finding in report.findings + causes(self.lanes, report) + checks(self.lanes, report, codes):
            if _is_fault(finding) and self._is_new((finding.key, finding.severity)):
                self._witness(report, finding)

    def _witness(self, report: Report, finding: Finding) -> None:
        shrunk = shrink(self.lanes, report, finding, _SHRINK_SECONDS)
        cases = [(report.text, report.settings)]
        if shrunk.witness is not None:  # if another side fails on it too, it shows less than the whole text does
            cases.insert(0, (shrunk.witness, replace(Settings.of_flags(shrunk.flags), related=report.settings.related)))
        for text, settings in cases:
            again = explain(self.lanes, self.comparison.report(text, settings))
            for each in again.findings:
                is_same = each.key[:2] == finding.key[:2] and {*finding.sides} <= {*each.sides}
                if is_same and (each.severity == "error" or finding.severity != "error"):
                    if self._is_new(("reported", each.key)):
                        self.report(replace(each, witness=text, flags=settings.flags), again)
                    return
        self._seen.discard((finding.key, finding.severity))

    def report_failure(self, error: InspectorError) -> None:
        """What a side raised, unless a crash has its witness already. Texts that it kept us from trying can't pass."""
        self.differed = True
        if not any(finding.code == "crash" for finding, _ in self.witnessed):
            message = f"A side failed on a batch of texts, and no single text does that again. {error}"
            fix = "Check that it keeps no state between texts, and that any server is up. Then audit again."
            finding = Finding("crash", "error", "observed", list(range(len(self.lanes))), message, fix, kind="batch")
            self.witnessed.append((finding, self.comparison.report("", Settings())))

    def report(self, finding: Finding, shown_by: Report) -> None:
        self.witnessed.append((replace(finding, link=self._link(shown_by)), shown_by))

    def _is_new(self, key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def core_of(one: list[int], other: list[int]) -> object:
    """What is left of two lists of ids without the ends that they share. Equal cores have one cause."""
    head, tail = shared_ends(one, other)
    return tuple(one[head : len(one) - tail]), tuple(other[head : len(other) - tail]), not head


def _is_fault(finding: Finding) -> bool:
    """A marker that the audit itself typed is no fault of the tokenizer's, and neither is what it does by design."""
    if finding.severity == "info":
        return finding.code in ("loader-override", "different-vocabulary")
    return not (finding.code == "duplicate-marker" and finding.kind.endswith("typed"))


def _short_first(text: str) -> tuple[int, str]:
    return len(text.encode()), text


def packed(texts: Sequence[str]) -> list[str]:
    """Texts joined into a few long ones."""
    groups: list[list[str]] = []
    room = 0
    for text in texts:
        if len(text) >= room:
            groups.append([])
            room = _PACKED_CHARACTERS
        groups[-1].append(text)
        room -= len(text) + 1
    return ["\n".join(group) for group in groups]
