"""From each side's rendering to one report, with every side's own tokens laid over the first side's text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from inspector.analysis.chat import blame
from inspector.analysis.chat.edits import Overlay, edits_between
from inspector.analysis.chat.flags import FLAGS, Hearing
from inspector.analysis.chat.speakers import Rendered, Script, Speaker, recordings, speaker_for
from inspector.analysis.checks.common import CannotRun
from inspector.analysis.comparison import Comparison, in_background
from inspector.analysis.explanation import explain
from inspector.analysis.lane import Lane
from inspector.analysis.recording import reproduction, stand_in
from inspector.analysis.relation import tokens_related
from inspector.analysis.verdict import assemble, listed, pairs_of
from inspector.model.chat import Rendering
from inspector.model.chat_report import ChatReport, Version
from inspector.model.errors import Crashed, InspectorError
from inspector.model.findings import Finding, NotRun, worst_first
from inspector.model.report import Case, Report, Settings, Side, letter

PENDING = InspectorError()  # in place of a rendering that is not there yet

_CRASH_FIX = "Check the messages against what the template expects, or supply another template."


def examine(
    lanes: Sequence[Lane], script: Script, rendered: Sequence[Rendered], settings: Settings, case: Case | None
) -> ChatReport:
    seen = recordings(lanes, case, script.chat, settings)
    speakers = _speakers(lanes, script, rendered, seen, case.text if case else "")
    base = next((each for each in speakers if each.side.has_tokens), Speaker(Side("", "", "failed")))
    overlays = [_overlay(base, each) for each in speakers]
    trials = _trials(lanes, speakers, settings)
    sides = [
        replace(
            each.side,
            tokens=overlay.tokens(each.side.tokens),
            related=_kin(speakers, index, trials, settings),
        )
        for index, (each, overlay) in enumerate(zip(speakers, overlays, strict=True))
    ]
    report = assemble(base.side.text or "", settings, sides, reproduction(sides, seen))

    findings = [_reworded(each, sides) for each in report.findings]
    findings += blame.tokenizer_findings(speakers, trials, overlays)
    for pair in pairs_of(sides):
        findings += filter(None, [blame.template_finding(speakers, pair, trials, overlays[pair.first])])
        findings += blame.library_findings(speakers, pair, findings)
    flags, not_run = _flags(lanes, speakers, script, overlays)
    for text, trial in trials.items():
        not_run += [each for each in trial.not_run if speakers[each.side].side.text == text and each.code not in FLAGS]
    findings = _with_the_senders(findings + flags, report, case)
    parts: dict[str, Any] = vars(report) | {
        "verdict": _verdict(report, findings),
        "divergences": blame.causes_of(report, speakers, trials, overlays, findings),
        "findings": worst_first(findings),
        "not_run": sorted(not_run, key=lambda each: (each.code, each.side)),
    }
    joins = {index: each.join for index, each in enumerate(speakers) if each.join}
    return ChatReport(**parts, chat=script.chat, versions=_versions(base, speakers), joins=joins)


def _speakers(
    lanes: Sequence[Lane], script: Script, rendered: Sequence[Rendered], seen: Sequence[Side | None], sent: str
) -> list[Speaker]:
    # A side that can't load here still lends the text that the sender saw.
    lendable = [
        Rendering(recording.text, probes=[None])
        if recording and recording.text is not None and _did_not_load(own)
        else own
        for own, recording in zip(rendered, seen, strict=True)
    ]

    def speaker(index: int) -> Speaker:
        own, recording = rendered[index], seen[index]
        if own is PENDING or (own is None and any(each is PENDING for each in rendered[:index])):
            return Speaker(replace(lanes[index].blank("pending"), notes=["Rendering"]))
        found = speaker_for(lanes, index, script, [*lendable[:index], own, *lendable[index + 1 :]])
        if own is None and not found.side.has_tokens and PENDING in rendered:
            return Speaker(replace(lanes[index].blank("pending"), notes=["Waiting for a text"]))
        side = stand_in(found.side, recording)
        return Speaker(side, basis=sent) if side.recorded else found

    return [job.result() for job in [in_background(partial(speaker, index)) for index in range(len(lanes))]]


def _did_not_load(rendered: Rendered) -> bool:
    return isinstance(rendered, InspectorError) and not isinstance(rendered, Crashed) and rendered is not PENDING


def _overlay(base: Speaker, speaker: Speaker) -> Overlay:
    own = speaker.basis.encode() if speaker.side.has_tokens else base.data
    return Overlay(base.data, own, edits_between(base.data, own, base.contents, speaker.contents))


def _trials(lanes: Sequence[Lane], speakers: Sequence[Speaker], settings: Settings) -> dict[str, Report]:
    """A side that is out stays out, since its worker may still be stuck."""
    comparison = Comparison.of(
        [lane if each.is_live else _absent(lane) for lane, each in zip(lanes, speakers, strict=True)]
    )
    texts = dict.fromkeys(each.side.text or "" for each in speakers if each.is_live)
    return {text: explain(comparison.lanes, comparison.report(text, settings)) for text in texts}


def _absent(lane: Lane) -> Lane:
    return Lane("", lane.access)  # an empty spec fails at once


def _kin(speakers: Sequence[Speaker], index: int, trials: blame.Trials, settings: Settings) -> list[int]:
    def is_related(other: int) -> bool:
        one, two = speakers[index], speakers[other]
        if one.is_live and two.is_live:
            return any(other in trial.sides[index].related for trial in trials.values())
        recorded, partner = (one, other) if one.side.recorded else (two, index)
        return settings.related or partner in recorded.side.related or tokens_related(one.side.tokens, two.side.tokens)

    ran = [at for at, each in enumerate(speakers) if each.side.has_tokens]
    return [other for other in ran if other != index and index in ran and is_related(other)]


def _reworded(finding: Finding, sides: list[Side]) -> Finding:
    index = finding.sides[0]
    if finding.code != "crash" or sides[index].text is not None:
        return finding
    return replace(finding, message=f"{letter(index)} has no text for this chat. {sides[index].error}", fix=_CRASH_FIX)


def _flags(
    lanes: Sequence[Lane], speakers: Sequence[Speaker], script: Script, overlays: Sequence[Overlay]
) -> tuple[list[Finding], list[NotRun]]:
    alike: dict[tuple[str, str], Finding] = {}
    not_run = []
    for code, check in FLAGS.items():
        for index, speaker in enumerate(speakers):
            try:
                if not speaker.rendering:
                    raise CannotRun("it did not run on this chat")
                for finding in check(Hearing(lanes, index, speaker, speaker.rendering, script)):
                    laid = replace(finding, sides=[], span=overlays[index].span(finding.span))
                    alike.setdefault((code, finding.message), laid).sides.append(index)
            except (CannotRun, InspectorError) as reason:
                not_run.append(NotRun(code, index, str(reason)))
    findings = []
    for finding in alike.values():
        failing = {side for each in alike.values() if each.key[:2] == finding.key[:2] for side in each.sides}
        who = f"{'Each of ' * (len(finding.sides) > 1)}{listed(finding.sides)}"
        severity = "warning" if len(failing) == len(speakers) > 1 else finding.severity
        findings.append(replace(finding, message=f"{who} {finding.message}", severity=severity))
    return findings, not_run


def _with_the_senders(findings: list[Finding], report: Report, case: Case | None) -> list[Finding]:
    """The sender could question a side that is only recorded here."""
    recorded = {index for index, side in enumerate(report.sides) if side.recorded}
    if not recorded or not case or case.specs != [side.spec for side in report.sides]:
        return findings
    theirs = [
        replace(each, message=f"The sender saw: {each.message}", span=each.span if case.text == report.text else None)
        for each in case.findings
        if recorded & {*each.sides}
    ]
    covered = {(each.code, side) for each in theirs for side in each.sides}
    return [each for each in findings if any((each.code, side) not in covered for side in each.sides)] + theirs


def _verdict(report: Report, findings: list[Finding]) -> str:
    verdict = report.verdict.replace("this text", "this chat")
    differing = sorted(
        {side for each in findings if each.code == "template" and each.severity != "info" for side in each.sides}
    )
    return f"{verdict} The templates of {listed(differing)} give different texts." if differing else verdict


def _versions(base: Speaker, speakers: Sequence[Speaker]) -> list[Version]:
    groups: dict[bytes, list[int]] = {}
    for index, each in enumerate(speakers):
        if each.side.has_tokens:
            groups.setdefault(each.data, []).append(index)
    edits = {
        data: edits_between(base.data, data, base.contents, speakers[at[0]].contents) for data, at in groups.items()
    }
    changes = {data: [each[2:] for each in found] for data, found in edits.items()}
    changes[base.data] = sorted({each[:2] for found in edits.values() for each in found})
    return [Version(sides, data.decode(), changes[data]) for data, sides in groups.items()]
