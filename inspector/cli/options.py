"""The options that several commands share."""

import os
import re
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from inspector.formats import Format


def _with_a_head_start(specs: list[str]) -> list[str]:
    """Import transformers while the command imports its own work, if a spec looks like a model's name or folder."""
    from inspector.runtime.worker_process import start_ahead

    if any(map(_looks_like_a_model, specs)):
        start_ahead()
    return specs


def _looks_like_a_model(spec: str) -> bool:
    source = spec.removeprefix("transformers:").partition(",")[0]
    if os.path.exists(source):  # noqa: PTH110 (it never raises)
        return Path(source).is_dir()
    return bool(re.fullmatch(r"[\w.-]+/[\w.@-]+", source))


def _with_tab(delimiter: str | None) -> str | None:
    return "\t" if delimiter in ("tab", r"\t") else delimiter


_SIDE_HELP = "A side: a Hub id, a path, cl100k_base… Repeat it."
Tokenizers = Annotated[
    list[str], typer.Option("--tokenizer", "-t", metavar="SPEC", help=_SIDE_HELP, callback=_with_a_head_start)
]
AddSpecial = Annotated[bool, typer.Option(help="Add the markers that go around a text.")]
ParseSpecial = Annotated[bool, typer.Option(help="Turn a special token's text into that token.")]
Related = Annotated[bool, typer.Option("--related", help="They should match, whatever their vocabularies.")]
FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="The report's format.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the report here.")]
Ignore = Annotated[
    list[str] | None, typer.Option("--ignore", metavar="CODE[:KIND]", help="Accept this finding. Repeat it.")
]
TextFile = Annotated[Path | None, typer.Option("--file", metavar="FILE", help="Read the text from here, exactly.")]
Encoding = Annotated[str, typer.Option(help="The encoding of the file or standard input.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Add notes, tables, coverage and links to the text.")]
Open = Annotated[bool, typer.Option("--open", help="Show the report in the app, which is started if need be.")]
Strict = Annotated[bool, typer.Option(help="Exit with 2 if a row can't be read or a check is left undone.")]
Seconds = Annotated[
    float | None, typer.Option(metavar="N", help="End an audit after this long, with the rest unchecked.")
]

# How a corpus is read.
_FILES = "Text files, folders, JSONL, JSON, CSV, TSV, Parquet or Arrow, compressed or not."
_COLUMN = "The column of text or messages, such as data.text, or PROMPT,COMPLETION. By default, the obvious one."
Files = Annotated[list[str], typer.Argument(metavar="FILE...", help=_FILES)]
Column = Annotated[str | None, typer.Option(metavar="NAME", help=_COLUMN)]
Lines = Annotated[bool, typer.Option("--lines", help="Take each line of a text file as a document.")]
FilesEncoding = Annotated[str, typer.Option(help="The files' encoding.")]
Delimiter = Annotated[
    str | None, typer.Option(metavar="C", help="A table's separator. By default, detected.", callback=_with_tab)
]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="How many cores to use. By default, all.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


class Showing(NamedTuple):
    """What to do with a report."""

    form: Format
    output: Path | None
    verbose: bool
    in_app: bool


Template = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A Jinja template for all sides, or a config with one.")
]
