"""Causes that come after the model: markers, truncation and padding, and decoding."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from inspector.analysis.causes.numbering import renumbered_special
from inspector.analysis.causes.region import Account, Cause, Region, sureness
from inspector.analysis.subject import Subject
from inspector.analysis.wording import contrast, excerpt, pieces, quoted, sentences
from inspector.model.text import Mask, count, readable, shared_start

CLEAN_UP_FIX = (
    "The model's input is not affected. In transformers, set clean_up_tokenization_spaces=False. "
    "Where there is no such switch, as in llama.cpp, decode by joining the tokens' bytes."
)
_LIMITS_FIX = "Switch it off (no_truncation and no_padding, then save again), and set lengths in each call instead."


def added_tokens(one: Subject, other: Subject) -> tuple[Mask, Mask]:
    """Each side's inserted tokens. A stray id that stands where the other side has a marker is one too."""
    mine, theirs = one.tokens.inserted, other.tokens.inserted
    if len(mine) != len(theirs):
        return mine, theirs
    return mine | (theirs & (one.tokens.faults > 0)), theirs | (mine & (other.tokens.faults > 0))


def markers(one: Subject, other: Subject, added: tuple[Mask, Mask]) -> Iterator[tuple[Cause, Subject, int]]:
    """Each cause, with a token that shows it."""
    # A pad token may be a marker too, and then the two can't be told apart.
    pads = [pad for each in (one, other) if (pad := pad_id(each)) is not None]
    my_padding, their_padding = (
        mask & np.isin(each.tokens.ids, pads) for each, mask in zip((one, other), added, strict=True)
    )
    if my_padding.sum() != their_padding.sum() or my_padding[:1].any() != their_padding[:1].any():
        padder, padding = (one, my_padding) if my_padding.sum() > their_padding.sum() else (other, their_padding)
        is_left = padding[:2].all() or my_padding[:1].any() != their_padding[:1].any()
        at = int(np.flatnonzero(padding)[0 if is_left else -1])
        yield Cause("truncation", partial(_padding_account, one, other, padder, at), "padding"), padder, at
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
            cause = Cause("markers", partial(_markers_account, one, here, other, there, place))
            yield (cause, one, here[0]) if len(here) > len(there) else (cause, other, there[0])


def _same_marker(one: Subject, at: int, other: Subject, to: int) -> bool:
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


def pad_id(subject: Subject) -> int | None:
    """A side that doesn't tell is taken to pad with a marker that it adds three times."""
    distinct, times = np.unique(subject.tokens.ids[subject.tokens.inserted], return_counts=True)
    if not len(distinct):
        return None
    if subject.has_vocabulary:
        return subject.setup.pad_id
    return int(distinct[times.argmax()]) if times.max() >= 3 else None


def _markers_account(one: Subject, here: list[int], other: Subject, there: list[int], place: str) -> Account:
    def adds(subject: Subject, indexes: list[int]) -> str:
        return f"{subject.name} adds {pieces([subject.entries[at].data for at in indexes])}"

    text = one.text[:20]
    mine, theirs = ([each.ids(text, add=add) for add in (each.adds, not each.adds)] for each in (one, other))
    proved = None not in (*mine, *theirs) and mine[0] != theirs[0] and (mine[1] == theirs[0] or mine[0] == theirs[1])
    steps = (each.setup.loaded.get("post-processor") for each in (one, other))
    switches = f"Adding special tokens is on for {one.name if one.adds else other.name} alone."
    return Account(
        sureness(proved=proved, observed=one.has_vocabulary and other.has_vocabulary),
        sentences(
            f"{place.capitalize()} the text, {adds(one, here)} and {adds(other, there)}.",
            switches if one.adds != other.adds else contrast("post-processor", (one.name, other.name), *steps),
        ),
        "Add the markers that the model was trained with, in one place: the tokenizer, the template or your code.",
    )


def _padding_account(one: Subject, other: Subject, padder: Subject, at: int) -> Account:
    return Account(
        sureness(proved=_agree_unlimited(padder, other if padder is one else one), observed=padder.has_vocabulary),
        sentences(
            f"{padder.name} pads to {len(padder.tokens):,} tokens with {quoted(padder.entries[at].data)}.",
            "That setting is saved in the tokenizer." * padder.has_vocabulary,
        ),
        _LIMITS_FIX,
    )


