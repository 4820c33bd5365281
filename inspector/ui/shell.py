"""What all pages share: the tab's workspace, the title, the component with the sides, and the way to Compare."""

import ipaddress
import os
import re
from typing import get_args
from urllib.parse import urlsplit

import streamlit as st

from inspector.model.limits import MAX_MESSAGE_CHARACTERS, MAX_SIDES, MAX_TEXT_CHARACTERS
from inspector.model.report import Case
from inspector.ui import tabs
from inspector.ui.component import asked_page, mount
from inspector.ui.header import header
from inspector.ui.messages import Page
from inspector.ui.suggestions import SUGGESTIONS, TEMPLATES
from inspector.ui.workspace import Workspace

PAGES: tuple[Page, ...] = get_args(Page)


def open_page(page: Page) -> Workspace:
    """Draw the top of a page. The page runs again whenever the workspace's revision grows."""
    if (wanted := asked_page()) != page and wanted in PAGES:
        st.switch_page(f"pages/{wanted}.py")
    workspace = current_workspace()
    revision = workspace.revision()
    header(page, workspace, app_address())
    mount(
        page if page in ("compare", "chat") else "sides",
        key=f"page-{page}",
        page=page,
        ticket=st.session_state.ticket,
        address=app_address(),
        revision=revision,
        suggestions=SUGGESTIONS,
        templates=[template[:3] for template in TEMPLATES if template[3] or not workspace.access.shared],
        limits={"sides": MAX_SIDES, "characters": MAX_TEXT_CHARACTERS, "message": MAX_MESSAGE_CHARACTERS},
    )
    return workspace


def current_workspace() -> Workspace:
    while not (workspace := tabs.workspace_of(st.session_state.get("ticket", ""))):
        st.session_state.ticket = tabs.new_ticket(st.context.headers.get("Host", ""), shared=_is_shared())
    return workspace


def app_address() -> str:
    """Where a link should lead, whichever page writes it."""
    return re.sub(rf"(?<=[^/]/)({'|'.join(PAGES)})/?$", "", st.context.url or "").rstrip("/") + "/"


def open_in_compare(case: Case) -> None:
    """The socket tells the browser, which goes to that page."""
    workspace = current_workspace()
    with workspace.changing():
        workspace.open_own_case(case)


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
