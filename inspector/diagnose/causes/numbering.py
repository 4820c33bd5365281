"""Causes in the numbering: the same pieces, or the same raw bytes, get other ids."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from inspector.comparison.normalized import folded
from inspector.diagnose.causes.contrast import Contrast
from inspector.diagnose.causes.region import (
    Cause,
    Evidence,
    Excerpt,
    Region,
    SideTokens,
    confidence_of,
    unexplained,
)
from inspector.diagnose.causes.spelling import lost_in_model, normalization, takes_for_other_text
from inspector.diagnose.probes import PLAIN_TEXT
from inspector.diagnose.side_run import SideRun
from inspector.model.findings import Facts, Words
from inspector.model.text import shared_start
from inspector.model.wording import and_others, letter, numbers, quoted, sentences

_USUAL_BYTE_OFFSETS = (0, 3)  # 3 is Llama's layout, which some runtimes assume for every model
_SAMPLED_IDS = 200
_RARE_LETTER = "\N{OLD ITALIC LETTER KE}"  # no vocabulary has a piece for it, and no usual normaliser changes it


@dataclass(frozen=True)
class Renumbered(Facts):
    code = "id-mismatch"
    piece: bytes
    ids: tuple[int, int]
    is_special: bool = False
    shift: int = 0  # by how much most of the second side's ids exceed the first's
    others: int = 0  # how many more tokens have other ids
    holder: str | None = None  # the second side's own piece that has the first's id

    def words(self, sides: Sequence[int]) -> Words:
        first, second = map(letter, sides)
        has = f"{quoted(self.piece)} is {self.ids[0]} in {first} and {self.ids[1]} in {second}."
        if self.is_special:
            return (
                f"The special token {has}",
                f"Give it the id {self.ids[0]} in {second}. Loaders and converters append a token that they can't "
                f"find, and close up holes in the range of ids.{and_others(self.others, 'token')}",
            )
        if not self.shift:
            fix = f"Give it the id {self.ids[0]} in {second}.{and_others(self.others, 'token')}"
            taken = self.holder and f"First move or remove {quoted(self.holder)}, which has that id in {second}."
            return f"Both cut the text alike, but {has}", sentences(fix, taken)
        size = f"{abs(self.shift):,}"
        by, action = ("higher", f"Subtract {size} from") if self.shift > 0 else ("lower", f"Add {size} to")
        return (
            f"Both cut the text alike, but {has} Most of {second}'s ids are {size} {by}.",
            f"{action} {second}'s ids to get {first}'s, and map the special tokens one by one.",
        )


@dataclass(frozen=True)
class BytesByOffset(Facts):
    code = "byte-fallback"
    text: str
    data: bytes
    offset: int
    wrong: Excerpt
    right: Excerpt

    def words(self, sides: Sequence[int]) -> Words:
        wrong, right = self.wrong, self.right
        return (
            f"For {quoted(self.text)} (bytes {self.data[:12].hex(' ')}), {wrong.name} gives {numbers(wrong.ids)}: "
            f"each byte's value {'plus' if self.offset >= 0 else 'minus'} {abs(self.offset)}. In this vocabulary those "
            f"ids are {wrong}. {right.name} gives {numbers(right.ids)}.",
            "Look each byte's token up in the vocabulary. A fixed offset is right for only one layout.",
        )


@dataclass(frozen=True)
class OtherByteTokens(Facts):
    code = "byte-fallback"
    data: bytes
    given: list[tuple[str, list[int]]]  # for each side, the kind of its tokens and their ids
    models: Contrast

    def words(self, sides: Sequence[int]) -> Words:
        names = {"unknown": "the unknown token", "byte": "byte tokens", "ordinary": "pieces"}
        (first, second), (one, other) = (
            map(letter, sides),
            (f"{names[kind]} ({numbers(ids)})" for kind, ids in self.given),
        )
        message = f"For the bytes {self.data[:12].hex(' ')}, {first} gives {one} and {second} gives {other}."
        return (
            sentences(message, self.models.words(sides)),
            f"Set byte_fallback in {second} as it is in {first}, and give the tokens <0x00> to <0xFF> the same ids.",
        )


def shifted_ids(one: SideRun, other: SideRun) -> Cause | None:
    """Shifted ids spell nonsense in the other side's vocabulary, and can't be aligned.

    So they are compared in order.
    """
    unknown = other if one.side.has_vocabulary else one
    if unknown.side.has_vocabulary or len(one.tokens) != len(other.tokens) or not unknown.tokens.faults.any():
        return None
    if one.can_be_asked and other.can_be_asked:  # a short text can fit a shift by chance, or have no words to show it
        mine, theirs = one.on(PLAIN_TEXT), other.on(PLAIN_TEXT)
        return _shift(mine, theirs) if mine and theirs and len(mine.tokens) == len(theirs.tokens) else None
    return _shift(one, other)


def _shift(one: SideRun, other: SideRun) -> Cause | None:
    known, differences = one if one.side.has_vocabulary else other, other.tokens.ids - one.tokens.ids
    words = [at for at, entry in enumerate(known.entries) if len(entry.data) > 1 and entry.kind == "ordinary"]
    shifts = set(differences[words].tolist())
    if len(shifts) != 1 or not (shift := shifts.pop()) or np.sum(differences[~known.tokens.inserted] == shift) < 2:
        return None
    ids = int(one.tokens.ids[words[0]]), int(other.tokens.ids[words[0]])
    return Cause(
        "id-mismatch", lambda: (Renumbered(known.entries[words[0]].data, ids, shift=shift), "inferred"), "shift"
    )


def ids_of_other_text(region: Region) -> Cause | None:
    """For a side that shows only ids, where those don't spell the text."""
    wrong, right = region.both if region.one.is_not_the_text else region.both[::-1]
    if not wrong.is_not_the_text:
        return None
    if (offset := _byte_offset(region, wrong, right)) is not None and _adds_to_bytes(offset, region, wrong, right):
        facts = BytesByOffset(region.text, region.source, offset, wrong.excerpt, right.excerpt)
        return Cause("byte-fallback", lambda: (facts, "inferred"))
    spelled = wrong.spelled.decode(errors="replace")
    is_spelled_out = len(wrong.ids) > len(right.ids) and (right.has("special") or right.has("added"))
    is_text = all(wrong.pieces) and spelled.encode() == wrong.spelled
    if is_spelled_out or (is_text and folded(spelled) == folded(region.text)):
        return None  # a later rule names the cause

    if wrong.run.can_be_asked:
        if takes_for_other_text(region, wrong, right):
            return normalization(region, region.one.spelled, region.other.spelled)
        return _renumbered(region) if _numbers_otherwise(wrong, right) else unexplained(region)
    remaining = iter(folded(region.text))
    if is_text and len(wrong.ids) != len(right.ids) and all(each in remaining for each in folded(spelled)):
        return normalization(region, region.one.spelled, region.other.spelled)
    return _renumbered(region) if len(wrong.ids) == len(right.ids) else unexplained(region)


