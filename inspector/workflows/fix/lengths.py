"""A sentence-transformers model is meant to cut texts off, at the length that its own config declares.

Programs that run its tokenizer.json alone count on that, so a repair moves the cut to that length, and keeps it.
"""

import json
from contextlib import suppress
from dataclasses import replace

from inspector.comparison.side import Side
from inspector.model.edits import Edit
from inspector.sources.file_types import SENTENCE_CONFIG
from inspector.workflows.fix.originals import Original

CUT_OFF = ("truncation:cut-off", "text-lost:cut-off")


def declared_length(original: Original) -> int | None:
    folder = original.path if original.path.is_dir() else original.path.parent
    with suppress(OSError, ValueError, AttributeError):
        length = json.loads((folder / SENTENCE_CONFIG).read_bytes()).get("max_seq_length")
        return length if type(length) is int and length > 0 else None
    return None


def cuts_at(side: Side, length: int | None) -> bool:
    return length is not None and (side.setup().as_json.get("truncation") or {}).get("max_length") == length


def with_length_kept(edits: list[Edit], length: int | None) -> list[Edit]:
    return [
        replace(edit, path="/truncation/max_length", old=edit.old["max_length"], new=length)
        if length and edit.path == "/truncation" and edit.new is None
        else edit
        for edit in edits
    ]
