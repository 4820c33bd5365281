"""`--open`: show a command's report in the app."""

import subprocess
import sys
import time
import webbrowser
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from inspector.cli.serve import running_address
from inspector.formats.handover import hand_over
from inspector.model.errors import InspectorError
from inspector.model.report import Report

_STARTING_SECONDS = 60


def open_in_app(report: Report) -> str:
    """Returns what to tell the user."""
    started = ""
    if not running_address():
        command, quiet = (
            [sys.executable, "-P", "-c", "from inspector.cli import main; main()", "serve", "--no-browser"],
            subprocess.DEVNULL,
        )
        app = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
        started = f"\nThe app was started for this, and keeps running. To stop it: kill {app.pid}"
    link = hand_over(report, _address_once_it_answers())
    webbrowser.open(link)
    return f"Opened {link}{started}"


def _address_once_it_answers() -> str:
    deadline = time.monotonic() + _STARTING_SECONDS
    while time.monotonic() < deadline:
        if address := running_address():
            with suppress(OSError, HTTPException):
                connection = HTTPConnection(urlsplit(address).netloc, timeout=2)
                connection.request("GET", "/_stcore/health")
                if connection.getresponse().status == 200:
                    return address
        time.sleep(0.1)
    raise InspectorError("The app did not start. Run tokinspect serve to see why.")
