"""The one result that feeds the page, the terminal, links and every export. Its attributes mirror the JSON report."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Generic, Literal, cast

import numpy as np
from typing_extensions import TypeVar

from inspector.model.chat import Chat, Turn
from inspector.model.checks import Check, Checklist, Tone, exit_status, tone, verdict
from inspector.model.encoding import Fingerprint, SpecialToken
from inspector.model.errors import Unanswered
from inspector.model.findings import Finding, NotRun, worst_first
from inspector.model.notation import Notation
from inspector.model.settings import Settings
from inspector.model.text import visible
from inspector.model.tokens import Divergences, Tokens
from inspector.model.wording import clipped, letter

REPORT_FORMAT = 2
Kind = Literal["compare", "chat", "audit", "fix", "bisect", "scan", "count"]
TemplateFault = Literal["error", "refusal"]
Status = Literal["ran", "crashed", "failed", "held", "pending"]


@dataclass(frozen=True)
class SideResult:
    """What one side gave for one text."""

    spec: str
    name: str
    status: Status  # what happened on this machine, even if the tokens were recorded on another
    error: str | None = None
    timed_out: bool = False
    template_fault: TemplateFault | None = None  # set if it is a chat's template that gave the error
    unanswered: Unanswered | None = field(default=None, compare=False)  # set if it loaded, and a server then refused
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
    decoder_failed: bool = field(default=False, compare=False)
    tokens: Tokens = field(default_factory=Tokens.none)
    # The fingerprint and the notation are those of the vocabulary that read its ids. They are not saved.
    fingerprint: Fingerprint | None = field(default=None, repr=False, compare=False)
    notation: Notation = field(default=Notation(), repr=False, compare=False)
    token_type_ids: list[int] | None = field(default=None, repr=False)  # for a pair
    assistant_mask: list[int] | None = field(default=None, repr=False)  # for a chat or a training row
    # A training row's labels that are not their id, by place. Its spec holds them, so they are not saved.
    labels: dict[int, int] = field(default_factory=dict, repr=False, compare=False)
    # The rest is set only for a chat.
    text: str | None = None  # what this side's template rendered
    chat_notes: list[str] = field(default_factory=list, repr=False)  # those of its notes that concern the chat
    turns: list[Turn] = field(default_factory=list, repr=False)

    @property
    def has_tokens(self) -> bool:
        return self.status == "ran" or self.recorded

    @property
    def loaded(self) -> bool:
        return self.status in ("ran", "crashed") or bool(self.unanswered)

    @property
    def could_not_run(self) -> bool:
        return self.status in ("failed", "held")

    @property
    def ids(self) -> list[int] | None:
        return self.tokens.ids.tolist() if self.has_tokens else None


def called(index: int, sides: Sequence[SideResult]) -> str:
    """What a verdict calls a side: its name if it is the only one."""
    return visible(clipped(sides[index].name, 60)) if len(sides) == 1 else letter(index)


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

    kind: ClassVar[Kind] = "compare"
    title: ClassVar[str] = "Tokenizer comparison"

    def sides_agree(self, report: "Report") -> bool:
        return bool(report.sides) and all(
            side.has_tokens and np.array_equal(side.tokens.ids, report.sides[0].tokens.ids) for side in report.sides
        )


AnyBody = TypeVar("AnyBody", bound=Body, default=Body, covariant=True)
NewBody = TypeVar("NewBody", bound=Body)


@dataclass(frozen=True)
class Report(Generic[AnyBody]):
    """What every workflow returns. An audit or a scan tries many texts: its `text` is the most telling, if any."""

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
    checks: list[Check] = field(default_factory=list)
    strict: bool = True  # whether unread rows and undone checks keep it from passing

    @property
    def kind(self) -> Kind:
        return self.body.kind

    @property
    def agree(self) -> bool:
        return self.body.sides_agree(self)

    @property
    def has_text(self) -> bool:
        """False for an audit or a scan that has none to show."""
        return self.kind in ("compare", "chat") or bool(self.text) or any(len(side.tokens) for side in self.sides)

    @property
    def lossy_sides(self) -> list[int]:
        """Those that lose some of the text, which makes their number of tokens look better than it is."""
        return sorted({side for found in self.findings if found.is_loss for side in found.sides})

    @property
    def exit_status(self) -> int:
        return exit_status(self.checks, strict=self.strict)

    @property
    def passed(self) -> bool:
        return self.exit_status == 0

    @property
    def tone(self) -> Tone:
        return tone(self.checks)

    def concluded(self, headline: str, checklist: Checklist, findings: Sequence[Finding]) -> "Report[AnyBody]":
        """Every verdict is made here. `headline` is the workflow's own answer."""
        checks = checklist.checks(findings, has_one_side=len(self.sides) == 1)
        return replace(self, verdict=verdict(headline, checks, findings), checks=checks, findings=worst_first(findings))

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
    settings: Settings = field(default_factory=Settings)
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
