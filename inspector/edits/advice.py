"""Edits in words, as the fix of a finding."""

import json
from collections.abc import Sequence
from copy import deepcopy

from inspector.model.edits import Edit, Json
from inspector.model.text import visible
from inspector.model.wording import clipped

_LONGEST_STAGE = 4_000  # characters; only a compiled table of characters is longer
_LONGEST_VALUE = 200


def stage_advice(side: str, edits: Sequence[Edit], pipeline: Json) -> str:
    """For edits to one stage. Its new value is given whole, so that it can be pasted."""
    stage = edits[0].keys[0]
    edited = {stage: deepcopy(pipeline[stage])}
    for edit in edits:
        edit.applied_to(edited)
    if len(value := _as_json(edited[stage])) > _LONGEST_STAGE:
        return f"In {side}'s tokenizer.json, {stage} needs a value that is too long to show. Run tokinspect fix."
    return f"In {side}'s tokenizer.json, set {stage} to: {value}"


def edits_advice(side: str, edits: Sequence[Edit]) -> str:
    """For edits to the model or the added tokens, of which there may be thousands.

    >>> edits_advice("B", [Edit("tokenizer.json", "/model/merges/7", None, ["h", "e"], "segmentation", "add")])
    'In B\\'s tokenizer.json, add ["h", "e"] at /model/merges/7.'
    """
    edit = edits[0]
    path, old, new = (
        clipped(text, _LONGEST_VALUE) for text in (visible(edit.path), *map(_as_json, (edit.old, edit.new)))
    )
    action = {"add": f"add {new} at {path}", "remove": f"remove {old} at {path}"}.get(edit.op, f"set {path} to {new}")
    if len(edits) == 1:
        return f"In {side}'s tokenizer.json, {action}."
    command = f"tokinspect fix --only {edit.code}" if removes_pieces(edits) else "tokinspect fix"
    many = f"That takes {len(edits):,} edits to {side}'s tokenizer.json, which {command} writes."
    return f"{many} The first is to {action}."


def removes_pieces(edits: Sequence[Edit]) -> bool:
    """A repair does that only when it is asked to."""
    return any(edit.op == "remove" and edit.path.startswith("/model/vocab/") for edit in edits)


def _as_json(value: object) -> str:
    return visible(json.dumps(value, ensure_ascii=False))
