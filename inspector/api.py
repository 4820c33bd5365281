"""The Python API."""

import html
import os
from collections.abc import Iterable
from dataclasses import dataclass

from inspector.analysis.comparison import Comparison
from inspector.engines.trust import Access
from inspector.model.errors import InspectorError
from inspector.model.report import Report, Settings
from inspector.reports.export import Format, export
from inspector.reports.link import write_link


@dataclass(frozen=True, repr=False)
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


def compare(
    sides: Iterable[object], text: str, *, add_special: bool = False, parse_special: bool = True, related: bool = False
) -> Result:
    """Run each side on the text, and find where they differ. A side is a spec or a live tokenizer.

    A side that fails has its `error` set, and the others go on. Only a bad call raises InspectorError.

    >>> compare(["sample:original", "sample:port"], "Steps:\\n\\n1.").divergences
    [Divergence(span=[6, 8], sides=[0, 1], related=True)]
    """
    if isinstance(sides, str) or not (sides := list(sides)):
        raise InspectorError('Give a list of sides, such as ["openai-community/gpt2", "cl100k_base"].')
    if not isinstance(text, str):
        raise InspectorError(f"The text is {type(text).__name__}. Give a str.")
    tokenizers = [os.fspath(side) if isinstance(side, os.PathLike) else side for side in sides]
    return Result(**vars(Comparison(tokenizers, Access()).report(text, Settings(add_special, parse_special, related))))
