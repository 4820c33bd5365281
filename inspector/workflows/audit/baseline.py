"""Check the first side against the ids that an earlier audit recorded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side, new_side
from inspector.diagnose.explanation import quick_findings
from inspector.model.audit import Recording
from inspector.model.findings import Facts, Finding, Words
from inspector.model.report import Settings
from inspector.model.text import shared_start
from inspector.model.witness import Witness
from inspector.model.wording import numbers, quoted
from inspector.workflows.audit.examiner import core_of

_MOST_EXAMINED = 40


@dataclass(frozen=True)
class ChangedSinceBaseline(Facts):
    code = "unexplained"  # the finding takes the code of the cause, if one is found
    changed: int
    total: int
    text: str
    old: list[int]
    new: list[int]

    def words(self, sides: Sequence[int]) -> Words:
        at = shared_start(self.old, self.new)
        return (
            f"A's ids have changed since the baseline, on {self.changed:,} of its {self.total:,} texts. For "
            f"{quoted(self.text)} it gives {numbers(self.new[at:])} where the baseline has {numbers(self.old[at:])}.",
            "Go back to the release and the files that made the baseline. If the change is meant, record a new one.",
        )


def baseline_findings(side: Side, baseline: Sequence[Recording], related: bool, examine_all: bool) -> Iterator[Finding]:
    """A finding for each cause. The old tokenizer is gone, so a witness is the shortest text that was recorded.

    A sample of the changes is enough to fail a build. To pass one by ignoring some causes, all must be examined.
    """
    changed = []
    for recording in baseline:
        settings = Settings(recording.add_special, recording.parse_special, related)
        rows = zip(recording.texts, recording.ids, side.encode_many(recording.texts, settings), strict=True)
        changed += [(text, settings, old, new) for text, old, new in rows if old != new]
    changed.sort(key=lambda row: len(row[0]))
    distinct = sorted({core_of(*row[2:]): row for row in reversed(changed)}.values(), key=lambda row: len(row[0]))

    total, seen = sum(len(recording.texts) for recording in baseline), set[str]()
    for text, settings, old, new in distinct[:: 1 if examine_all else len(distinct) // _MOST_EXAMINED + 1]:
        sides = [side, new_side(f"ids:{old}", side.access)]
        sides[1].is_encoding = True
        report = run_sides(sides, text, settings)
        for code in [cause.code for cause in quick_findings(sides, report)] or ["unexplained"]:
            if code in seen or (code == "unexplained" and seen and not examine_all):
                continue
            seen.add(code)
            facts = ChangedSinceBaseline(len(changed), total, text, old, new)
            finding = facts.finding([0], "error", "inferred", kind="baseline")
            yield replace(Witness(text, settings).given_to(finding), code=code, example=report)
