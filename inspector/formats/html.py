"""One self-contained HTML file with the findings, the lanes and the report's tables."""

from dataclasses import asdict

from jinja2 import Environment

from inspector.formats.counts import chart_html
from inspector.formats.drawing import drawing_data
from inspector.formats.explaining import explanation_data
from inspector.formats.tables import checks_table, tables_of
from inspector.formats.terminal import plain_body
from inspector.formats.trained_text import drawn_sides
from inspector.model.count import CountBody
from inspector.model.report import Report, View
from inspector.web import asset


def write_html(report: Report) -> str:
    template = Environment(autoescape=True, keep_trailing_newline=True).from_string(asset("report.html"))
    drawing = drawing_data(report)
    drawing["tokens"] = {side: drawing["tokens"][side] for side in drawn_sides(report)}
    if not report.has_text:  # or each card would say 0 tokens
        drawing["sides"] = [card | {"token_count": None} for card in drawing["sides"]]
    chart = chart_html(report, report.body) if isinstance(report.body, CountBody) else ""
    checks, tables = checks_table(report), tables_of(report)
    return template.render(
        report=report,
        title=report.body.title,
        chart=chart,
        tables=[*tables, checks] if chart else [checks, *tables],
        data={"drawing": drawing, "explanation": explanation_data(report), "view": asdict(View())},
        plain=plain_body(report),
        script=asset("bundles/report.js"),
        style=asset("bundles/report.css"),
    )
