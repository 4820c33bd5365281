"""`tokinspect serve`."""

import os
import runpy
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from inspector.model.errors import InspectorError
from inspector.sources.cache import cache_folder

_LOOPBACK = "127.0.0.1"
_FIRST_PORT = 8501


def serve(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="By default, the first free from 8501.")] = None,
    host: Annotated[str, typer.Option(help="Any address but loopback implies --shared.")] = _LOOPBACK,
    shared: Annotated[bool, typer.Option("--shared", help="Refuse code, installs, paths and servers.")] = False,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Don't open a browser.")] = False,
) -> None:
    """Start the app."""
    from inspector.runtime.worker_process import start_ahead

    if not no_browser:  # the browser will open on an example that needs transformers
        start_ahead()
    package = Path(__file__).parents[1]
    folder = package / "_app" if (package / "_app").is_dir() else package.parent  # a wheel, else a checkout
    sys.argv = ["streamlit", "run", str(folder / "app.py"), f"--server.address={host}"]
    if host == _LOOPBACK and not shared and not os.environ.get("TOKINSPECT_SHARED"):
        port = port or int(os.environ.get("STREAMLIT_SERVER_PORT") or _free_port())
        _announce(f"http://{host}:{port}/")
    sys.argv += [f"--server.port={port}"] if port else []
    sys.argv += ["--server.headless=true"] if no_browser else []
    if shared:
        os.environ["TOKINSPECT_SHARED"] = "1"
    try:
        runpy.run_module("streamlit", run_name="__main__")
    except OSError as error:
        raise InspectorError(f"The app can't listen on {host} ({error.strerror}). Check --host and --port.") from None


def _free_port() -> int:
    for port in range(_FIRST_PORT, _FIRST_PORT + 100):
        with suppress(OSError), socket.create_server((_LOOPBACK, port)):
            return port
    raise InspectorError(f"No port from {_FIRST_PORT} on is free. Name one with --port.")


def _announce(address: str) -> None:
    """Tell `--open` where the app is. The lock on that file lasts for as long as this process does."""
    with suppress(OSError, InspectorError):  # such as when another app has the lock
        file = os.open(cache_folder("app") / "address", os.O_WRONLY | os.O_CREAT, 0o600)
        os.lockf(file, os.F_TLOCK, 0)
        os.ftruncate(file, os.write(file, address.encode()))


def running_address() -> str | None:
    """The address of this user's app, if `serve` is running one."""
    with (cache_folder("app") / "address").open("a+") as file:
        try:
            file.seek(0)
            os.lockf(file.fileno(), os.F_TEST, 0)
        except OSError:
            return file.read()
    return None
