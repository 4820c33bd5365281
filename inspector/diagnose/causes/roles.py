"""The sides give a special role to different tokens, or give a pair different segment ids.

No text's ids show either.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from inspector.comparison.side import Side
from inspector.diagnose.causes.region import Cause
from inspector.diagnose.side_run import SideRun
from inspector.model.checks import Checklist
from inspector.model.findings import Facts, Finding, Words
from inspector.model.roles import MODEL_CONFIGS, OLLAMA, ROLE_NAMES, Named, Roles
from inspector.model.text import shared_start
from inspector.model.wording import letter, numbers, token_names


@dataclass(frozen=True)
class OtherRole(Facts):
    code = "special-role"
    role: str  # one of ROLE_NAMES, or "stop"
    one: list[Named]
    other: list[Named]
    sources: list[str]  # where the second side sets it

    def words(self, sides: Sequence[int]) -> Words:
        (first, second), one, other = map(letter, sides), token_names(self.one), token_names(self.other)
        where = f" in {second}'s {' and '.join(self.sources)}" if self.sources else f" in {second}"
        if self.role == "stop":
            ids = [token.id for token in self.one]
            return f"{first} stops on {one}, and {second} on {other}.", f"Set the end token's ids to {ids}{where}."
        return (
            f"The {ROLE_NAMES[self.role]} token is {one} in {first}, and "
            + (f"{other} in {second}." if self.other else f"{second} has none."),
            f"Set {self.role}_token to {one}{where}.",
        )


@dataclass(frozen=True)
class OtherConfiguredRole(Facts):
    code = "special-role"
    role: str
    source: str  # one of MODEL_CONFIGS
    one: list[Named]
    other: list[Named]

    def words(self, sides: Sequence[int]) -> Words:
        (first, second), ids = map(letter, sides), [token.id for token in self.one]
        return (
            f"In {self.source}, {self.role}_token_id names {token_names(self.one)} in {first}, and "
            f"{token_names(self.other)} in {second}.",
            f"Set {self.role}_token_id to {ids[0] if len(ids) == 1 else ids} in {second}'s {self.source}.",
        )


def compare_roles(sides: Sequence[Side], first: int, second: int, checklist: Checklist) -> list[Finding]:
    one, other = (sides[index].setup().roles if sides[index].can_encode else None for index in (first, second))
    if not one or not other:
        checklist.excuse("same-roles", f"{letter(second if one else first)} names no special roles")
        return []
    checklist.saw("same-roles", "the start, end, padding and unknown tokens, and where generation stops")
    # Where a folder's runtimes stop is read from its files, since none of them is run.
    return [
        facts.finding([first, second], confidence="inferred" if facts.role == "stop" else "observed", kind=facts.role)
        for facts in _each_once(one, other)
    ]


def _each_once(one: Roles, other: Roles) -> Iterator[OtherRole | OtherConfiguredRole]:
    differences: list[OtherRole | OtherConfiguredRole] = [*role_differences(one, other)]
    differences += configured_differences(one, other)
    said = set()
    for difference in differences:
        if difference.role not in said:
            said |= {"eos"} if difference.role == "stop" else {difference.role}
            yield difference


def configured_differences(one: Roles, other: Roles) -> Iterator[OtherConfiguredRole]:
    """The model's own configs name tokens by id. Where only the ids or only the pieces differ, the vocabularies do."""
    wanted = {(source, role): tokens for source, role, tokens in one.claims if source in MODEL_CONFIGS}
    for source, role, tokens in other.claims:
        if named := wanted.get((source, role)):
            has_same_ids = {token.id for token in named} == {token.id for token in tokens}
            if not has_same_ids and {token.piece for token in named} != {token.piece for token in tokens}:
                yield OtherConfiguredRole(role, source, named, tokens)


def _is_lost(role: str, one: Roles, other: Roles) -> bool:
    """Whether the second folder lacks a role that the first has. Loaders and converters each fill in their own
    defaults, so that counts only if one of the tokenizers' files mentions the role.
    """
    claims = (claim for claim in (*one.claims, *other.claims) if claim.source not in MODEL_CONFIGS)
    return one.is_folder and other.is_folder and any(claim.role == role for claim in claims)


def role_differences(one: Roles, other: Roles) -> Iterator[OtherRole]:
    """A role that only the second side has is no difference, since it changes nothing that worked with the first."""

    def sources(role: str) -> list[str]:
        return [claim.source for claim in other.claims if claim.role == role]

    differing = []
    for role, token in one.tokens.items():
        own = other.tokens.get(role)
        if own.piece != token.piece if own else _is_lost(role, one, other):
            differing.append(role)
            yield OtherRole(role, [token], [own] if own else [], sources(role))

    # llama.cpp stops on more tokens than any file names, and Ollama on more still. So each need only stop on those
    # of the other side.
    (rank, mine), (other_rank, theirs) = _stops(one), _stops(other)
    ours, others = ({token.piece for token in tokens} for tokens in (mine, theirs))
    is_alike = ours == others if rank == other_rank else others <= ours if rank > other_rank else ours <= others
    is_known = min(rank, other_rank) >= 0
    if is_known and not is_alike and "eos" not in differing:
        yield OtherRole("stop", mine, theirs, sources("eos") if other_rank else [other.stop_file or "config.json"])


def _stops(roles: Roles) -> tuple[int, list[Named]]:
    """With the rank of its runtime, which is -1 if that is unknown."""
    runtimes = enumerate(("transformers", "llama.cpp", OLLAMA))
    return next(((rank, roles.stops[name]) for rank, name in runtimes if name in roles.stops), (-1, []))


@dataclass(frozen=True)
class OtherSegments(Facts):
    code = "segment-ids"
    one: list[int] | None
    other: list[int] | None

    def words(self, sides: Sequence[int]) -> Words:
        first, second = map(letter, sides)
        if self.one is not None and self.other is not None:
            at = shared_start(self.one, self.other)
            return (
                f"From token {at:,} on, {first} gives the token_type_ids {numbers(self.one[at:])} and {second} gives "
                f"{numbers(self.other[at:])}.",
                f"In {second}'s tokenizer.json, give the pair in post_processor the type_id values of {first}.",
            )
        has, lacks = (first, second) if self.other is None else (second, first)
        action = "Add token_type_ids to" if self.other is None else "Remove token_type_ids from"
        return (
            f"{has} returns token_type_ids for this pair, and {lacks} does not, so with {lacks} the model takes both "
            "texts for the first.",
            f"{action} model_input_names in {second}'s tokenizer_config.json.",
        )


def other_segments(one: SideRun, other: SideRun) -> Cause | None:
    """For a pair with equal ids. Every tokenizer.json has segment ids, so a missing set matters only to an encoder."""
    first, second = one.result.token_type_ids, other.result.token_type_ids
    if first == second or not (one.side.can_encode and other.side.can_encode):
        return None
    if first is None or second is None:
        has_separator = any("sep" in flags for run in (one, other) for flags in run.flags.values())
        if not any(first or second or ()) or not (has_separator or one.notation.marks_words):
            return None
    return Cause("segment-ids", lambda: (OtherSegments(first, second), "observed"))
