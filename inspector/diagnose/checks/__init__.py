"""Faults that one side has by itself. Each is found by a function that takes a `SideRun` and yields findings."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from inspector.diagnose.checks.detector import CannotRun, NotApplicable
from inspector.diagnose.checks.registry import DETECTORS
from inspector.diagnose.side_run import SideRun
from inspector.model.checks import Checklist
from inspector.model.codes import CODES
from inspector.model.findings import Finding, NotRun
from inspector.model.report import Report
from inspector.model.wording import letter, listed


@dataclass
class Detection:
    """What the detectors found, and for each code and side, what they looked at or why they did not."""

    findings: list[Finding] = field(default_factory=list)
    seen: dict[tuple[str, int], str | None] = field(default_factory=dict)  # None for just the text
    excused: list[NotRun] = field(default_factory=list)
    undone: list[NotRun] = field(default_factory=list)

    def add(self, other: "Detection") -> None:
        """All but its findings."""
        self.seen |= other.seen
        self.excused += [each for each in other.excused if each not in self.excused]
        self.undone += [each for each in other.undone if each not in self.undone]

    def answer(self, checklist: Checklist, sides: int, looked_at: Callable[[str], str | None]) -> None:
        """`looked_at` gives the usual words for a code's texts, or None to leave its check to the caller."""
        groups: dict[tuple[str, str], list[int]] = {}
        for (code, side), what in self.seen.items():
            if what := what or looked_at(code):
                group = groups.setdefault((CODES[code].check, what), [])
                group += [] if side in group else [side]
        for (check, what), group in groups.items():
            checklist.saw(check, what if len(group) == sides else f"{listed(sorted(group))} {what}")
        for each in self.excused:
            checklist.excuse(CODES[each.code].check, each.reason)
        for each in self.undone:
            checklist.leave(CODES[each.code].check, f"{f'On {letter(each.side)}: ' if sides > 1 else ''}{each.reason}.")


def detect(
    report: Report,
    runs: Mapping[int, SideRun],
    codes: Collection[str] | None = None,
    move_span: Callable[[int, list[int] | None], list[int] | None] = lambda side, span: span,
) -> Detection:
    """Run all detectors, or those with these codes. `move_span` is for runs on another text than the report's."""
    detection, found = Detection(), list[Finding]()
    for code, find, concerns, takes_pairs in DETECTORS:
        for index, run in runs.items() if codes is None or code in codes else ():
            try:
                if not concerns(run):
                    continue
                if report.settings.pair_at is not None and not takes_pairs:
                    raise NotApplicable("it checks one text, and not a pair")
                found += [replace(new, span=move_span(index, new.span)) for new in find(run)]
                detection.seen[code, index] = run.seen.get(code)
            except NotApplicable as reason:
                detection.excused.append(NotRun(code, index, str(reason)))
            except CannotRun as reason:
                detection.undone.append(NotRun(code, index, str(reason)))
    detection.findings = _merged(found)
    return detection


def _merged(findings: list[Finding]) -> list[Finding]:
    """One finding serves all sides that have the same facts at the same place."""
    kept: list[Finding] = []
    for finding in findings:
        alike = (finding.facts, finding.severity, finding.span, finding.count)
        at = next((at for at, old in enumerate(kept) if (old.facts, old.severity, old.span, old.count) == alike), None)
        if at is None:
            kept.append(finding)
        else:
            kept[at] = kept[at].about([*kept[at].sides, *finding.sides])
    return kept
