"""`tokinspect bisect`."""

from typing import Annotated

import typer

from inspector.cli.options import (
    AddSpecial,
    Encoding,
    FormatOption,
    Open,
    Output,
    ParseSpecial,
    Seconds,
    Showing,
    TextFile,
    Verbose,
)


def bisect(
    tokenizer: Annotated[str, typer.Option("--tokenizer", "-t", metavar="SPEC", help="The side, without a release.")],
    good: Annotated[str, typer.Option(metavar="VERSION", help="A release of its library that gives the right result.")],
    bad: Annotated[str, typer.Option(metavar="VERSION", help="A release that does not.")],
    text: Annotated[str | None, typer.Argument(help="The text. Without it or --file, an audit finds one.")] = None,
    file: TextFile = None,
    encoding: Encoding = "utf-8",
    add_special: AddSpecial = False,
    parse_special: ParseSpecial = True,
    seconds: Seconds = None,
    form: FormatOption = "text",
    output: Output = None,
    verbose: Verbose = False,
    in_app: Open = False,
) -> None:
    """Find the first release of a library that gives another result. Exits 1 if there is one, 0 if both ends agree."""
    from inspector.cli.output import given_text, run_workflow
    from inspector.comparison.side import new_sides
    from inspector.model.settings import Settings
    from inspector.workflows.bisect import BisectRequest, bisect

    settings = Settings(add_special, parse_special)
    request = BisectRequest(new_sides([tokenizer]), good, bad, given_text(text, file, encoding), settings, seconds)
    run_workflow(bisect, request, Showing(form, output, verbose, in_app), reads=[file], is_long=True)
