"""Every export format, by name."""

from inspector.formats import Format
from inspector.formats.csv_report import write_csv
from inspector.formats.html import write_html
from inspector.formats.json_report import write_json
from inspector.formats.link import LOCAL_ADDRESS, with_links
from inspector.formats.markdown import write_markdown
from inspector.formats.terminal import write_terminal
from inspector.model.errors import InspectorError
from inspector.model.report import Report


def export(report: Report, form: Format, address: str = LOCAL_ADDRESS, *, verbose: bool = False) -> str:
    """`address` is the app that a link in the export should open."""
    if form != "text" or verbose:
        report = with_links(report, address)
    match form:
        case "text":
            return write_terminal(report, verbose=verbose).plain
        case "json":
            return write_json(report)
        case "markdown":
            return write_markdown(report, address)
        case "html":
            return write_html(report)
        case "csv":
            return write_csv(report)
    raise InspectorError(f"There is no format {form!r}. Choose text, json, markdown, html or csv.")
