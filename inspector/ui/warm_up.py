"""Work that every first page needs, done while the server starts and the browser loads."""

import threading
from functools import cache
from importlib import import_module

from inspector.engines.runners import start_spare


@cache
def warm_up() -> None:
    start_spare()
    modules = ("inspector.ui.shell", "inspector.engines.hub")
    threading.Thread(target=lambda: [import_module(name) for name in modules], daemon=True).start()
