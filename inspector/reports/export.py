"""Every export format, by name."""

from inspector.model.errors import InspectorError
from inspector.model.report import Report
from inspector.reports import Format
from inspector.reports.html import write_html
from inspector.reports.json_report import write_json
from inspector.reports.link import LOCAL_ADDRESS
from inspector.reports.markdown import write_markdown
from inspector.reports.terminal import write_terminal


def export(report: Report, form: Format, address: str = LOCAL_ADDRESS) -> str:
    """`address` is the app that a link in the export should open."""
    match form:
        case "text":
            return write_terminal(report, 100).plain
        case "json":
            return write_json(report)
        case "markdown":
            return write_markdown(report, address)
        case "html":
            return write_html(report)
        case "csv":
            from inspector.reports.tables import write_csv  # pandas is slow to import

            return write_csv(report)
    raise InspectorError(f"There is no format {form!r}. Choose text, json, markdown, html or csv.")
