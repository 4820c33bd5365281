"""What the templates did, told apart from what the tokenizers did.

A tokenizer's cause is only ever found with both sides on one text: each distinct text goes through all sides, as
Compare would run it. What differs between two sides' own tokens beyond that is the templates' doing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from inspector.analysis.alignment import Pair
from inspector.analysis.chat.edits import Overlay, edits_between, overlap
from inspector.analysis.chat.speakers import Speaker
from inspector.analysis.verdict import listed
from inspector.analysis.wording import pieces, quoted
from inspector.model.findings import CAUSE_BITS, CAUSES, Finding, Severity
from inspector.model.report import Report, letter
from inspector.model.text import Column, Mask, count, literal
from inspector.model.tokens import Divergences

Trials = Mapping[str, Report]  # each distinct text, through all sides

_CONTEXT = 24


def _owners(speakers: Sequence[Speaker], text: str) -> list[int]:
    return [index for index, each in enumerate(speakers) if each.is_live and each.side.text == text]


def tokenizer_findings(speakers: Sequence[Speaker], trials: Trials, overlays: Sequence[Overlay]) -> list[Finding]:
    """What the trials found about the sides whose text it was. The chat's own check covers doubled markers."""
    found: dict[object, Finding] = {}
    for text, trial in trials.items():
        owners = _owners(speakers, text)
        for finding in trial.findings:
            is_covered = finding.code in ("different-vocabulary", "duplicate-marker", "crash")
            if is_covered or {*finding.sides}.isdisjoint(owners):
                continue
            on_whose = f" Both were given the text of {listed(owners)} to find this."
            is_borrowed = finding.code in CAUSES and not {*finding.sides} <= {*owners}
            laid = overlays[owners[0]].span(finding.span)
            found.setdefault(finding.key, replace(finding, span=laid, message=finding.message + on_whose * is_borrowed))
    return list(found.values())


def template_finding(speakers: Sequence[Speaker], pair: Pair, trials: Trials, overlay: Overlay) -> Finding | None:
    one, other = speakers[pair.first], speakers[pair.second]
    if not (edits := edits_between(one.data, other.data, one.contents, other.contents)):
        return None
    first, second, edit = letter(pair.first), letter(pair.second), edits[0]
    mine, theirs = (
        quoted(data) if data else "nothing"
        for data in (one.data[edit.start : edit.end], other.data[edit.own_start : edit.own_end])
    )
    before = one.data[max(edit.start - _CONTEXT, 0) : edit.start].decode(errors="ignore")
    where = f"After {literal(before)}" if before else "At the start"
    message = (
        f"{first} and {second} render texts that differ in {count(len(edits), 'place')}. "
        f"{where}, {first} has {mine} and {second} has {theirs}."
    )
    severity: Severity = "error"
    if not pair.related:
        severity, message = "info", f"{message} Unrelated models have templates of their own."
    elif _spelled(one) == _spelled(other):
        severity, message = "info", f"{message} One side adds that marker as it encodes, so the model gets the same."
    elif one.side.ids == other.side.ids:
        severity, message = "warning", f"{message} Their ids are the same on this chat."
    trial = trials.get(one.side.text or "")
    is_proved = severity == "error" and trial and trial.sides[pair.second].ids == one.side.ids
    return Finding(
        "template",
        severity,
        "proved" if is_proved else "observed",
        [pair.first, pair.second],
        message + f" Given the text of {first}, {second} gives the same ids." * bool(is_proved),
        "Give both sides the template that the model was trained with, and the same start and end tokens."
        if severity != "info"
        else None,
        overlay.span([edit.start, edit.end]) if one.is_live else None,
        count=len(edits),
    )


def _markers(speaker: Speaker) -> tuple[list[bytes], list[bytes]]:
    """What its library adds before the text, and after."""
    tokens = speaker.side.tokens
    added = [(at, tokens.entries[tokens.ids[at]].data) for at in np.flatnonzero(tokens.inserted).tolist()]
    opening = [data for number, (at, data) in enumerate(added) if at == number]
    return opening, [data for _, data in added[len(opening) :]]


def _spelled(speaker: Speaker) -> bytes:
    opening, closing = _markers(speaker)
    return b"".join([*opening, speaker.data, *closing])


def library_findings(speakers: Sequence[Speaker], pair: Pair, found: Sequence[Finding]) -> list[Finding]:
    """For what a library does to a chat and not to a text, which no trial can show."""
    one, other = speakers[pair.first], speakers[pair.second]
    sides = [pair.first, pair.second]
    named = {each.code for each in found if each.sides == sides and each.code in CAUSES and each.severity != "info"}
    if not (pair.related and one.is_live and other.is_live) or one.side.ids == other.side.ids:
        return []
    first, second = map(letter, sides)
    if one.data == other.data and _markers(one) != _markers(other) and "markers" not in named:
        mine, theirs = (pieces([*opening, *closing]) for opening, closing in map(_markers, (one, other)))
        message = f"Around the same rendered text, {first} adds {mine} and {second} adds {theirs}."
        fix = "Have the template write the marker, or set add_bos_token as the model was trained."
        return [Finding("markers", "error", "observed", sides, message, fix, [0, 0])]
    if named - {"decoding"}:
        return []
    message = f"{first} and {second} agree on the rendered text as a text, but give the chat itself other ids."
    fix = "See whether one library keeps the messages' special tokens as text, or builds a chat's ids piece by piece."
    return [Finding("unexplained", "error", "inferred", sides, message, fix)]


def causes_of(
    report: Report, speakers: Sequence[Speaker], trials: Trials, overlays: Sequence[Overlay], findings: list[Finding]
) -> Divergences:
    found = report.divergences
    causes = np.zeros(len(found), np.int64)
    for text, trial in trials.items():
        owners = _owners(speakers, text)
        theirs, overlay = trial.divergences, overlays[owners[0]]
        starts, ends = overlay.spans(theirs.starts, theirs.ends)
        is_theirs = theirs.mismatched & sum(1 << side for side in owners) > 0
        for bits in np.unique(theirs.causes[is_theirs]).tolist():
            chosen = is_theirs & (theirs.causes == bits)
            causes[_meeting(found, starts[chosen], ends[chosen])] |= bits
    for finding in (each for each in findings if each.code == "template" and each.severity != "info"):
        concerned = np.all([found.mismatched >> side & 1 for side in finding.sides], axis=0)
        edited = np.zeros(len(found), bool)
        for side in finding.sides:
            starts, ends, *_ = np.array(overlays[side].edits, np.int64).reshape(-1, 4).T
            edited |= _meeting(found, starts, ends)
        # Where the tokenizers agree on each text, an edit nearby has moved the cuts.
        causes[concerned & (edited | (causes == 0))] |= CAUSE_BITS["template"]
    for finding in (each for each in findings if each.code in ("markers", "unexplained")):
        causes[(causes == 0) & (found.mismatched >> finding.sides[-1] & 1 > 0)] = CAUSE_BITS[finding.code]
    return replace(found, causes=np.where(found.mismatched == 0, CAUSE_BITS["different-vocabulary"], causes))


def _meeting(found: Divergences, starts: Column, ends: Column) -> Mask:
    """The divergences that overlap some spans, or that lie exactly at an empty one."""
    is_at = (found.starts == found.ends) & overlap(found.starts, found.ends, starts, ends, touching=True)
    meeting: Mask = overlap(found.starts, found.ends, starts, ends) | is_at
    return meeting
