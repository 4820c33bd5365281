"""How two sides' definitions differ, in words, and the texts that exercise each difference."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from inspector.comparison.side import Side
from inspector.diagnose.step_texts import differing_steps, is_exercised, step_texts
from inspector.edits.vocabulary import membership_cause
from inspector.engines.base import Engine
from inspector.model.audit import Difference
from inspector.model.checks import Checklist
from inspector.model.definition import Definition, Step
from inspector.model.differences import Differences
from inspector.model.edits import STAGE_CAUSES
from inspector.model.settings import Settings
from inspector.model.text import count, visible
from inspector.model.wording import clipped, contrast, letter, quoted
from inspector.runtime.jobs import in_parallel
from inspector.vocabulary.differences import MATCHING_FLAGS, compare_definitions, compare_special_tokens
from inspector.workflows.audit import texts

_STAGE_CAUSES = {key.replace("_", "-"): code for key, code in STAGE_CAUSES.items()} | {"model": "segmentation"}
_DECIDE_IDS = ("added_tokens", "normalizer", "pre_tokenizer", "truncation", "padding")
_SUSPECTS = 3_000  # differing pieces that get a few texts each
_SUSPECTS_IN_DEPTH = 12  # those of them that get thousands of texts each
_NEIGHBOURS = 6_000  # neighbouring pieces, shared among those


@dataclass(frozen=True)
class Study:
    differences: list[Difference]
    steps: list[Step]  # those that only one side has
    batches: list[list[str]]
    renumbering: dict[int, int]


def have_one_definition(one: Side, other: Side) -> bool:
    """Whether all else that decides their ids is equal too."""

    def rest(side: Side) -> object:
        setup = side.setup()
        stages = json.dumps([setup.as_json.get(key) for key in _DECIDE_IDS], sort_keys=True)
        stages = re.sub(r'"trim_offsets": \w+', "", stages)  # which changes no id
        return (
            stages,
            setup.loaded.get("post-processor"),
            setup.spells_special,
            *map(side.option, ("add_special", "parse_special")),
        )

    return one.setup().has_model_of(other.setup()) and rest(one) == rest(other)


def study(all_sides: Sequence[Side], first: int, second: int) -> Study:
    one, other = all_sides[first], all_sides[second]
    names, sides = (letter(first), letter(second)), [first, second]
    found, steps = [], []
    for stage, code in _STAGE_CAUSES.items():
        mine, theirs = (side.setup().loaded.get(stage) for side in (one, other))
        if words := contrast(stage, names, mine, theirs):
            found.append(Difference(code, sides, words))
            steps += differing_steps(mine or [], theirs or [])
    batches = [step_texts(steps)]
    if not one.has_vocabulary or not other.has_vocabulary:
        return Study(found, steps, batches, {})
    found += [Difference(code, sides, words) for code, words in _special_in_words(one, other, *names)]
    if one.setup().has_model_of(other.setup()):
        rows = compare_special_tokens(one.load().special_tokens, other.load().special_tokens)
        return Study(found, steps, batches, {row.one.id: row.other.id for row in rows if row.one and row.other})

    ours, others = in_parallel(Side.definition, (one, other))
    assert ours and others
    differences = compare_definitions(ours, others)
    found += [Difference(code, sides, words) for code, words in _in_words(differences, *names)]
    suspects = differences.suspects[:_SUSPECTS]
    few = texts.alone(suspects)
    batches += [few + texts.in_context(few), *_in_depth(ours, suspects[:_SUSPECTS_IN_DEPTH])]
    if differences.whole_words:
        batches.append(texts.alone(_out_of_reach(other if differences.whole_words[0] else one, ours)[:_SUSPECTS]))
    return Study(found, steps, batches, {row.id: row.other_id for row in differences.renumbered})


def answer_definitions(
    checklist: Checklist, sides: Sequence[Side], pair: tuple[int, int], found: Study, *, is_equal: bool
) -> None:
    """Call this once the study's texts have been run."""
    if hidden := [index for index in pair if not sides[index].has_vocabulary]:
        checklist.excuse("definitions", f"{letter(hidden[0])} shows only ids")
    elif found.differences:
        checklist.saw("definitions", f"texts were made from {count(len(found.differences), 'difference')}")
    else:
        checklist.saw(
            "definitions", "equal, under one library" if is_equal else "equal in all that their libraries show"
        )
    for step in (step for step in found.steps if not is_exercised(step)):
        checklist.leave("definitions", f"We could make no text that reaches {visible(clipped(str(step), 80))}.")


