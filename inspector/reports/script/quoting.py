"""Anyone's text as Python source. It is all ASCII, so that no editor or issue tracker can change it on the way."""

import keyword
import re
import textwrap
import zlib
from collections.abc import Mapping

from inspector.model.text import visible

_RUN = re.compile(r"(.{1,20}?)\1{30,}", re.S)
_MOST_CHARACTERS = 2_000


def comment(text: str) -> list[str]:
    plain = visible(text[:_MOST_CHARACTERS]).encode("ascii", "backslashreplace").decode()
    return [f"# {line}" for line in textwrap.wrap(plain, 110, break_long_words=False, break_on_hyphens=False)]


def arguments(keywords: Mapping[str, object]) -> str:
    """Keyword arguments to follow a first argument.

    >>> arguments({"legacy": True, "from": "x"})
    ", legacy=True, **{'from': 'x'}"
    """
    return "".join(
        f", {key}={value!a}" if key.isidentifier() and not keyword.iskeyword(key) else f", **{ {key: value}!a}"
        for key, value in keywords.items()
    )


def short_expression(text: str) -> str | None:
    """An expression for a text, with long runs multiplied out. None where it would still be long.

    >>> short_expression("a" + " " * 9000)
    "'a' + ' ' * 9000"
    """
    if len(zlib.compress(text.encode(errors="surrogatepass"), 1)) > 25 * _MOST_CHARACTERS:  # too varied to search
        return None
    terms, position = [], 0
    for run in _RUN.finditer(text):
        terms += [ascii(text[position : run.start()]), f"{run[1]!a} * {len(run[0]) // len(run[1])}"]
        position = run.end()
    expression = " + ".join(term for term in [*terms, ascii(text[position:])] if term != "''") or "''"
    return expression if len(expression) <= _MOST_CHARACTERS else None
