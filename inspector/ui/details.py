"""What is below the findings: any repair or bisection, and the tabs. Of those, only the open one is built."""

import streamlit as st

from inspector.ui.forms import kept_tabs
from inspector.ui.workspace import Workspace

_TABS = ["Divergences", "Tokens", "Special tokens", "Decoded text", "Ids", "Charts", "Repro script"]


def details(workspace: Workspace) -> None:
    if not workspace.step:  # the first lanes come sooner with less on the page
        return
    with st.container():  # it keeps the tabs in their place, whatever it holds
        _long_runs(workspace)
    with st.container(key="tables"):
        report, tabs = workspace.tabulated, kept_tabs(workspace, "tab", _TABS)
    if not report or not report.sides:
        return
    from inspector.ui import panels  # pandas takes longer to import than the first lanes to paint

    for tab, show in zip(tabs, panels.IN_ORDER, strict=True):
        if tab.open and (report.divergences.token_ranges or show is panels.show_script):
            with tab:
                show(report)


def _long_runs(workspace: Workspace) -> None:
    """These are imported only when needed, so that the first lanes come sooner."""
    if workspace.repair:
        from inspector.ui.repair import repair_panel

        repair_panel(workspace)
    if workspace.bisection or any(side.spec and side.spec.version for side in workspace.sides):
        from inspector.ui.bisection import bisection_panel

        bisection_panel(workspace, workspace.text.text)
