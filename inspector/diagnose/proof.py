"""Prove a cause with the edits that a repair would make: apply them in memory, and see whether the sides then agree."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from inspector.comparison.side import Side
from inspector.diagnose.side_run import SideRun
from inspector.edits.advice import edits_advice, removes_pieces, stage_advice
from inspector.edits.proposal import Proposal
from inspector.edits.stages import stage_proposals
from inspector.edits.vocabulary import VOCABULARY_CAUSES, VocabularyEdits
from inspector.engines.base import Engine
from inspector.model.edits import STAGE_CAUSES, TOKENIZER_JSON, Edit, in_order
from inspector.model.errors import InspectorError
from inspector.model.findings import Finding
from inspector.model.text import whole_characters
from inspector.model.wording import letter, sentences

_MARGINS = 2_000, 24, 6, 1  # in bytes; a narrow window keeps other faults out, and a wide one keeps the context
_PARTS = {("truncation", "cut-off"): "truncation", ("truncation", "padding"): "padding"}
_MOST_EDITS = 20_000  # more would make the page wait at each text


def with_proven_fix(finding: Finding, runs: Mapping[int, SideRun]) -> Finding:
    """The finding as it is, unless it is a cause, and some edits to its second side remove the difference there."""
    if not finding.is_cause or finding.rule.needs != "text":
        return finding
    one, other = (runs[side] for side in finding.sides)
    has_same_switches = (one.adds_special, one.parses_special) == (other.adds_special, other.parses_special)
    if not (one.can_be_asked and other.can_be_asked and other.setup.runs_as_saved and has_same_switches):
        return finding
    with suppress(InspectorError):
        texts = _windows(one.data, finding)
        wanted, before = (_outcomes(run, texts, finding) for run in (one, other))
        telling = {text: right for text, right, wrong in zip(texts, wanted, before, strict=True) if right != wrong}
        for edits in _candidates(finding.code, one.side, other.side) if telling else ():
            if not _is_fit(edits, finding, other):
                continue
            after = other.side.call(Engine.run_edited, edits, [*telling], other.adds_special, other.parses_special)
            if any(right in outcome for right, outcome in zip(telling.values(), after, strict=False)):
                return _proved(finding, edits, other)
    return finding


def _is_fit(edits: list[Edit], finding: Finding, edited: SideRun) -> bool:
    """They must change the setting that the finding is about, and give no piece an id that another keeps."""
    if (part := _PARTS.get((finding.code, finding.kind))) and all(edit.keys[0] != part for edit in edits):
        return False
    renumbered = [edit for edit in edits if edit.path.startswith("/model/vocab/") and edit.code == "id-mismatch"]
    if not renumbered or not (definition := edited.definition):
        return True
    new, old = ({each for edit in renumbered if isinstance(each := getattr(edit, at), int)} for at in ("new", "old"))
    return all(definition.entries[each].kind != "ordinary" for each in (new - old) & definition.entries.keys())


def _windows(data: bytes, finding: Finding) -> list[str]:
    start, end = finding.span or (0, 0)
    return list(dict.fromkeys(whole_characters(data, max(start - margin, 0), end + margin) for margin in _MARGINS))


def _outcomes(run: SideRun, texts: list[str], finding: Finding) -> list[list[int]] | list[str | None]:
    """What the finding is about: each text's ids, or what those decode to."""
    ids = run.side.call(Engine.encode_many, texts, run.adds_special, run.parses_special)
    return run.side.call(Engine.decode_each, ids) if finding.check == "same-decoding" else ids


def _candidates(code: str, reference: Side, side: Side) -> Iterator[list[Edit]]:
    """Only edits for this very cause, or a wrong one could be proved. Each group is tried alone, then all together."""
    groups: list[list[Edit]] = []
    for proposal in _proposals(code, reference, side):
        ways = [edits for way in proposal.ways if (edits := [edit for edit in way if edit.code == code])]
        yield from (in_order(edits) for edits in ways if len(edits) <= _MOST_EDITS)
        groups += [] if proposal.is_guess else ways[:1]
    if len(groups) > 1 and sum(map(len, groups)) <= _MOST_EDITS:
        yield in_order(edit for edits in groups for edit in edits)


def _proposals(code: str, reference: Side, side: Side) -> Iterator[Proposal]:
    pipeline = side.setup().as_json
    yield from stage_proposals(TOKENIZER_JSON, pipeline, pipeline, reference.setup())
    if code not in VOCABULARY_CAUSES or not reference.has_vocabulary:
        return
    # These take both whole vocabularies to find, so they are kept until either side reloads.
    known, loaded = side.cached("edits", dict[object, list[Proposal]]), reference.cached("this load", object)
    if loaded not in known:
        written = json.loads(side.call(Engine.tokenizer_json) or "")
        known[loaded] = list(VocabularyEdits(TOKENIZER_JSON, written, side, reference).proposals())
    yield from known[loaded]


def _proved(finding: Finding, edits: list[Edit], edited: SideRun) -> Finding:
    name, parts = letter(edited.index), {edit.keys[0] for edit in edits}
    if finding.is_extension:  # it is most likely meant
        fix = finding.fix
    elif len(parts) == 1 and parts <= STAGE_CAUSES.keys():
        fix = stage_advice(name, edits, edited.setup.as_json)
    else:
        fix = sentences(finding.fix, edits_advice(name, edits))
    message = f"{finding.message} With that changed in a copy of {name}, they agree here."
    return replace(finding, confidence="proved", message=message, fix=fix, removes_pieces=removes_pieces(edits))
