"""What an audit adds to a report. The report's text and tokens are those of the worst finding's witness."""

from dataclasses import dataclass, field
from typing import ClassVar

from inspector.model.report import Body, Report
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


@dataclass(frozen=True)
class Recording:
    """The ids that the first side gave for some texts. A later audit can check a tokenizer against them."""

    add_special: bool
    parse_special: bool
    texts: list[str]
    ids: list[list[int]]


@dataclass(frozen=True)
class AuditBody(Body):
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
    baseline: list[Recording] = field(default_factory=list, repr=False)

    def sides_agree(self, report: Report) -> bool:
        return self.agree

    def passes(self, report: Report) -> bool:
        """One that was stopped has not passed. One that ran out of time has, since the user set that time."""
        has_unrelated = any(found.code == "different-vocabulary" and not found.accepted for found in report.findings)
        has_crash = any(found.is_crash and not found.accepted for found in report.findings)
        return not (self.partial or has_unrelated or has_crash) and super().passes(report)

    @property
    def is_finished(self) -> bool:
        return self.finished
