"""The `tokinspect` command. Each module here is one command, and imports its work only when it runs."""

import atexit
import gc
import signal
import sys
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from inspector.cli.adapter import adapter
from inspector.cli.audit import audit
from inspector.cli.bisect import bisect
from inspector.cli.chat import chat
from inspector.cli.compare import compare
from inspector.cli.count import count
from inspector.cli.environments import environments
from inspector.cli.fix import fix
from inspector.cli.replay import replay
from inspector.cli.scan import scan
from inspector.cli.serve import serve
from inspector.model.errors import InspectorError, remedy_for

_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (serve, compare, audit, scan, count, chat, fix, bisect, replay, adapter, environments):
    app.command()(command)


@app.callback(invoke_without_command=True)
def start(
    context: typer.Context, show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """See where tokenizers disagree, and why. With no command, start the app."""
    if show_version:
        print(version("tokenizer-inspector"))
        raise typer.Exit
    if not context.invoked_subcommand:
        serve()


def main() -> None:
    gc.set_threshold(50_000)  # at the default, collecting takes a tenth of an audit's time in this process
    atexit.register(gc.freeze)  # Python would spend 0.4 s collecting garbage on its way out
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup has us ignore SIGHUP
            signal.signal(number, _exit_on_signal)
    try:
        app()
    except InspectorError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename or 'Output'}: {error.strerror or error}. {remedy_for(error)}")


def _exit_on_signal(number: int, _frame: object) -> None:
    """Exit through Python, which removes the temporary files. A second signal must not cut that short."""
    if number == signal.SIGHUP and signal.getsignal(signal.SIGTERM) not in (_exit_on_signal, signal.SIG_IGN):
        signal.raise_signal(signal.SIGTERM)  # the app's server has taken that one over, to shut down in order
        return
    for each in _ENDING_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    sys.exit(128 + number)


def _fail(message: str) -> NoReturn:
    from inspector.cli.output import say_error

    say_error(message)
    sys.exit(2)
