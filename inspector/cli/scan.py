"""`tokinspect scan`."""

from typing import Annotated

import typer

from inspector.cli.options import (
    AddSpecial,
    Column,
    Delimiter,
    Files,
    FilesEncoding,
    FormatOption,
    Ignore,
    Jobs,
    Lines,
    Open,
    Output,
    ParseSpecial,
    Related,
    Scheduler,
    Showing,
    Strict,
    Tokenizers,
    Verbose,
)


def scan(
    tokenizers: Tokenizers,
    files: Files,
    column: Column = None,
    ids_column: Annotated[str | None, typer.Option(metavar="NAME", help="A column of ids, as one more side.")] = None,
    lines: Lines = False,
    encoding: FilesEncoding = "utf-8",
    delimiter: Delimiter = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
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

    corpus = Corpus({file: file for file in files}, column, ids_column, encoding, lines, delimiter)
    settings = Settings(add_special, parse_special, related)
    request = ScanRequest(
        new_sides(tokenizers), corpus, settings, jobs, scheduler, strict, read_codes(ignore or []), max_length
    )
    run_workflow(scan, request, Showing(form, output, verbose, in_app), reads=files, is_long=True)
