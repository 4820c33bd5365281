"""Proposals for a tokenizer.json: towards a reference, or else by its own checks."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from inspector.comparison.side import Side
from inspector.edits.proposal import Proposal, propose
from inspector.edits.stages import stage_proposals
from inspector.edits.vocabulary import CONFIG, VocabularyEdits
from inspector.engines.entry import Plan
from inspector.model.edits import setting
from inspector.runtime.runners import PrivateRunner
from inspector.workflows.fix.faults import Faults
from inspector.workflows.fix.originals import JsonFiles

_BYTE_DECODER = {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True, "use_regex": True}


def pipeline_proposals(original: JsonFiles, faults: Faults) -> list[Proposal]:
    name = original.json_name
    if not (written := original.read(name)):
        return []
    if not faults.reference:
        return list(_by_its_own_checks(name, written, faults))
    config = original.read(CONFIG) if name != CONFIG else None
    # The file is loaded by itself, since a folder's loader may have replaced parts of it.
    with tempfile.TemporaryDirectory(prefix="tokinspect-") as folder:
        (path := Path(folder, "tokenizer.json")).write_text(json.dumps(written))
        with closing(PrivateRunner(Plan("tokenizers", str(path)))) as runner:
            as_saved = Side(name, None, faults.side.access, runner)
            return [
                *stage_proposals(name, written, as_saved.setup().as_json, faults.reference.setup()),
                *VocabularyEdits(name, written, as_saved, faults.reference, config).proposals(),
            ]


def _by_its_own_checks(name: str, written: dict[str, Any], faults: Faults) -> Iterator[Proposal]:
    for stage in ("truncation", "padding"):
        if written.get(stage) and faults.has("text-lost"):
            yield from propose(setting(name, written, [stage], None, "text-lost"))
    if faults.has("round-trip") and faults.side.load().notation.byte_level:
        yield from propose(setting(name, written, ["decoder"], _BYTE_DECODER, "round-trip"), is_guess=True)
