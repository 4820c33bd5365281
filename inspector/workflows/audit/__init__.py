"""Search for the texts on which sides differ, or on which one fails a check."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side
from inspector.comparison.verdict import answer_loading, without_text
from inspector.diagnose.probes import PLAIN_TEXT
from inspector.model.audit import AuditBody, Baseline, Coverage
from inspector.model.chat import Chat, with_template
from inspector.model.checks import Checklist
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_AUDIT_SECONDS
from inspector.model.report import Report
from inspector.model.roles import role_rows
from inspector.model.settings import Settings, Witness
from inspector.model.text import count
from inspector.runtime.jobs import Job, Progress
from inspector.workflows.audit import texts
from inspector.workflows.audit.baseline import check_baseline
from inspector.workflows.audit.chats import WholeModel
from inspector.workflows.audit.conclusion import conclude
from inspector.workflows.audit.examiner import Examiner
from inspector.workflows.audit.plan import AuditPlan, Part

_OF_EACH_SIDE = (
    "runs",
    "as-saved",
    "stops",
    "pads",
    "chats",
    "replies",
    "joins",
    "markers",
    "keeps-text",
    "offsets",
    "decodes",
)
_OF_A_PAIR = ("same-ids", "definitions", "same-decoding", "same-pairs", "same-roles", "same-chats")


@dataclass(frozen=True)
class AuditRequest:
    sides: Sequence[Side]
    seconds: float | None = None  # after which the rest of the plan is left unchecked
    seed: int = 0
    related: bool = False
    ignore: Sequence[str] = ()  # as `read_codes` gives them
    baseline: Baseline | None = None
    strict: bool = True
    template: str | None = None  # to try in place of the sides' own: Jinja, or a config that holds it
    # A repair sets this, to those of its earlier audits. The parts that it rests on are then run whatever the time.
    witnesses: Sequence[Witness] | None = None
    will_be_saved: bool = True  # whether its ids may become a baseline
    is_watched: bool = False  # whether to keep `progress.so_far` up to date


def audit(request: AuditRequest, progress: Progress) -> Report[AuditBody]:
    """While it runs, `progress.findings` holds the findings so far."""
    _check(request)
    Job(texts.prepare)  # while the sides load
    opening = run_sides(request.sides, PLAIN_TEXT, Settings(related=request.related), progress=progress)
    examiner = Examiner(request.sides, opening, request.ignore, progress.findings)
    checklist = Checklist(*(["baseline"] if request.baseline else []))
    answer_loading(checklist, opening.sides)
    body = AuditBody(seed=request.seed, ignored=list(request.ignore), finished=False, template=request.template)
    if examiner.running and not progress.stop.is_set():
        checklist.ask(*_OF_EACH_SIDE, *(_OF_A_PAIR if examiner.pairs else ()))
        model = WholeModel(request.sides, examiner.pairs, opening, checklist, request.template)
        plan = AuditPlan(examiner, opening, model, checklist, request.seed, request.will_be_saved)
        body = _run(request, plan, opening, body, progress)
    if progress.stop.is_set() and not body.finished:
        checklist.leave("finishes", "It was stopped early.")
        body = replace(body, partial=True)
    return conclude(replace(without_text(opening), strict=request.strict).with_body(body), examiner, checklist)


def _check(request: AuditRequest) -> None:
    if request.seconds is not None and not 0 < request.seconds <= MAX_AUDIT_SECONDS:
        raise InspectorError(f"An audit can't take {request.seconds} seconds. Give it up to {MAX_AUDIT_SECONDS:,}.")
    if not request.sides:
        raise InspectorError("There is nothing to audit. Add a tokenizer.")
    if request.template is not None and not with_template(Chat([]), request.template).template:
        raise InspectorError("The template is empty. Give a Jinja chat template.")
    if request.template and request.baseline:
        raise InspectorError("A baseline checks a model's own template. Leave out either it or the template.")
    if not all(side.can_encode for side in request.sides):
        raise InspectorError("Pasted ids stand for one text, so they can't be audited. Compare them instead.")


def _run(request: AuditRequest, plan: AuditPlan, opening: Report, body: AuditBody, progress: Progress) -> AuditBody:
    examiner, checklist, parts = plan.examiner, plan.checklist, list(plan.parts(request.witnesses or ()))
    coverage: list[Coverage] = []
    why = "It was stopped first."

    def publish() -> None:
        _leave(so_far := deepcopy(checklist), parts[len(coverage) :], "It is still running.")
        progress.so_far = conclude(opening.with_body(body), examiner, so_far)

    try:
        if request.baseline and 0 in examiner.running:  # it is checked whole, whatever the time
            progress.update(0, "The baseline")
            examiner.findings += check_baseline(request.sides[0], request.baseline, request.ignore, checklist)
        _search(parts, request, coverage, progress, publish if request.is_watched else lambda: None)
        why = why if progress.stop.is_set() else "The time ran out first."
    except InspectorError as error:  # such as a side that won't load again
        examiner.report_failure(error)
        why = "A side failed first."
    coverage += [Coverage(part.what, 0, done=False) for part in parts[len(coverage) :]]
    _leave(checklist, [part for part, covered in zip(parts, coverage, strict=True) if not covered.done], why)
    is_finished = all(covered.done for covered in coverage) and not examiner.counts["lost"]
    body = replace(
        body, finished=is_finished, coverage=coverage, differences=plan.differences, shapes=plan.model.outcomes
    )
    if request.will_be_saved and 0 in examiner.running:
        body = replace(body, baseline=plan.recordings, baseline_chats=plan.model.recordings)
    with suppress(InspectorError):
        rows = [row for index, side in examiner.running.items() for row in role_rows(index, side.setup().roles)]
        body = replace(body, roles=rows)
    return body


def _leave(checklist: Checklist, undone: list[Part], why: str) -> None:
    for part in undone:
        for question in [each for each in part.answers if each in checklist] or ["runs"]:
            checklist.leave(question, why)


def _search(
    parts: list[Part], request: AuditRequest, coverage: list[Coverage], progress: Progress, publish: Callable[[], None]
) -> None:
    """Each part that it reaches is added to `coverage`."""
    deadline, whole, before = time.monotonic() + (request.seconds or float("inf")), sum(part.size for part in parts), 0
    for part in parts:
        covered, is_timed = 0, request.witnesses is None or not part.is_basic
        progress.update(before / whole, part.what)
        publish()
        known = len(progress.findings)
        for step in part.steps:
            covered += step
            if known != (known := len(progress.findings)):
                publish()
            progress.update((before + min(covered, part.size)) / whole, f"{part.what}: {count(covered, 'text')}")
            if (is_timed and time.monotonic() > deadline) or progress.stop.is_set():
                coverage.append(Coverage(part.what, covered, done=False))
                return
        coverage.append(Coverage(part.what, covered, done=True))
        before += part.size
