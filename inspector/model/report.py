"""The one result that feeds the page, the terminal, links and every export. Its attributes mirror the JSON report."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Generic, Literal, cast

import numpy as np
from typing_extensions import TypeVar

from inspector.model.chat import Chat, Turn
from inspector.model.encoding import Fingerprint, SpecialToken
from inspector.model.findings import CAUSES, Finding, NotRun
from inspector.model.notation import Notation
from inspector.model.text import visible
from inspector.model.tokens import Divergences, Tokens
from inspector.model.wording import letter

REPORT_FORMAT = 1
_MEAN_OTHER_IDS = ("tie", "different-vocabulary")  # even when their severity is below an error
TemplateFault = Literal["error", "refusal"]
Tone = Literal["good", "unfinished", "bad"]
Status = Literal["ran", "crashed", "failed", "held", "pending"]


@dataclass(frozen=True)
class Settings:
    add_special: bool = False
    parse_special: bool = True
    related: bool = False  # whether the sides should match even if their vocabularies differ
    split_at: int | None = None  # where the prompt ends, in code points
    as_pair: bool = False  # whether the two parts of the text are encoded as a pair, instead of being joined

    @property
    def pair_at(self) -> int | None:
        return self.split_at if self.as_pair else None

    @property
    def flags(self) -> list[str]:
        """The arguments of `tokinspect compare` that give these settings."""
        switches = {"--add-special": self.add_special, "--no-parse-special": not self.parse_special}
        flags = [flag for flag, is_on in (switches | {"--related": self.related}).items() if is_on]
        return flags + ([] if self.split_at is None else ["--split-at", str(self.split_at)])

    @classmethod
    def of_flags(cls, flags: list[str]) -> "Settings":
        split_at = int(flags[flags.index("--split-at") + 1]) if "--split-at" in flags else None
        return cls("--add-special" in flags, "--no-parse-special" not in flags, "--related" in flags, split_at)

    def __str__(self) -> str:
        adding, parsing = ("on" if switch else "off" for switch in (self.add_special, self.parse_special))
        part = "pair's first text" if self.as_pair else "prompt"
        prompt = "" if self.split_at is None else f" The {part} ends at character {self.split_at:,}."
        return f"Add special tokens: {adding}. Parse special tokens: {parsing}.{prompt}"


@dataclass(frozen=True)
class SideResult:
    """What one side gave for one text."""

    spec: str
    name: str
    status: Status  # what happened on this machine, even if the tokens were recorded on another
    error: str | None = None
    timed_out: bool = False
    template_fault: TemplateFault | None = None  # set if it is a chat's template that gave the error
    library: str | None = None
    version: str | None = None
    backend_version: str | None = None
    file_type: str | None = None
    commit: str | None = None
    vocabulary_size: int | None = None
    notes: list[str] = field(default_factory=list)
    special_tokens: list[SpecialToken] = field(default_factory=list, repr=False)
    related: list[int] = field(default_factory=list)  # the sides that it should match
    recorded: bool = False
    reader: int | None = field(default=None, compare=False)  # the side whose vocabulary read its ids, if it has none
    decoded: str | None = None
    tokens: Tokens = field(default_factory=Tokens.none)
    # The fingerprint and the notation are those of the vocabulary that read its ids. They are not saved.
    fingerprint: Fingerprint | None = field(default=None, repr=False, compare=False)
    notation: Notation = field(default=Notation(), repr=False, compare=False)
    token_type_ids: list[int] | None = field(default=None, repr=False)  # for a pair
    assistant_mask: list[int] | None = field(default=None, repr=False)  # for a chat or a training row
    # The rest is set only for a chat.
    text: str | None = None  # what this side's template rendered
    chat_notes: list[str] = field(default_factory=list, repr=False)  # those of its notes that concern the chat
    turns: list[Turn] = field(default_factory=list, repr=False)

    @property
    def has_tokens(self) -> bool:
        return self.status == "ran" or self.recorded

    @property
    def loaded(self) -> bool:
        return self.status in ("ran", "crashed")

    @property
    def could_not_run(self) -> bool:
        return self.status in ("failed", "held")

    @property
    def ids(self) -> list[int] | None:
        return self.tokens.ids.tolist() if self.has_tokens else None


def label(index: int, side: SideResult) -> str:
    """A side in one line of plain text. It includes the version, since that may be all that tells two sides apart."""
    library = " ".join(filter(None, (side.library, side.version))) or "not loaded"
    return visible(f"{letter(index)}: {side.name[:60]} ({library})")


@dataclass(frozen=True)
class Replay:
    """How a run compares with what a link's sender saw. `reproduced` is None if some side did not run here."""

    reproduced: bool | None
    message: str


