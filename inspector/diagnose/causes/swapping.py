"""Causes by experiment: give one side the other's parts, and drop each part that the two don't need to agree.

What is left says which stages are at fault, and where. The rules only put that into words.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from inspector.diagnose.causes.contrast import Contrast
from inspector.diagnose.causes.region import Cause, Evidence, Place
from inspector.diagnose.side_run import SideRun
from inspector.edits.parts import PART_CAUSES, differing_parts, with_parts
from inspector.engines.base import Engine
from inspector.model.edits import STAGE_CAUSES
from inspector.model.encoding import TrialToken
from inspector.model.findings import Facts, Words
from inspector.model.text import character_starts, whole_characters
from inspector.model.wording import letter, quoted, sentences

_AROUND_THE_TEXT = ("post_processor", "padding")
_ENTANGLED = {"normalizer", "pre_tokenizer"}  # either can mark the spaces, so one alone may only do harm
_SEEN_DIRECTLY = ("id-mismatch",)  # the experiments compare pieces, so that a renumbering can't hide other faults


class Swap(NamedTuple):
    """The parts that the sides need in order to agree on a text, each with the spans that it changes, in bytes."""

    spans: dict[str, np.ndarray]
    may_renumber: bool

    def parts_at(self, start: int, end: int) -> list[str]:
        """Of the parts that work on the text. A span that only touches counts if either is empty."""
        found = []
        for part, (starts, ends) in self.spans.items():
            at = np.searchsorted(starts, end, "right" if start == end else "left")
            if part not in _AROUND_THE_TEXT and at and ends[at - 1] + (start == end) > start:
                found.append(part)
        return found


def swapped(one: SideRun, other: SideRun) -> Swap | None:
    """None unless the experiments give both sides' real tokens on this text, and so can be trusted on it."""
    host, guest = (other, one) if other.setup.has_json else (one, other)
    is_alike = (one.adds_special, one.parses_special) == (other.adds_special, other.parses_special)
    if not (is_alike and host.setup.has_json and guest.setup.as_json and one.can_be_asked and other.can_be_asked):
        return None
    if one.settings.as_pair or one.text != other.text:
        return None
    parts = differing_parts(host.setup.as_json, guest.setup.as_json)
    parts -= set() if one.adds_special else {"post_processor"}
    has_one_model = host.setup.has_model_of(guest.setup)
    if guest.setup.has_json and host.release == guest.release:
        # A loader may write "" for a prefix that the file gives as null.
        mine, theirs = (
            {key: each for key, each in run.setup.as_json["model"].items() if each != ""} for run in (host, guest)
        )
        is_other = not has_one_model or any(mine.get(key) != theirs.get(key) for key in mine | theirs)
        parts |= {"model"} if is_other else set()
    is_listed_alike = host.setup.as_json["added_tokens"] == guest.setup.as_json.get("added_tokens")
    is_rest_alike = has_one_model and is_listed_alike and host.setup.spells_special == guest.setup.spells_special
    if is_rest_alike and len(parts) == 1 and parts <= _ENTANGLED:  # nothing else could be the cause
        return Swap(dict.fromkeys(parts, np.array([[0], [len(one.data) + 1]])), may_renumber=False)

    @cache
    def pieces_with(taken: frozenset[str]) -> list[TrialToken] | None:
        """A model is slow to load, so the other parts go to the side that has it."""
        runner, donor, moved = (guest, host, parts - taken) if "model" in taken else (host, guest, taken)
        pipeline = with_parts(runner.setup.as_json, donor.setup.as_json, moved)
        return runner.side.ask(Engine.run_with, pipeline, one.text, one.adds_special, one.parses_special)

    def are_alike(taken: Collection[str]) -> bool:
        found = pieces_with(frozenset(taken))
        return found is not None and [piece.name for piece in found] == [piece.name for piece in wanted or ()]

    own, wanted = pieces_with(frozenset()), pieces_with(frozenset(parts))
    if not _is_real(own, host, by_id=True) or not _is_real(wanted, guest, by_id=not guest.setup.has_json):
        return None
    needed = set(parts)
    for dropped in (_ENTANGLED, *({part} for part in PART_CAUSES), _ENTANGLED):
        if dropped <= needed and are_alike(needed - dropped):
            needed -= dropped
    whole = pieces_with(frozenset(needed)) or []
    spans = {
        part: _changed(whole, pieces_with(frozenset(needed - {part})) or [], one.data)
        for part in PART_CAUSES
        if part in needed
    }
    return Swap(spans, not (has_one_model and is_listed_alike and "post_processor" not in parts))


