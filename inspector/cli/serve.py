"""`tokinspect serve`."""

import os
import runpy
import sys
from pathlib import Path
from typing import Annotated

import typer

from inspector.model.errors import InspectorError


def serve(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="By default, the first free from 8501.")] = None,
    host: Annotated[str, typer.Option(help="Any address but loopback implies --shared.")] = "127.0.0.1",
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
    sys.argv += [f"--server.port={port}"] if port else []
    sys.argv += ["--server.headless=true"] if no_browser else []
    if shared:
        os.environ["TOKINSPECT_SHARED"] = "1"
    try:
        runpy.run_module("streamlit", run_name="__main__")
    except OSError as error:
        raise InspectorError(f"The app can't listen on {host} ({error.strerror}). Check --host and --port.") from None
