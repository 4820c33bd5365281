"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from inspector.formats import Format

Tokenizers = Annotated[
    list[str],
    typer.Option("--tokenizer", "-t", metavar="SPEC", help="A side: a Hub id, a path, cl100k_base… Repeat it."),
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
