"""Run texts that may show a fault, and keep one finding for each fault, with a witness that was run again."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side
from inspector.comparison.verdict import Crash
from inspector.diagnose.checks.markers import DoubledMarker
from inspector.diagnose.explanation import quick_findings
from inspector.diagnose.shrinking import with_fix_tried, with_witness
from inspector.model.errors import Crashed, InspectorError, TimedOut
from inspector.model.findings import Facts, Finding, Words
from inspector.model.report import Settings
from inspector.model.text import shared_ends
from inspector.model.witness import Witness
from inspector.runtime.jobs import in_parallel

TEXT_CHECKS = ("offsets", "text-lost", "round-trip")  # the other checks don't need many texts
_SHRINK_SECONDS = 4
_TRIED_ALONE = 4  # mismatches of a batch that are examined one by one; the rest are joined into one text
_MOST_ALIKE = 150  # mismatches that are examined among texts with the same kinds of character
_PACKED_CHARACTERS = 20_000

Effort = Literal["one by one", "together", "sampled"]  # how a batch's mismatches are examined
Ids = list[list[int]]


@dataclass(frozen=True)
class BatchFailed(Facts):
    code = "crash"
    error: str

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"A side failed on a batch of texts, and no single text does that again. {self.error}",
            "Check that it keeps no state between texts, and that any server is up. Then audit again.",
        )


class Examiner:
    def __init__(self, sides: Sequence[Side], pairs: list[tuple[int, int]], findings: list[Finding]) -> None:
        """`pairs` are the sides that should match. New findings are appended to `findings`."""
        self.sides, self.pairs, self.findings = sides, pairs, findings
        self.renumbering: dict[tuple[int, int], dict[int, int]] = {}  # ids that are already reported, for each pair
        self.differed = False
        self._shapes: Counter[frozenset[str]] = Counter()
        self._seen: set[object] = set()

    def sweep(self, texts: list[str], settings: Settings, effort: Effort) -> Ids | None:
        """Compare only the ids, and then examine the mismatches. Returns the first side's ids."""
        try:
            results = in_parallel(lambda side: self._ids(side, texts, settings), self.sides)
        except Crashed as error:
            if len(texts) > 1 or not isinstance(error, TimedOut):
                self._find_crash(texts, settings)
            self.report_failure(error)
            return None
        self.differed |= any(each != results[0] for each in results)
        suspects = sorted(
            {texts[at] for pair in self.pairs for at in self._mismatches(pair, results, settings)}, key=_short_first
        )
        if effort == "sampled":
            suspects = [text for text in suspects if self._is_rare(text)]
        alone = len(suspects) if effort == "one by one" or not self._can_pack else _TRIED_ALONE
        for text in suspects[:alone] + packed(suspects[alone:]):
            self.examine(text, settings, ())
        return results[0]

    def _ids(self, side: Side, texts: list[str], settings: Settings) -> Ids:
        try:
            return side.encode_many(texts, settings)
        except TimedOut as error:
            if len(texts) == 1:  # it is its own witness, and running it again would take as long again
                finding = Crash(str(error), timed_out=True).finding([self.sides.index(side)])
                self.keep([Witness(texts[0], settings).given_to(finding)])
            raise

    @property
    def has_crash(self) -> bool:
        return any(finding.is_crash for finding in self.findings)

    @property
    def _can_pack(self) -> bool:
        """Whether causes can be trusted in many texts joined into one. Bare ids are hard to place in such a text."""
        return all(side.has_vocabulary for side in self.sides)

    def check_packed(self, texts: Sequence[str], settings: Settings) -> None:
        """Run the checks on texts whose ids have been compared."""
        for text in packed(texts):
            self.examine(text, settings, TEXT_CHECKS, with_causes=self._can_pack)

    def _mismatches(self, pair: tuple[int, int], results: list[Ids], settings: Settings) -> list[int]:
        """The indexes of the texts that differ in a new way, so that a frequent fault is examined only once."""
        one, other = (results[side] for side in pair)
        renumbering, found = self.renumbering.get(pair, {}), []
        for at, (mine, theirs) in enumerate(zip(one, other, strict=True) if one != other else ()):
            differs = mine != theirs and (mine := [renumbering.get(each, each) for each in mine]) != theirs
            if differs and self._is_new(hash((pair, settings, core_of(mine, theirs)))):
                found.append(at)
        return found

    def _is_rare(self, text: str) -> bool:
        """A frequent fault makes many mismatches in one kind of text, which would use up the time for the others."""
        shape = frozenset(map(unicodedata.category, text))
        self._shapes[shape] += 1
        return self._shapes[shape] <= _MOST_ALIKE

    def _find_crash(self, texts: list[str], settings: Settings) -> None:
        """Halve the batch until one text is left. Each crash costs a reload, so the rest of the batch is skipped."""
        while len(texts) > 1 and not self.has_crash:
            half = texts[: len(texts) // 2]
            try:
                for side in self.sides:
                    side.encode_many(half, settings)
                texts = texts[len(half) :]
            except Crashed:
                texts = half
        if len(texts) == 1:
            self.examine(texts[0], settings, ())

    def examine(
        self, text: str, settings: Settings, checks: Collection[str] | None = None, *, with_causes: bool = True
    ) -> None:
        """Look for causes, and run these checks, by default all."""
        report = run_sides(self.sides, text, settings)
        self.differed |= not report.agree
        if not with_causes and not report.agree:
            report = replace(report, sides=[replace(result, related=[]) for result in report.sides])
        for finding in quick_findings(self.sides, report, checks):
            if _is_fault(finding) and self._is_new(key := (finding.key, finding.severity)):
                if not (found := with_witness(self.sides, report, finding, _SHRINK_SECONDS)):
                    self._seen.discard(key)
                elif self._is_new(("reported", found.key)):
                    self.findings.append(found)  # it shows at once, while its fix is tried
                    self.findings[-1] = with_fix_tried(self.sides, found)

    def keep(self, findings: Iterable[Finding]) -> None:
        """Add findings that need no shrinking, each fault once."""
        self.findings += [finding for finding in findings if self._is_new(("reported", finding.key))]

    def report_failure(self, error: InspectorError) -> None:
        """Report what a side raised, unless a crash has a witness already. The texts that were skipped can't pass."""
        self.differed = True
        if not self.has_crash:
            self.findings.append(BatchFailed(str(error)).finding(range(len(self.sides)), kind="batch"))

    def _is_new(self, key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def core_of(one: list[int], other: list[int]) -> object:
    """What is left of two lists of ids without the ends that they share. Equal cores have one cause."""
    head, tail = shared_ends(one, other)
    return tuple(one[head : len(one) - tail]), tuple(other[head : len(other) - tail]), not head


def _is_fault(finding: Finding) -> bool:
    """False for what a tokenizer does by design, and for a doubled marker that the audit itself typed."""
    if finding.severity == "info":
        return finding.code in ("loader-override", "different-vocabulary")
    return not (isinstance(finding.facts, DoubledMarker) and finding.facts.is_typed)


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
