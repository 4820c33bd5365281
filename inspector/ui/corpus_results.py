"""The Corpus page's report: its figures, causes, charts, and the documents that open in Compare."""

from itertools import islice

import pandas as pd
import streamlit as st

from inspector.formats.tables import causes_table, problem_table, tables_of, training_tables
from inspector.model.count import CountBody
from inspector.model.report import Report
from inspector.model.scan import ScanBody
from inspector.model.text import literal, visible
from inspector.ui import corpus_charts, results
from inspector.ui.charts import NO_TOOLBAR
from inspector.ui.component import mount
from inspector.ui.count_results import count_results
from inspector.ui.forms import kept_typing
from inspector.ui.workspace import Workspace

_MOST_ROWS = 2_000
_CAN_BE_OPENED = ("mismatch", "join-boundary", "loss-mask", "loses-end", "crash")


def corpus_results(workspace: Workspace, report: Report[ScanBody | CountBody]) -> None:
    version = workspace.scan.version if workspace.scan else 0
    if isinstance(report.body, CountBody):
        count_results(report, report.body, version)
        return
    _figures(report, scan := report.body)
    if scan.causes:
        st.markdown(f"**{causes_table(scan).title}**")
        st.plotly_chart(corpus_charts.causes(scan), config=NO_TOOLBAR)
    mount("findings", key="findings", version=version)
    shown_above = [causes_table(scan), problem_table(scan, "mismatch"), *training_tables(scan.training)]
    if scan.training:
        roles, lengths = training_tables(scan.training)
        results.tables([roles] if roles.rows else [])
        st.markdown(f"**{lengths.title}**")
        st.plotly_chart(corpus_charts.lengths(scan.training), config=NO_TOOLBAR)
    _documents(workspace, scan, f"scan {version}")
    results.tables([table for table in tables_of(report) if table not in shown_above])


def _figures(report: Report, scan: ScanBody) -> None:
    if scan.error:
        st.text(visible(scan.error))
    figures = {"Documents": scan.documents}
    if len(scan.totals) > 1 and any(side.related for side in report.sides):
        figures["Should match but differ"] = scan.row_counts.get("mismatch", 0)
    rare = {"Crashed": scan.crashed, "Don't join up": scan.unjoined, "Bad rows": scan.bad_rows}
    figures |= {label: number for label, number in rare.items() if number}
    with st.container(horizontal=True):
        for label, number in figures.items():
            st.metric(label, f"{number:,}", border=True)


def _documents(workspace: Workspace, scan: ScanBody, name: str) -> None:
    """The workspace keeps the reader's place under `name`."""
    total = sum(number for problem, number in scan.row_counts.items() if problem in _CAN_BE_OPENED)
    if not total or not scan.case_at:
        return
    st.markdown(f"**Documents with a problem: {total:,}**")
    first = 1
    if total > _MOST_ROWS:
        place = kept_typing(workspace, f"{name} first", 1)
        first = st.number_input(f"Show {_MOST_ROWS:,} from number", 1, total, step=_MOST_ROWS, width=220, **place)
    listed = (row for row in scan.all_rows or () if row.problem in _CAN_BE_OPENED)
    rows = list(islice(listed, first - 1, first - 1 + _MOST_ROWS))
    table = pd.DataFrame(
        [("Open", visible(row.place.file), row.place.line, row.problem, literal(row.detail)) for row in rows],
        columns=["open", "file", "line", "problem", "begins"],
    )
    selection = f"{name} row from {first}"

    def open_row(number: int) -> None:
        workspace.fields[selection] = number
        with workspace.changing():
            assert scan.case_at
            workspace.open_own_case(scan.case_at(rows[number].place))

    def select() -> None:
        workspace.fields[selection] = next((cell[0] for cell in st.session_state.documents.selection["cells"]), None)

    def open_clicked() -> None:
        open_row(st.session_state.opened_row.row)

    opener = st.column_config.ButtonColumn("", key="opened_row", width=70, pinned=True, on_click=open_clicked)
    number = workspace.fields.get(selection)
    st.dataframe(
        table,
        hide_index=True,
        key="documents",
        column_config={"open": opener},
        on_select=select,
        selection_mode="single-cell",
        selection_default=None if number is None else {"selection": {"cells": [(number, "line")]}},
    )
    # A keyboard can't press a button in a table, so this one opens the row of the selected cell.
    label = f"Open line {rows[number or 0].place.line:,} in Compare"
    st.button(label, key="open_document", on_click=open_row, args=[number or 0])
