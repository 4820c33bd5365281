"""Reduce a text to a minimal one that shows the same finding."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from inspector.analysis.comparison import in_background
from inspector.analysis.explanation import causes, checks
from inspector.analysis.lane import Lane
from inspector.analysis.verdict import assemble
from inspector.model.findings import CAUSES, Finding
from inspector.model.limits import SHRINK_SECONDS
from inspector.model.report import Report, Settings

_SHORT = 24  # characters, below which every part is tried
_UNSHRINKABLE = ("different-vocabulary", "template", "special-in-content")

Kept = list[int]  # the indexes of the characters that remain


def can_shrink(lanes: Sequence[Lane], report: Report, finding: Finding) -> bool:
    """Not where a side stands for one text alone, as pasted ids and recordings do."""
    return finding.code not in _UNSHRINKABLE and all(
        report.sides[side].status in ("ran", "crashed") and not lanes[side].is_pasted for side in finding.sides
    )


def shrink(lanes: Sequence[Lane], report: Report, finding: Finding, seconds: float = SHRINK_SECONDS) -> Finding:
    """When the time is up, the witness is the shortest text so far."""
    if finding.witness is not None or not can_shrink(lanes, report, finding):
        return finding
    search = _Search(lanes, report, finding, time.monotonic() + seconds)
    # On a thread, since one run on a tokenizer that hangs can outlast the limit.
    with suppress(TimeoutError):
        in_background(search.run).result(seconds)
    text, settings = search.case(search.best)
    return replace(finding, witness=text, flags=settings.flags)


def shrink_all(lanes: Sequence[Lane], report: Report) -> Report:
    """Give each error and warning a witness, within one time limit for all."""
    deadline, findings = time.monotonic() + SHRINK_SECONDS, list(report.findings)
    waiting = [at for at, each in enumerate(findings) if each.severity != "info"]
    for done, at in enumerate(waiting):
        findings[at] = shrink(lanes, report, findings[at], max(deadline - time.monotonic(), 0) / (len(waiting) - done))
    return replace(report, findings=findings)


class _Search:
    def __init__(self, lanes: Sequence[Lane], report: Report, finding: Finding, deadline: float) -> None:
        self._lanes, self._report, self._finding, self._deadline = lanes, report, finding, deadline
        self.best: Kept = list(range(len(report.text)))
        self._company: set[str] | None = None  # the other causes that the best text shows
        self._refused: set[tuple[str, Settings]] = set()

    def case(self, kept: Kept) -> tuple[str, Settings]:
        text, split = self._report.text, self._report.settings.split_at
        has_join = self._finding.code == "join-boundary" and split is not None
        settings = replace(self._report.settings, split_at=sum(at < (split or 0) for at in kept) if has_join else None)
        return "".join(map(text.__getitem__, kept)), settings

    def run(self) -> None:
        with suppress(TimeoutError):
            self._first_of(self._windows())
            has_threshold = self._finding.code == "crash" or self._finding.kind == "cut-off"
            if has_threshold or len(self.best) > 20 * _SHORT:
                self._bisect(lambda kept, size: kept[:size])
                self._bisect(lambda kept, size: kept[-size:])
            if not has_threshold or (self._finding.code == "crash" and len(self.best) < 20 * _SHORT):
                while self._first_of(self._deletions()):
                    pass

    def _first_of(self, candidates: Iterator[Kept]) -> bool:
        return any(map(self._take, candidates))

    def _take(self, kept: Kept) -> bool:
        """Keep a shorter text if it shows the finding, and no cause that wasn't there: else shrinking slips."""
        if time.monotonic() > self._deadline:
            raise TimeoutError
        if not 0 < len(kept) < len(self.best) or (case := self.case(kept)) in self._refused:
            return False
        found = self._findings(*case)
        codes = {each.code for each in found}
        if any(map(self._is_same, found)) and codes <= (self._company or codes):
            self.best, self._company = kept, codes
            return True
        self._refused.add(case)
        return False

    def _is_same(self, found: Finding) -> bool:
        wanted = self._finding
        is_as_bad = (found.severity == "info") == (wanted.severity == "info")
        if wanted.code == "loader-override":  # which it is on any text, as a warning
            is_as_bad = found.witness is None
        return (
            (found.code, found.kind) == (wanted.code, wanted.kind) and {*wanted.sides} <= {*found.sides} and is_as_bad
        )

    def _findings(self, text: str, settings: Settings) -> list[Finding]:
        """Only the sides concerned are run."""
        involved, code = self._finding.sides, self._finding.code
        sides = [
            replace(lane.run(text, settings, self._lanes).side, related=[each for each in involved if each != index])
            if index in involved
            else lane.blank("pending")
            for index, lane in enumerate(self._lanes)
        ]
        report = assemble(text, settings, sides)
        if code == "crash":
            return report.findings
        return causes(self._lanes, report) if code in CAUSES else checks(self._lanes, report, [code])

    def _windows(self) -> Iterator[Kept]:
        """Ever wider stretches around the finding's place."""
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
        """The text less one stretch, the longest first. Then, once it is short, every part of it."""
        kept, size = self.best, len(self.best) // 2
        while size:
            for start in range(0, len(kept), size):
                yield kept[:start] + kept[start + size :]
            size = size // 2 if size != 3 else 2
        for length in range(1, len(kept) - 1) if len(kept) <= _SHORT and self._finding.code != "crash" else ():
            for start in range(len(kept) - length + 1):
                yield kept[start : start + length]
