"""`inspector.compare`."""

from collections.abc import Iterable

from inspector.analysis.explanation import explain
from inspector.analysis.shrinking import shrink_all
from inspector.api.common import Result, comparison_of
from inspector.model.errors import InspectorError
from inspector.model.report import Settings


def compare(
    sides: Iterable[object],
    text: str,
    *,
    add_special: bool = False,
    parse_special: bool = True,
    related: bool = False,
    split_at: int | None = None,
    shrink: bool = False,
) -> Result:
    """Run each side on the text, and find where and why they differ. A side is a spec or a live tokenizer.

    A side that fails has its `error` set, and the others go on. Only a bad call raises InspectorError.

    >>> compare(["sample:original", "sample:port"], "Steps:\\n\\n1.").findings[0].code
    'pre-tokenization'
    """
    comparison = comparison_of(sides)
    if not isinstance(text, str):
        raise InspectorError(f"The text is {type(text).__name__}. Give a str.")
    report = explain(comparison.lanes, comparison.report(text, Settings(add_special, parse_special, related, split_at)))
    return Result(**vars(shrink_all(comparison.lanes, report) if shrink else report))
