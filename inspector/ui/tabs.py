"""Each browser tab's workspace. Streamlit starts a new session at every reload, so workspaces are kept apart from them.

A session gets a ticket, which is random and never enters an address. Its socket shows that ticket, and after a reload
also the earlier one, to get the earlier workspace back.
"""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

from inspector.model.limits import KEPT_WORKSPACE_SECONDS, MAX_KEPT_WORKSPACES
from inspector.runtime.jobs import Job
from inspector.ui.messages import Hello
from inspector.ui.workspace import Workspace

_RELOAD_SECONDS = 10  # a tab that is away for longer has its long runs stopped


@dataclass
class Tab:
    workspace: Workspace
    host: str  # the Host header of its session, which decided whether the workspace is a shared app's
    last_seen: float = field(default_factory=time.monotonic)

    @property
    def is_open(self) -> bool:
        return self.workspace.wake is not None

    @contextmanager
    def connected(self, wake: Callable[[], object]) -> Iterator[Callable[[], bool]]:
        """Gives a function that turns false once a newer socket has taken over, as it does from one that hangs."""
        workspace = self.workspace
        earlier, workspace.wake = workspace.wake, wake
        if earlier:
            earlier()
        try:
            yield lambda: workspace.wake is wake
        finally:
            self.last_seen = time.monotonic()
            if workspace.wake is wake:
                workspace.wake = None


_tabs: dict[str, Tab] = {}
_lock = threading.Lock()


def new_ticket(host: str, *, shared: bool) -> str:
    with _lock:
        _tabs[ticket := secrets.token_hex(16)] = Tab(Workspace(shared=shared), host)
    _start_watching()
    return ticket


def workspace_of(ticket: str) -> Workspace | None:
    return tab.workspace if (tab := _tabs.get(ticket)) else None


def claim(hello: Hello, host: str) -> Tab | None:
    """The tab that a socket may have. A duplicate of a tab that is still open can't have that one's workspace."""
    with _lock:
        if not (tab := _tabs.get(hello.ticket)) or tab.host != host:
            return None
        earlier = _tabs.get(hello.earlier or "")
        is_alike = earlier and (earlier.host, earlier.workspace.access.shared) == (host, tab.workspace.access.shared)
        if earlier and is_alike and earlier is not tab and not (earlier.is_open or tab.is_open):
            tab = _tabs[hello.ticket] = _tabs.pop(str(hello.earlier))
            tab.workspace.begin_session()
        return tab


@cache
def _start_watching() -> None:
    Job(_watch)


def _watch() -> None:
    while True:
        time.sleep(1)
        _forget_closed_tabs()


def _forget_closed_tabs() -> None:
    with _lock:
        away = sorted((time.monotonic() - tab.last_seen, ticket) for ticket, tab in _tabs.items() if not tab.is_open)
        for place, (seconds, ticket) in enumerate(away):
            if seconds > _RELOAD_SECONDS:
                _tabs[ticket].workspace.stop_runs()
                if seconds > KEPT_WORKSPACE_SECONDS or place >= MAX_KEPT_WORKSPACES:
                    del _tabs[ticket]
