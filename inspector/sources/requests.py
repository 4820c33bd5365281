"""Read a request or a template from a file."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path

from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_TEXT_CHARACTERS


def text_of(path: Path, name: str | None = None) -> str:
    """`name` is what the user calls it, if not its path."""
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
        data = file.read(4 * MAX_TEXT_CHARACTERS + 8)
        if file.read(1):
            raise InspectorError(
                f"{name or path} is over {MAX_TEXT_CHARACTERS:,} characters. For a data set, use scan."
            )
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise InspectorError(
            f"{name or path} is not valid {error.encoding} at byte {error.start}. Save it as UTF-8."
        ) from None


def template_in(path: Path | None, name: str | None = None) -> str | None:
    if path and not (source := text_of(path, name)).strip():
        raise InspectorError(f"{name or path} is empty. Give a file that holds a Jinja chat template.")
    return source if path else None
