"""The one result that feeds the page, the terminal, links and every export. Attributes mirror the JSON."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from inspector.model.encoding import SpecialToken
from inspector.model.tokens import Divergences, Tokens

REPORT_FORMAT = 1

Status = Literal["ran", "crashed", "failed", "held", "pending"]


def letter(side: int) -> str:
    """What people call a side. Sentences use it instead of the side's name, which is anyone's text."""
    return chr(ord("A") + side)


@dataclass(frozen=True)
class Settings:
    add_special: bool = False
    parse_special: bool = True
    related: bool = False  # the sides should match, whatever their vocabularies

    def __str__(self) -> str:
        adding, parsing = ("on" if each else "off" for each in (self.add_special, self.parse_special))
        return f"Add special tokens: {adding}. Parse special tokens: {parsing}."


@dataclass(frozen=True)
class Side:
    spec: str
    name: str
    status: Status  # what happened here, also where the tokens were recorded elsewhere
    error: str | None = None
    library: str | None = None
    version: str | None = None
    commit: str | None = None
    vocabulary_size: int | None = None
    notes: list[str] = field(default_factory=list)
    special_tokens: list[SpecialToken] = field(default_factory=list, repr=False)
    related: list[int] = field(default_factory=list)
    recorded: bool = False
    decoded: str | None = None
    tokens: Tokens = field(default_factory=Tokens.none)

    @property
    def has_tokens(self) -> bool:
        return self.status == "ran" or self.recorded

    @property
    def ids(self) -> list[int] | None:
        return self.tokens.ids.tolist() if self.has_tokens else None


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Literal["error", "warning", "info"]
    confidence: Literal["proved", "observed", "inferred"]
    sides: list[int]
    message: str
    fix: str | None = None
    span: list[int] | None = None
    witness: str | None = None
    flags: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Replay:
    """How a run compares with what a link's sender saw. `reproduced` is None while some side has not run."""

    reproduced: bool | None
    message: str


@dataclass(frozen=True)
class Report:
    text: str
    settings: Settings
    verdict: str
    sides: list[Side]
    divergences: Divergences
    findings: list[Finding]
    replay: Replay | None = None
    format: int = REPORT_FORMAT

    @property
    def agree(self) -> bool:
        return bool(self.sides) and all(
            side.has_tokens and np.array_equal(side.tokens.ids, self.sides[0].tokens.ids) for side in self.sides
        )


@dataclass(frozen=True)
class View:
    """How the page shows a report, and what is selected."""

    mode: Literal["lanes", "paragraphs"] = "lanes"
    labels: Literal["text", "id", "bytes", "offsets"] = "text"
    escapes: bool = False
    token: tuple[int, int] | None = None  # side, then index
    divergence: int | None = None


@dataclass(frozen=True)
class Case:
    """What a link or a saved report holds. `seen` is what the sender got, and is empty in a hand-written link."""

    text: str
    specs: list[str]
    settings: Settings = Settings()
    view: View = View()
    seen: list[Side] = field(default_factory=list)
