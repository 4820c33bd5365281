"""Proposals for a tokenizer.json: its stages, its model's options, and through vocabulary.py its pieces."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from inspector.comparison.side import Side
from inspector.engines.entry import Plan
from inspector.model.edits import STAGE_CAUSES, Edit, changes, pointer, setting
from inspector.runtime.runners import PrivateRunner
from inspector.workflows.fix.originals import JsonFiles
from inspector.workflows.fix.proposals import Faults, Proposal, propose
from inspector.workflows.fix.vocabulary import VocabularyRepair

_PREFIX_SETTINGS = ("add_prefix_space", "prepend_scheme")
_OPTION_CAUSES = {"byte_fallback": "byte-fallback"}
_BYTE_DECODER = {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True, "use_regex": True}


def pipeline_proposals(original: JsonFiles, faults: Faults) -> list[Proposal]:
    name = original.json_name
    if not (written := original.read(name)):
        return []
    if not faults.reference:
        return list(_by_its_own_checks(name, written, faults))
    # The file is loaded by itself, since a folder's loader may have replaced parts of it.
    with tempfile.TemporaryDirectory(prefix="tokinspect-") as folder:
        (path := Path(folder, "tokenizer.json")).write_text(json.dumps(written))
        with closing(PrivateRunner(Plan("tokenizers", str(path)))) as runner:
            as_saved = Side(name, None, faults.side.access, runner)
            return [
                *_stages(name, written, as_saved.setup().as_json, faults.reference),
                *VocabularyRepair(original, written, as_saved, faults.reference).proposals(),
            ]


def _by_its_own_checks(name: str, written: dict[str, Any], faults: Faults) -> Iterator[Proposal]:
    for stage in ("truncation", "padding"):
        if written.get(stage) and faults.has("text-lost"):
            yield from propose(setting(name, written, [stage], None, "text-lost"))
    if faults.has("round-trip") and faults.side.load().notation.byte_level:
        yield from propose(setting(name, written, ["decoder"], _BYTE_DECODER, "round-trip"), is_guess=True)


def _stages(name: str, written: dict[str, Any], loaded: dict[str, Any], reference: Side) -> Iterator[Proposal]:
    wanted = reference.setup().as_json
    for stage, code in STAGE_CAUSES.items():
        if stage not in wanted:
            continue
        edits = changes(name, [stage], written.get(stage), loaded[stage], wanted[stage], code)
        yield from propose(
            replace(edit, code="prefix-space") if edit.keys[-1] in _PREFIX_SETTINGS else edit for edit in edits
        )
        if not reference.setup().has_json:  # its stages are written in another way, so try a smaller change first
            yield from propose(*_without_a_step(name, stage, written.get(stage), code), is_guess=True, is_setting=True)
    options, model = wanted.get("model", {}), loaded["model"]
    if options.get("type", model["type"]) == model["type"]:
        for key, value in options.items():
            if key in model and (model[key] or None) != (value or None):
                yield from propose(
                    setting(name, written["model"], ["model", key], value, _OPTION_CAUSES.get(key, "segmentation"))
                )


def _without_a_step(name: str, stage: str, written: dict[str, Any] | None, code: str) -> Iterator[list[Edit]]:
    if written and written.get("type") == "Sequence":
        key, steps = next((key, value) for key, value in written.items() if isinstance(value, list))
        for index, step in enumerate(steps):
            yield [Edit(name, pointer(stage, key, index), step, None, code, "remove")]
