"""`tokinspect audit`."""

from pathlib import Path
from typing import Annotated

import typer

from inspector.cli.options import (
    FormatOption,
    Ignore,
    Open,
    Output,
    Related,
    Seconds,
    Showing,
    Strict,
    Template,
    Tokenizers,
    Verbose,
)
from inspector.sources.requests import template_in


def audit(
    tokenizers: Tokenizers,
    seconds: Seconds = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For the random texts.")] = 0,
    baseline: Annotated[
        Path | None, typer.Option(metavar="REPORT", help="Check the first side against this earlier JSON audit.")
    ] = None,
    save_texts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write its texts with the first side's ids, as JSON Lines.")
    ] = None,
    template: Template = None,
    ignore: Ignore = None,
    related: Related = False,
    strict: Strict = True,
    form: FormatOption = "text",
    output: Output = None,
    verbose: Verbose = False,
    in_app: Open = False,
) -> None:
    """Find the texts on which tokenizers differ, with none given. Exits as compare does."""
    from inspector.cli.output import check_output, run_workflow, say_error, would_be_lost
    from inspector.comparison.side import new_sides
    from inspector.diagnose.accepting import read_codes
    from inspector.formats.audit_texts import write_audit_texts
    from inspector.formats.json_report import load_baseline
    from inspector.model.audit import AuditBody
    from inspector.model.report import Report
    from inspector.runtime.jobs import Progress
    from inspector.sources.writing import write_whole
    from inspector.workflows.audit import AuditRequest, audit

    sides, ignored, recordings = new_sides(tokenizers), read_codes(ignore or []), load_baseline(baseline)
    will_be_saved = form == "json" or bool(save_texts)
    request = AuditRequest(
        sides, seconds, seed, related, ignored, recordings, strict, template_in(template), will_be_saved=will_be_saved
    )
    if save_texts:
        check_output(save_texts, request.sides, [baseline, template])

    def audit_and_save(request: AuditRequest, progress: Progress) -> Report[AuditBody]:
        report = audit(request, progress)
        if save_texts and not report.body.finished and would_be_lost(save_texts):
            say_error(f"{save_texts} was left as it was, since the audit did not finish.")
        elif save_texts and report.body.baseline:
            write_whole(save_texts, write_audit_texts(report).encode())
        return report

    run_workflow(
        audit_and_save, request, Showing(form, output, verbose, in_app), reads=[baseline, template], is_long=True
    )
