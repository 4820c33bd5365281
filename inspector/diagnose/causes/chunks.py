"""The sides cut the same text differently. Was the model given other chunks, or did it cut the same one otherwise?

In BPE and Unigram, a chunk's edge changes nothing unless a token would have crossed it. So where both sides show
their chunks, a crossing decides. A side that hides them is compared with its own model, replayed on the other's
chunks. One that hides its model too is tried on look-alike texts.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

from inspector.diagnose.causes import look_alikes
from inspector.diagnose.causes.contrast import Contrast
from inspector.diagnose.causes.models import segmentation, tie
from inspector.diagnose.causes.region import Cause, Evidence, Excerpt, Region, SideTokens, confidence_of
from inspector.diagnose.causes.spelling import normalization
from inspector.diagnose.causes.unicode_tables import other_classes
from inspector.diagnose.causes.variants import AgreeingSettings, agreeing_settings
from inspector.diagnose.side_run import SideRun
from inspector.engines.base import Engine
from inspector.model.definition import for_tokenizers
from inspector.model.findings import Facts, Words
from inspector.model.wording import letter, pieces, quoted, sentences


@dataclass(frozen=True)
class OtherChunks(Facts):
    code = "pre-tokenization"
    text: str
    given: list[tuple[Excerpt, list[bytes] | None]]  # each side's tokens, and its chunks if it shows them
    pre_tokenizers: Contrast
    agreeing: AgreeingSettings | None
    swapped: tuple[int, int] | None  # two sides, if the first's model gives the second's tokens from its chunks

    @property
    def root(self) -> str | None:
        return self.pre_tokenizers.root

    def words(self, sides: Sequence[int]) -> Words:
        one, other = (
            f"{part.name} gives the tokens {part}"
            if chunks is None
            else f"{part.name} gives its model {pieces(chunks)}"
            for part, chunks in self.given
        )
        why, fix = self.pre_tokenizers.words(sides), self.pre_tokenizers.fix(sides)
        steps = self.pre_tokenizers.one
        if steps and steps == self.pre_tokenizers.other and steps[0].pattern is not None:
            why = "Both hold the same pattern, so their regex engines read it differently."
            if not self.pre_tokenizers.setup.has_json or for_tokenizers(steps[0].pattern) == steps[0].pattern:
                fix = f"Rewrite {letter(sides[1])}'s pattern for its regex engine. Check $, \\s and a + after {{m,n}}."
        proof = None
        if self.agreeing:
            proof, fix = self.agreeing.proof, self.agreeing.fix(sides) or fix
        elif self.swapped:
            changed, shown = map(letter, self.swapped)
            proof = f"Given {shown}'s chunks, {changed}'s model gives {shown}'s tokens."
        return sentences(f"At {quoted(self.text)}, {one} and {other}.", why, proof), fix


def other_cuts(region: Region) -> Cause | None:
    if any(each.has("unknown") for each in region.both):
        return _around_unknown(region)
    if _has_crossing(region):
        return _pre_tokenization(region)
    if cause := tie(region):
        return cause
    is_split = _is_split_otherwise(region)
    if is_split is None:
        return other_classes(region)
    return _pre_tokenization(region) if is_split else segmentation(region)


def _around_unknown(region: Region) -> Cause | None:
    """An unknown token has no bytes to measure by, so the chunks are compared by their places in the text."""
    for blind, seeing in region.either_way:
        spelled = seeing.spelled
        hides_normalizer = blind.has("unknown") and not blind.side.shows_normalizer
        if hides_normalizer and not seeing.has("unknown") and spelled.strip() != region.source.strip():
            return normalization(region, *(spelled if each is seeing else region.source for each in region.both))
    if not region.has_both_vocabularies and not all(part.ids for part in region.both):
        return None  # bare ids don't say which text an extra unknown token stands for
    one, other = (_chunk_places(each) for each in region.both)
    if one is None or other is None:
        return segmentation(region)
    if (one - other) & _covered(region.other) or (other - one) & _covered(region.one):
        return _pre_tokenization(region)
    return segmentation(region)


def _chunk_places(part: SideTokens) -> set[int] | None:
    starts, tokens = part.run.chunk_starts, part.run.tokens
    if starts is None:
        return None
    return {int(tokens.starts[at]) for at in range(part.low + 1, part.high) if starts[at]}


def _covered(part: SideTokens) -> set[int]:
    """The places where a chunk's edge would have changed its tokens."""
    tokens, everywhere = part.run.tokens, part.run.notation.marks_words
    spans = zip(tokens.starts[part.low : part.high], tokens.ends[part.low : part.high], strict=True)
    return {place for start, end in spans for place in range(start if everywhere else start + 1, end)}


def _has_crossing(region: Region) -> bool:
    one, other = (each.chunk_edges for each in region.both)
    if region.one.run.notation.marks_words and one is not None and other is not None:
        return one != other  # such pieces change with their position in a word
    return any((shown.chunk_edges or set()) - set(crosser.edges) for shown, crosser in region.either_way)


