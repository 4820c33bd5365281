"""The Audit page: start an audit, watch its findings come, and read its result."""

import io
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

import streamlit as st

from inspector.analysis.audit import Auditor, Request
from inspector.analysis.lane import Lane
from inspector.model.audit import Audit
from inspector.model.findings import Finding, worst_first
from inspector.model.limits import AUDIT_SECONDS, MAX_PAGE_AUDIT_SECONDS
from inspector.model.report import Case, Report, Settings
from inspector.model.text import count
from inspector.reports.baseline import read_baseline
from inspector.reports.link import link_if_short
from inspector.ui import results, running
from inspector.ui.shell import app_address
from inspector.ui.workspace import Workspace

_RUN = "audit"
_REFRESH_SECONDS = 0.5

Witnessed = list[tuple[Finding, Report]]


def audit(workspace: Workspace) -> None:
    lanes = workspace.tokenizers
    witnessed: Witnessed = st.session_state.setdefault("audit_witnessed", [])
    _form(workspace, lanes)
    report: Audit | None = running.outcome(_RUN, [lane.key for lane in lanes])
    if report:
        _result(report, witnessed)
    elif running.is_running(_RUN):
        _so_far(witnessed)
    elif not lanes:
        st.caption("Add the tokenizer that you trust, then the copy that you doubt.")
    elif len(lanes) == 1:
        st.caption("With one tokenizer, an audit runs the checks. Add a second to learn whether they are the same.")
    else:
        st.caption(
            "Are these the same tokenizer? An audit needs no text from you. It compares their definitions, tries every "
            "token and many awkward texts, and gives the shortest text for each fault."
        )


def _form(workspace: Workspace, lanes: Sequence[Lane]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        is_clicked = st.button("Audit", type="primary", disabled=not lanes or running.is_running(_RUN))
        with st.popover("Options"):
            seconds = st.number_input("Seconds", 1, MAX_PAGE_AUDIT_SECONDS, AUDIT_SECONDS)
            seed = st.number_input("Seed for the random texts", value=0)
            related = st.checkbox(
                "Always compare ids", workspace.settings.related, help="Even between unrelated vocabularies."
            )
            baseline = st.file_uploader("An earlier audit's JSON, to hold A to its ids")
    if not is_clicked:
        return
    witnessed: Witnessed = []
    link, recorded = partial(link_if_short, address=app_address()), baseline and baseline.getvalue()

    def work(progress: running.Progress, stop: threading.Event) -> Audit:
        request = Request(seconds, seed, related, baseline=read_baseline(io.BytesIO(recorded)) if recorded else ())
        with ExitStack() as workers:
            own = [workers.enter_context(lane.apart()) for lane in lanes] if workspace.access.shared else lanes
            auditor = Auditor(own, request, link)
            auditor.examiner.witnessed = witnessed
            return auditor.run(progress, stop)

    st.session_state.audit_witnessed = witnessed
    running.start(_RUN, work, [lane.key for lane in lanes])
    st.rerun()


@st.fragment(run_every=_REFRESH_SECONDS)
def _so_far(witnessed: Witnessed) -> None:
    _cards(worst_first(finding for finding, _ in witnessed), witnessed)


def _result(report: Audit, witnessed: Witnessed) -> None:
    results.summary(report, "tokenizer-audit", {"json": "JSON, also as a baseline", "csv": "CSV, of the findings"})
    _cards([each for each in report.findings if each.severity != "info"], witnessed)
    if notes := [each for each in report.findings if each.severity == "info"]:
        with st.expander(f"{count(len(notes), 'finding')} for information"):
            _cards(notes, witnessed)
    results.tables(report.tables())


def _cards(findings: list[Finding], witnessed: Witnessed) -> None:
    for number, finding in enumerate(findings):
        key = f"{finding.key}{number * (finding.witness is None)}"
        results.finding_card(finding, key, partial(_case, finding, witnessed))


def _case(finding: Finding, witnessed: Witnessed) -> Case:
    shown = next(report for each, report in witnessed if each.key == finding.key)
    return Case(shown.text, [side.spec for side in shown.sides], Settings.of_flags(finding.flags))
