"""The Corpus page's report: its figures, causes, charts, and the documents that open in Compare."""

from functools import partial

import pandas as pd
import streamlit as st

from inspector.analysis.corpus.report import ScanReport
from inspector.model.findings import Finding
from inspector.model.report import Case, Settings
from inspector.model.text import count, literal, visible
from inspector.ui import corpus_charts, results
from inspector.ui.charts import NO_TOOLBAR
from inspector.ui.shell import open_in_compare

_MOST_EXCERPT = 200  # characters


def corpus_results(report: ScanReport) -> None:
    st.divider()
    _summary(report)
    if not report.documents:
        results.tables(report.rows_tables())
        return
    causes, efficiency = st.columns(2, gap="large") if report.causes else (None, st.container())
    if causes:
        causes.markdown(f"**{report.causes_table().title}**")
        causes.plotly_chart(corpus_charts.causes(report), config=NO_TOOLBAR)
    efficiency.markdown("**Bytes per token, by each document's main script**")
    efficiency.plotly_chart(corpus_charts.efficiency(report), config=NO_TOOLBAR)
    for number, finding in enumerate(report.findings):
        results.finding_card(finding, f"finding{number}", partial(_case, report, finding))
    _documents(report)
    results.tables([report.totals_table(), report.scripts_table(), *report.rows_tables()[1:]])


def _summary(report: ScanReport) -> None:
    results.summary(report, "corpus-scan", {"csv": "CSV, of every mismatching row"})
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
    st.caption(some * report.sampled + "Select a row, then open it in Compare.")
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
    # Selecting alone must not leave the page: Tab selects the first cell on its way through.
    row = [*chosen["rows"], *(row for row, _ in chosen["cells"]), 0][0]
    example = report.examples[min(row, len(report.examples) - 1)]
    if st.button(f"Open line {example.place.line:,} in Compare", key="open_document"):
        open_in_compare(example.case)
