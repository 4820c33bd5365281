"""Reduce a text to a minimal one that shows the same finding."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side
from inspector.comparison.tokenizing import tokenize
from inspector.comparison.verdict import assemble
from inspector.diagnose.checks import detect
from inspector.diagnose.explanation import explain, quick_findings
from inspector.diagnose.proof import with_proven_fix
from inspector.diagnose.side_run import runs_of
from inspector.model.example import with_example
from inspector.model.findings import Finding
from inspector.model.limits import SHRINK_SECONDS
from inspector.model.report import Report
from inspector.model.settings import Settings, Witness
from inspector.runtime.jobs import Job

_SHORT = 24  # in a text with no more characters than this, every substring is tried
# An audit counts its tries instead of the time, so that a slow machine finds the same witness.
_MOST_TRIES, _CHARACTERS_IN_A_TRY, _TRIES_IN_A_CRASH = 1_000, 1_000, 30

Kept = list[int]  # the indexes of the characters that remain


def can_shrink(sides: Sequence[Side], report: Report, finding: Finding) -> bool:
    """False if a side has tokens for only this text, as pasted ids and recordings do."""
    return finding.rule.needs == "text" and all(
        report.sides[side].loaded and sides[side].can_encode for side in finding.sides
    )


def shrink(sides: Sequence[Side], report: Report, finding: Finding, seconds: float | None = SHRINK_SECONDS) -> Finding:
    """The finding with the shortest witness found in that time or, with no time given, in a fixed number of tries."""
    if finding.shown_by or not can_shrink(sides, report, finding):
        return finding
    search = _Search(sides, report, finding, seconds)
    with suppress(TimeoutError):
        Job(search.run).result(seconds)  # in a job, since one call to a tokenizer that hangs can outlast the limit
    return replace(finding, shown_by=search.witness(search.best))


def shrink_all(sides: Sequence[Side], report: Report) -> Report:
    """Give each error and warning a witness, within one time limit for all."""
    deadline, findings = time.monotonic() + SHRINK_SECONDS, list(report.findings)
    waiting = [at for at, each in enumerate(findings) if each.severity != "info"]
    for done, at in enumerate(waiting):
        findings[at] = shrink(sides, report, findings[at], max(deadline - time.monotonic(), 0) / (len(waiting) - done))
    return replace(report, findings=findings)


def with_witness(sides: Sequence[Side], report: Report, finding: Finding, seconds: float | None) -> Finding | None:
    """Shrink a finding from `quick_findings`, run the sides on the result, and explain that in full.

    Returns the finding as it shows there, with its witness and that report as its example. None if it doesn't show.
    Its fix has not been tried yet: see `with_fix_tried`.
    """
    shrunk = shrink(sides, report, finding, seconds) if seconds != 0 else finding
    candidates = [(report.text, report.settings)]
    if short := shrunk.shown_by:  # the whole text stays a candidate, since another side may crash on the short one
        candidates.insert(0, (short.text, replace(short.settings, related=report.settings.related)))
    for text, settings in candidates:
        example = explain(sides, run_sides(sides, text, settings), tries_fixes=False)
        for found in example.findings:
            if found.shows(finding) and (found.severity == "error" or finding.severity != "error"):
                return with_example(found, example)
    return None


def with_fix_tried(sides: Sequence[Side], finding: Finding) -> Finding:
    """For a finding from `with_witness`."""
    assert finding.example
    return with_proven_fix(finding, runs_of(sides, finding.example))


class _Search:
    def __init__(self, sides: Sequence[Side], report: Report, finding: Finding, seconds: float | None) -> None:
        self._sides, self._report, self._finding = sides, report, finding
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self._tries_left = _MOST_TRIES if seconds is None else math.inf
        self.best: Kept = list(range(len(report.text)))
        self._other_causes: set[str] | None = None  # the codes that the best text shows
        self._refused: set[Witness] = set()

    def witness(self, kept: Kept) -> Witness:
        text, split = self._report.text, self._report.settings.split_at
        has_join = split is not None and (self._finding.check == "joins" or self._report.settings.as_pair)
        settings = replace(self._report.settings, split_at=sum(at < (split or 0) for at in kept) if has_join else None)
        return Witness("".join(map(text.__getitem__, kept)), settings)

    def run(self) -> None:
        with suppress(TimeoutError):
            self._first_of(self._windows())
            has_threshold = self._finding.is_crash or self._finding.kind == "cut-off"
            if has_threshold or len(self.best) > 20 * _SHORT:
                self._bisect(lambda kept, size: kept[:size])
                self._bisect(lambda kept, size: kept[-size:])
            if not has_threshold or (self._finding.is_crash and len(self.best) < 20 * _SHORT):
                while self._first_of(self._deletions()):
                    pass

    def _first_of(self, candidates: Iterator[Kept]) -> bool:
        return any(map(self._take, candidates))

    def _take(self, kept: Kept) -> bool:
        """Keep a shorter text if it shows the finding and no new cause, so that the search stays with one fault."""
        if time.monotonic() > self._deadline or self._tries_left <= 0:
            raise TimeoutError
        if not 0 < len(kept) < len(self.best) or (witness := self.witness(kept)) in self._refused:
            return False
        if witness.settings.pair_at in (0, len(kept)):  # transformers takes a pair with an empty text for one text
            return False
        found = self._findings(*witness)
        codes = {each.code for each in found}
        if any(map(self._is_same, found)) and codes <= (self._other_causes or codes):
            self.best, self._other_causes = kept, codes
            return True
        self._refused.add(witness)
        return False

    def _is_same(self, found: Finding) -> bool:
        wanted = self._finding
        is_as_bad = (found.severity == "info") == (wanted.severity == "info")
        # One that brings a witness of its own would be found on any text.
        return found.shows(wanted) and is_as_bad and not found.shown_by

    def _findings(self, text: str, settings: Settings) -> list[Finding]:
        """Only the sides concerned are run."""
        involved = self._finding.sides
        results = [
            replace(
                tokenize(side, text, settings, self._sides), related=[other for other in involved if other != index]
            )
            if index in involved
            else side.result("pending")
            for index, side in enumerate(self._sides)
        ]
        report = assemble(text, settings, results)
        self._tries_left -= 1 + len(text) / _CHARACTERS_IN_A_TRY + _TRIES_IN_A_CRASH * len(report.findings)
        self._tries_left -= _MOST_TRIES * any(result.timed_out for result in results)
        if self._finding.is_crash:
            return report.findings
        if self._finding.is_cause:
            return quick_findings(self._sides, report)
        return detect(report, runs_of(self._sides, report), [self._finding.code]).findings

    def _windows(self) -> Iterator[Kept]:
        """Wider and wider parts of the text around the finding's place."""
        data, span, size = self._report.text.encode(), self._finding.span, len(self.best)
        if span:
            start, end = (len(data[:edge].decode(errors="ignore")) for edge in span)
            for margin in (4, 16, 64, 512):
                yield list(range(max(start - margin, 0), min(min(end, start + 16 * margin) + margin, size)))

    def _bisect(self, part: Callable[[Kept, int], Kept]) -> None:
        low = 0
        while len(self.best) - low > 1:
            size = (low + len(self.best)) // 2
            low = low if self._take(part(self.best, size)) else size

    def _deletions(self) -> Iterator[Kept]:
        """The text with one part deleted, the longest parts first. Then, if the text is short, every substring."""
        kept, size = self.best, len(self.best) // 2
        while size:
            for start in range(0, len(kept), size):
                yield kept[:start] + kept[start + size :]
            size = size // 2 if size != 3 else 2
        for length in range(1, len(kept) - 1) if len(kept) <= _SHORT and not self._finding.is_crash else ():
            for start in range(len(kept) - length + 1):
                yield kept[start : start + length]
