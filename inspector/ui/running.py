"""Run a long workflow behind a page, with a progress bar and a Stop button. It stops by itself once its tab is gone."""

import threading
import time
from collections.abc import Callable
from typing import Generic

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_RUNS
from inspector.model.report import AnyBody, Report
from inspector.model.text import visible
from inspector.runtime.jobs import Job, Progress
from inspector.ui.inquiry import failure_message

REFRESH_SECONDS = 0.5
_RECONNECT_SECONDS = 5
_free_places = threading.BoundedSemaphore(MAX_RUNS)


class LongRun(Generic[AnyBody]):
    """`inputs` is what the work depends on, so that the page can say when its result is out of date."""

    def __init__(self, work: Callable[[Progress], Report[AnyBody]], inputs: object) -> None:
        context = get_script_run_ctx()
        self.inputs, self.progress = inputs, Progress()
        self.problem: str | None = None
        self.job = Job(lambda: self._run(work))
        Job(lambda: self._stop_once_left(context.session_id if context else ""))

    def _run(self, work: Callable[[Progress], Report[AnyBody]]) -> Report[AnyBody] | None:
        """This runs outside Streamlit, so the work must not use `st`."""
        try:
            if not _free_places.acquire(blocking=False):
                raise InspectorError(f"The app is busy with {MAX_RUNS} other runs. Try again when one has ended.")
            try:
                return work(self.progress)
            finally:
                _free_places.release()
        except Exception as error:
            self.problem = failure_message(error)
            return None

    def _stop_once_left(self, session: str) -> None:
        last_seen = time.monotonic()
        while not self.job.wait(1):
            if runtime.exists() and runtime.get_instance().is_active_session(session):
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > _RECONNECT_SECONDS:
                self.progress.stop.set()

    def show(self, inputs: object) -> Report[AnyBody] | None:
        """The report. Until there is one, this draws the progress or the error, and returns None."""
        if not self.job.done():
            _progress(self)
            return None
        if self.problem:
            with st.container(border=True, key="run_problem"):
                st.badge("Could not run", icon=":material/error:", color="red")
                st.text(visible(self.problem))  # st.error would read it as Markdown
        elif self.inputs != inputs:
            st.info("The sides or switches above have changed since this result. Run it again to bring it up to date.")
        return self.job.result()


@st.fragment(run_every=REFRESH_SECONDS)
def _progress(run: LongRun) -> None:
    if run.job.done():
        st.rerun()
    is_stopping = run.progress.stop.is_set()
    st.progress(run.progress.share)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Stop", icon=":material/stop:", on_click=run.progress.stop.set, disabled=is_stopping)
        st.text("Stopping" if is_stopping else visible(run.progress.line))
