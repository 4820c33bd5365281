"""How a check describes itself to the registry."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from inspector.diagnose.side_run import SideRun
from inspector.model.findings import Finding
from inspector.model.report import Settings


class Check(NamedTuple):
    code: str
    title: str
    run: Callable[[SideRun], Iterable[Finding]]
    # Whether it runs with these settings, and on a chat or not. Where it doesn't, it is not listed as skipped either.
    applies: Callable[[Settings, bool], bool] = lambda settings, is_chat: True