def _is_real(found: list[TrialToken] | None, run: SideRun, *, by_id: bool) -> bool:
    if found is None or len(found) != len(run.tokens):
        return False
    if [piece.id for piece in found] == run.tokens.ids.tolist():
        return True
    return not by_id and [piece.name for piece in found] == [entry.piece for entry in run.entries]


def _changed(one: list[TrialToken], other: list[TrialToken], data: bytes) -> np.ndarray:
    """The starts, in order, of the pieces that only one list has, and how far those up to each reach."""
    mine, theirs = ({(each.name, each.end): each for each in some if not each.is_inserted} for some in (one, other))
    spans = sorted((each.start, each.end) for each in map((mine | theirs).__getitem__, mine.keys() ^ theirs.keys()))
    offsets = character_starts(data)
    starts, ends = offsets[np.minimum(np.array(spans, np.int64).reshape(-1, 2), len(offsets) - 1)].T
    return np.array([starts, np.maximum.accumulate(np.maximum(ends, starts + 1))])


def with_swapped_causes(swap: Swap, one: SideRun, other: SideRun, places: list[Place]) -> Iterator[Place]:
    """Each place gets a cause for each part that changes it, and no other. Each part gets at least one place."""
    there = [swap.parts_at(place.start, place.end) for place in places]
    causes: dict[str, Cause] = {}
    for part in swap.spans:
        own = [place for place, parts in zip(places, there, strict=True) if part in parts] or places
        said = next((place.cause for place in own if place.cause.code in PART_CAUSES[part]), None)
        causes[part] = said or Cause(PART_CAUSES[part][0], partial(_needed, part, one, other, own[0]))

    unplaced = dict(causes)
    for place, parts in zip(places, there, strict=True):
        code = place.cause.code
        covered = [part for part in (*parts, *_AROUND_THE_TEXT) if part in causes and code in PART_CAUSES[part]]
        is_kept = bool(covered) or not causes or (code in _SEEN_DIRECTLY and swap.may_renumber)
        if not is_kept and not parts:
            parts = [min(causes, key=lambda part: (code not in PART_CAUSES[part], _distance(swap.spans[part], place)))]
        yield from [place] if is_kept else []
        yield from (place._replace(cause=causes[part]) for part in parts if part not in covered)
        for part in (*parts, *covered):
            unplaced.pop(part, None)
    for part, cause in unplaced.items():
        yield min(places, key=partial(_distance, swap.spans[part]))._replace(cause=cause)


def _distance(spans: np.ndarray, place: Place) -> float:
    return float(np.abs(spans - place.start).min()) if spans.size else np.inf


@dataclass(frozen=True)
class OtherPart(Facts):
    """For a part whose effect lies under that of another, so that no rule can describe it."""

    code: str  # type: ignore[misc]
    part: str
    text: str
    contrast: Contrast | None

    def words(self, sides: Sequence[int]) -> Words:
        first, second, name = letter(sides[0]), letter(sides[1]), self.part.replace("_", "-")
        seen = f"They agree on {quoted(self.text)} only if {second} is also given {first}'s {name}."
        fix = self.contrast.fix(sides) if self.contrast else f"Give {second} the {name} of {first}."
        return sentences(seen, self.contrast and self.contrast.words(sides)), fix

    @property
    def root(self) -> str | None:
        return self.contrast.root if self.contrast else None


def _needed(part: str, one: SideRun, other: SideRun, place: Place) -> Evidence:
    stage = "pre_tokenizer" if part == "prefix space" else part
    contrast = Contrast.of(stage.replace("_", "-"), one, other) if stage in STAGE_CAUSES else None
    text = whole_characters(one.data, place.start, place.end) or one.text
    return OtherPart(PART_CAUSES[part][0], part, text, contrast), "proved"
