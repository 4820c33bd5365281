"""Edits to the stages of a tokenizer.json, and to its model's options."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from inspector.edits.proposal import Proposal, propose
from inspector.model.definition import Setup
from inspector.model.edits import STAGE_CAUSES, Edit, Json, pointer, setting

PREFIX_SETTINGS = ("add_prefix_space", "prepend_scheme")
_OPTION_CAUSES = {"byte_fallback": "byte-fallback"}
_OFFSETS_ONLY = "trim_offsets"  # a setting that changes no id and no text


def stage_proposals(file: str, written: Json, loaded: Json, reference: Setup) -> Iterator[Proposal]:
    """`written` is what the file holds, and `loaded` the same with the library's defaults filled in."""
    for stage, code in STAGE_CAUSES.items():
        yield from propose(stage_edits(file, stage, written, loaded, reference.as_json))
        if stage in reference.as_json and not reference.has_json:
            # Its stages are written in another way, so try a smaller change first.
            yield from propose(*_without_a_step(file, stage, written.get(stage), code), is_guess=True, is_setting=True)
    options, model = reference.as_json.get("model", {}), loaded["model"]
    if options.get("type", model["type"]) == model["type"]:
        for key, value in options.items():
            if key in model and (model[key] or None) != (value or None):
                code = _OPTION_CAUSES.get(key, "segmentation")
                yield from propose(setting(file, written["model"], ["model", key], value, code))


def stage_edits(file: str, stage: str, written: Json, loaded: Json, wanted: Json) -> list[Edit]:
    """The smallest edits that give one stage its wanted value. There are none if that value is unknown."""
    if stage not in wanted or stage not in STAGE_CAUSES:
        return []
    edits = _changes(file, [stage], written.get(stage), loaded[stage], wanted[stage], STAGE_CAUSES[stage])
    return [replace(edit, code="prefix-space") if edit.keys[-1] in PREFIX_SETTINGS else edit for edit in edits]


def _changes(file: str, keys: list[str | int], written: Any, loaded: Any, wanted: Any, code: str) -> Iterator[Edit]:
    if loaded == wanted:
        return
    values = written, loaded, wanted
    if all(isinstance(value, list) for value in values) and len(written) == len(loaded) == len(wanted):
        for index, parts in enumerate(zip(written, loaded, wanted, strict=True)):
            yield from _changes(file, [*keys, index], *parts, code)
    elif (
        all(isinstance(value, dict) for value in values)
        and loaded.keys() == wanted.keys() >= written.keys()
        and loaded.get("type") == wanted.get("type")
    ):
        for key in (key for key in wanted if key != _OFFSETS_ONLY and loaded[key] != wanted[key]):
            if key in written:
                yield from _changes(file, [*keys, key], written[key], loaded[key], wanted[key], code)
            else:
                yield from setting(file, written, [*keys, key], wanted[key], code)
    else:
        yield Edit(file, pointer(*keys), written, wanted, code)


def _without_a_step(file: str, stage: str, written: Json | None, code: str) -> Iterator[list[Edit]]:
    if written and written.get("type") == "Sequence":
        key, steps = next((key, value) for key, value in written.items() if isinstance(value, list))
        for index, step in enumerate(steps):
            yield [Edit(file, pointer(stage, key, index), step, None, code, "remove")]
