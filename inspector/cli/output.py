"""Results go to stdout, and progress and errors to stderr."""

import sys
from pathlib import Path
from typing import NoReturn

import typer
from rich.console import Console
from rich.text import Text

from inspector.analysis.comparison import Comparison
from inspector.analysis.explanation import explain
from inspector.analysis.shrinking import shrink_all
from inspector.model.report import Report, Settings, letter
from inspector.model.text import visible
from inspector.reports import Format
from inspector.reports.export import export
from inspector.reports.terminal import write_terminal

messages = Console(stderr=True, soft_wrap=True)


def say_error(message: str) -> None:
    messages.print(Text.assemble(("error: ", "bold red"), visible(message)))


def await_report(comparison: Comparison, text: str, settings: Settings, *, shrink: bool = False) -> Report:
    """Run the sides and explain them, and meanwhile show what is going on."""
    with messages.status("") as status:
        report = comparison.await_report(text, settings, lambda line: status.update(Text(line)))
        status.update("Looking for causes")
        report = explain(comparison.lanes, report, comparison.case)
        status.update("Shrinking")
        return shrink_all(comparison.lanes, report) if shrink else report


def finish(report: Report, form: Format, output: Path | None) -> NoReturn:
    """Write the report, and exit as `diff` would."""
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
        say_error(f"{letter(index)} ({side.spec[:200]}): {side.error}{remedy}")
    raise typer.Exit(2 if stopped else int(not report.passed))