def _numbers_otherwise(wrong: SideTokens, right: SideTokens) -> bool:
    """Whether its ids stand one for one for the other side's. Then they can't also stand for their own pieces."""
    if len(wrong.ids) != len(right.ids):
        return False
    at = shared_start(wrong.ids, right.ids)
    token_id, text = wrong.ids[at], wrong.keys[at].decode(errors="replace")
    for context in (text, f"a{text}", f"7{text}", text.strip()):
        if token_id in (right.run.ids_for(context) or ()):
            return token_id not in (wrong.run.ids_for(context) or [token_id])
    return True


def _adds_to_bytes(offset: int, region: Region, wrong: SideTokens, right: SideTokens) -> bool:
    """Whether that offset holds for another rare character, and not for common words. Many vocabularies list bytes in
    order, so a changed letter can fit an offset by chance.
    """
    if not wrong.run.can_be_asked:
        return offset in _USUAL_BYTE_OFFSETS or not any(map(bytes.isalnum, region.source.split()))
    ids = wrong.run.ids_for(_RARE_LETTER) or []
    return ids[-1:] == [_RARE_LETTER.encode()[-1] + offset] and wrong.run.ids_for("the") == right.run.ids_for("the")


def _byte_offset(region: Region, wrong: SideTokens, right: SideTokens) -> int | None:
    """A constant such that each id either spells the next part of the text, or is the next byte plus that constant."""
    for source in {region.source, right.spelled}:
        for offset in {*_USUAL_BYTE_OFFSETS, *(token_id - byte for token_id in wrong.ids[:4] for byte in source[:8])}:
            at, raw = 0, set[int]()
            for token_id, piece in zip(wrong.ids, wrong.pieces, strict=True):
                if source[at : at + 1] and token_id - source[at] == offset and piece != source[at : at + 1]:
                    at, raw = at + 1, raw | {token_id}
                elif piece and source.startswith(piece, at):
                    at += len(piece)
                else:
                    at = -1
                    break
            if at == len(source) and len(raw) >= (1 if offset in _USUAL_BYTE_OFFSETS else 2):
                return offset
    return None


