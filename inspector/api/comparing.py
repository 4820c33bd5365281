"""`inspector.compare`."""

from collections.abc import Iterable

from inspector.api.common import Result, comparison_of
from inspector.model.errors import InspectorError
from inspector.model.report import Settings


def compare(
    sides: Iterable[object], text: str, *, add_special: bool = False, parse_special: bool = True, related: bool = False
) -> Result:
    """Run each side on the text, and find where they differ. A side is a spec or a live tokenizer.

    A side that fails has its `error` set, and the others go on. Only a bad call raises InspectorError.

    >>> compare(["sample:original", "sample:port"], "Steps:\\n\\n1.").divergences[0].span
    [6, 8]
    """
    comparison = comparison_of(sides)
    if not isinstance(text, str):
        raise InspectorError(f"The text is {type(text).__name__}. Give a str.")
    return Result(**vars(comparison.report(text, Settings(add_special, parse_special, related))))
