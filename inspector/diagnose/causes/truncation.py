"""One side cuts its tokens off at a length, or pads them to one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from inspector.comparison.side import Side
from inspector.diagnose.causes.region import Cause, Evidence, Region, confidence_of
from inspector.diagnose.side_run import SideRun
from inspector.engines.base import Engine
from inspector.model.edits import UNLIMITED
from inspector.model.findings import Facts, Finding, Words
from inspector.model.text import Mask, count, readable
from inspector.model.wording import letter, quoted, sentences


@dataclass(frozen=True)
class Truncated(Facts):
    code = "truncation"
    side: int
    kept: int
    full_length: int
    at_end: bool
    is_saved: bool
    is_pasted: bool

    def words(self, sides: Sequence[int]) -> Words:
        short, full = map(letter, sides if self.side == sides[0] else sides[::-1])
        message = sentences(
            f"{short} keeps {'the first' if self.at_end else 'the last'} {count(self.kept, 'token')} and cuts off the "
            f"rest; {full} has {self.full_length:,}.",
            self.is_saved and "That length is saved in the tokenizer.",
            self.is_pasted and "If other windows hold the rest, scan them all beside their text.",
        )
        return message, _fix("truncation", self.side, sides, is_saved=self.is_saved)


@dataclass(frozen=True)
class Padded(Facts):
    code = "truncation"
    side: int
    length: int
    piece: bytes
    is_saved: bool

    def words(self, sides: Sequence[int]) -> Words:
        message = sentences(
            f"{letter(self.side)} pads to {self.length:,} tokens with {quoted(self.piece)}.",
            self.is_saved and "That setting is saved in the tokenizer.",
        )
        return message, _fix("padding", self.side, sides, is_saved=self.is_saved)


@dataclass(frozen=True)
class PadsBatches(Facts):
    code = "truncation"

    def words(self, sides: Sequence[int]) -> Words:
        first, second = map(letter, sides)
        message = (
            f"{second} pads the texts of a batch to the longest of them, and {first} does not. That setting is saved "
            "in the tokenizer, and a single text does not show it."
        )
        return message, _fix("padding", sides[1], sides, is_saved=True)


def batch_padding(sides: Sequence[Side], first: int, second: int) -> list[Finding]:
    one, other = (sides[index].setup() for index in (first, second))
    padding = other.as_json.get("padding") or {}
    if one.loaded.get("padding") == [] and padding.get("strategy") == "BatchLongest":
        return [PadsBatches().finding([first, second], "warning", kind="padding")]
    return []


def _fix(setting: str, side: int, sides: Sequence[int], *, is_saved: bool) -> str:
    reference, other = map(letter, sides)
    if side == sides[0]:
        return f"If {reference}'s {setting} is meant, give {other} the same. If not, make {other} the reference."
    if is_saved:
        return f"In {other}'s tokenizer.json, set {setting} to null, and give a length in each call instead."
    return f"Switch {setting} off in {other}."


def only_cut_off(
    one: SideRun, other: SideRun, added: tuple[Mask, Mask]
) -> tuple[Cause, int, int, tuple[int, int]] | None:
    """If truncation is all that differs. This goes by ids, since what a side keeps may occur twice in the text."""
    texts = [(run, np.flatnonzero(~mask)) for run, mask in zip((one, other), added, strict=True)]
    (short, kept), (full, whole) = sorted(texts, key=lambda text: len(text[1]))
    size, lost = len(kept), len(whole) - len(kept)
    for at_end, same, rest in ((True, whole[:size], whole[size:]), (False, whole[lost:], whole[:lost])):
        if short.saved_cut and short.saved_cut[1] != at_end:
            continue
        if lost and np.array_equal(short.tokens.ids[kept], full.tokens.ids[same]) and short.is_cut_off:
            cause = Cause("truncation", partial(_truncated, short, full, at_end=at_end), "cut-off")
            return cause, int(full.tokens.starts[rest[0]]), int(full.tokens.ends[rest[-1]]), (full.index, int(rest[0]))
    return None


def cut_off_here(region: Region) -> Cause | None:
    for short, full in region.either_way:
        (first, last), saved = short.run.text_range, short.run.saved_cut
        at_end = saved[1] if saved else short.high >= last
        if len(short.ids) >= len(full.ids) or not (short.high >= last if at_end else short.low <= first):
            continue
        kept = full.pieces[: len(short.ids)] if at_end else full.pieces[len(full.ids) - len(short.ids) :]
        lost = full.pieces[len(kept) :] if at_end else full.pieces[: len(full.ids) - len(kept)]
        is_cut_off = short.run.is_cut_off if at_end or saved or kept == short.pieces else False
        if is_cut_off is None:  # the side can't be asked
            is_cut_off = kept == short.pieces and any(map(str.isalnum, readable(b"".join(lost))))
        if is_cut_off:
            return Cause("truncation", partial(_truncated, short.run, full.run, at_end=at_end), "cut-off")
    return None


def _truncated(short: SideRun, full: SideRun, *, at_end: bool) -> Evidence:
    is_saved = bool(short.setup.loaded.get("truncation"))
    kept = min(short.saved_cut[0], len(short.tokens)) if short.saved_cut else len(short.tokens)  # it may pad too
    facts = Truncated(short.index, kept, len(full.tokens), at_end, is_saved, not short.side.is_encoding)
    return facts, confidence_of(proved=_agree_unlimited(short, full), observed=short.can_be_asked)


def padded(padder: SideRun, other: SideRun, at: int) -> Evidence:
    is_saved = padder.side.has_vocabulary
    facts = Padded(padder.index, len(padder.tokens), padder.entries[at].data, is_saved)
    return facts, confidence_of(proved=_agree_unlimited(padder, other), observed=is_saved)


def _agree_unlimited(limited: SideRun, other: SideRun) -> bool:
    if not (limited.setup.loaded.get("truncation") or limited.setup.loaded.get("padding")):
        return False
    outcomes = limited.side.ask(Engine.run_edited, UNLIMITED, [limited.text], False, limited.parses_special)
    return any(ids == other.ids_for(other.text) for ids, _ in outcomes or ())