def _out_of_reach(merging: Side, definition: Definition) -> list[bytes]:
    """The pieces that only whole-word lookup gives. Some have a merge, which earlier merges never let happen."""
    pieces = [entry.data for entry in definition.entries.values() if entry.kind == "ordinary"]
    return [
        piece for piece, ids in zip(pieces, merging.ask(Engine.run_model, pieces) or (), strict=False) if len(ids) > 1
    ]


def _in_depth(definition: Definition, suspects: list[bytes]) -> Iterator[list[str]]:
    """For each piece: the pieces that hold it, and it beside many neighbours."""
    pieces = [entry.data for entry in definition.entries.values() if entry.kind == "ordinary"]
    neighbours = texts.alone(pieces[: _NEIGHBOURS // max(len(suspects), 1)])
    for data in suspects:
        holders = texts.alone(islice((piece for piece in pieces if data in piece), 200))
        yield holders + texts.in_context(holders) + texts.beside_neighbours(data, neighbours)


def text_showing(pair: Sequence[Side], piece: bytes) -> tuple[str, Settings] | None:
    """A short text with this piece on which two sides differ, and the settings that it needs."""
    alone, definition = texts.alone([piece]), pair[0].definition()
    assert definition
    near = [*alone, *texts.in_context(alone), *texts.around_special(alone)]
    for some, parse in ((near, True), (near, False), (next(_in_depth(definition, [piece])), True)):
        settings = Settings(parse_special=parse, related=True)
        one, other = (side.encode_many(some, settings) for side in pair)
        if differing := [text for text, mine, theirs in zip(some, one, other, strict=True) if mine != theirs]:
            return min(differing, key=len), settings
    return None


def _in_words(found: Differences, one: str, other: str) -> Iterator[tuple[str, str]]:
    for name, lacked in ((other, found.missing), (one, found.added)):
        if rows := [row for row in lacked if row.entry.kind in ("ordinary", "byte")]:
            yield "segmentation", f"{name} lacks {count(len(rows), 'piece')}, such as {quoted(rows[0].entry.data)}."
    if found.shift is not None:
        shifted = len(found.renumbered) - len(found.exceptions)
        yield "id-mismatch", f"About {shifted:,} of {other}'s ids are {one}'s {found.shift:+,}."
    if renumbered := found.renumbered if found.shift is None else found.exceptions:
        row = renumbered[0]
        example = f"{quoted(row.entry.data)} is {row.id} in {one} and {row.other_id} in {other}"
        yield "id-mismatch", f"{count(len(renumbered), 'piece')} renumbered: {example}."
    for name, merges in ((other, found.merges_missing), (one, found.merges_added)):
        if merges:
            example = f"{quoted(merges[0].left.data)} + {quoted(merges[0].right.data)}"
            yield "segmentation", f"{name} lacks {count(len(merges), 'merge')}, such as {example}."
    if found.moved:
        example = quoted(found.moved[0].entry.data)
        yield "segmentation", f"{count(len(found.moved), 'merge')} moved in the order, such as that of {example}."
    if found.rescored:
        _, entry, score, other_score = found.rescored[0]
        example = f"{quoted(entry.data)} scores {score:.4f} in {one} and {other_score:.4f} in {other}"
        yield "segmentation", f"{count(len(found.rescored), 'score')} changed: {example}."
    if found.whole_words and found.lookup_only:
        name = one if found.whole_words[0] else other
        yield (
            "segmentation",
            f"Only {name} looks whole chunks up, and no merge makes {count(len(found.lookup_only), 'piece')}.",
        )


def _special_in_words(one: Side, other: Side, first: str, second: str) -> Iterator[tuple[str, str]]:
    rows = compare_special_tokens(one.load().special_tokens, other.load().special_tokens)
    lacked: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        if not (row.one and row.other) and (token := row.one or row.other):
            code = membership_cause({"content": row.piece, "special": "added" not in token.flags}, is_extra=not row.one)
            lacked.setdefault((code, second if row.one else first), []).append(row.piece)
    for (code, name), pieces in lacked.items():
        what = "added word" if code == "added-tokens" else "special token"
        yield code, f"{name} lacks {count(len(pieces), what)}, such as {quoted(pieces[0])}."
    for flag in MATCHING_FLAGS:
        shared = ((row.piece, row.one.flags, row.other.flags) for row in rows if row.one and row.other)
        if flagged := [piece for piece, mine, theirs in shared if (flag in mine) != (flag in theirs)]:
            yield (
                "special-whitespace" if flag.endswith("strip") else "special-parsing",
                f"The flag {'special' if flag == 'added' else flag} differs on {count(len(flagged), 'token')}, such as "
                f"{quoted(flagged[0])}.",
            )
