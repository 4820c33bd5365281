"""Causes inside the model: its pieces, merges, scores and whole-word lookup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

from inspector.diagnose.causes.contrast import Contrast
from inspector.diagnose.causes.region import Cause, Evidence, Excerpt, Region, SideTokens, confidence_of
from inspector.diagnose.causes.variants import AgreeingSettings, agreeing_settings
from inspector.model.findings import Facts, Words
from inspector.model.wording import and_others, letter, quoted, sentences
from inspector.vocabulary.merging import Node

_ROUNDING = 1e-4  # scores are float32
_DRIFT = 0.02  # the further error from summing them in float32 over a long text


@dataclass(frozen=True)
class Tie(Facts):
    code = "tie"
    text: str
    one: Excerpt
    other: Excerpt
    score: float

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"{self.one.name} cuts {quoted(self.text)} as {self.one} and {self.other.name} as {self.other}. Both paths "
            f"score {self.score:.3f}, so rounding and the order of search decide.",
            "Neither is wrong. Where the ids must be equal, use one library in training and in serving.",
        )


@dataclass(frozen=True)
class ModelDifference:
    """What in the two models makes them cut a chunk differently. The fields after `kind` are set as it needs."""

    kind: str = ""  # piece, lookup, merge, score or order; empty if we can't tell
    owner: int = 0  # the side that has the piece, the lookup or the merge
    pieces: Sequence[bytes] = ()  # the piece, or the merge's two parts
    scores: Sequence[float] = ()
    next_merges: Sequence[tuple[int, Sequence[bytes]]] = ()  # each side's first merge that the other doesn't make
    is_seen: bool = True  # false if the side that lacks the merge hides its model
    others: int = 0  # how many more pieces or merges that side lacks

    def words(self, sides: Sequence[int]) -> Words:
        first, second = map(letter, sides)
        has, lacks = (first, second) if self.owner == sides[0] else (second, first)
        what, copy_merges = _merge(self.pieces), f"Copy {first}'s merges to {second}."
        match self.kind:
            case "piece":
                fix = f"Add it to {second}'s vocabulary." if has == first else f"Remove it from {second}'s vocabulary."
                return f"{lacks} has no piece {what}.", fix + and_others(self.others, "piece")
            case "lookup":
                return (
                    f"No merges lead to that token: {has} looks the whole chunk up first, and {lacks} does not.",
                    f"Switch whole-word lookup {'on' if has == first else 'off'} in {second}. In a tokenizer.json that "
                    "is ignore_merges. tiktoken always does it.",
                )
            case "merge":
                why = f"{lacks} {'has no' if self.is_seen else 'leaves out, or delays, the'} merge {what}."
                return why, copy_merges + and_others(self.others, "merge")
            case "score":
                why = f"{what} scores {self.scores[0]:.4f} in {first} and {self.scores[1]:.4f} in {second}."
                return why, f"Copy {first}'s scores to {second}."
            case "order":
                choices = ", and ".join(
                    f"{letter(side)} goes on to {_merge(parts)}" for side, parts in self.next_merges
                )
                return f"Their merges come in another order: {choices}.", f"Give {second} the merge order of {first}."
        return "", f"Check {second}'s merges or scores, and their order, against {first}'s."


def _merge(parts: Sequence[bytes]) -> str:
    return " + ".join(map(quoted, parts))


@dataclass(frozen=True)
class OtherSegmentation(Facts):
    code = "segmentation"
    text: str
    one: Excerpt
    other: Excerpt
    difference: ModelDifference
    models: Contrast
    agreeing: AgreeingSettings | None

    def words(self, sides: Sequence[int]) -> Words:
        why, fix = self.difference.words(sides)
        message = sentences(
            f"Within one chunk, {self.one.name} cuts {quoted(self.text)} as {self.one} and {self.other.name} as "
            f"{self.other}.",
            why or self.models.words(sides),
            self.agreeing and self.agreeing.proof,
        )
        return message, (self.agreeing and self.agreeing.fix(sides)) or fix


def _scores(judge: SideTokens, part: SideTokens) -> list[float] | None:
    """The scores of some tokens in the Unigram model of the side `judge`."""
    model = judge.run.model
    if not model or model.algorithm != "unigram":
        return None
    scores = [score for key in part.keys if (score := model.score(key)) is not None]
    return scores if len(scores) == len(part.ids) else None


def tie(region: Region) -> Cause | None:
    judges = [each for each in region.both if each.run.model]
    tables = [(_scores(judge, region.one), _scores(judge, region.other)) for judge in judges]
    rows = [(one, other) for one, other in tables if one and other]
    if not rows or len(rows) < len(tables):
        return None
    alike = all(abs(a - b) < _ROUNDING for a, b in zip(chain(*rows[0]), chain(*rows[-1]), strict=True))
    if not alike or abs(sum(rows[0][0]) - sum(rows[0][1])) > (_DRIFT if len(rows) == 2 else _ROUNDING):
        return None
    facts = Tie(region.text, region.one.excerpt, region.other.excerpt, sum(rows[0][0]))
    return Cause("tie", lambda: (facts, confidence_of(proved=False, observed=len(rows) == 2)))


def segmentation(region: Region) -> Cause:
    finders = _missing_piece, _lookup, _missing_merge, _changed_score, _merge_order
    found = (difference for find in finders for pair in region.either_way if (difference := find(*pair)))
    difference = next(found, ModelDifference())

    def investigate() -> Evidence:
        agreeing = agreeing_settings(region) if difference.kind == "lookup" else None
        one, other = region.one.excerpt, region.other.excerpt
        counted = replace(difference, others=_lacking(region, difference) - 1)
        facts = OtherSegmentation(region.text, one, other, counted, region.contrast("model"), agreeing)
        return facts, confidence_of(proved=bool(agreeing), observed=region.has_both_vocabularies)

    return Cause("segmentation", investigate, difference.kind)


def _lacking(region: Region, difference: ModelDifference) -> int:
    """How many pieces or merges the side that lacks this one lacks in all."""
    has, lacks = (part.run.model for part in region.either_way[difference.owner != region.one.run.index])
    if not has or not lacks:
        return 0
    if difference.kind == "piece":
        return len(has.definition.ids.keys() - lacks.definition.ids.keys())
    return has.merges_missing_in(lacks) if difference.kind == "merge" else 0


def _missing_piece(has: SideTokens, lacks: SideTokens) -> ModelDifference | None:
    definition = lacks.run.definition
    for entry, key in zip(has.entries, has.keys, strict=True):
        if definition and has.side.has_vocabulary and entry.kind == "ordinary" and key not in definition.ids:
            written = entry.piece.encode() if has.run.notation.marks_words else entry.data  # "##s" is not "s"
            return ModelDifference("piece", has.run.index, [written])
    return None


def _lookup(whole: SideTokens, merged: SideTokens) -> ModelDifference | None:
    model = whole.run.model or merged.run.model
    nodes = model.merge(whole.pieces[0]) if model and len(whole.pieces) == 1 else None
    if not nodes or len(nodes) == 1 or whole.has("unknown"):
        return None
    return ModelDifference("lookup", whole.run.index)


def _merges(part: SideTokens) -> list[Node]:
    """The merges that made its tokens, in their order. Empty unless a replay gives those very tokens."""
    model = part.run.model
    nodes = model.merge(part.spelled) if model else None
    if not nodes or [node.key.rstrip() for node in nodes] != [piece.rstrip() for piece in part.pieces]:
        return []

    def walk(node: Node) -> Iterator[Node]:
        for part in node.parts:
            yield from walk(part)
        if node.parts:
            yield node

    return sorted((each for node in nodes for each in walk(node)), key=lambda node: node.priority or 0)


def _parts(node: Node) -> tuple[bytes, ...]:
    return tuple(part.key for part in node.parts)


def _missing_merge(has: SideTokens, lacks: SideTokens) -> ModelDifference | None:
    model = lacks.run.model
    for pair in map(_parts, _merges(has)):
        if model.priority(*pair) is None if model else pair in list(pairwise(lacks.pieces)):
            return ModelDifference("merge", has.run.index, pair, is_seen=bool(model))
    return None


def _merge_order(one: SideTokens, other: SideTokens) -> ModelDifference | None:
    mine, theirs = _merges(one), _merges(other)
    first = next((node for node in mine if node.key not in {made.key for made in theirs}), None)
    second = next((node for node in theirs if node.key not in {made.key for made in mine}), None)
    if not mine or not theirs or not (first or second):
        return None
    merges = [(part.run.index, _parts(node)) for part, node in ((one, first), (other, second)) if node]
    return ModelDifference("order", next_merges=merges)


def _changed_score(one: SideTokens, other: SideTokens) -> ModelDifference | None:
    for part in (one, other):
        mine, theirs = _scores(one, part), _scores(other, part)
        for piece, first, second in zip(part.pieces, mine or (), theirs or (), strict=False):
            if abs(first - second) > _ROUNDING:
                return ModelDifference("score", pieces=[piece], scores=[first, second])
    return None
