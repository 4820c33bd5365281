"""How a check describes itself to the registry."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from inspector.diagnose.side_run import SideRun
from inspector.model.findings import Finding
from inspector.model.report import Settings


def is_chat(settings: Settings, is_chat: bool) -> bool:
    """The `applies` of a check that runs only on chats."""
    return is_chat


class Check(NamedTuple):
    code: str
    title: str
    run: Callable[[SideRun], Iterable[Finding]]
    # Whether it runs with these settings, and on a chat or not. Where it doesn't, it is not listed as skipped either.
    applies: Callable[[Settings, bool], bool] = lambda settings, is_chat: True
    needs_tokens: bool = True  # if not, it concerns only some sides, and one with no tokens is not listed as skipped
