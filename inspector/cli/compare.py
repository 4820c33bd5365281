"""`tokinspect compare`."""

import sys
from typing import Annotated

import typer

from inspector.cli.options import (
    AddSpecial,
    Encoding,
    FormatOption,
    Ignore,
    Open,
    Output,
    ParseSpecial,
    Related,
    Showing,
    TextFile,
    Tokenizers,
    Verbose,
)
from inspector.model.errors import InspectorError


def compare(
    tokenizers: Tokenizers,
    text: Annotated[str | None, typer.Argument(help="The text. Without it or --file, standard input.")] = None,
    file: TextFile = None,
    encoding: Encoding = "utf-8",
    add_special: AddSpecial = False,
    parse_special: ParseSpecial = True,
    related: Related = False,
    split_at: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Check the join of a prompt that ends after N code points.")
    ] = None,
    pair: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A second text, to encode with it as a pair.")
    ] = None,
    shrink: Annotated[bool, typer.Option("--shrink", help="Find the shortest text for each finding.")] = False,
    ignore: Ignore = None,
    form: FormatOption = "text",
    output: Output = None,
    verbose: Verbose = False,
    in_app: Open = False,
) -> None:
    """Show where and why tokenizers differ on a text. Exits 0 if all is well, 1 if not, 2 if one could not run."""
    from inspector.cli.output import given_text, run_workflow
    from inspector.comparison.side import new_sides
    from inspector.diagnose.accepting import read_codes
    from inspector.model.settings import Settings
    from inspector.model.text import read_text
    from inspector.workflows.compare import CompareRequest, compare

    text, sides = given_text(text, file, encoding), new_sides(tokenizers)
    if text is None and sys.stdin and not sys.stdin.isatty():
        text = read_text(sys.stdin.buffer, encoding, chooser="--encoding")
    elif text is None and all(side.can_encode for side in sides):
        raise InspectorError("There is no text. Give it as an argument, with --file, or on standard input.")
    settings = Settings(add_special, parse_special, related, split_at)
    request = CompareRequest(sides, text or "", settings, shrink, ignore=read_codes(ignore or [])).with_pair(pair)
    run_workflow(
        compare, request, Showing(form, output, verbose, in_app), reads=[file, "/dev/stdin" if sys.stdin else None]
    )
