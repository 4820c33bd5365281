"""`tokinspect audit`."""

from pathlib import Path
from typing import Annotated

import typer

from inspector.cli.options import FormatOption, Ignore, Output, Related, Tokenizers
from inspector.model.limits import AUDIT_SECONDS


def audit(
    tokenizers: Tokenizers,
    seconds: Annotated[float, typer.Option(metavar="N", help="The longest that it may search.")] = AUDIT_SECONDS,
    seed: Annotated[int, typer.Option(metavar="N", help="For the random texts.")] = 0,
    baseline: Annotated[
        Path | None, typer.Option(metavar="REPORT", help="Check the first side's ids against this earlier JSON audit.")
    ] = None,
    save_texts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write its texts with the first side's ids, as JSON Lines.")
    ] = None,
    ignore: Ignore = None,
    related: Related = False,
    form: FormatOption = "text",
    output: Output = None,
) -> None:
    """Find the texts on which tokenizers differ, with none given. Exits as compare does."""
    from inspector.cli.output import check_output, run_workflow
    from inspector.comparison.side import new_sides
    from inspector.diagnose.accepting import read_ignored
    from inspector.formats.audit_texts import write_audit_texts
    from inspector.formats.json_report import load_baseline
    from inspector.model.audit import AuditBody
    from inspector.model.report import Report
    from inspector.runtime.jobs import Progress
    from inspector.sources.writing import write_whole
    from inspector.workflows.audit import AuditRequest, audit

    sides, ignored, recordings = new_sides(tokenizers), read_ignored(ignore or []), load_baseline(baseline)
    will_be_saved = form == "json" or bool(save_texts)
    request = AuditRequest(sides, seconds, seed, related, ignored, recordings, will_be_saved=will_be_saved)
    if save_texts:
        check_output(save_texts, request.sides, [baseline])

    def audit_and_save(request: AuditRequest, progress: Progress) -> Report[AuditBody]:
        report = audit(request, progress)
        if save_texts and report.body.baseline:
            write_whole(save_texts, write_audit_texts(report).encode())
        return report

    run_workflow(audit_and_save, request, form, output, reads=[baseline], is_long=True)
