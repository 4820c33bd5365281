"""Long work behind a page: it runs on a thread, with a progress bar and a Stop button, until its tab is gone.

A page calls `start` on a click, and `outcome` on every run. It gives both the `basis`: what the work depends on.
"""

import threading
import time
from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from inspector.model.limits import MAX_RUNS
from inspector.model.text import visible
from inspector.ui.inquiry import failure_message

_RECONNECT_SECONDS = 5
_REFRESH_SECONDS = 0.5

Progress = Callable[[float, str], None]  # the share that is done, and a line about it
Work = Callable[[Progress, threading.Event], object]  # once the event is set, it returns what it has

_places = threading.BoundedSemaphore(MAX_RUNS)


class _Run:
    def __init__(self, work: Work, basis: object, session: str) -> None:
        self.basis = basis
        self.progress = 0.0, "Starting"
        self.stop, self.done = threading.Event(), threading.Event()
        self.result: object = None
        self.problem: str | None = None
        if not _places.acquire(blocking=False):
            self.problem = f"The app is busy with {MAX_RUNS} other runs. Try again when one has ended."
            self.done.set()
            return
        threading.Thread(target=self._work, args=[work], daemon=True).start()
        threading.Thread(target=self._stop_when_left, args=[session], daemon=True).start()

    def _work(self, work: Work) -> None:
        try:
            self.result = work(lambda *progress: setattr(self, "progress", progress), self.stop)
        except Exception as error:  # on this thread, nobody else would see it
            self.problem = failure_message(error)
        finally:
            _places.release()
            self.done.set()

    def _stop_when_left(self, session: str) -> None:
        last_seen = time.monotonic()
        while not self.done.wait(1):
            if runtime.exists() and runtime.get_instance().is_active_session(session):
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > _RECONNECT_SECONDS:
                self.stop.set()


def start(key: str, work: Work, basis: object) -> None:
    """Begin the work in place of any under this key. It runs outside Streamlit, so it must not use `st`."""
    if earlier := st.session_state.get(key):
        earlier.stop.set()
    context = get_script_run_ctx()
    st.session_state[key] = _Run(work, basis, context.session_id if context else "")


def is_running(key: str) -> bool:
    return key in st.session_state and not st.session_state[key].done.is_set()


def outcome(key: str, basis: object) -> Any:
    """The work's result. Until there is one, this draws its progress or its error, and returns None."""
    run: _Run | None = st.session_state.get(key)
    if not run:
        return None
    if not run.done.is_set():
        _progress(run)
        return None
    if run.problem:
        with st.container(border=True, key=f"{key}_problem"):
            st.badge("Could not run", icon=":material/error:", color="red")
            st.text(visible(run.problem))  # st.error would read it as Markdown
    elif run.basis != basis:
        st.info("The sides or switches above have changed since this result. Run it again to bring it up to date.")
    return run.result


@st.fragment(run_every=_REFRESH_SECONDS)
def _progress(run: _Run) -> None:
    if run.done.is_set():
        st.rerun()
    share, line = run.progress
    st.progress(min(max(share, 0.0), 1.0))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Stop", icon=":material/stop:", on_click=run.stop.set, disabled=run.stop.is_set())
        st.text("Stopping" if run.stop.is_set() else visible(line))
