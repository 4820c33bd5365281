"""`tokinspect audit`."""

import threading
from pathlib import Path
from typing import Annotated

import typer

from inspector.cli.options import FormatOption, Output, Related, Tokenizers
from inspector.model.limits import AUDIT_SECONDS


def audit(
    tokenizers: Tokenizers,
    seconds: Annotated[float, typer.Option(metavar="N", help="How long to search, once loaded.")] = AUDIT_SECONDS,
    seed: Annotated[int, typer.Option(metavar="N", help="For the random texts.")] = 0,
    baseline: Annotated[
        Path | None, typer.Option(metavar="REPORT", help="Hold the first side to the ids in this earlier JSON audit.")
    ] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="CODE", help="Accept this finding. Repeat it.")] = None,
    related: Related = False,
    form: FormatOption = "text",
    output: Output = None,
) -> None:
    """Find the texts on which tokenizers differ, with none given. Exits as compare does."""
    from rich.text import Text

    from inspector.analysis.audit import Auditor
    from inspector.analysis.comparison import Comparison
    from inspector.analysis.interrupts import stopping_on_interrupt
    from inspector.cli.output import finish, messages
    from inspector.engines.trust import Access
    from inspector.model.text import count
    from inspector.reports.baseline import request_of
    from inspector.reports.link import link_if_short

    request = request_of(seconds, seed, related, ignore or [], baseline)
    auditor, stop = Auditor(Comparison(tokenizers, Access()).lanes, request, link_if_short), threading.Event()

    with messages.status("") as status, stopping_on_interrupt(stop):

        def progress(share: float, line: str) -> None:
            status.update(Text(f"{share:.0%}  {line}  ({count(len(auditor.examiner.witnessed), 'finding')})"))

        report = auditor.run(progress, stop)
    finish(report, form, output)
