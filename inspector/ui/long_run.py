"""A long workflow that runs behind a page."""

import threading
from collections.abc import Callable, Sequence
from typing import Generic

from inspector.comparison.side import Side, isolated
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_RUNS
from inspector.model.report import AnyBody, Report
from inspector.runtime.jobs import Job, Progress
from inspector.ui.inquiry import failure_message

_free_places = threading.BoundedSemaphore(MAX_RUNS)
Work = Callable[[list[Side], Progress], Report[AnyBody]]


class LongRun(Generic[AnyBody]):
    """The work gets the sides in workers of their own, which leaves the usual ones free for typing.

    `inputs` holds all that it depends on, by name, so that the page can say what has changed since. `origin` says the
    same in words.
    """

    def __init__(self, work: Work[AnyBody], sides: Sequence[Side], inputs: dict[str, object], origin: str) -> None:
        self.sides, self.inputs, self.origin, self.progress = list(sides), inputs, origin, Progress()
        self.problem: str | None = None
        self.job = Job(lambda: self._run(work))

    def _run(self, work: Work[AnyBody]) -> Report[AnyBody] | None:
        """This runs outside Streamlit, so the work must not use `st`."""
        try:
            if not _free_places.acquire(blocking=False):
                raise InspectorError(f"The app is busy with {MAX_RUNS} other runs. Try again when one has ended.")
            try:
                with isolated(self.sides) as sides:
                    return work(sides, self.progress)
            finally:
                _free_places.release()
        except Exception as error:
            self.problem = failure_message(error)
            return None

    def changes(self, inputs: dict[str, object]) -> list[str]:
        return [name for name, value in inputs.items() if self.inputs.get(name, value) != value]