def same_pieces(region: Region) -> Cause | None:
    one, other = region.both
    if one.pieces != other.pieces or (
        one.keys != other.keys and one.run.result.fingerprint and other.run.result.fingerprint
    ):
        return None
    shift = _usual_shift(region)
    is_shifted = shift and all(theirs - mine == shift for mine, theirs in zip(one.ids, other.ids, strict=True))
    if (one.has("byte") or other.has("byte")) and not is_shifted:
        return _other_byte_tokens(region)
    return _renumbered(region)


def _usual_shift(region: Region) -> int:
    """By how much most of the second side's ids exceed the first's, or 0."""

    def work() -> int:
        one, other = (part.run.definition for part in region.both)
        if not one or not other:
            return 0
        keys = islice(one.keys.items(), 0, None, max(len(one.entries) // _SAMPLED_IDS, 1))
        shifts = Counter(other.ids[key] - token_id for token_id, key in keys if key in other.ids)
        return next((shift for shift, number in shifts.most_common(1) if 2 * number > shifts.total()), 0)

    return region.one.run.cached(("shift", region.other.run.index), work)


def _renumbered(region: Region) -> Cause:
    one, other = region.both
    at, ids = next((at, ids) for at, ids in enumerate(zip(one.ids, other.ids, strict=True)) if ids[0] != ids[1])
    entry = (other if one.is_not_the_text else one).entries[at]
    if entry.kind not in ("ordinary", "byte"):
        return renumbered_special(one.run, other.run, entry.data, ids, region.window)
    facts = Renumbered(entry.data, ids, shift=shift if (shift := _usual_shift(region)) == ids[1] - ids[0] else 0)
    known, own = one.run.definition, other.run.definition
    if known and own and ids[0] in own.entries and own.keys[ids[0]] not in known.ids:
        facts = replace(facts, holder=own.entries[ids[0]].piece)
    return Cause(
        "id-mismatch", partial(_evidence, facts, one.run, other.run, region.window), "shift" if facts.shift else "piece"
    )


def renumbered_special(one: SideRun, other: SideRun, piece: bytes, ids: tuple[int, int], text: str) -> Cause:
    return Cause(
        "id-mismatch", partial(_evidence, Renumbered(piece, ids, is_special=True), one, other, text), "special"
    )


def _evidence(facts: Renumbered, one: SideRun, other: SideRun, text: str) -> Evidence:
    """Run both sides again, and give the second's tokens the ids that the first's vocabulary has for them."""
    if not one.definition or not other.definition:
        return facts, "inferred"
    mine, theirs = (run.ids_for(text, add=run.adds_special) or [] for run in (one, other))
    renumbered = [one.definition.ids.get(other.definition.keys.get(token_id, b"")) for token_id in theirs]
    facts = replace(facts, others=one.definition.renumbered_in(other.definition) - 1)
    return facts, confidence_of(proved=mine != theirs and renumbered == list(mine), observed=True)


def no_byte_fallback(region: Region) -> Cause | None:
    """One side has no tokens for just the characters that the other writes in bytes, and drops any such character."""
    for keeper, loser in region.either_way:
        if keeper.has("byte") and loser.has("unknown") and not loser.side.has_vocabulary:
            rare = loser.run.on(_RARE_LETTER)
            if rare and rare.entries[-1:] and rare.entries[-1].kind == "unknown":
                return _other_byte_tokens(region)
        if not keeper.has("byte") or loser.has("byte") or loser.has("unknown"):
            continue
        rest = b"".join(entry.data for entry in keeper.entries if entry.kind != "byte")
        spelled = [part.run.spelling_of(f"a{_RARE_LETTER}") for part in (keeper, loser)]
        if rest.strip(b" ") == loser.spelled.strip(b" ") and [(each or b"").strip() for each in spelled] == [
            f"a{_RARE_LETTER}".encode(),
            b"a",
        ]:
            return lost_in_model(region, loser, keeper)
    return None


def raw_bytes(region: Region) -> Cause | None:
    """One side falls back to byte tokens where the other gives the unknown token."""
    if any(one.has("byte") and other.has("unknown") for one, other in region.either_way):
        return _other_byte_tokens(region)
    return None


def _other_byte_tokens(region: Region) -> Cause:
    def investigate() -> Evidence:
        given = [(next(filter(part.has, ("unknown", "byte")), "ordinary"), part.ids) for part in region.both]
        facts = OtherByteTokens(region.source, given, region.contrast("model"))
        return facts, confidence_of(proved=False, observed=region.has_both_vocabularies)

    return Cause("byte-fallback", investigate)
