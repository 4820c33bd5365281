"""Run a workflow for a command. Its result goes to stdout, and its progress and errors to stderr."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NoReturn, Protocol, TypeVar

import typer
from rich import progress as bars
from rich.console import Console
from rich.text import Text

from inspector.cli.options import Showing
from inspector.comparison.side import Side
from inspector.engines.registry import ENGINES
from inspector.formats.export import export
from inspector.formats.link import with_links
from inspector.formats.terminal import write_terminal
from inspector.model.audit import AuditBody
from inspector.model.count import CountBody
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
_SECONDS_BETWEEN_LINES = 60
_MORE = {
    "audit": "notes, roles, coverage and links",
    "scan": "token counts, more rows and links",
    "count": "a chart and more groups",
}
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
    showing: Showing,
    *,
    reads: Iterable[Path | str | None] = (),
    is_long: bool = False,
) -> NoReturn:
    """Write the report, and exit as its checks say. Long work gets a bar, and Ctrl-C keeps its report so far."""
    if output := showing.output:
        check_output(output, request.sides, reads)
    with _progress_shown(is_long) as show:
        report = run_watched(partial(workflow, request), show, can_stop=is_long)

    errors = [
        f"{letter(index)} ({side.spec[:200]}): {side.error}"
        + (" To allow it, add --trust." if side.status == "held" else "")
        for index, side in enumerate(report.sides)
        if side.could_not_run
    ]
    is_unfinished = isinstance(report.body, AuditBody) and not report.body.finished
    status = report.exit_status
    if (errors or is_unfinished) and output and would_be_lost(output):  # it may be a good baseline
        errors.append(
            f"{output} was left as it was, since {'a side could not run' if errors else 'the audit did not finish'}."
        )
        showing, status = showing._replace(form="text", output=None), status or 2
    _write(report, showing)
    if isinstance(report.body, ScanBody | CountBody) and report.body.error:
        errors.append(report.body.error)
    for error in errors:
        say_error(error)
    if showing.in_app:
        from inspector.cli.opening import open_in_app

        messages.print(Text(open_in_app(report)))
    raise typer.Exit(status)


def would_be_lost(output: Path) -> bool:
    return output.is_file() and bool(output.stat().st_size) and not output.is_relative_to("/dev")


@contextmanager
def _progress_shown(is_long: bool) -> Iterator[Callable[[Progress], None]]:
    """A terminal gets a bar. A log gets a line now and then, so that a long run doesn't seem to hang."""
    meters = [bars.BarColumn(), bars.TaskProgressColumn()] if is_long else [bars.SpinnerColumn()]
    line, logged = bars.TextColumn("{task.description}", markup=False), time.monotonic()
    with bars.Progress(*meters, line, console=messages, transient=True, disable=not messages.is_terminal) as bar:
        task = bar.add_task("", total=1)

        def show(progress: Progress) -> None:
            nonlocal logged
            found = f"  ({count(len(progress.findings), 'finding')})" if progress.findings else ""
            bar.update(task, completed=progress.share, description=visible(progress.status) + found)
            if is_long and not messages.is_terminal and time.monotonic() - logged > _SECONDS_BETWEEN_LINES:
                messages.print(Text(f"{progress.share:.0%}  {visible(progress.status)}{found}"))
                logged = time.monotonic()

        yield show


def check_output(output: Path, sides: Iterable[Side], reads: Iterable[Path | str | None]) -> None:
    """`reads` are the files and folders that the command reads, besides its sides'."""
    check_writable(output)
    if not output.is_file():
        return
    inputs = [Path(os.path.expanduser(path)) for path in reads if path]  # noqa: PTH111 (it never raises)
    linked = [link for path in inputs if os.path.isdir(path) for link in path.rglob("*") if link.is_symlink()]  # noqa: PTH112
    is_input = any(output.resolve().is_relative_to(os.path.realpath(path)) for path in [*inputs, *linked])
    for spec in (side.spec for side in sides if side.spec and side.can_encode):
        source = ENGINES[spec.engine].watched_path(spec.source) if spec.engine else spec.source
        path = Path(os.path.expanduser(source))  # noqa: PTH111
        with suppress(OSError):  # such as a name that is too long for a path
            names = TOKENIZER_FILES if path.is_dir() else ()
            inputs += [path, path.parent / "merges.txt", *(file for name in names for file in path.glob(name))]
    if is_input or any(os.path.exists(path) and output.samefile(path) for path in inputs):  # noqa: PTH110
        raise InspectorError(f"{output} is one of the files that this command reads. Write the report elsewhere.")


def _write(report: Report, showing: Showing) -> None:
    form, output, verbose, in_app = showing
    if output:
        write_whole(output, export(report, form, verbose=verbose).encode())
    elif form != "text":
        print_whole(export(report, form))
    else:
        console = Console(soft_wrap=True)
        text = write_terminal(
            with_links(report) if verbose else report, console.width if console.is_terminal else None, verbose=verbose
        )
        if not verbose and not in_app:
            text.append(
                f"\n--verbose adds {_MORE.get(report.kind, 'notes and details')}. --open shows this in the app.\n",
                "dim",
            )
        if console.is_terminal:
            console.print(text, end="")
        else:
            print_whole(text.plain)


def print_whole(text: str) -> None:
    """Raises if only a part can be written. With PYTHONUNBUFFERED set, sys.stdout would not."""
    with open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
        stdout.write(text.encode())
