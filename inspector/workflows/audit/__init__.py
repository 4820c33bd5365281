"""Search for the texts on which sides differ, or on which one fails a check."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

from inspector.comparison.relatedness import pairs_of
from inspector.comparison.running import run_sides
from inspector.comparison.side import Side
from inspector.diagnose.explanation import explain
from inspector.diagnose.probes import PLAIN_TEXT
from inspector.model.audit import AuditBody, Coverage, Recording
from inspector.model.errors import InspectorError
from inspector.model.limits import AUDIT_SECONDS, MAX_AUDIT_SECONDS
from inspector.model.report import Report, Settings
from inspector.model.roles import role_rows
from inspector.model.witness import Witness
from inspector.runtime.jobs import Progress
from inspector.workflows.audit.baseline import baseline_findings
from inspector.workflows.audit.conclusion import conclude
from inspector.workflows.audit.examiner import Examiner
from inspector.workflows.audit.plan import AuditPlan, Part


@dataclass(frozen=True)
class AuditRequest:
    sides: Sequence[Side]
    seconds: float = AUDIT_SECONDS  # the most that the search may take
    seed: int = 0
    related: bool = False
    ignore: Sequence[str] = ()  # as `read_ignored` gives them
    baseline: Sequence[Recording] = ()
    witnesses: Sequence[Witness] | None = None  # a repair sets this, to those of its earlier audits
    will_be_saved: bool = True  # whether its ids may become a baseline


def audit(request: AuditRequest, progress: Progress) -> Report[AuditBody]:
    """While it runs, `progress.findings` holds the findings so far."""
    _check(request)
    return _audit(request, progress)


def _check(request: AuditRequest) -> None:
    if not 0 < request.seconds <= MAX_AUDIT_SECONDS:
        raise InspectorError(f"An audit can't take {request.seconds} seconds. Give it up to {MAX_AUDIT_SECONDS:,}.")
    if not request.sides:
        raise InspectorError("There is nothing to audit. Add a tokenizer.")
    if not all(side.can_encode for side in request.sides):
        raise InspectorError("Pasted ids stand for one text, so they can't be audited. Compare them instead.")


def _audit(request: AuditRequest, progress: Progress) -> Report[AuditBody]:
    settings = Settings(related=request.related)
    opening = run_sides(request.sides, PLAIN_TEXT, settings, progress=progress)
    body = AuditBody(seed=request.seed, ignored=list(request.ignore))
    if not all(result.loaded for result in opening.sides):
        if is_stopped := progress.stop.is_set():
            opening = replace(opening, verdict="Stopped while the sides were loading. Nothing was checked.")
        return opening.with_body(replace(body, partial=is_stopped, finished=False))

    pairs = [(pair.first, pair.second) for pair in pairs_of(opening.sides) if pair.related]
    examiner = Examiner(request.sides, pairs, progress.findings)
    plan, coverage = AuditPlan(examiner, opening, request.seed, request.will_be_saved), []
    try:
        if request.baseline:  # it is checked whatever the time, so that a slow machine can't make a build pass
            progress.update(0, "The baseline")
            for finding in baseline_findings(request.sides[0], request.baseline, request.related, bool(request.ignore)):
                examiner.differed = True
                examiner.findings.append(finding)
            coverage.append(Coverage("The baseline's texts", sum(len(part.texts) for part in request.baseline), True))
        untimed, timed = ([], plan.parts()) if request.witnesses is None else plan.for_a_repair(request.witnesses)
        for covered in _search([*untimed, *timed], len(untimed), request.seconds, progress):
            coverage.append(covered)
    except InspectorError as error:  # such as a side that won't load again
        examiner.report_failure(error)
        coverage.append(Coverage("The rest, since a side failed", 0, done=False))
    body = replace(
        body, partial=progress.stop.is_set(), coverage=coverage, differences=plan.differences, baseline=plan.recordings
    )
    with suppress(InspectorError):
        rows = (role_rows(index, side.setup().roles) for index, side in enumerate(request.sides))
        body = replace(body, roles=list(chain.from_iterable(rows)))
    return conclude(explain(request.sides, opening), examiner, body)


def _search(parts: list[Part], untimed: int, seconds: float, progress: Progress) -> Iterator[Coverage]:
    """The first `untimed` parts are finished even if the time runs out."""
    deadline, is_over = time.monotonic() + seconds, False
    for number, (what, steps) in enumerate(parts):
        covered, done = 0, not is_over
        if not is_over:
            progress.update(number / len(parts), what)
            for step in steps:
                covered, done = covered + (step or 0), done and step is not None
                if is_over := (number >= untimed and time.monotonic() > deadline) or progress.stop.is_set():
                    done = False
                    break
        yield Coverage(what, covered, done)
