"""Turn an audit's findings into its report and verdict."""

from dataclasses import astuple, replace

from inspector.diagnose.accepting import accepted
from inspector.model.audit import AuditBody, Coverage
from inspector.model.findings import CAUSES, Finding
from inspector.model.report import Report
from inspector.model.text import count
from inspector.model.wording import letter, listed
from inspector.workflows.audit.examiner import Examiner


def conclude(opening: Report, examiner: Examiner, body: AuditBody) -> Report[AuditBody]:
    """`opening` is the report on the first text. It is shown if no finding has a witness."""
    findings = accepted(examiner.findings, body.ignored)
    # A baseline's example has the recorded ids as its second side, and they are no side of this audit.
    worst = next(
        (
            found
            for found in findings
            if found.severity != "info" and found.kind != "baseline" and found.witness is not None
        ),
        None,
    )
    shown = (worst and worst.example) or opening
    findings = [found if found is worst else replace(found, span=None) for found in findings]

    shown_by_text = {(found.code, *found.sides) for found in findings}
    findings += [
        Finding(code, "info", "observed", sides, f"{message} No text that we tried shows that.")
        for code, sides, message in map(astuple, body.differences)
        if (code, *sides) not in shown_by_text
    ]
    # A chat that a template refuses has no ids to differ.
    examples = [
        opening,
        *(found.example for found in findings if found.example and found.code in CAUSES and found.kind != "renderer"),
    ]
    agree = not examiner.differed and all(example.agree for example in examples)
    verdict = _verdict(findings, len(opening.sides), sum(part.texts for part in body.coverage), agree)
    if body.partial:
        verdict = f"Stopped early. {verdict}"
    elif left := sum(not part.done for part in body.coverage):
        why = "a side crashed" if examiner.has_crash else "the time ran out"
        verdict += f" Unfinished: {why}, and {left} of {len(body.coverage)} kinds of text were not all tried."
    finished = not body.partial and all(part.done for part in body.coverage)
    body = replace(body, agree=agree, finished=finished, not_covered=_not_covered(examiner, body.coverage))
    return replace(shown, verdict=verdict, findings=findings, not_run=opening.not_run).with_body(body)


def _verdict(findings: list[Finding], sides: int, texts: int, same_ids: bool) -> str:
    everyone, tried = listed(list(range(sides))), count(texts, "text")
    shown = [each for each in findings if each.facts]
    faults = [each for each in findings if each.severity == "error"]
    causes = [
        each
        for each in shown
        if each.code in CAUSES and each.severity != "info" and each.kind not in ("baseline", "renderer")
    ]
    if any(each.kind == "baseline" for each in faults):
        return "A no longer gives the ids in the baseline."
    if causes:
        differing = listed(sorted({side for each in causes for side in each.sides}))
        opening = f"{differing} are not the same tokenizer: {count(len(causes), 'cause')} found in {tried}"
        faults = [each for each in faults if each not in causes]
    elif unrelated := [each for each in findings if each.code == "different-vocabulary"]:
        opening = f"{listed(unrelated[0].sides)} are unrelated tokenizers"
    elif not same_ids and sides > 1:
        is_accepted = any(each.accepted and each.code in (*CAUSES, "crash") for each in shown)
        opening = (
            f"{everyone} showed no difference but those accepted"
            if is_accepted
            else f"{everyone} did not give equal ids on all {tried}"
        )
    elif sides > 1:
        opening = f"{everyone} gave the same ids on all {tried}, which is evidence and not proof"
    else:
        return f"A fails {count(len(faults), 'check')}." if faults else f"A failed no check on {tried}."
    return f"{opening}; {count(len(faults), 'check')} failed." if faults else f"{opening}."


def _not_covered(examiner: Examiner, coverage: list[Coverage]) -> list[str]:
    gaps = ["Any text, chat or pair that was not tried"]
    if not all(part.done for part in coverage):
        gaps.append("The rest of what is marked as in part or not reached: give the audit more seconds")
    for index, side in enumerate(examiner.sides):
        if not side.has_vocabulary:
            gaps.append(f"The definition of {letter(index)}, which lists no vocabulary")
        for name in ("add_special", "parse_special"):
            if side.option(name) is not None:
                gaps.append(f"The other setting of {name} on {letter(index)}, which its spec fixes")
            elif side.info and name in side.info.ignored_switches:
                gaps.append(f"The other setting of {name}, which {letter(index)} has no parameter for")
    return gaps
