"""`tokinspect fix`."""

from pathlib import Path
from typing import Annotated

import typer

from inspector.cli.options import FormatOption, Ignore, Output, Related
from inspector.model.errors import InspectorError
from inspector.model.limits import AUDIT_SECONDS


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
    seconds: Annotated[
        float, typer.Option(metavar="N", help="The longest that each audit may search.")
    ] = AUDIT_SECONDS,
    ignore: Ignore = None,
    related: Related = False,
    form: FormatOption = "text",
    output: Output = None,
) -> None:
    """Mend a tokenizer.json, a model's folder or a GGUF in a copy. Exits 0 only if that copy passes an audit."""
    from inspector.cli.output import run_workflow
    from inspector.comparison.side import new_sides
    from inspector.diagnose.accepting import read_ignored
    from inspector.workflows.fix import FixRequest, fix

    if save and output and save.resolve() == output.resolve():
        raise InspectorError("The copy and the report have the same path. Give each its own.")
    request = FixRequest(new_sides(tokenizers), seconds, related, read_ignored(ignore or []), save, with_weights)
    run_workflow(fix, request, form, output, is_long=True)
