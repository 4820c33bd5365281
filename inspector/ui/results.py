"""The parts of a long run's result that the Audit and Corpus pages share."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from inspector.analysis.verdict import listed
from inspector.model.findings import CONFIDENCES, TITLES, Finding
from inspector.model.report import Case, Report, Table, label
from inspector.model.text import literal, visible
from inspector.reports import Format
from inspector.ui.exports import export_menu
from inspector.ui.shell import app_address, open_in_compare

_MOST_WITNESS = 200  # characters
_BADGES = {"error": ":red-badge[error]", "warning": ":orange-badge[warning]", "info": ":gray-badge[info]"}


def summary(report: Report, file_name: str, labels: dict[Format, str]) -> None:
    """The verdict, the exports, and the sides, since those above may have changed."""
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="stretch"):
            (st.success if report.passed else st.warning)(report.verdict)  # it holds nobody's text
        export_menu(lambda: report, app_address(), file_name, labels)
    with st.container(horizontal=True, gap="medium"):
        for index, side in enumerate(report.sides):
            error = f" {side.error}" if side.status in ("failed", "held") else ""
            st.text(label(index, side) + visible(error))


def finding_card(finding: Finding, key: str, case: Callable[[], Case]) -> None:
    """`case` gives the witness as Compare should open it."""
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            facts = (
                f"`{finding.code}` · {listed(finding.sides)} · {finding.confidence}: {CONFIDENCES[finding.confidence]}"
            )
            st.markdown(f"{_BADGES[finding.severity]} **{TITLES[finding.code]}** {facts}", width="stretch")
            if finding.witness is not None and st.button("Open in Compare", key=key):
                open_in_compare(case())
        st.text(visible(finding.message))
        if finding.fix:
            st.text(visible(f"Fix: {finding.fix}"))
        if finding.witness is not None:
            more = f" … ({len(finding.witness):,} characters)" * (len(finding.witness) > _MOST_WITNESS)
            shown = " ".join([literal(finding.witness[:_MOST_WITNESS]) + more, *finding.flags])
            st.code(shown, language=None, wrap_lines=True)


def tables(shown: list[Table]) -> None:
    for table in shown:
        if table.rows:
            st.markdown(f"**{table.title}**")
            st.dataframe(
                pd.DataFrame(table.rows, columns=table.columns),
                hide_index=True,
                placeholder="",
                height="content" if len(table.rows) < 20 else "auto",
            )
