"""`tokinspect replay`."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from inspector.cli.chat import await_chat
from inspector.cli.options import FormatOption, Output
from inspector.model.errors import InspectorError


def replay(
    source: Annotated[str, typer.Argument(metavar="LINK|REPORT", help="A link, a JSON report, or - to read a link.")],
    trust: Annotated[bool, typer.Option("--trust", help="Allow its code, installs, paths and servers.")] = False,
    form: FormatOption = "text",
    output: Output = None,
) -> None:
    """Run a link or a saved report again, and say whether it reproduces."""
    from inspector.analysis.comparison import Comparison
    from inspector.cli.output import await_report, finish
    from inspector.engines.trust import Access
    from inspector.model.text import read_text
    from inspector.reports.json_report import read_report
    from inspector.reports.link import read_link

    if source == "-":  # a long link doesn't fit in an argument
        source = read_text(sys.stdin.buffer, "utf-8", chooser="a converter").strip()
    if re.match(r"https?://|[^?#]*(?:#v[0-9]|\?\w+=)", source):
        case = read_link(source)
    else:
        with Path(source).open("rb") as opened:
            case = read_report(opened)
    if not case or not case.specs:
        raise InspectorError("It names no tokenizers. Copy the whole link, with the part after # or ?.")
    comparison = Comparison(case.specs, Access(trusted=trust), case)
    if case.chat:
        finish(await_chat(comparison.lanes, case.chat, case.settings, case), form, output)
    finish(await_report(comparison, case.text, case.settings), form, output)
