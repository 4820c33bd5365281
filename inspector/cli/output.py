"""Run a workflow for a command. Its result goes to stdout, and its progress and errors to stderr."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn, Protocol, TypeVar

import typer
from rich import progress as bars
from rich.console import Console
from rich.text import Text

from inspector.comparison.side import Side
from inspector.engines.registry import ENGINES
from inspector.formats import Format
from inspector.formats.export import export
from inspector.formats.link import with_links
from inspector.formats.terminal import write_terminal
from inspector.model.errors import InspectorError
from inspector.model.report import Report
from inspector.model.scan import ScanBody
from inspector.model.text import count, read_text, visible
from inspector.model.wording import letter
from inspector.runtime.jobs import Progress, run_watched
from inspector.sources.file_types import TOKENIZER_FILES
from inspector.sources.writing import check_writable, write_whole


class _HasSides(Protocol):
    @property
    def sides(self) -> Iterable[Side]: ...


Request = TypeVar("Request", bound=_HasSides)
messages = Console(stderr=True, soft_wrap=True)


def say_error(message: str) -> None:
    messages.print(Text.assemble(("error: ", "bold red"), visible(message)))


def given_text(text: str | None, file: Path | None, encoding: str) -> str | None:
    """The text from a command's argument or its --file."""
    if not file:
        return text
    if text is not None:
        raise InspectorError("There is both a text and --file. Give one.")
    with file.open("rb") as opened:
        return read_text(opened, encoding, chooser="--encoding")


def run_workflow(
    workflow: Callable[[Request, Progress], Report],
    request: Request,
    form: Format,
    output: Path | None,
    *,
    reads: Iterable[Path | str | None] = (),
    is_long: bool = False,
) -> NoReturn:
    """Write the report, and exit as `diff` would. Long work gets a bar, and Ctrl-C keeps its report so far."""
    if output:
        check_output(output, request.sides, reads)
    meters = (
        [bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeElapsedColumn()] if is_long else [bars.SpinnerColumn()]
    )
    line = bars.TextColumn("{task.description}", markup=False)
    with bars.Progress(*meters, line, console=messages, transient=True, disable=not messages.is_terminal) as bar:
        task = bar.add_task("", total=1)

        def show(progress: Progress) -> None:
            found = f"  ({count(len(progress.findings), 'finding')})" if progress.findings else ""
            bar.update(task, completed=progress.share, description=progress.line + found)

        report = run_watched(partial(workflow, request), show, can_stop=is_long)

    errors = [
        f"{letter(index)} ({side.spec[:200]}): {side.error}"
        + (" To allow it, add --trust." if side.status == "held" else "")
        for index, side in enumerate(report.sides)
        if side.could_not_run
    ]
    if errors and output and output.is_file() and output.stat().st_size and not output.is_relative_to("/dev"):
        errors.append(f"{output} was left as it was, since a side could not run.")  # it may be a good baseline
    else:
        _write(report, form, output)
    if isinstance(report.body, ScanBody) and report.body.error:
        errors.append(report.body.error)
    for error in errors:
        say_error(error)
    raise typer.Exit(2 if errors else int(not report.passed))


def check_output(output: Path, sides: Iterable[Side], reads: Iterable[Path | str | None]) -> None:
    """`reads` are the files and folders that the command reads, besides its sides'."""
    check_writable(output)
    if not output.is_file():
        return
    inputs = [Path(os.path.expanduser(path)) for path in reads if path]  # noqa: PTH111 (it never raises)
    is_input = any(output.resolve().is_relative_to(os.path.realpath(path)) for path in inputs)
    for spec in (side.spec for side in sides if side.spec and side.can_encode):
        source = ENGINES[spec.engine].watched_path(spec.source) if spec.engine else spec.source
        path = Path(os.path.expanduser(source))  # noqa: PTH111
        with suppress(OSError):  # such as a name that is too long for a path
            names = TOKENIZER_FILES if path.is_dir() else ()
            inputs += [path, path.parent / "merges.txt", *(file for name in names for file in path.glob(name))]
    if is_input or any(os.path.exists(path) and output.samefile(path) for path in inputs):  # noqa: PTH110
        raise InspectorError(f"{output} is one of the files that this command reads. Write the report elsewhere.")


def _write(report: Report, form: Format, output: Path | None) -> None:
    if output:
        write_whole(output, export(report, form).encode())
    elif form == "text" and (console := Console(soft_wrap=True)).is_terminal:
        console.print(write_terminal(with_links(report), console.width), end="")
    else:
        print_whole(export(report, form))


def print_whole(text: str) -> None:
    """Raises if only a part can be written. With PYTHONUNBUFFERED set, sys.stdout would not."""
    with open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
        stdout.write(text.encode())