@dataclass(frozen=True)
class Body:
    """The part of a report that is particular to its workflow. A comparison of one text needs nothing more."""

    title: ClassVar[str] = "Tokenizer comparison"

    def sides_agree(self, report: "Report") -> bool:
        return bool(report.sides) and all(
            side.has_tokens and np.array_equal(side.tokens.ids, report.sides[0].tokens.ids) for side in report.sides
        )

    def passes(self, report: "Report") -> bool:
        """The ids may differ if accepted findings account for that."""
        if any(finding.severity == "error" for finding in report.findings):
            return False
        return report.agree or self.are_differences_accepted(report)

    def are_differences_accepted(self, report: "Report") -> bool:
        if any((found.code in _MEAN_OTHER_IDS or found.is_crash) and not found.accepted for found in report.findings):
            return False
        causes = [found for found in report.findings if found.accepted and found.code in (*CAUSES, "crash")]
        all_ran = all(side.loaded or side.recorded for side in report.sides)
        return all_ran and any(found.code not in ("decoding", "special-role", "segment-ids") for found in causes)

    @property
    def is_finished(self) -> bool:
        """False if any of what the user asked about went unchecked."""
        return True


AnyBody = TypeVar("AnyBody", bound=Body, default=Body, covariant=True)
NewBody = TypeVar("NewBody", bound=Body)


@dataclass(frozen=True)
class Report(Generic[AnyBody]):
    """What every workflow returns. An audit or a scan tries many texts, and shows here the one that tells the most."""

    text: str
    settings: Settings
    verdict: str
    sides: list[SideResult]
    divergences: Divergences
    findings: list[Finding]
    body: AnyBody
    replay: Replay | None = None
    format: int = REPORT_FORMAT
    not_run: list[NotRun] = field(default_factory=list)

    @property
    def agree(self) -> bool:
        return self.body.sides_agree(self)

    @property
    def passed(self) -> bool:
        """Whether the command exits with status 0."""
        return self.body.passes(self)

    @property
    def tone(self) -> Tone:
        """How its verdict is shown. Only a run that checked everything is plain green."""
        return "bad" if not self.passed else "good" if self.body.is_finished else "unfinished"

    def with_body(self, body: NewBody) -> "Report[NewBody]":
        return replace(cast(Report[NewBody], self), body=body)


@dataclass(frozen=True)
class View:
    """How the page shows a report, and what is selected."""

    mode: Literal["lanes", "paragraphs"] = "lanes"
    labels: Literal["text", "id", "bytes", "offsets"] = "text"
    escapes: bool = False
    token: tuple[int, int] | None = None  # a side's index, then the token's
    divergence: int | None = None


@dataclass(frozen=True)
class Case:
    """What it takes to run a comparison again. A link or a saved report also records the sender's results."""

    text: str
    specs: list[str]
    settings: Settings = Settings()
    view: View = View()
    seen: list[SideResult] = field(default_factory=list)  # what the sender saw
    findings: list[Finding] = field(default_factory=list)  # what the sender found
    chat: Chat | None = None

    @classmethod
    def of(cls, report: Report) -> "Case":
        """Its text, sides and settings, with nothing recorded."""
        return cls(
            report.text, [side.spec for side in report.sides], report.settings, chat=getattr(report.body, "chat", None)
        )
