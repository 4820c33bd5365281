"""What a repair adds to the audit of its mended copy."""

from dataclasses import dataclass, field
from typing import ClassVar

from inspector.model.audit import AuditBody
from inspector.model.edits import Edit
from inspector.model.report import Kind


@dataclass(frozen=True)
class Unmended:
    code: str
    reason: str


@dataclass(frozen=True)
class FixBody(AuditBody):
    kind: ClassVar[Kind] = "fix"
    title: ClassVar[str] = "Tokenizer repair"

    edits: list[Edit] = field(default_factory=list)  # in the order in which to apply them
    warnings: list[str] = field(default_factory=list)  # what the edits mean for trained weights and other files
    unmended: list[Unmended] = field(default_factory=list)
    saved: str | None = None  # where the copy was written
