"""Start the long runs that the socket can ask for: an audit, and a finding's repair."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from inspector.comparison.side import Side
from inspector.formats.json_report import load_baseline
from inspector.model.audit import AuditBody
from inspector.model.findings import Finding
from inspector.model.fix import FixBody
from inspector.model.limits import MAX_SHARED_AUDIT_SECONDS
from inspector.model.report import Report
from inspector.model.settings import Witness
from inspector.model.spec import parse_spec
from inspector.runtime.jobs import Progress
from inspector.sources.requests import template_in
from inspector.ui.long_run import LongRun
from inspector.ui.workspace import Repair, Workspace
from inspector.workflows.audit import AuditRequest, audit
from inspector.workflows.fix import FixRequest, fix
from inspector.workflows.fix.originals import original_of

_LONGEST_WITNESS = 20_000
_FILES = ("baseline", "template")  # that an audit may be given


def _audit_request(workspace: Workspace) -> AuditRequest:
    fields, most = workspace.fields, MAX_SHARED_AUDIT_SECONDS if workspace.access.shared else None
    seconds = fields.get("seconds") or most
    return AuditRequest(workspace.tokenizers, seconds, fields.get("seed") or 0, fields.get("related", False))


def audit_inputs(workspace: Workspace) -> dict[str, object]:
    """What an audit would be made from now, besides the sides."""
    request = _audit_request(workspace)
    return {
        "options": (request.seconds, request.seed, request.related),
        **{name: list(workspace.files.get(name, [])) for name in _FILES},
    }


def start_audit(workspace: Workspace) -> None:
    request = _audit_request(workspace)
    files = {name: file for name in _FILES for file in workspace.files.get(name, [])}

    def work(sides: list[Side], progress: Progress) -> Report[AuditBody]:
        baseline, template = (files[name].path if name in files else None for name in _FILES)
        given = replace(
            request, sides=sides, baseline=load_baseline(baseline), template=template_in(template, "The template")
        )
        return audit(replace(given, is_watched=True), progress)

    origin = f"at most {request.seconds} s, " if request.seconds else ""
    origin += f"seed {request.seed}" + "".join(f"; the {name} {file.name}" for name, file in files.items())
    workspace.put_run("audit", LongRun(work, request.sides, audit_inputs(workspace), origin))


def start_repair(workspace: Workspace, sides: Sequence[Side], report: Report, finding: Finding) -> None:
    """`sides` are all those of the report."""
    if not finding.to_mend or (workspace.repair and not workspace.repair.run.job.done()):
        return
    chosen = [sides[index] for index in finding.to_mend]
    if finding.witness is None and len(report.text) <= _LONGEST_WITNESS:
        settings = replace(report.settings, split_at=report.settings.pair_at)
        finding = replace(finding, shown_by=Witness(report.text, settings))
    _mend(workspace, chosen, report.settings.related, finding)


def _mend(workspace: Workspace, sides: list[Side], related: bool, finding: Finding) -> None:
    known = [replace(finding, sides=list(range(len(sides))))]

    def work(own: list[Side], progress: Progress) -> Report[FixBody]:
        return fix(FixRequest(own, related=related, only=[finding.code], known=known), progress)

    if workspace.repair:
        workspace.repair.run.progress.stop.set()
    can_swap = finding.is_either_wrong and len(sides) == 2 and sides[0].can_be_mended
    swap = partial(_mend, workspace, sides[::-1], related, finding) if can_swap else None
    run = LongRun(work, sides, {}, f"the finding {finding.code}; an audit of the copy")
    workspace.repair = Repair(run, finding.is_either_wrong, swap)


def add_mended_lane(workspace: Workspace, run: LongRun[FixBody]) -> None:
    """Not if the sides that it mends have left the page."""
    report = run.report
    if not report or not report.body.edits or report.body.partial or run.changes(run.among(workspace.sides), {}):
        return
    files = original_of(run.sides[-1]).files(report.body.edits)
    name = workspace.uploads.add([(name, data) for name, data in files.items() if "/" not in name])
    spec = parse_spec(report.sides[-1].spec)
    options = (*(option for option in spec.options if option[0] != "name"), ("name", "mended"))
    mended = str(replace(spec, source=f"upload:{name}", options=options))
    if not any(side.has_spec(mended) for side in workspace.sides):
        workspace.add(mended)
