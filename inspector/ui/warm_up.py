"""Slow imports, each made in the background at the moment when it is least in the way."""

import gc
import sys
import threading
from functools import cache
from importlib import import_module


@cache
def warm_up() -> None:
    """What every first page needs, while the server starts and the browser loads."""
    gc.set_threshold(50_000)  # at the default, collecting takes a tenth of the start
    sys.setswitchinterval(0.001)  # at the default, an audit's thread makes each step of a key press wait 5 ms
    _importing("inspector.ui.shell", "inspector.ui.route", "inspector.sources.hub")


def are_tables_ready() -> bool:
    """Begins to import pandas, which must hold up neither the first lanes nor the first keys."""
    return not _importing("inspector.ui.panels").is_alive()


@cache
def _importing(*modules: str) -> threading.Thread:
    thread = threading.Thread(target=lambda: [import_module(name) for name in modules], daemon=True)
    thread.start()
    return thread
