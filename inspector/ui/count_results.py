"""The Corpus page's report of a count: its totals, its chart, and its groups."""

import streamlit as st

from inspector.formats.counts import chart_html, count_tables
from inspector.model.count import CountBody
from inspector.model.report import Report
from inspector.ui import results
from inspector.ui.component import mount


def count_results(report: Report, body: CountBody, version: int) -> None:
    tables = count_tables(report, body)
    results.tables(tables[:1])
    if chart := chart_html(report, body):
        st.html(chart)
    mount("findings", key="findings", version=version)
    results.tables(tables[1:])
