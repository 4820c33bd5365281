"""A repair's edits as a short diff, in which each hunk names the place by its JSON pointer or GGUF key."""

import json
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from itertools import groupby, islice

from inspector.model.edits import Edit
from inspector.model.fix import FixBody
from inspector.model.text import count, visible
from inspector.model.wording import clipped

_MOST_ALIKE = 6  # edits that are shown for one list or table
_MOST_LINES = 60  # of one edit
_LONGEST_LINE = 1_000


def diff_lines(edits: Sequence[Edit]) -> Iterator[str]:
    for file, in_file in groupby(edits, lambda edit: edit.file):
        yield from (f"--- a/{visible(file)}", f"+++ b/{visible(file)}")
        for alike in (list(run) for _, run in groupby(in_file, _kind_of)):
            for edit in alike[:_MOST_ALIKE]:
                yield f"@@ {visible(edit.path) or 'the whole file'} ({edit.code}) @@"
                yield from _hunk(edit)
            if (more := len(alike) - _MOST_ALIKE) > 0:
                yield f"@@ and {count(more, 'more edit')} of that kind, which the JSON report lists @@"


def _kind_of(edit: Edit) -> object:
    """Equal for edits to the rows of one list or table."""
    table = edit.keys[:2] if edit.path.startswith("/model/") else edit.keys[:1]
    return edit.op, edit.code, table or edit.path


def _hunk(edit: Edit) -> Iterator[str]:
    old = [] if edit.op in ("add", "create") else _lines(edit.old)
    new = [] if edit.op == "remove" else [edit.new] if edit.op == "create" else _lines(edit.new)
    lines = [" …" if line.startswith("@@") else line for line in islice(unified_diff(old, new, lineterm=""), 3, None)]
    yield from (visible(clipped(line, _LONGEST_LINE)) for line in lines[:_MOST_LINES])
    if len(lines) > _MOST_LINES:
        yield f" … and {count(len(lines) - _MOST_LINES, 'more line')}"


def _lines(value: object) -> list[str]:
    if isinstance(value, str) and "\n" in value.strip():  # a template
        return value.split("\n")
    line = json.dumps(value, ensure_ascii=False)
    return [line] if len(line) <= 160 else json.dumps(value, ensure_ascii=False, indent=2).split("\n")


def repair_notes(body: FixBody) -> list[str]:
    """What goes under the diff."""
    return [
        *(f"Warning: {warning}" for warning in body.warnings),
        *(f"Not mended, {left.code}: {left.reason}" for left in body.unmended),
        *([f"Saved as {body.saved}"] if body.saved else []),
    ]
