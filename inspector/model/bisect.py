"""What a bisection adds to a report. The report's sides are the last good release and the first bad one."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from inspector.model.report import Body, Kind

Outcome = Literal["good", "bad", "skipped"]


@dataclass(frozen=True)
class Trial:
    version: str
    outcome: Outcome
    reason: str | None = None  # why it was skipped


@dataclass(frozen=True)
class BisectBody(Body):
    kind: ClassVar[Kind] = "bisect"
    title: ClassVar[str] = "Tokenizer bisection"

    last_good: str | None = None  # these two are None if the ends agree
    first_bad: str | None = None
    skipped: list[str] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)  # from the good end to the bad one
    partial: bool = False  # whether it was stopped
    finished: bool = True  # false also if the audit that looked for a text ran out of time
