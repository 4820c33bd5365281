"""`tokinspect replay`."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from inspector.cli.options import FormatOption, Open, Output, Showing, Verbose
from inspector.model.errors import InspectorError


def replay(
    source: Annotated[str, typer.Argument(metavar="LINK|REPORT", help="A link, a JSON report, or - to read a link.")],
    trust: Annotated[bool, typer.Option("--trust", help="Allow its code, installs, paths and servers.")] = False,
    form: FormatOption = "text",
    output: Output = None,
    verbose: Verbose = False,
    in_app: Open = False,
) -> None:
    """Run a link or a saved report again, and say whether it reproduces."""
    from inspector.cli.output import run_workflow
    from inspector.comparison.side import new_sides
    from inspector.diagnose.accepting import read_codes
    from inspector.formats.json_report import case_of, read_report
    from inspector.formats.link import read_link
    from inspector.model.audit import AuditBody
    from inspector.model.text import read_text
    from inspector.sources.trust import Access
    from inspector.workflows.audit import AuditRequest, audit
    from inspector.workflows.chat import ChatRequest, chat
    from inspector.workflows.compare import CompareRequest, compare

    showing = Showing(form, output, verbose, in_app)
    if source == "-":  # a long link doesn't fit in an argument
        source = read_text(sys.stdin.buffer, "utf-8", chooser="a converter").strip()
        if source.startswith("{"):
            raise InspectorError("Standard input takes a link. Give a JSON report by its path.")
    if re.match(r"https?://|[^?#]*(?:#v[0-9]|\?\w+=)", source):
        case = read_link(source)
    else:
        with Path(source).open("rb") as opened:
            case = case_of(saved := read_report(opened))
        if not saved.has_text and any(check.id == "baseline" for check in saved.checks):
            raise InspectorError("That audit was checked against a baseline. Run it again with its --baseline instead.")
        if not saved.has_text and isinstance(body := saved.body, AuditBody):  # it has no witness, so all of it is run
            request = AuditRequest(
                new_sides(case.specs, Access(trusted=trust)),
                None,
                body.seed,
                case.settings.related,
                read_codes(body.ignored),
                template=body.template,
                will_be_saved=form == "json",
            )
            run_workflow(audit, request, showing, reads=[source], is_long=True)
        if not saved.has_text:
            raise InspectorError(f"That report holds no text to run again. Run tokinspect {saved.kind} again instead.")
    if not case or not case.specs:
        raise InspectorError("It names no tokenizers. Copy the whole link, with the part after # or ?.")
    sides = new_sides(case.specs, Access(trusted=trust))
    if case.chat:
        run_workflow(chat, ChatRequest(sides, case.chat, case.settings, case), showing, reads=[source])
    run_workflow(compare, CompareRequest(sides, case.text, case.settings, case=case), showing, reads=[source])