def cut_short(one: Subject, other: Subject, added: tuple[Mask, Mask]) -> tuple[Cause, int, int, tuple[int, int]] | None:
    """Where truncation is all that differs. Spans can mislead here: what a side keeps may occur twice in the text."""
    texts = [(each, np.flatnonzero(~mask)) for each, mask in zip((one, other), added, strict=True)]
    (short, kept), (full, whole) = sorted(texts, key=lambda each: len(each[1]))
    size, lost = len(kept), len(whole) - len(kept)
    for at_end, same, rest in ((True, whole[:size], whole[size:]), (False, whole[lost:], whole[:lost])):
        if lost and np.array_equal(short.tokens.ids[kept], full.tokens.ids[same]) and short.is_cut_off:
            cause = Cause("truncation", partial(_truncation_account, short, full, at_end=at_end), "cut-off")
            return cause, int(full.tokens.starts[rest[0]]), int(full.tokens.ends[rest[-1]]), (full.index, int(rest[0]))
    return None


def truncation(region: Region) -> Cause | None:
    for short, full in region.either_way:
        first, last = short.subject.reach
        at_end = short.high >= last
        if len(short.ids) >= len(full.ids) or not (at_end or short.low <= first):
            continue
        kept = full.pieces[: len(short.ids)] if at_end else full.pieces[len(full.ids) - len(short.ids) :]
        lost = full.pieces[len(kept) :] if at_end else full.pieces[: len(full.ids) - len(kept)]
        is_cut_off = short.subject.is_cut_off if at_end or kept == short.pieces else False
        if is_cut_off or (
            is_cut_off is None and kept == short.pieces and any(map(str.isalnum, readable(b"".join(lost))))
        ):
            return Cause(
                "truncation", partial(_truncation_account, short.subject, full.subject, at_end=at_end), "cut-off"
            )
    return None


def _truncation_account(short: Subject, full: Subject, *, at_end: bool) -> Account:
    is_saved = bool(short.setup.loaded.get("truncation"))
    return Account(
        sureness(proved=_agree_unlimited(short, full), observed=short.is_live),
        sentences(
            f"{short.name} keeps {'the first' if at_end else 'the last'} {count(len(short.tokens), 'token')} and "
            f"cuts off the rest; {full.name} has {len(full.tokens):,}.",
            "That length is saved in the tokenizer." * is_saved,
        ),
        _LIMITS_FIX if is_saved else f"Raise the length limit of {short.name}, or cut both sides at the same length.",
    )


def _agree_unlimited(limited: Subject, other: Subject) -> bool:
    variants = limited.ask("variants", "truncation", [limited.text], limited.parses) or {}
    return any(ids == [other.ids(other.text)] for ids in variants.values())


def decoding(one: Subject, other: Subject) -> Cause | None:
    """For sides with the same ids."""
    first, second = one.side.decoded, other.side.decoded
    if first is None or second is None or first == second or one.lane.is_pasted or other.lane.is_pasted:
        return None
    at = shared_start(first, second)
    shorter = one if len(first) < len(second) else other
    is_spacing = first.replace(" ", "") == second.replace(" ", "")
    tidies = is_spacing and max(first, second, key=len).startswith((" .", " ,", " !", " ?", " '", " n't"), at)

    def account() -> Account:
        steps = (each.setup.loaded.get("decoder") for each in (one, other))
        return Account(
            "observed",
            sentences(
                f"The ids are the same, but {one.name} decodes them to {excerpt(first, at)} and {other.name} to "
                f"{excerpt(second, at)}.",
                f"{shorter.name} removes the space before punctuation." * tidies,
                contrast("decoder", (one.name, other.name), *steps),
            ),
            CLEAN_UP_FIX if tidies else f"Give {other.name} the decoder of {one.name}.",
        )

    return Cause("decoding", account)


def first_decoding_difference(one: Subject, other: Subject) -> list[int] | None:
    """Its span in the text, where a side decodes to the text up to there."""
    first, second = one.side.decoded or "", other.side.decoded or ""
    before = first[: shared_start(first, second)]
    if not one.text.startswith(before):
        return None
    return [len(before.encode()), len(one.text[: len(before) + 1].encode())]
