"""Turn an audit's findings into its checks and its verdict."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace

from inspector.diagnose.accepting import as_reported
from inspector.diagnose.causes.special_tokens import SpelledOut
from inspector.diagnose.causes.swapping import OtherPart
from inspector.diagnose.direction import with_directions
from inspector.model.audit import AuditBody
from inspector.model.checks import Checklist
from inspector.model.faults import faults_in
from inspector.model.findings import Finding
from inspector.model.report import Report, called
from inspector.model.text import count
from inspector.model.wording import letter, listed, sentences
from inspector.workflows.audit.definitions import have_one_definition
from inspector.workflows.audit.examiner import Examiner


def conclude(report: Report[AuditBody], examiner: Examiner, checklist: Checklist) -> Report[AuditBody]:
    """`report` holds the sides, and no text. It gets that of the worst finding's witness, if there is one."""
    body = report.body
    findings = as_reported(_without_vague(examiner.findings), len(report.sides), body.ignored)
    if examiner.running:
        _answer(checklist, examiner, findings)
    findings = with_directions(list(_excusing_shared(findings, examiner, checklist)), examiner.sides)
    # A repair would see the model's own template, and not the one that was tried.
    findings = [
        found if body.template and found.rule.needs == "chat" else _with_command(found, examiner) for found in findings
    ]
    findings += _unshown(body, findings)

    # A baseline's example has the recorded ids as its second side, and they are no side of this audit.
    faults = (found for found in findings if found.severity != "info" and found.check != "baseline")
    worst = next((found for found in faults if found.shown_by and found.example), None)
    if worst and (shown := worst.example):
        report = replace(shown, strict=report.strict).with_body(body)
    findings = [found if found is worst else replace(found, span=None) for found in findings]

    causes = (found for found in findings if found.is_cause and found.kind != "renderer")
    agree = len(examiner.running) == len(report.sides) and not (examiner.differing or examiner.counts["lost"])
    agree = agree and not examiner.refusals
    agree = agree and all(found.example.agree for found in causes if found.example)
    agree = agree and not any(found.check == "baseline" and found.shown_by for found in findings)
    body = replace(body, agree=agree, not_covered=list(_not_covered(examiner)))
    report = replace(report, not_run=examiner.detection.excused + examiner.detection.undone).with_body(body)
    return report.concluded(_headline(report, examiner, findings), checklist, findings)


def _without_vague(findings: list[Finding]) -> list[Finding]:
    """That a part differs is no further cause where another text has shown how it does."""
    described = {(found.code, *found.sides) for found in findings if not isinstance(found.facts, OtherPart)}
    return [
        found
        for found in findings
        if not (isinstance(found.facts, OtherPart) and (found.code, *found.sides) in described)
    ]


def _answer(checklist: Checklist, examiner: Examiner, findings: Sequence[Finding]) -> None:
    counts = examiner.counts

    def looked_at(code: str) -> str:
        return f"on {count(counts[code], 'text')}" if counts[code] else "on a plain text"

    examiner.detection.answer(checklist, len(examiner.running), looked_at)
    checklist.excuse("as-saved", "it has no loader or config")
    checklist.saw("runs", f"on {count(max(counts['compared'], counts['text-lost']), 'text')}")
    question = "same-ids" if examiner.pairs else "runs"
    if refusals := examiner.refusals:
        checklist.leave(question, f"A server refused up to {count(len(refusals), 'text')}. {refusals[0]}")
    if counts["lost"]:
        checklist.leave(question, f"A crash kept up to {count(counts['lost'], 'text')} from being checked.")
    for found in (found for found in findings if found.check == "same-vocabulary"):
        if found.accepted:
            checklist.excuse("same-ids", f"{listed(found.sides)} are unrelated")
        else:
            checklist.fail(found.check, f"{listed(found.sides)} are unrelated, so their ids were not compared.")
    for pair in examiner.pairs:
        whose = f"{listed(pair)} " if len(examiner.sides) > 2 else ""
        checklist.saw("same-ids", f"{whose}on {count(counts['compared'], 'text')}")
        if pair in examiner.differing and not any(
            each.check == "same-ids" and each.sides == [*pair] and (each.accepted or each.severity == "error")
            for each in findings
        ):
            checklist.fail("same-ids", f"{listed(pair)} gave other ids, but not when a text was run again alone.")
        if counts["decoded"]:
            checklist.saw("same-decoding", "wherever the ids were equal")
        checklist.excuse("same-decoding", "no equal ids were decoded by both")


