"""The Audit page: start an audit, watch its findings come, and read its result."""

from dataclasses import replace
from functools import partial

import streamlit as st

from inspector.comparison.side import Side
from inspector.formats import Format
from inspector.formats.diff import diff_lines
from inspector.formats.json_report import load_baseline
from inspector.formats.tables import checks_table, tables_of
from inspector.model.audit import AuditBody
from inspector.model.findings import worst_first
from inspector.model.fix import FixBody
from inspector.model.limits import MAX_AUDIT_SECONDS, MAX_SHARED_AUDIT_SECONDS
from inspector.model.report import Report
from inspector.runtime.jobs import Progress
from inspector.sources.uploads import SavedFile
from inspector.ui import results
from inspector.ui.bisection import bisection_panel
from inspector.ui.clicks import is_pressed
from inspector.ui.forms import kept, kept_files, kept_typing
from inspector.ui.long_run import LongRun
from inspector.ui.repair import repair_panel, sides_to_mend, start_repair
from inspector.ui.workspace import Workspace
from inspector.workflows.audit import AuditRequest, audit

_EXPORTS: dict[Format, str] = {"json": "JSON, also as a baseline", "csv": "CSV, of the findings"}


def audit_panel(workspace: Workspace) -> None:
    sides, inputs, run = workspace.tokenizers, _form(workspace), workspace.audit
    if run and (report := results.outcome(run, inputs, "tokenizer-audit", _EXPORTS)):
        starts = [
            partial(start_repair, workspace, run.sides, report, finding) if sides_to_mend(run.sides, finding) else None
            for finding in report.findings
        ]
        if isinstance(report.body, FixBody) and report.body.edits:
            st.code("\n".join(diff_lines(report.body.edits)), "diff", wrap_lines=True)
        results.finding_list(report.findings, starts)
        repair_panel(workspace)
        bisection_panel(workspace, None)
        results.tables([checks_table(report), *tables_of(report)])
    elif run and not run.job.done():
        _findings_so_far(run.progress)
    elif not sides:
        st.caption("Add the tokenizer that you trust, then the copy that you doubt.")
    elif len(sides) == 1:
        st.caption("With one tokenizer, an audit runs the checks. Add a second to learn whether they are the same.")
    else:
        st.caption(
            "Are these the same tokenizer? An audit needs no text from you. It compares their definitions, tries every "
            "token and many awkward texts, and gives the shortest text for each fault."
        )


def _form(workspace: Workspace) -> dict[str, object]:
    """Starts an audit on a click. Returns what one would be made from."""
    sides, is_running = workspace.tokenizers, bool(workspace.audit and not workspace.audit.job.done())
    with st.container(horizontal=True, vertical_alignment="center"):
        # It stays enabled while an audit runs, since a disabled button loses the focus.
        is_clicked = is_pressed("Audit", "start_audit", type="primary", disabled=not sides)
        with st.popover("Options"):
            most = MAX_SHARED_AUDIT_SECONDS if workspace.access.shared else None
            limit = kept_typing(workspace, "seconds", most)
            seconds = (
                st.number_input("Seconds, at most", 1, most or MAX_AUDIT_SECONDS, placeholder="No limit", **limit)
                or most
            )
            seed = st.number_input("Seed for the random texts", step=1, **kept_typing(workspace, "seed", 0))
            hint, default = "Even between unrelated vocabularies.", workspace.settings.related
            related = st.checkbox("Always compare ids", help=hint, **kept(workspace, "related", default))
            files = kept_files(
                workspace, "baseline", "An earlier audit's JSON, to check A's ids against", several=False
            )
        if files:
            st.caption("With a baseline", width="content")

    inputs: dict[str, object] = {"sides": sides, "options": (seconds, seed, related), "baseline": files}
    if is_clicked and not is_running:
        origin = (
            (f"at most {seconds} s, " if seconds else "")
            + f"seed {seed}"
            + "".join(f"; the baseline {file.name}" for file in files)
        )
        request = AuditRequest(sides, seconds, seed, related)
        workspace.audit = LongRun(partial(_work, request, files), sides, inputs, origin)
    return inputs


def _work(request: AuditRequest, files: list[SavedFile], sides: list[Side], progress: Progress) -> Report[AuditBody]:
    return audit(replace(request, sides=sides, baseline=load_baseline(files[0].path if files else None)), progress)


@st.fragment(run_every=results.REFRESH_SECONDS)
def _findings_so_far(progress: Progress) -> None:
    results.finding_list(worst_first(progress.findings))
