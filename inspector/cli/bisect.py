"""`tokinspect bisect`."""

from typing import Annotated

import typer

from inspector.cli.options import AddSpecial, Encoding, FormatOption, Output, ParseSpecial, TextFile
from inspector.model.limits import AUDIT_SECONDS


def bisect(
    tokenizer: Annotated[str, typer.Option("--tokenizer", "-t", metavar="SPEC", help="The side, without a release.")],
    good: Annotated[str, typer.Option(metavar="VERSION", help="A release of its library that gives the right result.")],
    bad: Annotated[str, typer.Option(metavar="VERSION", help="A release that does not.")],
    text: Annotated[str | None, typer.Argument(help="The text. Without it or --file, an audit finds one.")] = None,
    file: TextFile = None,
    encoding: Encoding = "utf-8",
    add_special: AddSpecial = False,
    parse_special: ParseSpecial = True,
    seconds: Annotated[float, typer.Option(metavar="N", help="The longest that the audit may search.")] = AUDIT_SECONDS,
    form: FormatOption = "text",
    output: Output = None,
) -> None:
    """Find the first release of a library that gives another result. Exits 1 if there is one, 0 if both ends agree."""
    from inspector.cli.output import given_text, run_workflow
    from inspector.comparison.side import new_sides
    from inspector.model.report import Settings
    from inspector.workflows.bisect import BisectRequest, bisect

    settings = Settings(add_special, parse_special)
    request = BisectRequest(new_sides([tokenizer]), good, bad, given_text(text, file, encoding), settings, seconds)
    run_workflow(bisect, request, form, output, reads=[file], is_long=True)
