"""Findings, and the catalogue of their codes. docs/findings.md explains each to users."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, get_args

Severity = Literal["error", "warning", "info"]
Confidence = Literal["proved", "observed", "inferred"]

CONFIDENCES: dict[Confidence, str] = {
    "proved": "changing that one thing removed the difference",
    "observed": "seen in what the tokenizers put out",
    "inferred": "judged from the ids alone",
}

# Why two sides differ, in the order of the pipeline. Each code has the title that people see.
CAUSES = {
    "different-vocabulary": "Unrelated tokenizers",
    "template": "The chat templates differ",
    "special-parsing": "A special token is read as text",
    "special-whitespace": "A special token swallows whitespace",
    "normalization": "The text is normalised differently",
    "prefix-space": "One side inserts a space",
    "pre-tokenization": "The text is split into other chunks",
    "segmentation": "The same chunk is cut differently",
    "tie": "Two cuts score the same",
    "byte-fallback": "Raw bytes get other ids",
    "id-mismatch": "The same piece has another id",
    "markers": "Other markers are added",
    "truncation": "The tokens are cut off or padded",
    "decoding": "The same ids decode differently",
    "unexplained": "A difference that we could not place",
}
# Promises that one side breaks by itself.
CHECKS = {
    "crash": "The tokenizer crashed",
    "declared-id": "An id departs from the config",
    "text-lost": "Text is lost",
    "offsets": "Offsets miss their tokens",
    "duplicate-marker": "A marker is doubled",
    "special-in-content": "A message holds a control token",
    "join-boundary": "Prompt and completion don't join up",
    "loader-override": "The loader changed the pipeline",
    "round-trip": "It decodes to another text",
}
TITLES = CAUSES | CHECKS
CAUSE_BITS = {code: 1 << bit for bit, code in enumerate(CAUSES)}


@dataclass(frozen=True)
class Finding:
    """`message` and `fix` quote users' text and pieces, so they are text wherever they are shown."""

    code: str
    severity: Severity
    confidence: Confidence
    sides: list[int]
    message: str
    fix: str | None = None
    span: list[int] | None = None  # of its first place, in bytes
    witness: str | None = None
    flags: list[str] = field(default_factory=list)
    count: int = 1  # of places
    kind: str = ""  # tells distinct faults of one code apart
    link: str | None = None  # to the witness, in an audit or a scan

    @property
    def key(self) -> tuple[str, str, tuple[int, ...]]:
        """Equal for the same fault, whatever the text."""
        return self.code, self.kind, tuple(self.sides)


@dataclass(frozen=True)
class NotRun:
    """A check that could not run on a side, and so has not passed."""

    code: str
    side: int
    reason: str


def codes_in(bits: int) -> list[str]:
    """The causes of a divergence, which has a bit for each."""
    return [code for code, bit in CAUSE_BITS.items() if bits & bit]


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    severities, codes = get_args(Severity), ["crash", *TITLES]
    return sorted(findings, key=lambda each: (severities.index(each.severity), codes.index(each.code), each.sides))
