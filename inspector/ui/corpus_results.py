"""The Corpus page's report: its figures, causes, charts, and the documents that open in Compare."""

from functools import partial

import pandas as pd
import streamlit as st

from inspector.analysis.corpus.report import ScanReport
from inspector.analysis.verdict import listed
from inspector.model.findings import TITLES, Finding
from inspector.model.report import Case, Settings, Table, letter
from inspector.model.text import count, literal, visible
from inspector.reports import Format
from inspector.reports.export import export
from inspector.ui import corpus_charts
from inspector.ui.shell import app_address, open_in_compare

_EXPORTS: list[tuple[Format, str, str, str]] = [
    ("csv", "CSV, of every mismatching row", "csv", "text/csv"),
    ("markdown", "Markdown, for an issue", "md", "text/markdown"),
    ("html", "HTML", "html", "text/html"),
    ("json", "JSON", "json", "application/json"),
]
_MOST_EXCERPT = 200  # characters
_PLAIN = {"displayModeBar": False}


def corpus_results(report: ScanReport) -> None:
    st.divider()
    _summary(report)
    if not report.documents:
        _tables(report.rows_tables())
        return
    causes, efficiency = st.columns(2, gap="large") if report.causes else (None, st.container())
    if causes:
        causes.markdown(f"**{report.causes_table().title}**")
        causes.plotly_chart(corpus_charts.causes(report), config=_PLAIN)
    efficiency.markdown("**Bytes per token, by each document's main script**")
    efficiency.plotly_chart(corpus_charts.efficiency(report), config=_PLAIN)
    for number, finding in enumerate(report.findings):
        _finding(report, finding, number)
    _documents(report)
    _tables([report.totals_table(), report.scripts_table(), *report.rows_tables()[1:]])


def _summary(report: ScanReport) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{report.verdict}**", width="stretch")  # it holds nobody's text
        with st.popover("Export", icon=":material/download:"):
            for form, label, suffix, mime in _EXPORTS:
                build = partial(export, report, form, app_address())
                st.download_button(label, build, f"corpus-scan.{suffix}", mime, on_click="ignore", width="stretch")
    with st.container(horizontal=True, gap="medium"):  # the sides above may have changed since
        for index, side in enumerate(report.sides):
            error = f" {side.error}" if side.status in ("failed", "held") else ""
            st.text(visible(f"{letter(index)}: {side.name[:100]} ({side.library or 'not loaded'}){error}"))
    if report.error:
        st.text(visible(report.error))
    figures = {"Documents": report.documents}
    if any(side.related for side in report.sides):
        figures["Should match but differ"] = report.journal.counts["mismatch"]
    rare = {"Crashed": report.crashed, "Don't join up": report.unjoined, "Bad rows": report.bad_rows}
    figures |= {label: number for label, number in rare.items() if number}
    with st.container(horizontal=True):
        for label, number in figures.items():
            st.metric(label, f"{number:,}", border=True)


def _finding(report: ScanReport, finding: Finding, number: int) -> None:
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{TITLES[finding.code]}** `{finding.code}` · {listed(finding.sides)} · {finding.severity}")
            if finding.witness is not None and st.button("Open in Compare", key=f"finding{number}"):
                open_in_compare(_case(report, finding))
        st.text(visible(finding.message))
        if finding.witness is not None:
            st.code(literal(finding.witness[:_MOST_EXCERPT]), language=None, wrap_lines=True)
        if finding.fix:
            st.text(visible(f"Fix: {finding.fix}"))


def _case(report: ScanReport, finding: Finding) -> Case:
    """A witness that is a whole document keeps its column of ids."""
    text, settings = finding.witness or "", Settings.of_flags(finding.flags)
    specs = next((each.case.specs for each in report.examples if each.case.text == text), None)
    return Case(text, specs or [side.spec for side in report.sides if side.library != "ids"], settings)


def _documents(report: ScanReport) -> None:
    if not report.examples:
        return
    st.markdown("**Documents**")
    some = f"{count(len(report.examples), 'document')} that were examined. The CSV export has every row. "
    st.caption(some * report.sampled + "Select a row to open it in Compare.")
    table = pd.DataFrame(
        [
            (visible(each.place.file), each.place.line, ", ".join(each.codes), literal(each.opening[:_MOST_EXCERPT]))
            for each in report.examples
        ],
        columns=["file", "line", "causes", "begins"],
    )
    chosen = st.dataframe(
        table, hide_index=True, key="documents", on_select="rerun", selection_mode=["single-row", "single-cell"]
    ).selection
    if rows := [*chosen["rows"], *(row for row, _ in chosen["cells"])]:
        open_in_compare(report.examples[rows[0]].case)


def _tables(tables: list[Table]) -> None:
    for table in tables:
        if table.rows:
            st.markdown(f"**{table.title}**")
            st.dataframe(pd.DataFrame(table.rows, columns=table.columns), hide_index=True, placeholder="")
