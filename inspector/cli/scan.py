"""`tokinspect scan`."""

from typing import Annotated

import typer

from inspector.cli.options import (
    AddSpecial,
    FormatOption,
    Ignore,
    Open,
    Output,
    ParseSpecial,
    Related,
    Showing,
    Strict,
    Tokenizers,
    Verbose,
)

_FILES = "Text files, folders, JSONL, JSON, CSV, TSV, Parquet or Arrow, compressed or not."
_COLUMN = "The column of text or messages, such as data.text, or PROMPT,COMPLETION. By default, the obvious one."


def scan(
    tokenizers: Tokenizers,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=_FILES)],
    column: Annotated[str | None, typer.Option(metavar="NAME", help=_COLUMN)] = None,
    ids_column: Annotated[str | None, typer.Option(metavar="NAME", help="A column of ids, as one more side.")] = None,
    lines: Annotated[bool, typer.Option("--lines", help="Take each line of a text file as a document.")] = False,
    encoding: Annotated[str, typer.Option(help="The files' encoding.")] = "utf-8",
    delimiter: Annotated[
        str | None, typer.Option(metavar="C", help="A table's separator. By default, detected.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="How many cores to use. By default, all.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    add_special: AddSpecial = False,
    parse_special: ParseSpecial = True,
    related: Related = False,
    max_length: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Count the rows that lose their end if cut to N tokens.")
    ] = None,
    strict: Strict = True,
    ignore: Ignore = None,
    form: FormatOption = "text",
    output: Output = None,
    verbose: Verbose = False,
    in_app: Open = False,
) -> None:
    """Count the documents on which tokenizers differ, and find out why. Ctrl-C stops, and keeps the report so far."""
    from inspector.cli.output import run_workflow
    from inspector.comparison.side import new_sides
    from inspector.datasets.files import Corpus
    from inspector.diagnose.accepting import read_codes
    from inspector.model.settings import Settings
    from inspector.workflows.scan import ScanRequest, scan

    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    corpus = Corpus({file: file for file in files}, column, ids_column, encoding, lines, delimiter)
    settings = Settings(add_special, parse_special, related)
    request = ScanRequest(
        new_sides(tokenizers), corpus, settings, jobs, scheduler, strict, read_codes(ignore or []), max_length
    )
    run_workflow(scan, request, Showing(form, output, verbose, in_app), reads=files, is_long=True)
