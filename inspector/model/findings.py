"""A finding: one fault, with its place, its cause and its fix."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, get_args

from inspector.model.codes import CODES, Code, Severity
from inspector.model.settings import Witness

if TYPE_CHECKING:
    from inspector.model.report import Report

Confidence = Literal["proved", "observed", "inferred"]
Words = tuple[str, str | None]  # a message, and a fix if there is one

CONFIDENCES: dict[Confidence, str] = {
    "proved": "changing that one thing removed the difference",
    "observed": "seen in what the tokenizers put out",
    "inferred": "judged from the ids or the files alone",
}


class Limit(NamedTuple):
    """What a side can't do, as the rest of a sentence. Limits with one verb share a sentence."""

    verb: str
    what: str


class Facts(ABC):
    """What was found, as data. Each kind of fault is a frozen dataclass that extends this.

    Its methods are the only place where that fault is put into words, and no code reads those words back.
    """

    code: ClassVar[str]

    @abstractmethod
    def words(self, sides: Sequence[int]) -> Words:
        """`sides` are those that the finding is about. There are none where a report has a single side."""

    @property
    def root(self) -> str | None:
        """The code of the finding that gives the reason for this one, if one does."""
        return None

    @property
    def summary(self) -> str | None:
        """One plain sentence that can stand for the title and the message."""
        return None

    @property
    def lanes(self) -> dict[str, list[str]]:
        """The tokens to draw, by the name of their lane, if they are not those that the sides give the witness."""
        return {}

    @property
    def limit(self) -> Limit | None:
        """For a code that can be a limit. None if this fault is one to mend all the same."""
        return None

    def finding(
        self,
        sides: Sequence[int],
        severity: Severity | None = None,
        confidence: Confidence = "observed",
        *,
        span: list[int] | None = None,
        count: int = 1,
        kind: str = "",
    ) -> "Finding":
        severity, (message, fix) = severity or CODES[self.code].severity, self.words(sides)
        found = Finding(self.code, severity, confidence, [*sides], message, fix, span, count=count, kind=kind)
        return replace(found, root=self.root, summary=self.summary, lanes=self.lanes, facts=self)


@dataclass(frozen=True)
class Finding:
    """Its words quote users' text and pieces, so they must never be read as markup."""

    code: str
    severity: Severity
    confidence: Confidence
    sides: list[int]
    message: str
    fix: str | None = None
    span: list[int] | None = None  # of its first place, in bytes
    shown_by: Witness | None = None
    count: int = 1  # of places
    kind: str = ""  # tells different faults with one code apart
    root: str | None = None  # the code of another finding that gives the reason for this one
    link: str | None = None  # to the witness, in an audit or a scan
    accepted: bool = False  # whether the user asked to ignore it
    check: str = ""  # the question that it answers; by default, that of its code
    summary: str | None = None
    lanes: dict[str, list[str]] = field(default_factory=dict)  # a few tokens at its place
    limit: Limit | None = None  # set where an audit takes it for one
    to_mend: list[int] | None = None  # the side that a repair would edit, after any that it should match
    is_either_wrong: bool = False  # whether two sides differ, and no check of their own says which is right
    command: str | None = None  # that mends a copy
    # These are not saved in reports or links.
    blames_first: bool = field(default=False, repr=False, compare=False)  # only that side fails its own check on this
    removes_pieces: bool = field(default=False, repr=False, compare=False)  # its proof does so
    facts: Facts | None = field(default=None, repr=False, compare=False)
    example: "Report | None" = field(default=None, repr=False, compare=False)  # the comparison on the witness

    def __post_init__(self) -> None:
        object.__setattr__(self, "check", self.check or self.rule.check)

    @property
    def rule(self) -> Code:
        return CODES[self.code]

    @property
    def witness(self) -> str | None:
        return self.shown_by.arguments[0] if self.shown_by else None

    @property
    def flags(self) -> list[str]:
        """For `tokinspect compare`, to show it on the witness."""
        return self.shown_by.arguments[1] if self.shown_by else []

    @property
    def key(self) -> tuple[str, str, tuple[int, ...]]:
        """Equal for the same fault, whatever the text."""
        return self.code, self.kind, tuple(self.sides)

    @property
    def is_cause(self) -> bool:
        """Whether it says why two sides differ. A change since a baseline has a cause's code, but only one side."""
        return self.rule.is_cause and self.check != "baseline"

    @property
    def spreads(self) -> tuple[str, ...]:
        """For a cause, the codes of one side's faults that it can be the reason for."""
        return self.rule.spreads.get(self.kind) or self.rule.spreads.get("", ())

    @property
    def is_extension(self) -> bool:
        """Whether the second side has words of its own, which are taken to be meant."""
        return self.code == "added-tokens" and self.kind != "missing"

    @property
    def is_crash(self) -> bool:
        return self.check == "runs"

    @property
    def is_loss(self) -> bool:
        """What a normaliser removes by design is only a note, and no loss."""
        return self.check == "keeps-text" and self.kind in self.rule.kinds

    @property
    def why_beyond_repair(self) -> str | None:
        """None if an edit might mend it."""
        if self.check == "baseline":
            return "A baseline holds ids, and not the files that gave them. Give the old tokenizer as the reference."
        return self.rule.beyond_repair.get(self.kind) or self.rule.beyond_repair.get("")

    @property
    def can_be_opened(self) -> bool:
        """Whether its example shows it when that is run again: on its witness, or on a chat."""
        return self.example is not None and (self.shown_by is not None or self.example.kind == "chat")

    def is_named_in(self, names: Iterable[str]) -> bool:
        """`names` are codes, each perhaps with a kind, as in `normalization:case`."""
        return any(name in (self.code, f"{self.code}:{self.kind}") for name in names)

    def shows(self, other: "Finding") -> bool:
        """Whether this is the other's fault, found again, perhaps on more sides."""
        return (self.code, self.kind) == (other.code, other.kind) and {*other.sides} <= {*self.sides}

    def about(self, sides: Sequence[int]) -> "Finding":
        """The same facts, said of other sides."""
        assert self.facts
        message, fix = self.facts.words(sides)
        return replace(self, sides=[*sides] or self.sides, message=message, fix=fix)


@dataclass(frozen=True)
class NotRun:
    """A side that was not examined for a code."""

    code: str
    side: int
    reason: str


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    severities, codes = get_args(Severity), list(CODES)
    return sorted(findings, key=lambda found: (severities.index(found.severity), codes.index(found.code), found.sides))
