"""Findings and tables as lines of text, laid out like a compiler's errors: the place, the cause, then the fix."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from inspector.diagnose.catalogue import faults_in
from inspector.formats.tables import tables_of
from inspector.model.findings import Finding
from inspector.model.report import Report
from inspector.model.text import line_and_column, literal, visible
from inspector.model.wording import listed

_COLOURS = {"error": "bold red", "warning": "bold yellow", "info": "dim"}
_LONGEST_WITNESS = 120
_LONGEST_LINK = 4_000


def finding_lines(report: Report) -> Iterator[Text]:
    for fault in faults_in(report.findings):
        finding, label = fault.lead, f"{fault.lead.severity}[{fault.lead.code}]"
        if finding.severity == "info":
            yield Text(f"\n{label} {visible(finding.message)}", "dim")
            continue
        yield Text.assemble("\n", (label, _COLOURS[finding.severity]), (f" {fault.title}", "bold"))
        yield Text(f"   {_facts(report, finding)}", "dim")
        yield Text(f"   {visible(finding.message)}")
        for part in fault.parts:
            yield Text.assemble(
                "   ", (f"{part.severity}[{part.code}] ", _COLOURS[part.severity]), visible(part.message)
            )
        if finding.fix:
            yield Text.assemble(("   fix: ", "bold"), visible(finding.fix))
        if finding.witness is not None:
            *flags, last = finding.flags or [""]
            words = [_witness(finding.witness), *flags, _witness(last) if flags[-1:] == ["--pair"] else last]
            yield Text.assemble(("   shortest text: ", "bold"), visible(" ".join(words).rstrip()))
    if report.not_run:
        checks = (
            f"{code} on {listed([each.side for each in rows])}"
            for code, rows in groupby(report.not_run, lambda each: each.code)
        )
        yield Text(f"\nChecks that could not run: {'; '.join(checks)}.", "dim")


def link_lines(report: Report) -> Iterator[Text]:
    """The links come after the findings, since such long lines would bury them."""
    linked = [each for each in report.findings if each.severity != "info" and 0 < len(each.link or "") <= _LONGEST_LINK]
    if linked:
        yield Text("\nLinks that open each finding in the app", "bold")
    for finding in linked:
        yield Text.assemble(f"   {finding.code}  ", (visible(finding.link or ""), "dim"))


def _facts(report: Report, finding: Finding) -> str:
    facts = [listed(finding.sides), finding.confidence]
    if finding.span:
        line, column = line_and_column(report.text.encode(), np.array(finding.span[:1]))[0]
        places = f"{finding.count:,} places, first " if finding.count > 1 else ""
        facts.append(f"{places}at line {line}, column {column}")
    elif finding.count > 1:
        facts.append(f"{finding.count:,} times")
    return ", ".join(facts)


def _witness(text: str) -> str:
    if len(text) <= _LONGEST_WITNESS:
        return literal(text)
    return (
        f"{literal(text[0])} {len(text):,} times"
        if len(set(text)) == 1
        else f"{literal(text[:_LONGEST_WITNESS])}… ({len(text):,} characters)"
    )


def table_lines(report: Report) -> Iterator[Text]:
    for table in tables_of(report):
        rows = [table.columns, *([_cell(value) for value in row] for row in table.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        yield Text(f"\n{table.title}", "bold")
        for number, row in enumerate(rows):
            cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
            yield Text(f"   {'  '.join(cells)}".rstrip(), "" if number else "dim")


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"
    return "" if value is None else visible(str(value))
