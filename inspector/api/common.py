"""What the public functions share: how sides are given, and what a result can do."""

import html
import os
from collections.abc import Iterable

from inspector.analysis.comparison import Comparison
from inspector.engines.trust import Access
from inspector.model.errors import InspectorError
from inspector.model.report import Report
from inspector.reports import Format
from inspector.reports.export import export
from inspector.reports.link import write_link


def comparison_of(sides: Iterable[object]) -> Comparison:
    if isinstance(sides, str) or not (sides := list(sides)):
        raise InspectorError('Give a list of sides, such as ["openai-community/gpt2", "cl100k_base"].')
    return Comparison([os.fspath(side) if isinstance(side, os.PathLike) else side for side in sides], Access())


class Result(Report):
    """A report that can be saved, sent and shown."""

    def export(self, format: Format) -> str:
        """The report as `text`, `json`, `markdown`, `html` or `csv`."""
        return export(self, format)

    def link(self) -> str:
        """A link that opens this case in the app."""
        return write_link(self)

    def __repr__(self) -> str:
        return self.export("text")

    def _repr_html_(self) -> str:
        # A frame keeps the viewer's styles and script apart from the notebook's.
        page = html.escape(self.export("html"))
        height = min(520 + 40 * len(self.sides), 900)
        return (
            f'<iframe sandbox="allow-scripts" style="width:100%;height:{height}px;border:0" srcdoc="{page}"></iframe>'
        )
