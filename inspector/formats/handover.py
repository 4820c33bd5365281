"""Hand a report from the command to the app, through the user's own cache. A link could not hold an audit or a scan."""

import os
import re
import secrets
import time
from pathlib import Path

from inspector.formats.export import export
from inspector.formats.json_report import read_report
from inspector.model.errors import InspectorError
from inspector.model.report import Report
from inspector.sources.cache import cache_folder

_KEPT_SECONDS = 24 * 60 * 60
_PAGES = {"chat": "chat", "audit": "audit", "fix": "audit", "scan": "corpus", "count": "corpus"}


def hand_over(report: Report, address: str) -> str:
    """The link that opens it in the app at that address."""
    folder, key = cache_folder("opened"), secrets.token_hex(16)
    folder.chmod(0o700)
    for old in folder.iterdir():
        if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
            old.unlink(missing_ok=True)
    (folder / f"{key}.json").write_bytes(export(report, "json", address).encode())
    (folder / f"{key}.folder").write_bytes(os.fsencode(Path.cwd()))
    return f"{address}{_PAGES.get(report.kind, '')}#opened={key}"


def handed_over(link: str) -> tuple[Report, bool] | None:
    """The report that a link names, if it names one, and whether its paths mean here what they meant to the command."""
    if not (found := re.search("#opened=([0-9a-f]{32})$", link)):
        return None
    path = cache_folder("opened") / f"{found[1]}.json"
    if not path.is_file():
        raise InspectorError("That report is no longer kept. Run the command with --open again.")
    with path.open("rb") as file:
        return read_report(file), path.with_suffix(".folder").read_bytes() == os.fsencode(Path.cwd())
