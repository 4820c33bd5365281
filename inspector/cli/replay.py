"""`tokinspect replay`."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from inspector.cli.options import FormatOption, Output
from inspector.model.errors import InspectorError


def replay(
    source: Annotated[str, typer.Argument(metavar="LINK|REPORT", help="A link, a JSON report, or - to read a link.")],
    trust: Annotated[bool, typer.Option("--trust", help="Allow its code, installs, paths and servers.")] = False,
    form: FormatOption = "text",
    output: Output = None,
) -> None:
    """Run a link or a saved report again, and say whether it reproduces."""
    from inspector.cli.output import run_workflow
    from inspector.comparison.side import new_sides
    from inspector.formats.json_report import read_case
    from inspector.formats.link import read_link
    from inspector.model.text import read_text
    from inspector.sources.trust import Access
    from inspector.workflows.chat import ChatRequest, chat
    from inspector.workflows.compare import CompareRequest, compare

    if source == "-":  # a long link doesn't fit in an argument
        source = read_text(sys.stdin.buffer, "utf-8", chooser="a converter").strip()
    if re.match(r"https?://|[^?#]*(?:#v[0-9]|\?\w+=)", source):
        case = read_link(source)
    else:
        with Path(source).open("rb") as opened:
            case = read_case(opened)
    if not case or not case.specs:
        raise InspectorError("It names no tokenizers. Copy the whole link, with the part after # or ?.")
    sides = new_sides(case.specs, Access(trusted=trust))
    if case.chat:
        run_workflow(chat, ChatRequest(sides, case.chat, case.settings, case), form, output, reads=[source])
    run_workflow(compare, CompareRequest(sides, case.text, case.settings, case=case), form, output, reads=[source])
