"""The Corpus page's report: its figures, causes, charts, and the documents that open in Compare."""

import pandas as pd
import streamlit as st

from inspector.formats.tables import causes_table, problem_table, tables_of
from inspector.model.report import Case, Report
from inspector.model.scan import ScanBody
from inspector.model.text import count, literal, visible
from inspector.ui import corpus_charts, results
from inspector.ui.charts import NO_TOOLBAR
from inspector.ui.shell import open_in_compare

_MOST_EXCERPT = 200  # characters


def corpus_results(report: Report[ScanBody]) -> None:
    scan = report.body
    st.divider()
    _summary(report)
    if scan.documents:
        causes, efficiency = st.columns(2, gap="large") if scan.causes else (None, st.container())
        if causes:
            causes.markdown(f"**{causes_table(scan).title}**")
            causes.plotly_chart(corpus_charts.causes(scan), config=NO_TOOLBAR)
        efficiency.markdown("**Bytes per token, by each document's main script**")
        efficiency.plotly_chart(corpus_charts.efficiency(report), config=NO_TOOLBAR)
    results.finding_list(report.findings)
    _documents(scan)
    shown_above = [causes_table(scan), problem_table(scan, "mismatch")]
    results.tables([table for table in tables_of(report) if table not in shown_above])


def _summary(report: Report[ScanBody]) -> None:
    scan = report.body
    results.summary(report, "corpus-scan", {"csv": "CSV, of every mismatching row"})
    if scan.error:
        st.text(visible(scan.error))
    figures = {"Documents": scan.documents}
    if any(side.related for side in report.sides):
        figures["Should match but differ"] = scan.row_counts.get("mismatch", 0)
    rare = {"Crashed": scan.crashed, "Don't join up": scan.unjoined, "Bad rows": scan.bad_rows}
    figures |= {label: number for label, number in rare.items() if number}
    with st.container(horizontal=True):
        for label, number in figures.items():
            st.metric(label, f"{number:,}", border=True)


def _documents(scan: ScanBody) -> None:
    if not scan.examples:
        return
    st.markdown("**Documents**")
    some = f"{count(len(scan.examples), 'document')} that were examined. The CSV export has every row. "
    st.caption((some if scan.sampled else "") + "Select a row, then open it in Compare.")
    table = pd.DataFrame(
        [
            (visible(each.place.file), each.place.line, ", ".join(each.codes), literal(each.opening[:_MOST_EXCERPT]))
            for each in scan.examples
        ],
        columns=["file", "line", "causes", "begins"],
    )
    chosen = st.dataframe(
        table, hide_index=True, key="documents", on_select="rerun", selection_mode=["single-row", "single-cell"]
    ).selection
    # Selecting alone must not leave the page: Tab selects the first cell on its way through.
    row = [*chosen["rows"], *(row for row, _ in chosen["cells"]), 0][0]
    example = scan.examples[min(row, len(scan.examples) - 1)]
    if st.button(f"Open line {example.place.line:,} in Compare", key="open_document"):
        open_in_compare(Case(example.text, example.specs, example.settings))