def _excusing_shared(findings: list[Finding], examiner: Examiner, checklist: Checklist) -> Iterator[Finding]:
    """An audit of several sides asks whether they are the same, so a fault that all have is only a warning."""

    def is_shared(fault: Finding) -> bool:
        alike = (
            found for found in findings if (found.code, found.kind, found.severity) == (fault.code, fault.kind, "error")
        )
        is_own = not fault.is_cause and fault.check not in ("baseline", "runs")
        return (
            bool(examiner.pairs) and is_own and {side for found in alike for side in found.sides} >= {*examiner.running}
        )

    for finding in findings:
        if finding.severity == "error" and is_shared(finding):
            checklist.withdraw(finding.check, "every side has this fault. To have it count, audit one alone")
            finding = replace(finding, severity="warning")
        yield finding


def _with_command(finding: Finding, examiner: Examiner) -> Finding:
    sides = [examiner.sides[index] for index in finding.to_mend or ()]
    if finding.severity != "error" or finding.is_extension or not sides:
        return finding
    if finding.removes_pieces or (
        isinstance(facts := finding.facts, SpelledOut)
        and facts.reason == "missing"
        and facts.parser == finding.sides[-1]
    ):
        return finding  # its repair would remove a token, which has to be asked for
    if not all(side.spec for side in sides):  # a live object has no name to give
        return finding
    words = [word for side in sides for word in ("-t", side.written)]
    return replace(finding, command=shlex.join(["tokinspect", "fix", *words, "--save", "mended"]))


def _unshown(body: AuditBody, findings: Sequence[Finding]) -> list[Finding]:
    shown = {(found.code, *found.sides) for found in findings}
    return [
        Finding(
            code,
            "info",
            "observed",
            sides,
            f"{message} No text that we tried shows that.",
            kind="unshown",
            check="definitions",
        )
        for code, sides, message in map(astuple, body.differences)
        if (code, *sides) not in shown
    ]


def _headline(report: Report[AuditBody], examiner: Examiner, findings: list[Finding]) -> str:
    if not examiner.running or not report.body.coverage:
        return "Nothing was audited."
    faults = [fault.lead for fault in faults_in(findings) if fault.lead.severity == "error"]
    causes, changes = [each for each in faults if each.is_cause], [each for each in faults if each.check == "baseline"]
    own = [each for each in faults if not each.is_cause and each.check != "baseline"]
    unrelated = [each for each in findings if each.check == "same-vocabulary" and not each.accepted]
    unshown = sum(each.kind == "unshown" and not each.accepted for each in findings)
    shared = {each.code for each in findings if each.severity == "warning" and not each.limit and not each.is_cause}
    is_finished, everyone = report.body.finished, _named(sorted(examiner.running), report)

    if causes:
        differing = listed(sorted({side for each in causes for side in each.sides}))
        same = f"{differing} are not the same tokenizer: {count(len(causes), 'cause')} found."
    elif not examiner.pairs:
        same = "" if faults or unrelated or not is_finished else f"No fault found in {everyone}."
    elif examiner.differing and not any(each.accepted for each in findings):
        same = f"{listed(min(examiner.differing))} gave other ids, for no cause that we could find."
    else:
        whose = listed(sorted({side for pair in examiner.pairs for side in pair}))
        ids = "showed no difference but those accepted" if examiner.differing else "gave the same ids"
        tried = count(examiner.counts["compared"], "text")
        are_equal = is_finished and all(
            have_one_definition(examiner.sides[one], examiner.sides[other]) for one, other in examiner.pairs
        )
        grounds = "and their definitions are equal" if are_equal else "which is evidence and not proof"
        same = f"{whose} {ids} on all {tried}, {grounds}." if is_finished else f"{whose} {ids} on the first {tried}."
    failing = sorted({side for each in own for side in each.sides})
    return sentences(
        not is_finished and "Unfinished.",
        changes and f"{called(0, report.sides)} has changed since the baseline.",
        same,
        unrelated and f"{listed(unrelated[0].sides)} are unrelated tokenizers.",
        own and f"{_named(failing, report)} {'has' if len(failing) == 1 else 'have'} {count(len(own), 'fault')}.",
        unshown and not causes and f"Their definitions differ in {count(unshown, 'way')} that no text showed.",
        shared and not faults and f"See the {count(len(shared), 'warning')}.",
    )


def _named(sides: list[int], report: Report) -> str:
    return called(0, report.sides) if len(report.sides) == 1 else listed(sides)


def _not_covered(examiner: Examiner) -> Iterator[str]:
    yield "Any text, chat or pair that was not tried"
    if examiner.too_long:
        yield f"Texts over a server's size limit, such as one of {count(examiner.too_long, 'character')}"
    for index, side in examiner.running.items():
        if not side.has_vocabulary:
            yield f"The definition of {letter(index)}, which lists no vocabulary"
        for name in ("add_special", "parse_special"):
            if side.option(name) is not None:
                yield f"The other setting of {name} on {letter(index)}, which its spec fixes"
            elif side.info and name in side.info.ignored_switches:
                yield f"The other setting of {name}, which {letter(index)} has no parameter for"
