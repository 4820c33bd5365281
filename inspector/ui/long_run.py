"""A long workflow that runs behind a page."""

import threading
from collections.abc import Callable, Sequence
from typing import Generic

from inspector.comparison.side import Side, isolated
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_RUNS
from inspector.model.report import AnyBody, Report
from inspector.runtime.jobs import Job, Progress
from inspector.ui.inquiry import failure_message, versions

_free_places = threading.BoundedSemaphore(MAX_RUNS)
Work = Callable[[list[Side], Progress], Report[AnyBody]]


class LongRun(Generic[AnyBody]):
    """The work gets the sides in workers of their own, which leaves the usual ones free for typing.

    `inputs` holds all else that it depends on, by name, so that the page can say what has changed since. `origin` says
    the same in words.
    """

    def __init__(self, work: Work[AnyBody], sides: Sequence[Side], inputs: dict[str, object], origin: str) -> None:
        self.sides, self.inputs, self.origin, self.progress = list(sides), inputs, origin, Progress()
        self.version = next(versions)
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

    @property
    def report(self) -> Report[AnyBody] | None:
        return self.job.result() if self.job.done() else None

    def changes(self, sides: Sequence[Side], inputs: dict[str, object]) -> list[str]:
        """The names of all that is no longer what it was made from."""
        changed = [name for name, value in inputs.items() if self.inputs.get(name, value) != value]
        are_same = len(sides) == len(self.sides) and all(map(_stands_for, sides, self.sides))
        return changed if are_same else ["sides", *changed]

    def among(self, sides: Sequence[Side]) -> list[Side]:
        """Those of the page's sides that stand for its own, for a run that has only some of them."""
        found = (next((side for side in sides if _stands_for(side, own)), None) for own in self.sides)
        return [side for side in found if side]


def _stands_for(side: Side, earlier: Side) -> bool:
    """Undo can bring a side back as a new one with the same spec. For one that had not loaded, that is a change."""
    return side is earlier or (not earlier.failure and side.has_spec(earlier.full_spec))
