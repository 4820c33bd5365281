"""The tabs below the lanes. Only the open one is built."""

import streamlit as st

from inspector.ui.workspace import Workspace

_TABS = ["Divergences", "Tokens", "Special tokens", "Decoded text", "Ids", "Charts", "Repro script"]


@st.fragment(key="details")
def details(workspace: Workspace) -> None:
    if not workspace.epoch:  # the first lanes come sooner with less on the page
        return
    report, tabs = workspace.inquiry.fullest_report, st.tabs(_TABS, key="tab", on_change="rerun")
    if workspace.is_loading or not report.sides:
        return
    from inspector.ui import panels  # pandas takes longer to import than the first lanes to paint

    for tab, show in zip(tabs, panels.IN_ORDER, strict=True):
        if tab.open and (report.divergences.token_ranges or show is panels.show_script):
            with tab:
                show(report)
