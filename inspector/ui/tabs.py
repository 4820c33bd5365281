"""Each browser tab's workspace. Streamlit starts a new session at every reload, so workspaces are kept apart from them.

The tab stores its workspace's id, which is random and never enters an address, and claims the workspace back with it.
"""

import threading
import time
from dataclasses import dataclass, field
from functools import cache

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from inspector.model.limits import KEPT_WORKSPACE_SECONDS, MAX_KEPT_WORKSPACES
from inspector.runtime.jobs import Job
from inspector.ui.workspace import Workspace

_RELOAD_SECONDS = 10  # a tab that is away for longer has its long runs stopped


@dataclass
class _Tab:
    workspace: Workspace
    session: str
    last_seen: float = field(default_factory=time.monotonic)

    @property
    def is_open(self) -> bool:
        return runtime.exists() and runtime.get_instance().is_active_session(self.session)


_tabs: dict[str, _Tab] = {}
_lock = threading.Lock()


def adopt(workspace: Workspace) -> None:
    """Make it this session's workspace."""
    context = get_script_run_ctx()
    with _lock:
        if previous := st.session_state.get("workspace"):
            _tabs.pop(previous.id, None)
        _tabs[workspace.id] = _Tab(workspace, context.session_id if context else "")
    st.session_state.workspace = workspace
    _start_watching()


def claim(workspace_id: str, *, shared: bool) -> bool:
    """Take over the workspace that this tab had before its reload. A duplicate of a tab that is still open can't."""
    tab = _tabs.get(workspace_id)
    if not tab or tab.is_open or tab.workspace.access.shared != shared:
        return False
    adopt(tab.workspace)
    return True


@cache
def _start_watching() -> None:
    Job(_watch)


def _watch() -> None:
    while True:
        time.sleep(1)
        _forget_closed_tabs()


def _forget_closed_tabs() -> None:
    now = time.monotonic()
    with _lock:
        closed = []
        for tab in _tabs.values():
            if tab.is_open:
                tab.last_seen = now
            else:
                closed.append(tab)
        for place, tab in enumerate(sorted(closed, key=lambda tab: -tab.last_seen)):
            if now - tab.last_seen > _RELOAD_SECONDS:
                tab.workspace.stop_runs()
                if now - tab.last_seen > KEPT_WORKSPACE_SECONDS or place >= MAX_KEPT_WORKSPACES:
                    del _tabs[tab.workspace.id]
