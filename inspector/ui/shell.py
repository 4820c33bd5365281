"""What all pages share: one workspace a tab, the panel of sides, and the way to Compare."""

import ipaddress
import os
import re
from urllib.parse import urlsplit

import streamlit as st

from inspector.model.report import Case
from inspector.ui import tabs
from inspector.ui.workbench import Parts, draw_component
from inspector.ui.workspace import Workspace

PAGES = ["compare", "audit", "vocabulary", "chat", "corpus", "examples"]


def current_workspace() -> Workspace:
    if "workspace" not in st.session_state:
        tabs.adopt(Workspace(shared=_is_shared()))
    workspace: Workspace = st.session_state.workspace
    return workspace


def app_address() -> str:
    """Where a link should lead, whichever page writes it."""
    return re.sub(rf"(?<=[^/]/)({'|'.join(PAGES)})/?$", "", st.context.url or "")


def sides_panel(parts: Parts = "sides") -> Workspace:
    """The cards and the picker. The page runs again whenever the sides, or the switches, change."""
    workspace = current_workspace()
    st.session_state.page_built_on = None
    _sides(workspace, parts)
    st.session_state.page_built_on = _state(workspace)
    return workspace


def open_in_compare(case: Case) -> None:
    """Sides that this user already runs stay trusted and warm."""
    workspace = current_workspace()
    with workspace.noticing():
        workspace.open_own_case(case)
    st.switch_page("pages/chat.py" if case.chat else "pages/compare.py")


@st.fragment
def _sides(workspace: Workspace, parts: Parts) -> None:
    draw_component(workspace, parts)
    if st.session_state.page_built_on not in (None, _state(workspace)):
        st.rerun()


def _state(workspace: Workspace) -> object:
    statuses = [side.status for side in workspace.report.sides]
    return [side.key for side in workspace.sides], statuses, workspace.settings, workspace.epoch


def _is_shared() -> bool:
    """The request's headers count too, since a proxy or DNS rebinding can bring strangers to a loopback address."""
    headers = st.context.headers
    hosts = [st.get_option("server.address"), urlsplit(f"//{headers.get('Host', '')}").hostname]
    hosts += [urlsplit(headers["Origin"]).hostname] if "Origin" in headers else []
    return bool(os.environ.get("TOKINSPECT_SHARED")) or not all(map(_is_loopback, hosts))


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False
