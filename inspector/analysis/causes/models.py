"""Causes inside the model: its pieces, merges, scores and whole-word lookup."""

from collections.abc import Iterator
from itertools import chain, pairwise

from inspector.analysis.causes.region import Account, Cause, Region, Stretch, sureness
from inspector.analysis.causes.variants import agreeing_settings, setting_fix
from inspector.analysis.replay import Node
from inspector.analysis.wording import quoted, sentences

_ROUNDING = 1e-4  # float32 scores
_DRIFT = 0.02  # what summing them in float32 over a long text adds to that

Reason = tuple[str, str, str]  # a kind, what differs, and the fix


def _scores(judge: Stretch, stretch: Stretch) -> list[float] | None:
    """A stretch's scores in one side's Unigram model."""
    replay = judge.subject.replay
    if not replay or replay.model.algorithm != "unigram":
        return None
    scores = [score for key in stretch.keys if (score := replay.score(key)) is not None]
    return scores if len(scores) == len(stretch.ids) else None


def tie(region: Region) -> Cause | None:
    judges = [each for each in region.both if each.subject.replay]
    tables = [(_scores(judge, region.one), _scores(judge, region.other)) for judge in judges]
    rows = [(one, other) for one, other in tables if one and other]
    if not rows or len(rows) < len(tables):
        return None
    alike = all(abs(a - b) < _ROUNDING for a, b in zip(chain(*rows[0]), chain(*rows[-1]), strict=True))
    if not alike or abs(sum(rows[0][0]) - sum(rows[0][1])) > (_DRIFT if len(rows) == 2 else _ROUNDING):
        return None

    def account() -> Account:
        one, other = region.both
        return Account(
            sureness(proved=False, observed=len(rows) == 2),
            f"{one.name} cuts {quoted(region.text)} as {one} and {other.name} as {other}. Both paths score "
            f"{sum(rows[0][0]):.3f}, so rounding and the order of search decide.",
            "Neither is wrong. Where the ids must be equal, use one library in training and in serving.",
        )

    return Cause("tie", account)


def segmentation(region: Region) -> Cause:
    one, other = region.both
    reasons = (reason for find in _REASONS for pair in region.either_way if (reason := find(*pair)))
    kind, why, fix = next(
        reasons, ("", "", f"Check {other.name}'s merges or scores, and their order, against {one.name}'s.")
    )

    def account() -> Account:
        changeable, settings = agreeing_settings(region) if kind == "lookup" else ("", [])
        return Account(
            sureness(proved=bool(settings), observed=region.is_shown),
            sentences(
                f"Within one chunk, {one.name} cuts {quoted(region.text)} as {one} and {other.name} as {other}.",
                why or region.contrast("model"),
                f"With {settings[0]}, {changeable} agrees." if settings else None,
            ),
            setting_fix(changeable, settings) if settings else fix,
        )

    return Cause("segmentation", account, kind)


def _missing_piece(has: Stretch, lacks: Stretch) -> Reason | None:
    definition = lacks.subject.definition
    for entry, key in zip(has.entries, has.keys, strict=True):
        if definition and has.subject.has_vocabulary and entry.kind == "ordinary" and key not in definition.ids:
            return "piece", f"{lacks.name} has no piece {quoted(entry.data)}.", f"Add it to {lacks.name}'s vocabulary."
    return None


def _lookup(whole: Stretch, merged: Stretch) -> Reason | None:
    replay = whole.subject.replay or merged.subject.replay
    nodes = replay.merge(whole.pieces[0]) if replay and len(whole.pieces) == 1 else None
    if not nodes or len(nodes) == 1 or whole.has("unknown"):
        return None
    return (
        "lookup",
        f"No merges lead to that token: {whole.name} looks the whole chunk up first, and {merged.name} does not.",
        "Set whole-word lookup alike: ignore_merges in a tokenizer.json. tiktoken always does it.",
    )


def _merges(stretch: Stretch) -> list[Node]:
    """The merges that made its tokens, in their order. Empty unless a replay gives those very tokens."""
    replay = stretch.subject.replay
    nodes = replay.merge(b"".join(stretch.pieces)) if replay else None
    if not nodes or [node.key.rstrip() for node in nodes] != [piece.rstrip() for piece in stretch.pieces]:
        return []

    def walk(node: Node) -> Iterator[Node]:
        for part in node.parts:
            yield from walk(part)
        if node.parts:
            yield node

    return sorted((each for node in nodes for each in walk(node)), key=lambda node: node.priority or 0)


def _pair(node: Node) -> str:
    return " + ".join(quoted(part.key) for part in node.parts)


def _missing_merge(has: Stretch, lacks: Stretch) -> Reason | None:
    replay = lacks.subject.replay
    for node in _merges(has):
        pair = tuple(part.key for part in node.parts)
        if replay.priority(*pair) is None if replay else pair in list(pairwise(lacks.pieces)):
            verb = "has no" if replay else "leaves out the"
            return "merge", f"{lacks.name} {verb} merge {_pair(node)}.", f"Copy {has.name}'s merges to {lacks.name}."
    return None


def _merge_order(one: Stretch, other: Stretch) -> Reason | None:
    mine, theirs = _merges(one), _merges(other)
    first = next((node for node in mine if node.key not in {each.key for each in theirs}), None)
    second = next((node for node in theirs if node.key not in {each.key for each in mine}), None)
    if not mine or not theirs or not (first or second):
        return None
    choices = [f"{each.name} goes on to {_pair(node)}" for each, node in ((one, first), (other, second)) if node]
    by_score = [each.name for each in (one, other) if each.subject.replay and each.subject.replay.model.scores]
    return (
        "order",
        f"Their merges come in another order: {', and '.join(choices)}.",
        f"Order the merges by the scores in {by_score[0]}, not by id."
        if len(by_score) == 1
        else f"Give {other.name} the merge order of {one.name}.",
    )


def _changed_score(one: Stretch, other: Stretch) -> Reason | None:
    for stretch in (one, other):
        mine, theirs = _scores(one, stretch), _scores(other, stretch)
        for piece, first, second in zip(stretch.pieces, mine or (), theirs or (), strict=False):
            if abs(first - second) > _ROUNDING:
                why = f"{quoted(piece)} scores {first:.4f} in {one.name} and {second:.4f} in {other.name}."
                return "score", why, f"Copy {one.name}'s scores to {other.name}."
    return None


_REASONS = (_missing_piece, _lookup, _missing_merge, _changed_score, _merge_order)
