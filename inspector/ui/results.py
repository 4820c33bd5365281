"""The parts of a long run's result that the Audit and Corpus pages share."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd
import streamlit as st

from inspector.formats import Format
from inspector.formats.explaining import finding_data
from inspector.formats.tables import Table
from inspector.model.findings import Finding
from inspector.model.report import Case, Report, label
from inspector.model.text import visible
from inspector.ui.channel import mount
from inspector.ui.exports import export_menu
from inspector.ui.shell import app_address, open_in_compare


def summary(report: Report, file_name: str, labels: dict[Format, str]) -> None:
    """The verdict, the exports, and the sides that ran, since those above may have changed."""
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="stretch"):
            (st.success if report.tone == "good" else st.warning)(report.verdict)  # a verdict holds no text from users
        export_menu(lambda: report, app_address(), file_name, labels)
    with st.container(horizontal=True, gap="medium"):
        for index, side in enumerate(report.sides):
            st.text(label(index, side) + visible(f" {side.error}" if side.could_not_run else ""))


def finding_list(findings: Sequence[Finding]) -> None:
    keys = [str(finding.key) if finding.example and finding.witness is not None else None for finding in findings]
    data = {"findings": list(map(finding_data, findings)), "not_run": [], "keys": keys}
    clicked = mount("findings", data, lambda: None) if findings else None
    if clicked and clicked in keys and (example := findings[keys.index(clicked)].example):
        open_in_compare(Case(example.text, [side.spec for side in example.sides], example.settings))


def tables(shown: list[Table]) -> None:
    for table in shown:
        st.markdown(f"**{table.title}**")
        height: Literal["content", "auto"] = "content" if len(table.rows) < 20 else "auto"
        st.dataframe(pd.DataFrame(table.rows, columns=table.columns), hide_index=True, placeholder="", height=height)
