"""The sides cut the same text differently. Was the model given other chunks, or did it cut the same one otherwise?

In BPE and Unigram, a chunk's edge changes nothing unless a token would have crossed it. So where both sides show
their chunks, a crossing decides. A side that hides them is compared with its own model, replayed on the other's
chunks. One that hides its model too is judged by where it cuts, and tried on look-alike texts.
"""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate, pairwise, product

from inspector.analysis.causes.models import segmentation, tie
from inspector.analysis.causes.recent_characters import newer_unicode
from inspector.analysis.causes.region import Account, Cause, Region, Stretch, sureness
from inspector.analysis.causes.spelling import normalization
from inspector.analysis.causes.variants import agreeing_settings, setting_fix
from inspector.analysis.subject import Subject
from inspector.analysis.wording import pieces, quoted, sentences
from inspector.model.definition import pattern_step
from inspector.model.text import whole_characters

_LOOK_ALIKES = {"Ll": "etas", "Lu": "TASI", "Nd": "0125", "P": ".-=)"}


def other_cuts(region: Region) -> Cause | None:
    if any(each.has("unknown") for each in region.both):
        return _around_unknown(region)
    if _has_crossing(region):
        return _pre_tokenization(region)
    if cause := tie(region):
        return cause
    is_split = _is_split_otherwise(region)
    return None if is_split is None else _pre_tokenization(region) if is_split else segmentation(region)


def _around_unknown(region: Region) -> Cause:
    """An unknown token spells nothing to measure by, so the chunks are compared by their places in the text."""
    for blind, seeing in region.either_way:
        spelled = b"".join(seeing.pieces)
        hides_normalizer = blind.has("unknown") and not blind.subject.shows_normalizer
        if hides_normalizer and not seeing.has("unknown") and spelled.strip() != region.source.strip():
            return normalization(region, *(spelled if each is seeing else region.source for each in region.both))
    one, other = (_chunk_places(each) for each in region.both)
    if one is not None and other is not None and any(
        places - others and (places - others) & _covered(stretch) for places, others, stretch in
        ((one, other, region.other), (other, one, region.one))
    ):  # fmt: skip
        return _pre_tokenization(region)
    return segmentation(region)


def _chunk_places(stretch: Stretch) -> set[int] | None:
    starts, tokens = stretch.subject.chunk_starts, stretch.subject.tokens
    if starts is None:
        return None
    return {int(tokens.starts[at]) for at in range(stretch.low + 1, stretch.high) if starts[at]}


def _covered(stretch: Stretch) -> set[int]:
    """The places where a chunk's edge would have changed its tokens."""
    tokens, everywhere = stretch.subject.tokens, stretch.subject.notation.marks_words
    spans = zip(tokens.starts[stretch.low : stretch.high], tokens.ends[stretch.low : stretch.high], strict=True)
    return {place for start, end in spans for place in range(start + (not everywhere), end)}


def _has_crossing(region: Region) -> bool:
    one, other = (each.chunk_edges for each in region.both)
    if region.one.subject.notation.marks_words and one is not None and other is not None:
        return one != other  # a piece says where it stands in its word
    return any((shown.chunk_edges or set()) - set(crosser.edges) for shown, crosser in region.either_way)


def _is_split_otherwise(region: Region) -> bool | None:
    """Where no token is seen to cross a chunk's edge. None if there is no telling."""
    shown = [each for each in region.both if each.chunk_edges is not None]
    if len(shown) == 2:
        # Only whole-word lookup can feel an edge that no token crosses.
        return any(
            whole.chunks()[0] == whole.pieces != other.chunks()[0] and other.subject.cut(whole.pieces) == whole.pieces
            for whole, other in region.either_way
            if len(whole.pieces) == 1
        )
    known, hidden = region.both if (shown or [region.one])[0] is region.one else region.both[::-1]
    if not known.subject.replay:
        known, hidden = hidden, known
    chunks, before = known.chunks()
    own = _edges(hidden.subject, chunks, before, hidden)
    if own is not None and shown:
        return own != hidden.edges and hidden.pieces != chunks
    if own is not None:
        looks_up = any(each.pieces == chunks and own != each.edges for each in region.both)
        return own == _edges(known.subject, chunks, before, known) and not looks_up
    return _seems_split(region, known, hidden) if known.subject.replay else None


def _edges(subject: Subject, chunks: list[bytes], before: int, stretch: Stretch) -> list[int] | None:
    """Where a side's model cuts the chunks, within the stretch that starts `before` bytes in."""
    cut = subject.cut(chunks)
    if cut is None and subject.replay:
        merged = [subject.replay.merge(chunk) for chunk in chunks]
        cut = None if None in merged else [node.key for nodes in merged for node in nodes or ()]
    return None if cut is None else _within(cut, before, stretch)


def _within(cut: Sequence[bytes], before: int, stretch: Stretch) -> list[int]:
    return [edge for edge in accumulate(map(len, cut), initial=-before) if 0 <= edge <= stretch.edges[-1]]


