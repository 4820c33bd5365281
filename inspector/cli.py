"""The `tokinspect` command."""

import os
import re
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from rich.console import Console
from rich.text import Text

from inspector.analysis.comparison import Comparison
from inspector.engines.trust import Access
from inspector.model.errors import InspectorError
from inspector.model.report import Report, Settings, letter
from inspector.model.text import read_text, visible
from inspector.reports.export import Format, export
from inspector.reports.json_report import read_report
from inspector.reports.link import read_link
from inspector.reports.terminal import write_terminal

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
messages = Console(stderr=True, soft_wrap=True)

FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="The report's format.")]
OutputOption = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the report here.")]


def main() -> None:
    try:
        app()
    except InspectorError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename or 'Output'}: {error.strerror}. Check the path and its permissions.")


def _say(message: str) -> None:
    messages.print(Text.assemble(("error: ", "bold red"), visible(message)))


def _fail(message: str) -> NoReturn:
    _say(message)
    sys.exit(2)


@app.callback(invoke_without_command=True)
def start(
    context: typer.Context, show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """See where tokenizers disagree. With no command, start the app."""
    if show_version:
        print(version("tokenizer-inspector"))
        raise typer.Exit
    if not context.invoked_subcommand:
        serve()


@app.command()
def serve(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="By default, the first free from 8501.")] = None,
    host: Annotated[str, typer.Option(help="Any address but loopback implies --shared.")] = "127.0.0.1",
    shared: Annotated[bool, typer.Option("--shared", help="Refuse code, installs, paths and servers.")] = False,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Don't open a browser.")] = False,
) -> None:
    """Start the app."""
    package = Path(__file__).parent
    folder = package / "_app" if (package / "_app").is_dir() else package.parent  # a wheel, else a checkout
    # -P, so that no file in the user's folder is imported in place of a library.
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(folder / "app.py"), f"--server.address={host}"]
    command += [f"--server.port={port}"] if port else []
    command += ["--server.headless=true"] if no_browser else []
    os.execve(sys.executable, command, os.environ | ({"TOKINSPECT_SHARED": "1"} if shared else {}))


@app.command()
def compare(
    tokenizers: Annotated[
        list[str],
        typer.Option("--tokenizer", "-t", metavar="SPEC", help="A side: a Hub id, a path, cl100k_base… Repeat it."),
    ],
    text: Annotated[str | None, typer.Argument(help="The text. Without it or --file, standard input.")] = None,
    file: Annotated[Path | None, typer.Option(metavar="FILE", help="Read the text from here, exactly.")] = None,
    encoding: Annotated[str, typer.Option(help="The encoding of the file or standard input.")] = "utf-8",
    add_special: Annotated[bool, typer.Option(help="Add the markers that go around a text.")] = False,
    parse_special: Annotated[bool, typer.Option(help="Turn a special token's text into that token.")] = True,
    related: Annotated[bool, typer.Option("--related", help="They should match, whatever their vocabularies.")] = False,
    form: FormatOption = "text",
    output: OutputOption = None,
) -> None:
    """Show where tokenizers differ on a text. Exits 0 if they agree, 1 if not, 2 if one could not run."""
    if text is not None and file:
        raise InspectorError("There is both a text and --file. Give one.")
    comparison = Comparison(tokenizers, Access())
    if file:
        with file.open("rb") as opened:
            text = read_text(opened, encoding, chooser="--encoding")
    elif text is None and sys.stdin and not sys.stdin.isatty():
        text = read_text(sys.stdin.buffer, encoding, chooser="--encoding")
    elif text is None and not any(lane.is_pasted for lane in comparison.lanes):
        raise InspectorError("There is no text. Give it as an argument, with --file, or on standard input.")
    _finish(_run(comparison, text or "", Settings(add_special, parse_special, related)), form, output)


@app.command()
def replay(
    source: Annotated[str, typer.Argument(metavar="LINK|REPORT", help="A link, a JSON report, or - to read a link.")],
    trust: Annotated[bool, typer.Option("--trust", help="Allow its code, installs, paths and servers.")] = False,
    form: FormatOption = "text",
    output: OutputOption = None,
) -> None:
    """Run a link or a saved report again, and say whether it reproduces."""
    if source == "-":  # a long link doesn't fit in an argument
        source = read_text(sys.stdin.buffer, "utf-8", chooser="a converter").strip()
    if re.match(r"https?://|[^?#]*(?:#v[0-9]|\?\w+=)", source):
        case = read_link(source)
    else:
        with Path(source).open("rb") as opened:
            case = read_report(opened)
    if not case or not case.specs:
        raise InspectorError("It names no tokenizers. Copy the whole link, with the part after # or ?.")
    _finish(_run(Comparison(case.specs, Access(trusted=trust), case), case.text, case.settings), form, output)


def _run(comparison: Comparison, text: str, settings: Settings) -> Report:
    with messages.status("") as status:
        while True:
            report = comparison.report(text, settings, patience=0.2)
            stages = [
                f"{letter(n)}: {side.notes[0]}" for n, side in enumerate(report.sides) if side.status == "pending"
            ]
            if not stages:
                return report
            status.update(Text("  ".join(stages)))


def _finish(report: Report, form: Format, output: Path | None) -> NoReturn:
    if output:
        output.write_bytes(export(report, form).encode())
    elif form == "text" and (console := Console(soft_wrap=True)).is_terminal:
        console.print(write_terminal(report, console.width), end="")
    else:
        sys.stdout.buffer.write(export(report, form).encode())
        sys.stdout.buffer.flush()
    stopped = {index: side for index, side in enumerate(report.sides) if side.status in ("failed", "held")}
    for index, side in stopped.items():
        remedy = " To allow it, add --trust." if side.status == "held" else ""
        _say(f"{letter(index)} ({side.spec[:200]}): {side.error}{remedy}")
    has_errors = any(finding.severity == "error" for finding in report.findings)
    raise typer.Exit(2 if stopped else int(has_errors or not report.agree))
