"""The Audit page: start an audit, watch its checklist fill in, and read its result."""

import streamlit as st

from inspector.formats import Format
from inspector.formats.diff import diff_lines
from inspector.formats.tables import tables_of
from inspector.model.fix import FixBody
from inspector.model.limits import MAX_AUDIT_SECONDS, MAX_SHARED_AUDIT_SECONDS
from inspector.model.wording import joined
from inspector.ui import results
from inspector.ui.bisection import bisection_panel
from inspector.ui.component import mount
from inspector.ui.forms import is_pressed, kept, kept_files, kept_typing
from inspector.ui.repair import repair_panel
from inspector.ui.starting import audit_inputs, start_audit
from inspector.ui.workspace import Workspace

_EXPORTS: dict[Format, str] = {"json": "JSON, also as a baseline", "csv": "CSV, of the findings"}


def audit_panel(workspace: Workspace) -> None:
    _form(workspace)
    if not (run := workspace.audit):
        st.caption(_invitation(len(workspace.tokenizers)))
        return
    changes = run.changes(workspace.tokenizers, audit_inputs(workspace))
    with st.container():  # it keeps the checklist in its place, whatever it holds
        report = results.outcome(run, "audit", changes, _EXPORTS, has_link=True)
        if report and isinstance(report.body, FixBody) and report.body.edits:
            st.code("\n".join(diff_lines(report.body.edits)), "diff", wrap_lines=True)
    mount("checklist", key="checklist", version=run.version)
    repair_panel(workspace)
    if report:
        bisection_panel(workspace, None)
        if (coverage := st.expander("What it covered", key="coverage", on_change="rerun")).open:
            with coverage:
                results.tables(tables_of(report))


def _invitation(sides: int) -> str:
    if not sides:
        return "Add the tokenizer that you trust, then the copy that you doubt."
    if sides == 1:
        return "With one tokenizer, an audit runs the checks. Add a second to learn whether they are the same."
    return (
        "Are these the same tokenizer? An audit needs no text from you. It compares their definitions, tries every "
        "token and many awkward texts, and gives the shortest text for each fault."
    )


def _form(workspace: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        # It stays enabled while an audit runs, since a disabled button loses the focus.
        is_clicked = is_pressed("Audit", type="primary", disabled=not workspace.tokenizers)
        with st.popover("Options"):
            most = MAX_SHARED_AUDIT_SECONDS if workspace.access.shared else None
            limit = kept_typing(workspace, "seconds", most)
            st.number_input("Seconds, at most", 1, most or MAX_AUDIT_SECONDS, placeholder="No limit", **limit)
            st.number_input("Seed for the random texts", step=1, **kept_typing(workspace, "seed", 0))
            hint = "Even between unrelated vocabularies."
            st.checkbox("Always compare ids", help=hint, **kept(workspace, "related", False))
            label = "An earlier audit's JSON, to check A's ids against"
            baseline = kept_files(workspace, "baseline", label, several=False)
            template = kept_files(workspace, "template", "A chat template to try on every side", several=False)
        if given := ["a baseline"] * len(baseline) + ["a template"] * len(template):
            st.caption(f"With {joined(given)}", width="content")
    if is_clicked and not (workspace.audit and not workspace.audit.job.done()):
        with workspace.changing():
            start_audit(workspace)
