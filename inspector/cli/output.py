"""Run a workflow for a command. Its result goes to stdout, and its progress and errors to stderr."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn, TypeVar

import typer
from rich import progress as bars
from rich.console import Console
from rich.text import Text

from inspector.formats import Format
from inspector.formats.export import export
from inspector.formats.link import with_links
from inspector.formats.terminal import write_terminal
from inspector.model.report import Report
from inspector.model.scan import ScanBody
from inspector.model.text import count, visible
from inspector.model.wording import letter
from inspector.runtime.jobs import Progress, run_watched

Request = TypeVar("Request")
messages = Console(stderr=True, soft_wrap=True)


def say_error(message: str) -> None:
    messages.print(Text.assemble(("error: ", "bold red"), visible(message)))


def run_workflow(
    workflow: Callable[[Request, Progress], Report],
    request: Request,
    form: Format,
    output: Path | None,
    *,
    is_long: bool = False,
) -> NoReturn:
    """Write the report, and exit as `diff` would. Long work gets a bar, and Ctrl-C keeps its report so far."""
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
    _write(report, form, output)

    errors = [
        f"{letter(index)} ({side.spec[:200]}): {side.error}"
        + (" To allow it, add --trust." if side.status == "held" else "")
        for index, side in enumerate(report.sides)
        if side.could_not_run
    ]
    if isinstance(report.body, ScanBody) and report.body.error:
        errors.append(report.body.error)
    for error in errors:
        say_error(error)
    raise typer.Exit(2 if errors else int(not report.passed))


def _write(report: Report, form: Format, output: Path | None) -> None:
    if output:
        output.write_bytes(export(report, form).encode())
    elif form == "text" and (console := Console(soft_wrap=True)).is_terminal:
        console.print(write_terminal(with_links(report), console.width), end="")
    else:
        sys.stdout.buffer.write(export(report, form).encode())
        sys.stdout.buffer.flush()
