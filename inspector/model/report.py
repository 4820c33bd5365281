"""The one result that feeds the page, the terminal, links and every export. Attributes mirror the JSON."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np

from inspector.model.chat import Chat, Turn
from inspector.model.encoding import SpecialToken
from inspector.model.findings import Finding, NotRun
from inspector.model.text import visible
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
    split_at: int | None = None  # where the prompt ends, in code points

    @property
    def flags(self) -> list[str]:
        """The arguments of `compare` that give these settings."""
        switches = {"--add-special": self.add_special, "--no-parse-special": not self.parse_special}
        flags = [flag for flag, is_on in (switches | {"--related": self.related}).items() if is_on]
        return flags + ([] if self.split_at is None else ["--split-at", str(self.split_at)])

    @classmethod
    def of_flags(cls, flags: list[str]) -> "Settings":
        split_at = int(flags[flags.index("--split-at") + 1]) if "--split-at" in flags else None
        return cls("--add-special" in flags, "--no-parse-special" not in flags, "--related" in flags, split_at)

    def __str__(self) -> str:
        adding, parsing = ("on" if each else "off" for each in (self.add_special, self.parse_special))
        prompt = "" if self.split_at is None else f" The prompt ends at character {self.split_at:,}."
        return f"Add special tokens: {adding}. Parse special tokens: {parsing}.{prompt}"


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
    text: str | None = None  # in a chat, what this side's template rendered
    chat_notes: list[str] = field(default_factory=list, repr=False)  # those of its notes that concern the chat
    turns: list[Turn] = field(default_factory=list, repr=False)
    assistant_mask: list[int] | None = field(default=None, repr=False)
    tokens: Tokens = field(default_factory=Tokens.none)

    @property
    def has_tokens(self) -> bool:
        return self.status == "ran" or self.recorded

    @property
    def ids(self) -> list[int] | None:
        return self.tokens.ids.tolist() if self.has_tokens else None


def label(index: int, side: Side) -> str:
    """A side in one line of plain text. Two sides may differ in nothing but their version."""
    library = " ".join(filter(None, (side.library, side.version))) or "not loaded"
    return visible(f"{letter(index)}: {side.name[:60]} ({library})")


@dataclass(frozen=True)
class Table:
    """A part of a report that every export prints alike. Anyone's text goes into a cell through `literal`."""

    title: str
    columns: list[str]
    rows: list[list[str | int | float | None]]


@dataclass(frozen=True)
class Replay:
    """How a run compares with what a link's sender saw. `reproduced` is None while some side has not run."""

    reproduced: bool | None
    message: str


@dataclass(frozen=True)
class Report:
    """A comparison on one text. An audit, a scan and a chat extend it, and hold their most telling text here."""

    title: ClassVar[str] = "Tokenizer comparison"

    text: str
    settings: Settings
    verdict: str
    sides: list[Side]
    divergences: Divergences
    findings: list[Finding]
    replay: Replay | None = None
    format: int = REPORT_FORMAT
    not_run: list[NotRun] = field(default_factory=list)

    @property
    def agree(self) -> bool:
        return bool(self.sides) and all(
            side.has_tokens and np.array_equal(side.tokens.ids, self.sides[0].tokens.ids) for side in self.sides
        )

    @property
    def passed(self) -> bool:
        """What exit status 0 stands for."""
        return self.agree and not any(finding.severity == "error" for finding in self.findings)

    def tables(self) -> list[Table]:
        """What an extension adds to the terminal, Markdown and HTML reports."""
        return []

    def csv_rows(self) -> Iterable[Sequence[object]] | None:
        """An extension's own CSV, header first. None gives the divergences and findings."""
        return None

    def additions(self) -> dict[str, object]:
        """What an extension adds to the JSON report."""
        return {}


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
    findings: list[Finding] = field(default_factory=list)  # the sender's
    chat: Chat | None = None
