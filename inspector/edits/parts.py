"""The parts of a tokenizer.json that an experiment can move from one side to another."""

from collections.abc import Collection, Iterator
from copy import deepcopy

from inspector.edits.stages import PREFIX_SETTINGS
from inspector.edits.vocabulary import membership_cause
from inspector.engines.hf_pipeline import steps
from inspector.model.edits import STAGE_CAUSES, Json

# The causes that each part can give. The first is its own, and a rule may know that it is one of the others.
PART_CAUSES = {
    "added words": ("added-tokens", "special-parsing"),
    "special tokens": ("special-parsing", "added-tokens"),
    "lstrip and rstrip": ("special-whitespace",),
    "normalizer": ("normalization", "prefix-space"),
    "prefix space": ("prefix-space",),
    "pre_tokenizer": ("pre-tokenization", "prefix-space"),
    "model": ("segmentation", "tie", "byte-fallback"),
    "post_processor": ("markers",),
    "truncation": ("truncation",),
    "padding": ("truncation",),
}
_FLAGS = {"special tokens": ("single_word", "normalized", "special"), "lstrip and rstrip": ("lstrip", "rstrip")}


def differing_parts(own: Json, other: Json) -> set[str]:
    """All but the model, which is not in a pipeline's JSON. `other` may lack some parts."""
    return {part for part in PART_CAUSES if with_parts(own, other, [part])}


def with_parts(own: Json, other: Json, parts: Collection[str]) -> Json:
    """The keys of a tokenizer.json that change if it takes those parts from the other, with their new values."""
    taken = {stage: other[stage] for stage in STAGE_CAUSES if stage in parts and stage in other}
    if "pre_tokenizer" in other and len(prefixes := [*_prefixes(own["pre_tokenizer"])]) == 1:
        wanted = [*_prefixes(other["pre_tokenizer"])]
        if [step["type"] for step in wanted] == [prefixes[0]["type"]]:  # if so, that setting is a part by itself
            taken["pre_tokenizer"] = deepcopy(taken.get("pre_tokenizer", own["pre_tokenizer"]))
            donor = (wanted if "prefix space" in parts else prefixes)[0]
            next(_prefixes(taken["pre_tokenizer"])).update({key: donor[key] for key in PREFIX_SETTINGS if key in donor})
    if "added_tokens" in other and other["added_tokens"] != own["added_tokens"]:
        mine, theirs = ({token["content"]: token for token in each["added_tokens"]} for each in (own, other))
        flags = [flag for part in parts for flag in _FLAGS.get(part, ())]
        taken["added_tokens"] = [
            token | {flag: theirs[text][flag] for flag in flags if flag in theirs.get(text, ())}
            for text, token in mine.items()
            if text in theirs or _part_of(token) not in parts
        ] + [
            {"normalized": False} | token
            for text, token in theirs.items()
            if text not in mine and _part_of(token) in parts
        ]
    return {key: value for key, value in taken.items() if value != own[key]}


def _prefixes(pre_tokenizer: Json | None) -> Iterator[Json]:
    """Its steps that can put a space before a text."""
    return (step for step in steps(pre_tokenizer) if not step.keys().isdisjoint(PREFIX_SETTINGS))


def _part_of(token: Json) -> str:
    return "added words" if membership_cause(token, is_extra=True) == "added-tokens" else "special tokens"
