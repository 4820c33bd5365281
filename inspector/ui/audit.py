"""The Audit page: start an audit, watch its findings come, and read its result."""

import io

import streamlit as st

from inspector.diagnose.catalogue import worst_first
from inspector.formats.json_report import read_baseline
from inspector.formats.tables import tables_of
from inspector.model.audit import AuditBody
from inspector.model.limits import AUDIT_SECONDS, MAX_PAGE_AUDIT_SECONDS
from inspector.model.report import Report
from inspector.runtime.jobs import Progress
from inspector.ui import results
from inspector.ui.running import REFRESH_SECONDS, LongRun
from inspector.ui.workspace import Workspace
from inspector.workflows.audit import AuditRequest, audit


def audit_panel(workspace: Workspace) -> None:
    sides, run = workspace.tokenizers, st.session_state.get("audit")
    _form(workspace, is_running=bool(run and not run.job.done()))
    if run and (report := run.show(sides)):
        results.summary(report, "tokenizer-audit", {"json": "JSON, also as a baseline", "csv": "CSV, of the findings"})
        results.finding_list(report.findings)
        results.tables(tables_of(report))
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


def _form(workspace: Workspace, *, is_running: bool) -> None:
    sides = workspace.tokenizers
    with st.container(horizontal=True, vertical_alignment="bottom"):
        is_clicked = st.button("Audit", type="primary", disabled=not sides or is_running)
        with st.popover("Options"):
            seconds = st.number_input("Seconds, at most", 1, MAX_PAGE_AUDIT_SECONDS, AUDIT_SECONDS)
            seed = st.number_input("Seed for the random texts", value=0)
            related = st.checkbox(
                "Always compare ids", workspace.settings.related, help="Even between unrelated vocabularies."
            )
            upload = st.file_uploader("An earlier audit's JSON, to check A's ids against")

    def work(progress: Progress) -> Report[AuditBody]:
        baseline = read_baseline(io.BytesIO(upload.getvalue())) if upload else ()
        return audit(AuditRequest(sides, seconds, seed, related, baseline=baseline), progress)

    if is_clicked and not is_running:
        st.session_state.audit = LongRun(work, sides)
        st.rerun()


@st.fragment(run_every=REFRESH_SECONDS)
def _findings_so_far(progress: Progress) -> None:
    results.finding_list(worst_first(progress.findings))