def _seems_split(region: Region, known: Stretch, hidden: Stretch) -> bool:
    """Whether a pattern could have made the hidden side's cuts, and it makes such cuts as a rule."""
    chunks, before = known.chunks()
    if known.chunk_edges is None and _edges(known.subject, chunks, before, known) == hidden.edges:
        return True  # it is the known side that splits here
    spelled, whole = b"".join(hidden.pieces), b"".join(chunks)
    likely = [edge for edge in hidden.edges[1:-1] if _may_split(*_classes(spelled, edge))]
    edges = sorted({0, *accumulate(map(len, chunks)), *(before + edge for edge in likely)})
    new = [edge for edge in likely if edge not in known.edges]
    split = [whole[start:end] for start, end in pairwise(edges)]
    if not new or _edges(known.subject, split, before, known) not in (hidden.edges, None):
        return False
    left, right = _classes(spelled, new[0])
    return hidden.subject.recall(("splits", left, right), lambda: _splits_as_a_rule(region, known, hidden, new[0]))


def _classes(data: bytes, edge: int) -> tuple[str, str]:
    """The kinds of character on either hand of an edge. Both are empty inside a character."""
    if data[edge] & 0xC0 == 0x80:
        return "", ""
    before, after = data[max(edge - 4, 0) : edge].decode(errors="ignore"), data[edge : edge + 4].decode(errors="ignore")
    return _class(before[-1:]), _class(after[:1])


def _class(character: str) -> str:
    category = unicodedata.category(character) if character else ""
    return character if character.isspace() else "P" if category[:1] in ("P", "S") else category


def _may_split(left: str, right: str) -> bool:
    """No pattern cuts inside a character, or between two letters but at a change of case."""
    return bool(left and right) and (left[0] + right[0] != "LL" or right == "Lu" != left)


def _splits_as_a_rule(region: Region, known: Stretch, hidden: Stretch, edge: int) -> bool:
    classes = _classes(b"".join(hidden.pieces), edge)
    place = int(hidden.subject.tokens.starts[hidden.low + hidden.edges.index(edge)])
    head = whole_characters(region.data, min(region.context[0], place), place)
    tail = whole_characters(region.data, place, region.context[1])
    tried = crossed = 0
    for left, right in product(
        *(_LOOK_ALIKES.get(kind, own) for kind, own in zip(classes, (head[-1:], tail[:1]), strict=True))
    ):
        text, at = head[:-1] + left + right + tail[1:], len((head[:-1] + left).encode())
        mine, theirs = known.subject.run(text), hidden.subject.run(text)
        if text != head + tail and mine is not None and theirs is not None and at not in mine.ends:
            tried, crossed = tried + 1, crossed + (at not in theirs.ends)
    if tried:
        return 3 * crossed <= tried
    if classes[0] != classes[1]:  # with no experiment, see whether it crosses such an edge elsewhere in the text
        spelled = (entry.data for entry in hidden.subject.tokens.entries.values())
        return not any(_classes(data, at) == classes for data in spelled for at in range(1, len(data)))
    return bool(known.subject.setup.loaded.get("pre-tokenizer")) and not known.subject.notation.space


def _pre_tokenization(region: Region) -> Cause:
    return newer_unicode(region) or Cause("pre-tokenization", lambda: _account(region))


def _account(region: Region) -> Account:
    one, other = region.both
    is_seen = one.chunk_edges is not None and other.chunk_edges is not None

    def does(stretch: Stretch) -> str:
        if stretch.chunk_edges is None or stretch.has("unknown"):
            return f"{stretch.name} gives the tokens {stretch}"
        return f"{stretch.name} gives its model {pieces(stretch.chunks()[0])}"

    swapped = next(
        (
            f"Given {shown.name}'s chunks, {changed.name}'s model gives {shown.name}'s tokens."
            for shown, changed in region.either_way
            if shown.chunk_edges is not None and _takes_chunks(changed, shown)
        ),
        None,
    )
    changeable, settings = agreeing_settings(region)
    steps = [each.subject.setup.loaded.get("pre-tokenizer") or [""] for each in region.both]
    same_pattern = steps[0] == steps[1] and steps[0][0].startswith(pattern_step(""))
    if settings:
        fix = setting_fix(changeable, settings)
    elif same_pattern:
        fix = f"Rewrite {other.name}'s pattern for its regex engine. A + after {{m,n}}, $ and Unicode versions differ."
    else:
        fix = f"Give {other.name} the pre-tokenizer of {one.name}."
    return Account(
        sureness(proved=bool(swapped or settings), observed=is_seen),
        sentences(
            f"At {quoted(region.text)}, {does(one)} and {does(other)}.",
            "Both hold the same pattern, so their regex engines read it differently."
            if same_pattern
            else region.contrast("pre-tokenizer"),
            f"With {settings[0]}, {changeable} agrees." if settings else swapped,
        ),
        fix,
    )


def _takes_chunks(changed: Stretch, shown: Stretch) -> bool:
    """Whether one side's real model, given the other's chunks, gives the other's ids."""
    chunks, _ = shown.chunks()
    given, wanted = changed.subject.ask("cut", chunks), shown.subject.ask("cut", chunks)
    if given is None or shown.has("unknown"):
        return False
    ids = [each for chunk in given for each in chunk]
    return (
        given == wanted
        if wanted is not None
        else any(ids[at : at + len(shown.ids)] == shown.ids for at in range(len(ids)))
    )
