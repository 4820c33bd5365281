"""A long run's progress and result. An audit, a scan, a repair and a bisection all show theirs in this way."""

from collections.abc import Callable
from typing import Literal

import streamlit as st

from inspector.formats import Format
from inspector.formats.markdown import verdict_as_markdown
from inspector.formats.table import Table
from inspector.model.report import AnyBody, Report, label
from inspector.model.text import visible
from inspector.model.wording import joined
from inspector.ui.component import mount
from inspector.ui.exports import export_menu
from inspector.ui.long_run import LongRun
from inspector.ui.messages import Run
from inspector.ui.shell import app_address


def outcome(
    run: LongRun[AnyBody], name: Run, changes: list[str], labels: dict[Format, str], *, has_link: bool = False
) -> Report[AnyBody] | None:
    """Draw the progress, the error, or the verdict with its exports. Returns the report once there is one.

    `changes` names the inputs that are no longer what it was made from.
    """
    if not run.job.done():
        mount("progress", key=f"progress-{name}", run=name)
        return None
    if not (report := run.report):
        with st.container(border=True, key=f"problem-{name}"):
            st.badge("Could not run", icon=":material/error:", color="red")
            st.text(visible(run.problem or ""))  # st.error would read it as Markdown
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="stretch"):
            verdict = verdict_as_markdown(report.verdict)
            if changes:
                st.info(f"**Out of date**, after a change to the {joined(changes)}. It was:\n\n{verdict}")
            else:
                {"good": st.success, "plain": st.info, "unfinished": st.warning, "bad": st.error}[report.tone](verdict)
        if has_link:
            with st.container(width=110):
                mount("link", key=f"link-{name}")
        export_menu(lambda: report, app_address(), f"tokenizer-{name}", labels)
    sides = (
        label(index, side) + (f" {side.error}" if side.could_not_run else "") for index, side in enumerate(report.sides)
    )
    with st.container(key=f"origin-{name}"):
        st.text(visible(f"Made from {'; '.join(sides)}; {run.origin}."))
    return report


def panel_title(title: str, close: Callable[[], None]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{title}**", width="stretch")
        st.button("Close", key=f"close {title}", icon=":material/close:", type="tertiary", on_click=close)


def tables(shown: list[Table]) -> None:
    import pandas as pd  # it takes longer to import than the rest of a page

    for table in shown:
        st.markdown(f"**{table.title}**")
        height: Literal["content", "auto"] = "content" if len(table.rows) < 20 else "auto"
        frame = pd.DataFrame(table.rows, columns=table.columns)
        grouped = {str(name): st.column_config.NumberColumn(format="%,d") for name in frame.select_dtypes("integer")}
        st.dataframe(frame, hide_index=True, placeholder="", height=height, column_config=grouped)
