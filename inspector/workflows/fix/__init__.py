"""Mend a side: audit it, edit a copy, and audit that with new texts, until it passes or no edit helps."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side
from inspector.comparison.verdict import answer_loading, without_text
from inspector.diagnose.probes import PLAIN_TEXT
from inspector.edits.proposal import Proposal
from inspector.model.audit import AuditBody
from inspector.model.checks import Check, Checklist
from inspector.model.edits import TOKENIZER_JSON, Edit, in_order
from inspector.model.errors import InspectorError
from inspector.model.findings import Finding
from inspector.model.fix import FixBody
from inspector.model.report import Report, called
from inspector.model.settings import Settings, Witness
from inspector.model.text import count
from inspector.model.wording import joined
from inspector.runtime.jobs import Progress
from inspector.workflows.audit import AuditRequest, audit
from inspector.workflows.fix import consequences
from inspector.workflows.fix.choosing import choose
from inspector.workflows.fix.draft import Draft, draft_of
from inspector.workflows.fix.faults import Faults
from inspector.workflows.fix.folder import declared_id_proposals, folder_proposals
from inspector.workflows.fix.gguf_keys import gguf_proposals
from inspector.workflows.fix.lengths import CUT_OFF, cuts_at, declared_length, with_length_kept
from inspector.workflows.fix.originals import Folder, Gguf, JsonFiles, Original, original_of
from inspector.workflows.fix.pipeline import pipeline_proposals
from inspector.workflows.fix.roles import renumbered_roles
from inspector.workflows.fix.saving import Stopped, check_can_save, check_free, save
from inspector.workflows.fix.scope import Scope
from inspector.workflows.fix.trial import Score, Trial, witnesses_of

_MOST_ROUNDS = 4


@dataclass(frozen=True)
class FixRequest:
    sides: Sequence[Side]  # the side to mend, after its reference if it has one
    seconds: float | None = None  # for each audit
    related: bool = False
    ignore: Sequence[str] = ()
    save: Path | None = None
    with_weights: bool = False
    strict: bool = True
    only: Sequence[str] = ()  # the codes to mend, as `read_codes` gives them; by default, all
    known: Sequence[Finding] = ()  # findings that the user has already seen, whose witnesses are tried first


def fix(request: FixRequest, progress: Progress) -> Report[FixBody]:
    if len(request.sides) not in (1, 2):
        raise InspectorError("Give the tokenizer to mend, alone or after the one that it should match.")
    if request.save:
        check_free(request.save)
    opening = run_sides(request.sides, PLAIN_TEXT, Settings(), progress=progress)
    if not all(result.loaded for result in opening.sides):
        body = FixBody(partial=progress.stop.is_set(), finished=False)
        answer_loading(checklist := Checklist(), opening.sides)
        return without_text(opening).with_body(body).concluded("Nothing was mended.", checklist, [])
    original = original_of(request.sides[-1])
    if request.save:
        check_can_save(original, request.save, request.with_weights)
    with draft_of(original, _as_source(request.save) if request.save else f"upload:mended/{original.name}") as draft:
        return _Repair(request, original, draft, progress).run()


def _as_source(path: Path) -> str:
    return str(path) if str(path).startswith((".", "/", "~")) else f"./{path}"


@dataclass
class _Repair:
    request: FixRequest
    original: Original
    draft: Draft
    progress: Progress
    findings: list[Finding] = field(default_factory=list)  # of every audit so far
    edits: list[Edit] = field(default_factory=list)  # those of the last copy whose audit showed no harm
    audits: int = 0
    scope: Scope = field(init=False)

    def run(self) -> Report[FixBody]:
        self.findings += self.request.known
        first = report = self._audit(self.original.side)
        passed = {check.id for check in first.checks if check.state == "passed"}
        self.scope = Scope(len(self.request.sides) - 1, self.request.only, self.request.ignore, first.findings, passed)
        latest, tried, warnings, saved = first, self.edits, [], None
        with suppress(Stopped):
            # A spec's option may be all that is wrong, and the copy is loaded without it.
            is_due = any(key in self.original.replaced_options for key, _ in self.original.plan.options)
            while self.audits <= _MOST_ROUNDS and self._has_work(latest) and not latest.body.partial:
                if (edits := self._choose_edits()) == tried and not is_due:
                    break
                mended, tried, is_due = self.draft.with_edits(edits), edits, False
                latest = self._audit(mended)
                if not self._does_harm(latest):
                    report, self.edits = latest, edits
                    warnings = list(consequences.warnings(self.original, mended, edits, witnesses_of(self.findings)))
            if (
                (target := self.request.save)
                and not self.progress.stop.is_set()
                and (self.edits or report.exit_status != 1)
            ):
                save(self.original, self.edits, target, self.request.with_weights, self.progress)
                saved = str(target)
        audited = (
            replace(report.body, partial=True, finished=False)
            if self.progress.stop.is_set() and not saved
            else report.body
        )
        body = FixBody(
            **vars(audited),
            edits=self.edits,
            warnings=warnings,
            unmended=[]
            if audited.partial
            else consequences.unmended(report.findings, self.original, self._faults, self.scope),
            saved=saved,
        )
        mended_report = report.with_body(body)
        if audited.partial and not report.body.partial:
            stopped = Check("finishes", "unchecked", "It was stopped early.")
            mended_report = replace(mended_report, checks=[*report.checks, stopped])
        return replace(mended_report, verdict=f"{self._outcome(mended_report, first)} {report.verdict}")

    def _audit(self, side: Side) -> Report[AuditBody]:
        """Each has its own seed, and so random texts that no earlier audit or trial has seen."""
        request, witnesses = self.request, witnesses_of(self.findings)
        if self.audits and not witnesses:  # a fault of a role or a template has no text
            witnesses = [Witness(PLAIN_TEXT, Settings())]
        sides = [*request.sides[:-1], side]
        self.progress.findings.clear()
        report = audit(
            AuditRequest(
                sides,
                request.seconds,
                self.audits + 1,
                request.related,
                [*request.ignore, *(CUT_OFF if cuts_at(side, declared_length(self.original)) else ())],
                strict=request.strict,
                witnesses=witnesses,
                will_be_saved=False,
            ),
            self.progress,
        )
        self.findings += report.findings
        self.audits += 1
        return report

    def _has_work(self, report: Report[AuditBody]) -> bool:
        if any(found.check == "same-vocabulary" for found in report.findings):
            return False
        return any(map(self.scope.is_to_mend, report.findings)) or bool(self.scope.harms(report.findings))

    def _does_harm(self, copy: Report[AuditBody]) -> bool:
        has_failed = any(check.state == "failed" and check.id in self.scope.passed for check in copy.checks)
        return has_failed or bool(self.scope.harms(copy.findings))

    @property
    def _faults(self) -> Faults:
        *references, side = self.request.sides
        scope, harms = self.scope, self.scope.harms(self.findings)
        return Faults(
            side,
            references[0] if references else None,
            [found for found in self.findings if scope.is_to_mend(found) and (found.is_cause or found not in harms)],
            [
                found
                for found in self.findings
                if found.is_cause
                and (found.is_named_in(self.request.ignore) or found.severity != "info")
                and not scope.is_to_mend(found)
            ],
            scope.to_avoid + harms,
            bool(self.request.only),
        )

    def _choose_edits(self) -> list[Edit]:
        """Each round starts again from the original, with the witnesses that the last audit added."""
        self.progress.update(0, "Working out what could change")
        faults = self._faults
        left_alone = {found.code for found in faults.to_keep} - {found.code for found in faults.findings}
        left_alone |= set(self.request.ignore)
        proposals = [each for each in _proposals(self.original, faults) if each.codes - left_alone]
        if not proposals or not faults.findings:
            return []
        trial = Trial(faults, self.scope)
        renumbered = (
            list(renumbered_roles(self.original, faults.reference)) if isinstance(self.original, Folder) else []
        )

        def completed(edits: list[Edit]) -> list[Edit]:
            moves_ids = any(edit.code == "id-mismatch" for edit in edits)
            return _with_creation(in_order([*renumbered, *edits]) if moves_ids else edits, self.original)

        def score(edits: list[Edit]) -> Score:
            if self.progress.stop.is_set():
                raise Stopped
            self.progress.update(0.5, f"Trying a copy with {count(len(edits), 'edit')}")
            return trial.score(self.draft.with_edits(completed(edits)))

        edits = completed(choose(proposals, score))
        if isinstance(self.original, Folder) and any(edit.op == "remove" for edit in edits):  # later tokens move up
            edits = in_order([*renumbered_roles(self.original, self.draft.with_edits(edits)), *edits])
        return with_length_kept(edits, declared_length(self.original))

    def _outcome(self, report: Report[FixBody], first: Report[AuditBody]) -> str:
        body, name = report.body, called(len(first.sides) - 1, first.sides)
        edits = count(len(body.edits), "edit")
        if body.partial:
            return "Stopped, and nothing was saved. In the last audit:"
        if body.edits:
            # "Mended" is kept for a copy in which we know of no difference at all.
            is_alike = not any(found.kind == "unshown" and not found.accepted for found in report.findings)
            outcome = {0: "mended" if is_alike else "changed", 1: "mended in part", 2: "changed"}[report.exit_status]
            return f"{name} is {outcome} by {edits}. In the copy's audit:"
        if self.request.only and not self._faults.findings:
            return f"{name} has no fault named {joined(self.request.only, 'or')} to mend."
        if report.exit_status == 1:
            is_spared = not self._faults.findings and not any(
                found.why_beyond_repair and found.severity == "error" for found in report.findings
            )
            return f"{name} was left as it is." if is_spared else f"No edit mends {name}."
        if not body.finished:
            return f"Nothing that was tried calls for an edit to {name}."
        return (
            f"{name} needs no edit."
            if first.passed
            else f"The files of {name} need no edit: the fault is in how they were loaded. In their audit:"
        )


def _proposals(original: Original, faults: Faults) -> Iterator[Proposal]:
    if isinstance(original, Gguf):
        yield from gguf_proposals(original, faults)
    if isinstance(original, Folder):
        yield from folder_proposals(original, faults)
    if isinstance(original, JsonFiles):
        yield from declared_id_proposals(original, faults)
        yield from pipeline_proposals(original, faults)


def _with_creation(edits: list[Edit], original: Original) -> list[Edit]:
    """Say so where the edits are to a tokenizer.json that the folder lacks."""
    first = next((edit for edit in edits if edit.file == TOKENIZER_JSON), None)
    if not first or not isinstance(original, Folder) or TOKENIZER_JSON in original.contents:
        return edits
    described = "a new file, which starts as the pipeline that transformers builds from this folder"
    return in_order([Edit(TOKENIZER_JSON, "", None, described, first.code, "create"), *edits])
