"""What an audit's findings add up to."""

from contextlib import suppress
from dataclasses import replace

from inspector.analysis.audit.examiner import Examiner
from inspector.analysis.verdict import listed
from inspector.model.audit import Audit, Coverage, Difference
from inspector.model.errors import InspectorError
from inspector.model.findings import CAUSES, Finding, worst_first
from inspector.model.report import Report, letter
from inspector.model.text import count


def conclude(
    opening: Report,
    examiner: Examiner,
    coverage: list[Coverage],
    differences: list[Difference],
    ignored: list[str],
    stopped: bool,
) -> Audit:
    """`opening` is the report on the first text. With no coverage, some side would not load."""
    if not coverage:
        return Audit(**vars(opening))
    findings = [_accepted(finding) if finding.code in ignored else finding for finding, _ in examiner.witnessed]
    reports = {id(finding): report for finding, (_, report) in zip(findings, examiner.witnessed, strict=True)}
    findings = worst_first(findings)
    # A baseline's witness is shown against pasted ids, which are no side of this audit.
    worst = next((each for each in findings if each.severity != "info" and each.kind != "baseline"), None)
    shown = reports[id(worst)] if worst else opening
    findings = [each if each is worst else replace(each, span=None) for each in findings]
    found = {(each.code, *each.sides) for each in findings}
    findings += [
        Finding(each.code, "info", "observed", each.sides, f"{each.message} No text that we tried shows that.")
        for each in differences
        if (each.code, *each.sides) not in found
    ]
    same_ids = not examiner.differed and opening.agree and all(report.agree for report in reports.values())
    verdict = _verdict(findings, len(opening.sides), sum(each.texts for each in coverage), same_ids)
    if stopped:
        verdict = f"Stopped early. {verdict}"
    elif any(not each.texts and not each.done for each in coverage[:-1]):
        verdict += " The time ran out before every kind of text was tried."
    return Audit(
        **vars(replace(shown, verdict=verdict, findings=findings, not_run=opening.not_run)),
        same_ids=same_ids,
        partial=stopped,
        ignored=ignored,
        coverage=coverage,
        not_covered=_not_covered(examiner, opening, coverage),
        differences=differences,
    )


def _accepted(finding: Finding) -> Finding:
    return replace(finding, severity="info", message=f"Accepted. {finding.message}")


def _verdict(findings: list[Finding], sides: int, texts: int, same_ids: bool) -> str:
    everyone, tried = listed(list(range(sides))), count(texts, "text")
    shown = [each for each in findings if each.witness is not None]
    faults = [each for each in findings if each.severity == "error"]
    causes = [each for each in shown if each.code in CAUSES and each.severity != "info" and each.kind != "baseline"]
    if any(each.kind == "baseline" for each in faults):
        return "A no longer gives the ids in the baseline."
    if causes:
        differing = listed(sorted({side for each in causes for side in each.sides}))
        opening = f"{differing} are not the same tokenizer: {count(len(causes), 'cause')} found in {tried}"
        faults = [each for each in faults if each not in causes]
    elif unrelated := [each for each in findings if each.code == "different-vocabulary"]:
        opening = f"{listed(unrelated[0].sides)} are unrelated tokenizers"
    elif not same_ids and sides > 1:
        accepted = any(each.severity == "info" and each.code in (*CAUSES, "crash") for each in shown)
        opening = (
            f"{everyone} showed no difference but those accepted"
            if accepted
            else f"{everyone} did not give equal ids on all {tried}"
        )
    elif sides > 1:
        opening = f"{everyone} gave the same ids on all {tried}, which is evidence and not proof"
    else:
        return f"A fails {count(len(faults), 'check')}." if faults else f"A failed no check on {tried}."
    return f"{opening}; {count(len(faults), 'check')} failed." if faults else f"{opening}."


def _not_covered(examiner: Examiner, opening: Report, coverage: list[Coverage]) -> list[str]:
    gaps = ["Any text that was not tried; pairs of texts, and chat templates"]
    if not all(each.done for each in coverage[:-1]):
        gaps.append("The rest of what is marked as in part or not reached: give the audit more seconds")
    for index, lane in enumerate(examiner.lanes):
        if not opening.sides[index].vocabulary_size:
            gaps.append(f"The definition of {letter(index)}, which lists no vocabulary")
        gaps += [
            f"The other setting of {name} on {letter(index)}, which its spec fixes"
            for name in ("add_special", "parse_special")
            if lane.option(name) is not None
        ]
        with suppress(InspectorError):
            gaps += [
                f"The other setting of {name}, which {letter(index)} has no parameter for"
                for name in lane.load().unheeded
            ]
    return gaps
