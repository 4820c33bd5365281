"""Check a training row's labels: that they line up with its ids, train on each reply's end, and skip the padding."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from inspector.comparison.side import Side
from inspector.diagnose.checks.detector import CannotRun, Detector
from inspector.diagnose.side_run import SideRun
from inspector.model.findings import Facts, Finding, Words
from inspector.model.pasted_ids import IGNORED_LABEL, TrainingRow
from inspector.model.text import Mask, count
from inspector.model.wording import each_of

Kind = Literal["length", "shifted", "other-ids", "nothing", "padding", "masked-end", "no-end"]


class Markers(NamedTuple):
    """The ids that may end a reply, and the one that pads."""

    ends: Collection[int]
    pad: int | None

    @classmethod
    def of(cls, side: Side) -> "Markers":
        """If its files name no roles, any special token may be the end."""
        roles = side.setup().roles
        special = [token.id for token in side.load().special_tokens if "special" in token.flags]
        pad = roles.tokens["pad"].id if roles and "pad" in roles.tokens else None
        return cls(sorted(roles.stop_ids) if roles and roles.stop_ids else special, pad)


@dataclass(frozen=True)
class BadLabels(Facts):
    code = "loss-mask"
    kind: Kind
    at: int  # the index of the first token concerned
    places: int = 1
    is_padded: bool = False

    def words(self, sides: Sequence[int]) -> Words:
        what, fix = self.explained
        return f"{each_of(sides)} {what}", fix

    @property
    def explained(self) -> tuple[str, str]:
        """What the row does, as the rest of a sentence, and the fix."""
        token = f"token {self.at:,}"
        match self.kind:
            case "length":
                return (
                    "has labels or an attention mask of another length than its ids.",
                    "Truncate and pad them all alike.",
                )
            case "shifted":
                fix = "Make the labels a copy of the ids. The models of transformers shift them themselves."
                return "has labels that are its ids shifted by one, so they would be shifted twice.", fix
            case "other-ids":
                what = f"has {count(self.places, 'label')} unlike the id in that place, first at {token}."
                return what, "Make each label either its id or -100."
            case "nothing":
                fix = "Check how the reply is found, and that truncation did not cut it off."
                return "trains on nothing: every label is -100.", fix
            case "padding":
                what = f"trains on {count(self.places, 'padding token')}, from {token} on."
                return what, "Set the labels to -100 wherever the attention mask is 0."
            case "masked-end":
                return (
                    f"masks the end marker of a reply, at {token}, so the model doesn't learn to stop there.",
                    "Mask padding by the attention mask, not by its id, or pad with another token than the end token."
                    if self.is_padded
                    else "Give that marker its id as its label, and check where your code takes a reply to end.",
                )
        return (
            "trains on no end marker, so the model doesn't learn to stop.",
            "End each reply with it, and give it a label.",
        )


def label_faults(row: TrainingRow, markers: Markers) -> Iterator[BadLabels]:
    ids, labels = np.array(row.ids, np.int64), np.array(row.labels, np.int64)
    if len(labels) != len(ids) or (row.attention_mask is not None and len(row.attention_mask) != len(ids)):
        yield BadLabels("length", 0)
        return
    trained = labels != IGNORED_LABEL
    if not trained.any():
        yield BadLabels("nothing", 0)
        return
    if len(wrong := np.flatnonzero(trained & (labels != ids))):
        is_shifted = any(((labels == np.roll(ids, by)) | ~trained)[1:-1].all() for by in (-1, 1)) and len(ids) > 2
        yield BadLabels("shifted" if is_shifted else "other-ids", int(wrong[0]), len(wrong))
        return

    is_end, padding = np.isin(ids, list(markers.ends)), _padding(row, markers)
    if len(padded := np.flatnonzero(trained & padding)):
        yield BadLabels("padding", int(padded[0]), len(padded))
    # A reply's end comes right after its last trained token, unless one of the last two is an end already.
    has_ended = is_end & trained
    has_ended[1:] |= has_ended[:-1].copy()
    masked = 1 + np.flatnonzero(trained[:-1] & ~has_ended[:-1] & ~trained[1:] & is_end[1:])
    if len(masked := masked[~padding[masked]]):
        yield BadLabels("masked-end", int(masked[0]), len(masked), bool(padding.any()))
    elif markers.ends and not (is_end & trained & ~padding).any():
        yield BadLabels("no-end", int(np.flatnonzero(trained)[-1]))


def _padding(row: TrainingRow, markers: Markers) -> Mask:
    """With no attention mask, padding is the pad token at either end.

    Of a closing run of end tokens, the first is real.
    """
    if row.attention_mask is not None:
        return ~np.array(row.attention_mask, bool)
    is_pad = np.array(row.ids) == markers.pad
    closing = np.logical_and.accumulate(is_pad[::-1])[::-1]
    opening = np.logical_and.accumulate(is_pad)
    if markers.pad in markers.ends:
        closing[np.argmax(closing)] = False
        opening[max(opening.sum() - 1, 0)] = False  # it may be the start token too
    padding: Mask = opening | closing
    return padding


def loses_its_end(row: TrainingRow, markers: Markers, length: int) -> bool:
    """Whether cutting the row off at that length drops its last trained end marker, and leaves a reply open."""
    trained = row.trained or [1] * len(row.ids)
    ends = [at for at, token_id in enumerate(row.ids) if trained[at] and token_id in markers.ends]
    kept = [at for at in ends if at < length]
    is_open = not kept or any(trained[kept[-1] + 2 : length])
    return bool(ends) and ends[-1] >= length and is_open


def loss_mask(run: SideRun) -> Iterator[Finding]:
    if not (row := run.side.training_row) or not run.reader:
        raise CannotRun("no side here has its vocabulary")
    run.seen["loss-mask"] = f"on {count(len(row.ids), 'token')}"
    for facts in label_faults(row, Markers.of(run.reader)):
        span = run.span_of(facts.at) if facts.at < len(run.tokens) else None
        yield facts.finding([run.index], span=span, count=facts.places, kind=facts.kind)


DETECTORS = [Detector("loss-mask", loss_mask, lambda run: bool(run.side.training_row))]
