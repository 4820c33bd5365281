"""Work that every first page needs, done while the server starts and the browser loads."""

import threading
from functools import cache
from importlib import import_module

from inspector.engines.worker_process import start_ahead


@cache
def warm_up() -> None:
    start_ahead()
    modules = ("inspector.ui.shell", "inspector.engines.hub")
    threading.Thread(target=lambda: [import_module(name) for name in modules], daemon=True).start()