def _is_split_otherwise(region: Region) -> bool | None:
    """Whether the chunks differ, where no token is seen to cross a chunk's edge. None if we can't tell."""
    shown = [each for each in region.both if each.chunk_edges is not None]
    if len(shown) == 2:
        # An edge that no token crosses can matter only to whole-word lookup.
        return any(
            whole.chunks()[0] == whole.pieces != other.chunks()[0]
            and other.run.model_pieces(whole.pieces) == whole.pieces
            for whole, other in region.either_way
            if len(whole.pieces) == 1
        )
    known, hidden = region.both if (shown or [region.one])[0] is region.one else region.both[::-1]
    if not known.run.model:
        known, hidden = hidden, known
    chunks, before = known.chunks()
    own = _edges(hidden.run, chunks, before, hidden)
    if own is not None and shown:
        return own != hidden.edges and hidden.pieces != chunks
    if own is not None:
        looks_up = any(each.pieces == chunks and own != each.edges for each in region.both)
        return own == _edges(known.run, chunks, before, known) and not looks_up
    return _seems_split(region, known, hidden) if known.run.model else None


def _edges(run: SideRun, chunks: list[bytes], before: int, part: SideTokens) -> list[int] | None:
    """Where a side's model cuts the chunks, as offsets in `part`, which starts `before` bytes into the chunks."""
    cut = run.model_pieces(chunks)
    if cut is None and run.model:
        merged = [run.model.merge(chunk) for chunk in chunks]
        cut = None if None in merged else [node.key for nodes in merged for node in nodes or ()]
    return None if cut is None else _within(cut, before, part)


def _within(cut: Sequence[bytes], before: int, part: SideTokens) -> list[int]:
    return [edge for edge in accumulate(map(len, cut), initial=-before) if 0 <= edge <= part.edges[-1]]


def _seems_split(region: Region, known: SideTokens, hidden: SideTokens) -> bool | None:
    """For a side that hides both its chunks and its model."""
    chunks, before = known.chunks()
    if known.chunk_edges is None and _edges(known.run, chunks, before, known) == hidden.edges:
        return True  # it is the known side that splits here
    merged = known.run.model.merge(known.spelled) if known.run.model and known.pieces == chunks else None
    if merged and [node.key for node in merged] == hidden.pieces:
        return False  # it lacks only whole-word lookup
    if hidden.run.can_be_asked:
        return look_alikes.is_split(region, known, hidden)

    # It can't be asked, so see whether a pattern could make its cuts, and whether it crosses such places elsewhere.
    spelled, whole = hidden.spelled, b"".join(chunks)
    likely = [edge for edge in hidden.edges[1:-1] if _may_split(*_classes(spelled, edge))]
    edges = sorted({0, *accumulate(map(len, chunks)), *(before + edge for edge in likely)})
    new = [edge for edge in likely if edge not in known.edges]
    split = [whole[start:end] for start, end in pairwise(edges)]
    if not new or _edges(known.run, split, before, known) not in (hidden.edges, None):
        return False
    classes = _classes(spelled, new[0])
    if classes[0] == classes[1]:
        return bool(known.run.setup.loaded.get("pre-tokenizer")) and not known.run.notation.space
    return classes not in hidden.run.cached("crossed", partial(_crossed_classes, hidden.run))


def _crossed_classes(run: SideRun) -> set[tuple[str, str]]:
    return {_classes(entry.data, at) for entry in run.tokens.entries.values() for at in range(1, len(entry.data))}


def _classes(data: bytes, edge: int) -> tuple[str, str]:
    """The classes of the characters before and after an edge. Both are empty inside a character."""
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


def _pre_tokenization(region: Region) -> Cause:
    return other_classes(region) or Cause("pre-tokenization", partial(_evidence, region))


def _evidence(region: Region) -> Evidence:
    given = [
        (part.excerpt, None if part.chunk_edges is None or part.has("unknown") else part.chunks()[0])
        for part in region.both
    ]
    swaps = (
        (changed.run.index, shown.run.index)
        for shown, changed in region.either_way
        if shown.chunk_edges is not None and _takes_chunks(changed, shown)
    )
    swapped, agreeing = next(swaps, None), agreeing_settings(region)
    facts = OtherChunks(region.text, given, region.contrast("pre-tokenizer"), agreeing, swapped)
    is_seen = all(part.chunk_edges is not None for part in region.both)
    return facts, confidence_of(proved=bool(swapped or agreeing), observed=is_seen)


def _takes_chunks(changed: SideTokens, shown: SideTokens) -> bool:
    """Whether one side's real model, given the other's chunks, gives the other's ids."""
    chunks, _ = shown.chunks()
    given, wanted = changed.side.ask(Engine.run_model, chunks), shown.side.ask(Engine.run_model, chunks)
    if given is None or shown.has("unknown"):
        return False
    ids = [each for chunk in given for each in chunk]
    return (
        given == wanted
        if wanted is not None
        else any(ids[at : at + len(shown.ids)] == shown.ids for at in range(len(ids)))
    )
