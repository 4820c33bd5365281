"""`tokinspect serve`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer


def serve(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="By default, the first free from 8501.")] = None,
    host: Annotated[str, typer.Option(help="Any address but loopback implies --shared.")] = "127.0.0.1",
    shared: Annotated[bool, typer.Option("--shared", help="Refuse code, installs, paths and servers.")] = False,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Don't open a browser.")] = False,
) -> None:
    """Start the app."""
    package = Path(__file__).parents[1]
    folder = package / "_app" if (package / "_app").is_dir() else package.parent  # a wheel, else a checkout
    # -P, so that no file in the user's folder is imported in place of a library.
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(folder / "app.py"), f"--server.address={host}"]
    command += [f"--server.port={port}"] if port else []
    command += ["--server.headless=true"] if no_browser else []
    os.execve(sys.executable, command, os.environ | ({"TOKINSPECT_SHARED": "1"} if shared else {}))
