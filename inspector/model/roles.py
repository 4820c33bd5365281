"""Which tokens start, end and pad a text, according to each of a model's files, and where generation stops."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

ROLE_NAMES = {"bos": "start", "eos": "end", "pad": "padding", "unk": "unknown"}
MODEL_CONFIGS = ("generation_config.json", "config.json")  # these name tokens by id, and the first has priority
CONVERTED = "llama.cpp, once converted"  # a forecast, since the converter has rules of its own for some models
OLLAMA = "Ollama"  # its stops are strings, so one counts even if it is no token


class Named(NamedTuple):
    """A token. Its id is None if the vocabulary lacks its text, and its text is None if it lacks its id."""

    id: int | None
    piece: str | None


class Claim(NamedTuple):
    """What one file says of one role."""

    source: str
    role: str
    tokens: list[Named]  # empty if the file sets the role to null


@dataclass(frozen=True)
class Roles:
    tokens: dict[str, Named] = field(default_factory=dict)  # by role, as the loaded tokenizer has them
    claims: list[Claim] = field(default_factory=list)
    stops: dict[str, list[Named]] = field(default_factory=dict)  # by runtime
    stop_file: str | None = None  # the one of MODEL_CONFIGS that generation reads, if the folder has any

    @property
    def is_folder(self) -> bool:
        return CONVERTED in self.stops

    @property
    def stop_ids(self) -> set[int]:
        """The ids that the model's own files stop on, in any runtime."""
        lists = [tokens for runtime, tokens in self.stops.items() if runtime != CONVERTED]
        return {token.id for tokens in lists for token in tokens if token.id is not None}


def looks_like_marker(piece: str) -> bool:
    """
    >>> [looks_like_marker(piece) for piece in ("<think>", "[PAD]", "!", "Zorb", "  ")]
    [True, True, False, False, False]
    """
    return bool(re.fullmatch(r"\s*[^\w\s].*[^\w\s]\s*", piece))


@dataclass(frozen=True)
class RoleRow:
    """One row of the table of roles: what a file names for a role, or what a runtime stops on."""

    side: int
    role: str  # a value of ROLE_NAMES, or "stop"
    source: str
    tokens: list[Named]


def role_rows(side: int, roles: Roles | None) -> list[RoleRow]:
    if not roles:
        return []
    claims = [*(Claim("as loaded", role, [token]) for role, token in roles.tokens.items()), *roles.claims]
    rows = [
        RoleRow(side, name, claim.source, claim.tokens)
        for role, name in ROLE_NAMES.items()
        for claim in claims
        if claim.role == role and claim.tokens
    ]
    return rows + [RoleRow(side, "stop", runtime, tokens) for runtime, tokens in roles.stops.items()]
