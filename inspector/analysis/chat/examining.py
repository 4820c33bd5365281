"""From each side's rendering to one report, with every side's own tokens laid over the first side's text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from inspector.analysis.chat import blame
from inspector.analysis.chat.checks import RUNNERS, run_checks
from inspector.analysis.chat.edits import Overlay, edits_between
from inspector.analysis.chat.rendering import Rendered, Renderer
from inspector.analysis.chat.speakers import Speaker, recordings, speakers_of
from inspector.analysis.comparison import Comparison
from inspector.analysis.explanation import concluded, explain
from inspector.analysis.lane import Lane
from inspector.analysis.recording import reproduction
from inspector.analysis.relation import tokens_related
from inspector.analysis.verdict import assemble, listed, pairs_of
from inspector.model.chat_report import ChatReport, Version
from inspector.model.findings import Finding
from inspector.model.report import Case, Report, Settings, Side, letter

_CRASH_FIX = "Check the messages against what the template expects, or supply another template."


def examine(
    lanes: Sequence[Lane], renderer: Renderer, rendered: Sequence[Rendered], settings: Settings, case: Case | None
) -> ChatReport:
    seen = recordings(lanes, case, renderer.chat, settings)
    speakers = speakers_of(lanes, renderer, rendered, seen, case.text if case else "")
    base = next((each for each in speakers if each.side.has_tokens), Speaker(Side("", "", "failed")))
    overlays = [_overlay(base, each) for each in speakers]
    trials = _trials(lanes, speakers, settings)
    sides = [
        replace(each.side, tokens=overlay.tokens(each.side.tokens), related=kin)
        for each, overlay, kin in zip(speakers, overlays, _kin(speakers, seen, trials, settings), strict=True)
    ]
    report = assemble(base.side.text or "", settings, sides, reproduction(sides, seen))

    findings = [_reworded(each, sides) for each in report.findings]
    findings += blame.tokenizer_findings(speakers, trials, overlays)
    for pair in pairs_of(sides):
        findings += filter(None, [blame.template_finding(speakers, pair, trials, overlays[pair.first])])
        findings += blame.library_findings(speakers, pair, findings)
    failures, not_run = run_checks(lanes, speakers, renderer, overlays)
    for text, trial in trials.items():
        not_run += [
            each for each in trial.not_run if speakers[each.side].side.text == text and each.code not in RUNNERS
        ]
    findings = _with_the_senders(findings + failures, report, case)
    report = replace(
        report,
        verdict=_verdict(report, findings),
        divergences=blame.causes_of(report, speakers, trials, overlays, findings),
        not_run=sorted(not_run, key=lambda each: (each.code, each.side)),
    )
    joins = {index: each.join for index, each in enumerate(speakers) if each.join}
    versions = _versions(base, speakers)
    return ChatReport(**vars(concluded(report, findings)), chat=renderer.chat, versions=versions, joins=joins)


def _overlay(base: Speaker, speaker: Speaker) -> Overlay:
    own = speaker.basis.encode() if speaker.side.has_tokens else base.data
    return Overlay(base.data, own, edits_between(base.data, own, base.contents, speaker.contents))


def _trials(lanes: Sequence[Lane], speakers: Sequence[Speaker], settings: Settings) -> blame.Trials:
    """A side that is out stays out, since its worker may still be stuck: an empty spec fails at once in its place."""
    comparison = Comparison.of(
        [lane if each.is_live else Lane("", lane.access) for lane, each in zip(lanes, speakers, strict=True)]
    )
    # Not an empty text, for which Compare would take what pasted ids say.
    texts = dict.fromkeys(each.side.text for each in speakers if each.is_live and each.side.text)
    return {text: explain(comparison.lanes, comparison.report(text, settings)) for text in texts}


def _kin(
    speakers: Sequence[Speaker], seen: Sequence[Side | None], trials: blame.Trials, settings: Settings
) -> list[list[int]]:
    """Each side's related sides: as a trial found, else as the sender did, else by the tokens at hand."""

    def are_related(first: int, second: int) -> bool:
        for sides in [*(trial.sides for trial in trials.values()), seen]:
            one, other = sides[first], sides[second]
            if one and other and one.has_tokens and other.has_tokens:
                return second in one.related
        return tokens_related(speakers[first].side.tokens, speakers[second].side.tokens)

    ran = [index for index, each in enumerate(speakers) if each.side.has_tokens]
    pairs = [pair for pair in combinations(ran, 2) if settings.related or are_related(*pair)]
    return [
        [other for other in ran if (index, other) in pairs or (other, index) in pairs] for index in range(len(seen))
    ]


def _reworded(finding: Finding, sides: list[Side]) -> Finding:
    index = finding.sides[0]
    if finding.code != "crash" or sides[index].text is not None:
        return finding
    return replace(finding, message=f"{letter(index)} has no text for this chat. {sides[index].error}", fix=_CRASH_FIX)


def _with_the_senders(findings: list[Finding], report: Report, case: Case | None) -> list[Finding]:
    """The sender could question a side that is only recorded here.

    Unlike in Compare, our own findings about such a side stand too, since its text is all that `template` needs.
    """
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
    verdict = re.sub(r"column \d+", r"\g<0> of the rendered text", report.verdict.replace("this text", "this chat"))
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
