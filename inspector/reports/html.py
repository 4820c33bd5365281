"""One self-contained HTML file with the findings, the lanes and the report's tables."""

from dataclasses import asdict
from importlib.resources import files

from jinja2 import Environment

from inspector.model.report import Report, View
from inspector.reports.drawing import VIEWER, bundle, drawing_data
from inspector.reports.explaining import explanation_data
from inspector.reports.terminal import plain_body


def write_html(report: Report) -> str:
    template = (files("inspector.reports") / "report.html").read_text("utf-8")
    return (
        Environment(autoescape=True, keep_trailing_newline=True)
        .from_string(template)
        .render(
            report=report,
            data=drawing_data(report),
            explanation=explanation_data(report),
            view=asdict(View()),
            plain=plain_body(report),
            script=bundle(".js", VIEWER),
            style=bundle(".css", VIEWER),
        )
    )
