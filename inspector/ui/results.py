"""A long run's progress and result, as the Audit and Corpus pages show them."""

from collections.abc import Callable, Sequence
from typing import Literal

import pandas as pd
import streamlit as st

from inspector.formats import Format
from inspector.formats.explaining import findings_data
from inspector.formats.markdown import verdict_as_markdown
from inspector.formats.tables import Table
from inspector.model.findings import Finding
from inspector.model.report import AnyBody, Case, Report, label
from inspector.model.text import visible
from inspector.model.wording import joined
from inspector.ui.channel import mount
from inspector.ui.exports import export_menu
from inspector.ui.long_run import LongRun
from inspector.ui.shell import app_address, open_in_compare

REFRESH_SECONDS = 0.5


def outcome(
    run: LongRun[AnyBody], inputs: dict[str, object], file_name: str, labels: dict[Format, str]
) -> Report[AnyBody] | None:
    """Draw the progress, the error, or the verdict with its exports. Returns the report once there is one."""
    if not run.job.done():
        _progress(run, file_name)
        return None
    if not (report := run.job.result()):
        with st.container(border=True, key=f"problem-{file_name}"):
            st.badge("Could not run", icon=":material/error:", color="red")
            st.text(visible(run.problem or ""))  # st.error would read it as Markdown
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="stretch"):
            verdict = verdict_as_markdown(report.verdict)
            if changes := run.changes(inputs):
                st.info(f"**Out of date**, since you changed the {joined(changes)}. It was:\n\n{verdict}")
            else:
                {"good": st.success, "plain": st.info, "unfinished": st.warning, "bad": st.error}[report.tone](verdict)
        export_menu(lambda: report, app_address(), file_name, labels)
    sides = (
        label(index, side) + (f" {side.error}" if side.could_not_run else "") for index, side in enumerate(report.sides)
    )
    with st.container(key=f"origin-{file_name}"):
        st.text(visible(f"Made from {'; '.join(sides)}; {run.origin}."))
    return report


def panel_title(title: str, close: Callable[[], None]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{title}**", width="stretch")
        st.button("Close", key=f"close {title}", icon=":material/close:", type="tertiary", on_click=close)


@st.fragment(run_every=REFRESH_SECONDS)
def _progress(run: LongRun, name: str) -> None:
    if run.job.done():
        st.rerun()
    is_stopping = run.progress.stop.is_set()
    st.progress(run.progress.share)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Stop", f"stop {name}", icon=":material/stop:", on_click=run.progress.stop.set, disabled=is_stopping)
        st.text("Stopping" if is_stopping else visible(run.progress.status))


def finding_list(findings: Sequence[Finding], on_fix: Sequence[Callable[[], None] | None] = ()) -> None:
    keys = [str(finding.key) if finding.can_be_opened else None for finding in findings]
    pages = ["Compare" if finding.witness is not None else "Chat" for finding in findings]
    openers = [key and (key, page) for key, page in zip(keys, pages, strict=True)]
    fixes = {f"fix {finding.key}": start for finding, start in zip(findings, on_fix, strict=False) if start}
    fixers = [key if (key := f"fix {finding.key}") in fixes else None for finding in findings]
    data = {"findings": findings_data(findings), "not_run": [], "keys": openers, "fixers": fixers}
    clicked = mount("findings", data, lambda: None) if findings else None
    if clicked in fixes:
        fixes[clicked]()
    if clicked and clicked in keys and (example := findings[keys.index(clicked)].example):
        open_in_compare(Case.of(example))


def tables(shown: list[Table]) -> None:
    for table in shown:
        st.markdown(f"**{table.title}**")
        height: Literal["content", "auto"] = "content" if len(table.rows) < 20 else "auto"
        st.dataframe(pd.DataFrame(table.rows, columns=table.columns), hide_index=True, placeholder="", height=height)
