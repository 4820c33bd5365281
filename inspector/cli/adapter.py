"""`tokinspect adapter`."""

from importlib.resources import files
from typing import Annotated, Literal

import typer


def adapter(
    name: Annotated[
        Literal["js-tiktoken", "huggingface-js", "rust", "go"],
        typer.Argument(case_sensitive=False, help="The library or language to start from."),
    ],
) -> None:
    """Print a short program that makes a tokenizer in another language a `command:` side."""
    from inspector.cli.output import print_whole

    sources = files("inspector.engines").joinpath("adapters").iterdir()
    print_whole(next(source for source in sources if source.name.partition(".")[0] == name).read_text())
