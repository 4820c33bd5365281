"""`tokinspect count`."""

from typing import Annotated

import typer

from inspector.cli import options
from inspector.cli.options import Showing

_BY = "Group by this column's values. By default, by file."
_PRICE = "A side's price in dollars for a million tokens, such as A=2.50. Repeat it."


def count(
    tokenizers: options.Tokenizers,
    files: options.Files,
    column: options.Column = None,
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help=_BY)] = None,
    price: Annotated[list[str] | None, typer.Option(metavar="LETTER=DOLLARS", help=_PRICE)] = None,
    lines: options.Lines = False,
    encoding: options.FilesEncoding = "utf-8",
    delimiter: options.Delimiter = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    add_special: options.AddSpecial = False,
    parse_special: options.ParseSpecial = True,
    strict: options.Strict = True,
    form: options.FormatOption = "text",
    output: options.Output = None,
    verbose: options.Verbose = False,
    in_app: options.Open = False,
) -> None:
    """Find the cheapest tokenizer for your text: each one's tokens, their cost, and the text that it loses."""
    from inspector.cli.output import run_workflow
    from inspector.comparison.side import new_sides
    from inspector.datasets.files import Corpus
    from inspector.model.settings import Settings
    from inspector.workflows.count import CountRequest, count, read_prices

    prices = read_prices((written.partition("=")[::2] for written in price or ()), len(tokenizers))
    corpus = Corpus({file: file for file in files}, column, None, encoding, lines, delimiter, by=by)
    settings = Settings(add_special, parse_special)
    request = CountRequest(new_sides(tokenizers), corpus, settings, jobs, scheduler, strict, prices)
    run_workflow(count, request, Showing(form, output, verbose, in_app), reads=files, is_long=True)
