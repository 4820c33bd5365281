"""Any text as Python source. It is all ASCII, so that no editor or issue tracker can change it on the way."""

import re
import textwrap
import zlib

from inspector.model.text import visible

_RUN = re.compile(r"(.{1,20}?)\1{30,}", re.S)
_MOST_CHARACTERS = 2_000


def comment(text: str) -> list[str]:
    plain = visible(text[:_MOST_CHARACTERS]).encode("ascii", "backslashreplace").decode()
    return [f"# {line}" for line in textwrap.wrap(plain, 110, break_long_words=False, break_on_hyphens=False)]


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
