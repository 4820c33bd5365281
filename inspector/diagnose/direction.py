"""Which side a finding's repair should edit. The first is taken to be right, unless it fails a check on that point."""

from collections.abc import Sequence
from dataclasses import replace

from inspector.comparison.side import Side
from inspector.engines.registry import ENGINES
from inspector.model.faults import faults_in
from inspector.model.findings import Finding
from inspector.model.wording import letter, sentences
from inspector.runtime.runners import WorkerRunner


def with_directions(findings: Sequence[Finding], sides: Sequence[Side]) -> list[Finding]:
    parts = {id(fault.lead): fault.parts for fault in faults_in(findings)}
    directed = (
        _directed(replace(found, to_mend=None, blames_first=False), parts.get(id(found), []), findings)
        for found in findings
    )
    directed = (_between_releases(found, sides) for found in directed)
    return [found if _can_repair(found.to_mend, sides) else replace(found, to_mend=None) for found in directed]


def _between_releases(finding: Finding, sides: Sequence[Side]) -> Finding:
    """Where two releases run one file as it is, neither has a part that the other could be given."""
    runners = [sides[index].runner for index in finding.to_mend or () if index < len(sides)]
    plans = {runner.plan for runner in runners if isinstance(runner, WorkerRunner)}
    if len(plans) < 2 or len({replace(plan, version=None) for plan in plans}) > 1:
        return finding
    if ENGINES[plans.pop().engine].reads_folder:  # a loader builds the pipeline, and the folder's config steers that
        return finding
    fix = "Both run the same file, so it is the releases that differ. Use the one that the model was trained with."
    return replace(finding, to_mend=None, is_either_wrong=False, fix=fix)


def _can_repair(indexes: list[int] | None, sides: Sequence[Side]) -> bool:
    if not indexes or max(indexes) >= len(sides):
        return False
    return sides[indexes[-1]].can_be_mended and all(sides[each].can_encode and sides[each].info for each in indexes)


def _directed(finding: Finding, parts: list[Finding], findings: Sequence[Finding]) -> Finding:
    if finding.severity == "info" or finding.why_beyond_repair or not finding.sides:
        return finding
    if not finding.is_cause or len(finding.sides) < 2:
        return replace(finding, to_mend=finding.sides[-1:])
    first, second = finding.sides[0], finding.sides[-1]
    on_point = [
        own for own in (*parts, *(each for each in findings if each.code in finding.spreads)) if _is_decisive(own)
    ]
    faulty = {side for own in on_point for side in own.sides} & {first, second}
    if faulty != {first}:
        return replace(finding, to_mend=[first, second], is_either_wrong=faulty != {second})
    own = next(each for each in on_point if first in each.sides)
    advice = f"Mend {letter(first)}, which fails its own check here, and leave {letter(second)} as it is."
    return replace(finding, to_mend=[second, first], blames_first=True, fix=sentences(advice, own.fix))


def _is_decisive(own: Finding) -> bool:
    """What a published model may simply do, such as dropping a control character, says nothing of which is right."""
    return own.severity == "error" and not (own.check == "keeps-text" and own.kind != "cut-off")
