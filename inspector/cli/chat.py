"""`tokinspect chat`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from inspector.cli.options import FormatOption, Ignore, Open, Output, Related, Showing, Template, Tokenizers, Verbose
from inspector.sources.requests import template_in, text_of


def chat(
    tokenizers: Tokenizers,
    messages: Annotated[
        Path,
        typer.Argument(metavar="MESSAGES.json", help="A list of messages or a request body; - for standard input."),
    ],
    generation_prompt: Annotated[
        bool | None,
        typer.Option(
            "--generation-prompt/--no-generation-prompt",
            help="End with the start of a reply. By default as the request says, else off.",
            show_default=False,
        ),
    ] = None,
    template: Template = None,
    related: Related = False,
    ignore: Ignore = None,
    form: FormatOption = "text",
    output: Output = None,
    verbose: Verbose = False,
    in_app: Open = False,
) -> None:
    """Show a chat as each side's model gets it. Exits 0 if all is well, 1 if not, 2 if one could not run."""
    from inspector.cli.output import run_workflow
    from inspector.comparison.side import new_sides
    from inspector.diagnose.accepting import read_codes
    from inspector.model.chat import read_chat_text, with_template
    from inspector.model.settings import Settings
    from inspector.workflows.chat import ChatRequest, chat

    read = read_chat_text(text_of(messages))
    if template:
        read = with_template(read, template_in(template))
    if generation_prompt is not None:
        read = replace(read, add_generation_prompt=generation_prompt)
    request = ChatRequest(new_sides(tokenizers), read, Settings(related=related), ignore=read_codes(ignore or []))
    run_workflow(chat, request, Showing(form, output, verbose, in_app), reads=[messages, template])
