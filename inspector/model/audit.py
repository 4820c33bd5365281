"""What an audit adds to a report. The report's text and tokens are those of the worst finding's witness, if any."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from inspector.model.report import Body, Kind, Report
from inspector.model.roles import RoleRow


@dataclass(frozen=True)
class Coverage:
    """One kind of text. `done` is false if the time ran out first, or a side crashed on some of them."""

    what: str
    texts: int
    done: bool


@dataclass(frozen=True)
class Difference:
    """A difference between two definitions. `code` is the cause that a text showing it would get."""

    code: str
    sides: list[int]
    message: str


Outcome = Literal["kept", "dropped", "mangled", "refused", "error"]


@dataclass(frozen=True)
class ShapeOutcome:
    """What a side's template does with one shape of chat."""

    side: int
    shape: str
    outcome: Outcome


@dataclass(frozen=True)
class Recording:
    """The ids that the first side gave for some texts. A later audit can check a tokenizer against them."""

    add_special: bool
    parse_special: bool
    texts: list[str]
    ids: list[list[int]]


@dataclass(frozen=True)
class ChatRecording:
    """What the first side made of one of the audit's chats."""

    name: str
    chat: dict[str, Any]  # as a request body
    template: str | None  # None if the side shows none
    text: str | None  # None if it rendered nothing
    ids: list[int] | None


@dataclass(frozen=True)
class Baseline:
    """What an earlier audit saw of its first side."""

    recordings: list[Recording]
    chats: list[ChatRecording] | None  # None if that audit did not get to them
    roles: list[RoleRow]
    is_partial: bool


@dataclass(frozen=True)
class AuditBody(Body):
    kind: ClassVar[Kind] = "audit"
    title: ClassVar[str] = "Tokenizer audit"

    agree: bool = False  # whether the ids were equal on every text
    seed: int = 0
    partial: bool = False  # whether it was stopped
    finished: bool = True  # whether it did all of its plan
    ignored: list[str] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)
    not_covered: list[str] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    roles: list[RoleRow] = field(default_factory=list)
    shapes: list[ShapeOutcome] = field(default_factory=list)
    template: str | None = None  # that was tried in place of the sides' own
    baseline: list[Recording] = field(default_factory=list, repr=False)
    baseline_chats: list[ChatRecording] = field(default_factory=list, repr=False)

    def sides_agree(self, report: Report) -> bool:
        return self.agree
