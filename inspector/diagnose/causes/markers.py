"""The sides add different tokens around the text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from inspector.diagnose.causes.contrast import Contrast
from inspector.diagnose.causes.numbering import renumbered_special
from inspector.diagnose.causes.region import Cause, Evidence, confidence_of
from inspector.diagnose.causes.truncation import padded
from inspector.diagnose.side_run import SideRun
from inspector.model.findings import Facts, Words
from inspector.model.text import Mask
from inspector.model.tokens import Tokens
from inspector.model.wording import letter, pieces, sentences


@dataclass(frozen=True)
class OtherMarkers(Facts):
    code = "markers"
    place: str  # before, inside, after or around
    one: list[bytes]
    other: list[bytes]
    switches: tuple[bool, bool] = (False, False)  # whether each side was asked to add special tokens
    post_processors: Contrast | None = None
    is_pasted: bool = False  # whether a side is ids that were made elsewhere

    def words(self, sides: Sequence[int]) -> Words:
        first, second = map(letter, sides)
        adds = (
            f"{self.place.capitalize()} the text, {first} adds {pieces(self.one)} and {second} adds "
            f"{pieces(self.other)}."
        )
        if self.is_pasted and not any(self.switches):
            return adds, "If the ids were made with special tokens added, give --add-special."
        if self.switches[0] != self.switches[1]:
            alone = f"Adding special tokens is on for {first if self.switches[0] else second} alone."
            return f"{adds} {alone}", f"Set add_special={str(self.switches[0]).lower()} on {second}."
        if self.post_processors and self.post_processors.setup.has_json and (why := self.post_processors.words(sides)):
            return sentences(adds, why), self.post_processors.fix(sides)
        return (
            sentences(adds, self.post_processors and self.post_processors.words(sides)),
            f"Have {second} add what {first} adds: see post_processor in a tokenizer.json, or add_bos_token and "
            "add_eos_token in a config or a GGUF.",
        )


def added_tokens(one: SideRun, other: SideRun) -> tuple[Mask, Mask]:
    """Each side's inserted tokens. An id that is not in the text counts too, if the other side has a marker there."""
    mine, theirs = one.tokens.inserted, other.tokens.inserted
    if len(mine) != len(theirs):
        return mine, theirs
    return mine | (theirs & (one.tokens.faults > 0)), theirs | (mine & (other.tokens.faults > 0))


def other_markers(one: SideRun, other: SideRun, added: tuple[Mask, Mask]) -> Iterator[tuple[Cause, SideRun, int]]:
    """Each cause, with a token that shows it."""
    # A pad token may be a marker too, and then the two can't be told apart.
    pads = [pad for each in (one, other) if (pad := pad_id(each)) is not None]
    my_padding, their_padding = (
        mask & np.isin(each.tokens.ids, pads) for each, mask in zip((one, other), added, strict=True)
    )
    differs = my_padding.sum() != their_padding.sum() or my_padding[:1].any() != their_padding[:1].any()
    # Sides that pad to the same length need more or less padding if some other fault changes the number of tokens.
    if differs and ((~my_padding).sum() == (~their_padding).sum() or not _pad_alike(one, other, pads)):
        padder, padding = (one, my_padding) if my_padding.sum() > their_padding.sum() else (other, their_padding)
        is_left = padding[:2].all() or my_padding[:1].any() != their_padding[:1].any()
        at = int(np.flatnonzero(padding)[0 if is_left else -1])
        yield Cause("truncation", partial(padded, padder, other if padder is one else one, at), "padding"), padder, at
    has_text = not added[0].all() and not added[1].all()
    mine = _by_place(added[0], my_padding, has_text=has_text)
    theirs = _by_place(added[1], their_padding, has_text=has_text)
    for place in mine:
        here, there = mine[place], theirs[place]
        if one.tokens.ids[here].tolist() == other.tokens.ids[there].tolist():
            continue
        pairs = list(zip(here, there, strict=False))
        if len(here) == len(there) and all(_same_marker(one, at, other, to) for at, to in pairs):
            at, to = next((at, to) for at, to in pairs if one.tokens.ids[at] != other.tokens.ids[to])
            data = one.entries[at].data or other.entries[to].data
            yield (
                renumbered_special(one, other, data, (int(one.tokens.ids[at]), int(other.tokens.ids[to])), ""),
                one,
                at,
            )
        else:
            cause = Cause("markers", partial(_evidence, one, here, other, there, place))
            yield (cause, one, here[0]) if len(here) > len(there) else (cause, other, there[0])


def _same_marker(one: SideRun, at: int, other: SideRun, to: int) -> bool:
    return one.entries[at].data == other.entries[to].data or bool(one.tokens.faults[at] or other.tokens.faults[to])


def _by_place(added: Mask, padding: Mask, *, has_text: bool) -> dict[str, list[int]]:
    """The indexes of a side's markers."""
    indexes = np.flatnonzero(added & ~padding).tolist()
    if not has_text:
        return {"around": indexes}
    first, last = np.flatnonzero(~added)[[0, -1]]
    return {
        "before": [at for at in indexes if at < first],
        "inside": [at for at in indexes if first < at < last],
        "after": [at for at in indexes if at > last],
    }


def pad_id(run: SideRun) -> int | None:
    """The id that it pads with. If it shows only ids, a marker that it adds three times is taken to be padding."""
    if not run.tokens.inserted.any():
        return None
    if run.side.has_vocabulary:
        return run.setup.pad_id
    tokens = _most_padded(run)
    distinct, times = np.unique(tokens.ids[tokens.inserted], return_counts=True)
    return int(distinct[times.argmax()]) if times.max() >= 3 else None


def _most_padded(run: SideRun) -> Tokens:
    """Its tokens for the shortest of texts, or for this text if it can't be asked."""
    tokens = run.cached("shortest", partial(run.tokens_for, "a", run.settings))
    return run.tokens if tokens is None or tokens.inserted.sum() < run.tokens.inserted.sum() else tokens


def _pad_alike(one: SideRun, other: SideRun, pads: list[int]) -> bool:
    """Whether both pad, to the same length and at the same end."""
    mine, theirs = (tokens.inserted & np.isin(tokens.ids, pads) for tokens in map(_most_padded, (one, other)))
    return bool(len(mine) == len(theirs) and mine.any() and theirs.any() and mine[0] == theirs[0])


def _evidence(one: SideRun, here: list[int], other: SideRun, there: list[int], place: str) -> Evidence:
    text = one.text[:20]
    mine, theirs = (
        [run.ids_for(text, add=add) for add in (run.adds_special, not run.adds_special)] for run in (one, other)
    )
    proved = None not in (*mine, *theirs) and mine[0] != theirs[0] and (mine[1] == theirs[0] or mine[0] == theirs[1])
    facts = OtherMarkers(
        place,
        [one.entries[at].data for at in here],
        [other.entries[at].data for at in there],
        (one.adds_special, other.adds_special),
        Contrast.of("post-processor", one, other),
        not (one.side.is_encoding and other.side.is_encoding),
    )
    return facts, confidence_of(proved=proved, observed=one.side.has_vocabulary and other.side.has_vocabulary)
