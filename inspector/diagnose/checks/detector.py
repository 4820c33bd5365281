"""A detector looks for one code's fault in one side's run."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from inspector.diagnose.side_run import SideRun
from inspector.model.findings import Finding


class NotApplicable(Exception):
    """The side has nothing to ask, as one that reports no offsets has none to check. The message says so."""


class CannotRun(Exception):
    """There is something to ask, and the side gave no answer. The check is then left undone."""


def on_a_chat(run: SideRun) -> bool:
    return bool(run.chat)


def has_own_template(run: SideRun) -> bool:
    return bool(run.chat and run.chat.render)


class Detector(NamedTuple):
    code: str
    find: Callable[[SideRun], Iterable[Finding]]
    concerns: Callable[[SideRun], bool] = lambda run: True  # where it doesn't, it is not listed as not run either
    takes_pairs: bool = False  # whether it can check two texts that are encoded as one input
