"""Causes in the numbering: the same pieces, or the same raw bytes, get other ids."""

from collections import Counter
from functools import partial
from itertools import islice

import numpy as np

from inspector.analysis.causes.region import Account, Cause, Region, Stretch, sureness, unexplained
from inspector.analysis.causes.spelling import normalization
from inspector.analysis.normalized import folded
from inspector.analysis.subject import Subject
from inspector.analysis.wording import numbers, quoted, sentences
from inspector.model.findings import Confidence

_USUAL_BYTE_OFFSETS = (0, 3)  # 3 is Llama's layout, which runtimes take for granted
_SAMPLED_IDS = 200


def shifted_ids(one: Subject, other: Subject) -> Cause | None:
    """Read with the wrong vocabulary, shifted ids spell nonsense that can't be aligned. So they are paired off."""
    known, unknown = (one, other) if one.has_vocabulary else (other, one)
    if unknown.has_vocabulary or len(one.tokens) != len(other.tokens) or not unknown.tokens.faults.any():
        return None
    differences = (unknown.tokens.ids - known.tokens.ids)[~known.tokens.inserted]
    words = [len(entry.data) > 1 and entry.kind == "ordinary" for entry in known.entries]
    shifts = set((unknown.tokens.ids - known.tokens.ids)[words].tolist())
    if len(shifts) != 1 or not (shift := shifts.pop()) or np.count_nonzero(differences == shift) < 2:
        return None
    return Cause(
        "id-mismatch",
        lambda: Account(
            "inferred",
            f"{unknown.name} has as many tokens as {known.name}, and its ids are {_by(shift)}.",
            _shift_fix(known.name, unknown.name, shift),
        ),
        "shift",
    )


def stray_ids(region: Region) -> Cause | None:
    """Ids that don't spell the text in the vocabulary that they were read with."""
    for stray, sound in region.either_way:
        if not stray.is_astray:
            continue
        if (offset := _byte_offset(region, stray, sound)) is not None:
            return Cause("byte-fallback", partial(_offset_account, region, stray, sound, offset))
        spelled = b"".join(stray.pieces).decode(errors="replace")
        is_spelled_out = len(stray.ids) > len(sound.ids) and (sound.has("special") or sound.has("added"))
        is_text = all(stray.pieces) and spelled.encode() == b"".join(stray.pieces)
        if is_spelled_out or (is_text and folded(spelled) == folded(region.text)):
            return None  # the later rules say how
        # A normaliser gives two texts the same ids, and a renumbering never does.
        ids = stray.subject.ids(region.text)
        remaining = iter(folded(region.text))
        is_thinned = len(stray.ids) != len(sound.ids) and all(each in remaining for each in folded(spelled))
        if is_text and (is_thinned or (ids and ids == stray.subject.ids(spelled))):
            return normalization(region, *(b"".join(each.pieces) for each in region.both))
        return _renumbered(region) if len(stray.ids) == len(sound.ids) else unexplained(region)
    return None


def _byte_offset(region: Region, stray: Stretch, sound: Stretch) -> int | None:
    """The constant by which ids exceed the bytes that they stand for, where the other ids spell the rest."""
    for source in {region.source, b"".join(sound.pieces)}:
        for offset in {*_USUAL_BYTE_OFFSETS, *(each - byte for each in stray.ids[:4] for byte in source[:8])}:
            at, raw = 0, set[int]()
            for token_id, piece in zip(stray.ids, stray.pieces, strict=True):
                if source[at : at + 1] and token_id - source[at] == offset and piece != source[at : at + 1]:
                    at, raw = at + 1, raw | {token_id}
                elif piece and source.startswith(piece, at):
                    at += len(piece)
                else:
                    at = -1
                    break
            if at == len(source) and len(raw) > (offset not in _USUAL_BYTE_OFFSETS):
                return offset
    return None


def _offset_account(region: Region, stray: Stretch, sound: Stretch, offset: int) -> Account:
    return Account(
        "inferred",
        f"For {quoted(region.text)} (bytes {region.source[:12].hex(' ')}), {stray.name} gives {numbers(stray.ids)}: "
        f"each byte's value {'plus' if offset >= 0 else 'minus'} {abs(offset)}. In this vocabulary those ids are "
        f"{stray}. {sound.name} gives {numbers(sound.ids)}.",
        f"Have {stray.name} look each byte's token up in the vocabulary. A fixed offset holds for one layout alone.",
    )


