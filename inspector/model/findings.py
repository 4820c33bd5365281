"""Findings, and the codes of the causes. docs/findings.md explains each code to users."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, Literal

if TYPE_CHECKING:
    from inspector.model.report import Report

Severity = Literal["error", "warning", "info"]
Confidence = Literal["proved", "observed", "inferred"]
Words = tuple[str, str | None]  # a message, and a fix if there is one

CONFIDENCES: dict[Confidence, str] = {
    "proved": "changing that one thing removed the difference",
    "observed": "seen in what the tokenizers put out",
    "inferred": "judged from the ids alone",
}

# Why two sides differ, in the order of the pipeline. Each code has the title that people see.
CAUSES = {
    "different-vocabulary": "Unrelated tokenizers",
    "template": "The chat templates differ",
    "different-text": "The ids spell another text",
    "special-parsing": "A special token is read as text",
    "special-whitespace": "A special token swallows whitespace",
    "normalization": "The text is normalised differently",
    "prefix-space": "One side inserts a space",
    "pre-tokenization": "The text is split into other chunks",
    "segmentation": "The same chunk is cut differently",
    "tie": "Two cuts score the same",
    "non-canonical": "The ids spell the text, but are not its encoding",
    "byte-fallback": "Raw bytes get other ids",
    "id-mismatch": "The same piece has another id",
    "markers": "Other markers are added",
    "segment-ids": "A pair gets other token_type_ids",
    "special-role": "Another token starts, ends, pads or stops",
    "truncation": "The tokens are cut off or padded",
    "decoding": "The same ids decode differently",
    "unexplained": "A difference that we could not place",
}
CAUSE_BITS = {code: 1 << bit for bit, code in enumerate(CAUSES)}


class Facts(ABC):
    """What was found, as data. Each kind of fault is a frozen dataclass that extends this.

    Its `words` is the only place where that fault is put into words, and no code reads those words back.
    """

    code: ClassVar[str]

    @abstractmethod
    def words(self, sides: Sequence[int]) -> Words:
        """`sides` are those that the finding is about."""

    @property
    def root(self) -> str | None:
        """The code of the check that gives the reason for this fault, if one does."""
        return None

    def finding(
        self,
        sides: Sequence[int],
        severity: Severity = "error",
        confidence: Confidence = "observed",
        *,
        span: list[int] | None = None,
        count: int = 1,
        kind: str = "",
    ) -> "Finding":
        message, fix = self.words(sides)
        return Finding(
            self.code,
            severity,
            confidence,
            [*sides],
            message,
            fix,
            span,
            count=count,
            kind=kind,
            root=self.root,
            facts=self,
        )


@dataclass(frozen=True)
class Finding:
    """`message` and `fix` quote users' text and pieces, so they must never be read as markup."""

    code: str
    severity: Severity
    confidence: Confidence
    sides: list[int]
    message: str
    fix: str | None = None
    span: list[int] | None = None  # of its first place, in bytes
    witness: str | None = None
    flags: list[str] = field(default_factory=list)  # for `tokinspect compare`, to show it on the witness
    count: int = 1  # of places
    kind: str = ""  # tells different faults with one code apart
    root: str | None = None  # the code of another finding that gives the reason for this one
    link: str | None = None  # to the witness, in an audit or a scan
    accepted: bool = False  # whether the user asked to ignore it
    # These two are not saved in reports or links.
    facts: Facts | None = field(default=None, repr=False, compare=False)
    example: "Report | None" = field(default=None, repr=False, compare=False)  # the comparison on the witness

    @property
    def key(self) -> tuple[str, str, tuple[int, ...]]:
        """Equal for the same fault, whatever the text."""
        return self.code, self.kind, tuple(self.sides)

    @property
    def is_crash(self) -> bool:
        """Whether a tokenizer crashed, as opposed to a template having an error."""
        return self.code == "crash" and not self.kind.startswith("template")

    @property
    def can_be_opened(self) -> bool:
        """Whether its example shows it when that is run again: on its witness, or on a chat."""
        return self.example is not None and (self.witness is not None or hasattr(self.example.body, "chat"))

    def shows(self, other: "Finding") -> bool:
        """Whether this is the other's fault, found again, perhaps on more sides."""
        return (self.code, self.kind) == (other.code, other.kind) and {*other.sides} <= {*self.sides}

    def about(self, sides: Sequence[int]) -> "Finding":
        """The same facts, said of other sides."""
        assert self.facts
        message, fix = self.facts.words(sides)
        return replace(self, sides=[*sides], message=message, fix=fix)


@dataclass(frozen=True)
class NotRun:
    """A check that could not run on a side, and so has not passed."""

    code: str
    side: int
    reason: str


def codes_in(bits: int) -> list[str]:
    """The causes of a divergence, which has one bit for each."""
    return [code for code, bit in CAUSE_BITS.items() if bits & bit]
