"""Hold the first side to the ids that an earlier audit recorded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from inspector.analysis.audit.examiner import core_of
from inspector.analysis.comparison import Comparison
from inspector.analysis.explanation import causes
from inspector.analysis.lane import Lane
from inspector.analysis.wording import numbers, quoted
from inspector.model.baseline import Recording
from inspector.model.findings import Finding
from inspector.model.report import Report, Settings
from inspector.model.text import shared_start

_MOST_EXAMINED = 40


def changes(
    lane: Lane, recordings: Sequence[Recording], related: bool, *, every: bool
) -> Iterator[tuple[Finding, Report]]:
    """A finding for each cause. The old tokenizer is gone, so a witness is the shortest text that was recorded.

    A sample is enough to fail a build. To pass one by accepting causes, `every` distinct change must be examined.
    """
    changed = []
    for each in recordings:
        settings = Settings(each.add_special, each.parse_special, related)
        now = lane.encode_many(each.texts, settings)
        changed += [
            (text, settings, old, new) for text, old, new in zip(each.texts, each.ids, now, strict=True) if old != new
        ]
    changed.sort(key=lambda row: len(row[0]))
    total, seen = sum(len(each.texts) for each in recordings), set[str]()
    distinct = list({core_of(*row[2:]): row for row in reversed(changed)}.values())
    distinct.sort(key=lambda row: len(row[0]))
    for text, settings, old, new in distinct[:: 1 if every else len(distinct) // _MOST_EXAMINED + 1]:
        lanes = [lane, Lane(f"ids:{old}", lane.access)]
        report = Comparison.of(lanes).report(text, settings)
        at = shared_start(old, new)
        for cause in causes(lanes, report) or [Finding("unexplained", "error", "inferred", [0], "")]:
            if cause.code in seen or (cause.code == "unexplained" and seen and not every):
                continue
            seen.add(cause.code)
            message = (
                f"A's ids have changed since the baseline, on {len(changed):,} of its {total:,} texts. "
                f"For {quoted(text)} it gives {numbers(new[at:]) or 'nothing'} where the baseline has "
                f"{numbers(old[at:]) or 'nothing'}."
            )
            fix = (
                "Go back to the release and the files that made the baseline. If the change is meant, record a new one."
            )
            finding = Finding(cause.code, "error", "inferred", [0], message, fix, None, text, settings.flags)
            yield replace(finding, kind="baseline"), report