def same_pieces(region: Region) -> Cause | None:
    one, other = region.both
    if one.pieces != other.pieces or (one.keys != other.keys and region.is_shown):
        return None
    if (one.has("byte") or other.has("byte")) and not _is_shifted(region):
        return Cause("byte-fallback", lambda: _bytes_account(region))
    return _renumbered(region)


def _shift(region: Region) -> int:
    """By how much most ids differ."""
    one, other = (each.subject.definition for each in region.both)
    if not one or not other:
        return 0
    step = max(len(one.entries) // _SAMPLED_IDS, 1)
    keys = islice(one.keys.items(), 0, None, step)
    shifts = Counter(other.ids[key] - each for each, key in keys if key in other.ids)
    return next((shift for shift, number in shifts.most_common(1) if 2 * number > shifts.total()), 0)


def _usual_shift(region: Region) -> int:
    return region.one.subject.recall(("shift", region.other.name), lambda: _shift(region))


def _is_shifted(region: Region) -> bool:
    shift = _usual_shift(region)
    return bool(shift) and all(b - a == shift for a, b in zip(region.one.ids, region.other.ids, strict=True))


def _renumbered(region: Region) -> Cause:
    one, other = region.both
    at = next(at for at, (mine, theirs) in enumerate(zip(one.ids, other.ids, strict=True)) if mine != theirs)
    entry = (other if one.is_astray else one).entries[at]
    if entry.kind not in ("ordinary", "byte"):
        return renumbered_special(one.subject, other.subject, entry.data, (one.ids[at], other.ids[at]), region.window)
    shift = _usual_shift(region) if _usual_shift(region) == other.ids[at] - one.ids[at] else 0

    def account() -> Account:
        return Account(
            _sureness(one.subject, other.subject, region.window),
            sentences(
                f"Both cut the text alike, but {quoted(entry.data)} is {one.ids[at]} in {one.name} and "
                f"{other.ids[at]} in {other.name}.",
                f"Most of {other.name}'s ids are {_by(shift)}." * bool(shift),
            ),
            _shift_fix(one.name, other.name, shift) if shift else f"Give {other.name}'s pieces the ids of {one.name}.",
        )

    return Cause("id-mismatch", account, "shift" if shift else "piece")


def renumbered_special(one: Subject, other: Subject, data: bytes, ids: tuple[int, int], text: str) -> Cause:
    def account() -> Account:
        return Account(
            _sureness(one, other, text),
            f"The special token {quoted(data)} is {ids[0]} in {one.name} and {ids[1]} in {other.name}.",
            "Give it the id that the model was trained with. Loaders and converters append a token that they can't "
            "find, and close up holes in the range of ids.",
        )

    return Cause("id-mismatch", account, "special")


def _sureness(one: Subject, other: Subject, text: str) -> Confidence:
    """Run both again, and give one's tokens the ids that the other's vocabulary has for them."""
    if not one.definition or not other.definition:
        return "inferred"
    mine, theirs = (each.ids(text, add=each.adds) or [] for each in (one, other))
    renumbered = [one.definition.ids.get(other.definition.keys.get(each, b"")) for each in theirs]
    return sureness(proved=mine != theirs and renumbered == list(mine), observed=True)


def raw_bytes(region: Region) -> Cause | None:
    """One side falls back to bytes where the other gives up."""
    if any(one.has("byte") and other.has("unknown") for one, other in region.either_way):
        return Cause("byte-fallback", lambda: _bytes_account(region))
    return None


def _bytes_account(region: Region) -> Account:
    one, other = region.both

    def given(stretch: Stretch) -> str:
        kind = "the unknown token" if stretch.has("unknown") else "byte tokens" if stretch.has("byte") else "pieces"
        return f"{stretch.name} gives {kind} ({numbers(stretch.ids)})"

    return Account(
        sureness(proved=False, observed=region.is_shown),
        sentences(
            f"For the bytes {region.source[:12].hex(' ')}, {given(one)} and {given(other)}.", region.contrast("model")
        ),
        "Switch byte fallback on for both, and give the tokens <0x00> to <0xFF> the same ids.",
    )


def _by(shift: int) -> str:
    return f"{abs(shift):,} {'higher' if shift > 0 else 'lower'}"


def _shift_fix(reference: str, shifted: str, shift: int) -> str:
    action = f"Subtract {shift:,} from" if shift > 0 else f"Add {-shift:,} to"
    return f"{action} {shifted}'s ids to get {reference}'s, and map the special tokens one by one."
