"""`tokinspect fix`."""

from pathlib import Path
from typing import Annotated

import typer

from inspector.cli.options import FormatOption, Ignore, Open, Output, Related, Seconds, Showing, Strict, Verbose
from inspector.model.errors import InspectorError


def fix(
    tokenizers: Annotated[
        list[str],
        typer.Option("--tokenizer", "-t", metavar="SPEC", help="The side to mend, after any that it should match."),
    ],
    save: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A new file or folder for the copy. Without it, the edits are only shown."),
    ] = None,
    with_weights: Annotated[bool, typer.Option("--with-weights", help="Copy a folder's weights too.")] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE", help="Mend just this finding. Only then may a token be removed. Can be repeated."),
    ] = None,
    seconds: Seconds = None,
    ignore: Ignore = None,
    related: Related = False,
    strict: Strict = True,
    form: FormatOption = "text",
    output: Output = None,
    verbose: Verbose = False,
    in_app: Open = False,
) -> None:
    """Mend a tokenizer.json, a model's folder or a GGUF in a copy. Exits 0 only if that copy passes an audit."""
    from inspector.cli.output import run_workflow
    from inspector.comparison.side import new_sides
    from inspector.diagnose.accepting import read_codes
    from inspector.workflows.fix import FixRequest, fix

    if save and output and save.resolve() == output.resolve():
        raise InspectorError("The copy and the report have the same path. Give each its own.")
    accepted, chosen = read_codes(ignore or []), read_codes(only or [])
    request = FixRequest(new_sides(tokenizers), seconds, related, accepted, save, with_weights, strict, chosen)
    run_workflow(fix, request, Showing(form, output, verbose, in_app), is_long=True)
