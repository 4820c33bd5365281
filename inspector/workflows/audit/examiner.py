"""Run texts that may show a fault, and keep one finding for each fault, with a witness that was run again."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from inspector.comparison.failures import Crash
from inspector.comparison.relatedness import pairs_of
from inspector.comparison.running import run_sides
from inspector.comparison.side import Side
from inspector.diagnose.checks import Detection, detect
from inspector.diagnose.checks.markers import DoubledMarker
from inspector.diagnose.checks.round_trip import DecodesOtherwise
from inspector.diagnose.explanation import cause_groups
from inspector.diagnose.shrinking import with_fix_tried, with_witness
from inspector.diagnose.side_run import runs_of
from inspector.engines.base import Engine
from inspector.model.errors import Crashed, InspectorError, OutOfBounds, TimedOut, Unanswered
from inspector.model.findings import Facts, Finding, Limit, Words
from inspector.model.report import Report
from inspector.model.settings import Settings, Witness
from inspector.model.text import count, shared_ends
from inspector.model.wording import quoted
from inspector.runtime.jobs import in_parallel

TEXT_CHECKS = ("offsets", "text-lost", "round-trip")  # the other detectors don't need many texts
_TRIED_ALONE = 4  # mismatches of a batch that are examined one by one; the rest are joined into one text
_MOST_ALIKE = 150  # mismatches that are examined among texts with the same kinds of character
_PACKED_CHARACTERS, _SCREENED_CHARACTERS = 20_000, 400
_QUOTED_WITNESS = 40
_CLEANS_UP = Limit("keeps or drops", "a space before punctuation as its library does, which no file changes")
_MOST_REFUSALS = 20  # texts that are singled out; after that, a refusal costs its whole batch

Effort = Literal["one by one", "together", "sampled"]  # how a batch's mismatches are examined
Ids = list[list[int]]
Pair = tuple[int, int]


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
    def __init__(self, sides: Sequence[Side], opening: Report, ignored: Sequence[str], findings: list[Finding]) -> None:
        """New findings are appended to `findings`. A side that did not load for the opening text is left out."""
        self.sides, self.findings, self._ignored = sides, findings, ignored
        self.running = {index: sides[index] for index, result in enumerate(opening.sides) if result.loaded}
        self.pairs = _pairs_that_should_match(opening)
        self.renumbering: dict[Pair, dict[int, int]] = {}  # ids that are already reported, for each pair
        self.differing: set[Pair] = set()  # the pairs whose ids have differed
        self.detection = Detection()  # what the detectors have looked at
        self.counts: Counter[str] = Counter()  # of the texts compared, decoded, lost to a crash, or checked for a code
        self.refusals: list[str] = []  # what a server said, for each text that is left unchecked
        self.too_long: int | None = None  # the characters of the shortest text that was over a server's size limit
        self._shapes: Counter[frozenset[str]] = Counter()
        self._seen: set[object] = set()

    def sweep(self, texts: list[str], settings: Settings, effort: Effort) -> Ids | None:
        """Compare only the ids, and then examine the mismatches. Returns the first side's, or None on a crash."""
        try:
            all_ids = in_parallel(lambda index: self._ids(index, texts, settings), self.running)
        except Unanswered as error:
            self._note_refusal(texts, settings, effort, error)
            return None
        except Crashed as error:
            if not isinstance(error, TimedOut):
                self._find_crash(texts, settings)
            self.report_failure(error)
            self.counts["lost"] += len(texts) if len(texts) > 1 or isinstance(error, TimedOut) else 0
            return None
        results = dict(zip(self.running, all_ids, strict=True))
        self.counts["compared"] += len(texts)
        self.differing |= {pair for pair in self.pairs if results[pair[0]] != results[pair[1]]}
        suspects = sorted(
            {texts[at] for pair in self.pairs for at in self._mismatches(pair, results, settings)}, key=_short_first
        )
        # A sample is enough to fail. To pass on accepted causes, every mismatch must be known to have one.
        if effort == "sampled" and all(map(self.has_failed, self.differing)):
            suspects = [text for text in suspects if self._is_rare(text)]
        alone = len(suspects) if effort == "one by one" or not self._can_pack else _TRIED_ALONE
        for text in suspects[:alone] + packed(suspects[alone:]):
            self.examine(text, settings, ())
        return all_ids[0]

    def _note_refusal(self, texts: list[str], settings: Settings, effort: Effort, error: Unanswered) -> None:
        """The rest of a batch is still compared, and a text over a size limit is compared in parts."""
        half = len(texts) // 2
        if half and len(self.refusals) < _MOST_REFUSALS:
            for some in (texts[:half], texts[half:]):
                self.sweep(some, settings, effort)
        elif not half and isinstance(error, OutOfBounds) and len(texts[0]) > 1:
            for part in self._halves(texts[0]):
                self.sweep([part], settings, effort)
        else:
            self.refusals += [str(error)] * len(texts)

    def _halves(self, too_long: str) -> list[str]:
        self.too_long = min(len(too_long), self.too_long or len(too_long))
        return [too_long[: len(too_long) // 2], too_long[len(too_long) // 2 :]]

    def _ids(self, index: int, texts: list[str], settings: Settings) -> Ids:
        """A batch that runs out of time is halved, so that a slow side is not taken for one that hangs."""
        try:
            return self.sides[index].encode_many(texts, settings)
        except TimedOut as error:
            if len(texts) == 1:  # it is its own witness, and running it again would take as long again
                self.keep(
                    [replace(Crash(str(error), timed_out=True).finding([index]), shown_by=Witness(texts[0], settings))]
                )
            if len(texts) == 1 or self.has_crash:
                raise
        half = len(texts) // 2
        return self._ids(index, texts[:half], settings) + self._ids(index, texts[half:], settings)

    def has_failed(self, pair: Pair) -> bool:
        """Whether their ids differ for a cause that the user does not accept."""
        causes = (found for found in self.findings if found.check == "same-ids" and found.sides == [*pair])
        return any(found.severity == "error" and not found.is_named_in(self._ignored) for found in causes)

    @property
    def has_crash(self) -> bool:
        return any(finding.is_crash for finding in self.findings)

    @property
    def _can_pack(self) -> bool:
        """Whether causes can be trusted in many texts joined into one. Bare ids are hard to place in such a text."""
        return all(side.has_vocabulary for side in self.running.values())

    def check(self, texts: Sequence[str], settings: Settings, *, share: int = 1, is_alone: bool = False) -> None:
        """Run the detectors. One text carries many, unless they must stand alone.

        Most texts decode to themselves, which is quick to see. Of those, one in `share` has its offsets checked.
        """
        groups = [[text] for text in texts] if is_alone else _grouped(texts, _SCREENED_CHARACTERS)
        joined = ["\n".join(group) for group in groups]
        found = in_parallel(
            lambda side: side.ask(Engine.not_given_back, joined, *side.switches(settings)), self.running.values()
        )
        doubtful = {at for some in found for at in (range(len(groups)) if some is None else some)}
        chosen = [at for at in range(len(groups)) if at in doubtful or at % share == 0]
        closer = [joined[at] for at in chosen]
        for text in closer if is_alone else packed(closer):
            self.examine(text, settings, TEXT_CHECKS, with_causes=self._can_pack or is_alone)
        self.counts.update(
            {"text-lost": len(texts), "round-trip": len(texts), "offsets": sum(len(groups[at]) for at in chosen)}
        )

    def _mismatches(self, pair: Pair, results: dict[int, Ids], settings: Settings) -> list[int]:
        """The indexes of the texts that differ in a new way, so that a frequent fault is examined only once."""
        one, other = (results[side] for side in pair)
        renumbering, found = self.renumbering.get(pair, {}), []
        for at, (mine, theirs) in enumerate(zip(one, other, strict=True) if one != other else ()):
            differs = mine != theirs and (mine := [renumbering.get(each, each) for each in mine]) != theirs
            if differs and self._is_new(hash((pair, settings, core_of(mine, theirs)))):
                found.append(at)
        return found

    def _is_rare(self, text: str) -> bool:
        """A frequent fault makes many mismatches in one kind of text, and a few of them tell as much as all."""
        shape = frozenset(map(unicodedata.category, text))
        self._shapes[shape] += 1
        return self._shapes[shape] <= _MOST_ALIKE

    def _find_crash(self, texts: list[str], settings: Settings) -> None:
        """Halve the batch until one text is left. Each crash costs a reload, so the rest of the batch is skipped."""
        while len(texts) > 1 and not self.has_crash:
            half = texts[: len(texts) // 2]
            try:
                for side in self.running.values():
                    side.encode_many(half, settings)
                texts = texts[len(half) :]
            except Crashed:
                texts = half
        if len(texts) == 1:
            self.examine(texts[0], settings, ())

    def examine(
        self,
        text: str,
        settings: Settings,
        codes: Collection[str] | None = None,
        *,
        with_causes: bool = True,
        is_ordinary: bool = False,
    ) -> None:
        """Look for causes, and for these codes, by default all. No fault on an ordinary text is a limit."""
        report = run_sides(self.sides, text, settings)
        if len(text) > 1 and any(isinstance(result.unanswered, OutOfBounds) for result in report.sides):
            for part in self._halves(text):
                self.examine(part, settings, codes, with_causes=with_causes, is_ordinary=is_ordinary)
            return
        self._count(report)
        runs = runs_of(self.sides, report)
        is_alike = all(report.sides[first].ids == report.sides[second].ids for first, second in self.pairs)
        causes = [group.bare_finding() for group in cause_groups(report, runs)] if with_causes or is_alike else []
        detection = detect(report, runs, codes)
        self.detection.add(detection)
        for finding in (*report.findings, *causes, *detection.findings):
            if _is_fault(finding) and self._is_new(key := (finding.key, finding.severity)):
                if not (found := with_witness(self.sides, report, finding, None)):
                    self._seen.discard(key)
                elif self._is_new(("reported", found.key)):
                    self.findings.append(found if is_ordinary else self._as_a_limit(found))
                    self.findings[-1] = with_fix_tried(self.sides, self.findings[-1])  # it shows while that is tried

    def _count(self, report: Report) -> None:
        results = [report.sides[index] for index in self.running]
        if refusal := next((result.error for result in results if result.unanswered), None):
            self.refusals.append(refusal)
        else:
            self.counts["lost"] += 0 < sum(result.has_tokens for result in results) < len(results)
        for first, second in self.pairs:
            one, other = report.sides[first], report.sides[second]
            self.differing |= (
                {(first, second)} if one.has_tokens and other.has_tokens and one.ids != other.ids else set()
            )
            self.counts["decoded"] += one.decoded is not None and other.decoded is not None and one.ids == other.ids

    def _as_a_limit(self, finding: Finding) -> Finding:
        """What only our odd texts show is a limit, unless it is the user's own code, or the reference gets it right."""
        assert finding.example and finding.facts and finding.witness is not None
        example, witness, first = finding.example, finding.witness, min(self.running)
        if finding.kind == "clean-up":  # no file changes that, and the model's input is not affected
            return replace(finding, severity="warning", limit=_CLEANS_UP)
        if finding.severity == "info" or finding.is_cause:
            return finding
        if finding.is_crash:
            is_stock = all(side.has_vocabulary and not side.runs_users_code for side in self.running.values())
            text = (
                quoted(witness) if len(witness) <= _QUOTED_WITNESS else f"a text of {count(len(witness), 'character')}"
            )
            is_limit = is_stock and not any(result.has_tokens for result in example.sides)
            return replace(finding, severity="warning", limit=Limit("crashes on", text)) if is_limit else finding
        faulty = {
            side
            for found in example.findings
            if found.code == finding.code and found.severity != "info"
            for side in found.sides
        }
        unasked = {each.side for each in example.not_run if each.code == finding.code}
        is_the_librarys = isinstance(finding.facts, DecodesOtherwise) and finding.facts.is_clean_up
        is_the_librarys &= all(self.sides[side].load().cleans_up for side in finding.sides)
        if (first not in faulty | unasked and finding.severity == "error" and not is_the_librarys) or not (
            limit := finding.facts.limit
        ):
            return finding
        return replace(finding, severity="warning", limit=limit)

    def keep(self, findings: Iterable[Finding]) -> None:
        """Add findings that need no shrinking, each fault once."""
        self.findings += [finding for finding in findings if self._is_new(("reported", finding.key))]

    def report_failure(self, error: InspectorError) -> None:
        """Report what a side raised, unless a crash has a witness already."""
        if not self.has_crash:
            self.findings.append(BatchFailed(str(error)).finding(list(self.running), kind="batch"))

    def _is_new(self, key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def _pairs_that_should_match(opening: Report) -> list[Pair]:
    """A side that crashed on the opening text has not been shown to be unrelated to the first."""
    first, *others = [index for index, result in enumerate(opening.sides) if result.loaded] or [0]
    crashed = [
        (first, side) for side in others if not (opening.sides[first].has_tokens and opening.sides[side].has_tokens)
    ]
    return sorted({*((pair.first, pair.second) for pair in pairs_of(opening.sides) if pair.related), *crashed})


def core_of(one: list[int], other: list[int]) -> object:
    """What is left of two lists of ids without the ends that they share. Equal cores have one cause."""
    head, tail = shared_ends(one, other)
    return tuple(one[head : len(one) - tail]), tuple(other[head : len(other) - tail]), not head


def _is_fault(finding: Finding) -> bool:
    """False for what a tokenizer does by design, and for what the audit's own text brings: a marker, or its length."""
    if finding.severity == "info":
        return finding.check in ("as-saved", "same-vocabulary")
    return finding.check != "fits" and not (isinstance(finding.facts, DoubledMarker) and finding.facts.is_typed)


def _short_first(text: str) -> tuple[int, str]:
    return len(text.encode()), text


def packed(texts: Sequence[str]) -> list[str]:
    """Texts joined into a few long ones."""
    return ["\n".join(group) for group in _grouped(texts, _PACKED_CHARACTERS)]


def _grouped(texts: Sequence[str], characters: int) -> list[list[str]]:
    groups: list[list[str]] = []
    room = 0
    for text in texts:
        if len(text) >= room:
            groups.append([])
            room = characters
        groups[-1].append(text)
        room -= len(text) + 1
    return groups
