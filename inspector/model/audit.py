"""The result of an audit."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import ClassVar

from inspector.model.baseline import Recording, pack
from inspector.model.findings import CAUSES
from inspector.model.report import Report, Table, letter
from inspector.model.text import literal, visible

_UNEQUAL = ("tie", "crash", "different-vocabulary")  # the ids are not equal, though it need be no error


@dataclass(frozen=True)
class Coverage:
    """One kind of text. `done` is false if the time ran out first, or a side crashed on some of them."""

    what: str
    texts: int
    done: bool


@dataclass(frozen=True)
class Difference:
    """Between two definitions. `code` is the cause that it would be, on a text that shows it."""

    code: str
    sides: list[int]
    message: str


@dataclass(frozen=True)
class Audit(Report):
    """Its text and tokens are those of the worst finding's witness."""

    title: ClassVar[str] = "Tokenizer audit"

    same_ids: bool = False
    seed: int = 0
    partial: bool = False  # it was stopped
    ignored: list[str] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)
    not_covered: list[str] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    recordings: list[Recording] = field(default_factory=list, repr=False)

    @property
    def agree(self) -> bool:
        return self.same_ids

    @property
    def passed(self) -> bool:
        """As for a comparison, but for the findings that were accepted. One that was stopped has not passed."""
        accepted = [each for each in self.findings if each.code in self.ignored and each.witness is not None]
        others = [each for each in self.findings if each not in accepted]
        if self.partial or any(each.severity == "error" or each.code in _UNEQUAL for each in others):
            return False
        return self.same_ids or any(each.code in (*CAUSES, "crash") and each.code != "decoding" for each in accepted)

    def tables(self) -> list[Table]:
        differences = [[", ".join(map(letter, each.sides)), each.message] for each in self.differences]
        tables = [
            Table("Differences in the definitions", ["sides", "difference"], [[*row] for row in differences]),
            Table(
                "Covered",
                ["what", "texts", "state"],
                [[each.what, each.texts, _state(each)] for each in self.coverage],
            ),
            Table("Not covered", ["what"], [[each] for each in self.not_covered]),
        ]
        return [table for table in tables if table.rows]

    def csv_rows(self) -> Sequence[Sequence[object]]:
        header = ["finding", "severity", "confidence", "sides", "message", "fix", "witness", "flags", "link"]
        rows: list[Sequence[object]] = [
            [
                *(each.code, each.severity, each.confidence, " ".join(map(letter, each.sides)), visible(each.message)),
                *(
                    text if text is None else literal(text)
                    for text in (each.fix, each.witness, " ".join(each.flags) or None)
                ),
                each.link,
            ]
            for each in self.findings
        ]
        return [header, *rows]

    def additions(self) -> dict[str, object]:
        return {
            "seed": self.seed,
            "partial": self.partial,
            "ignored": self.ignored,
            "coverage": [asdict(each) for each in self.coverage],
            "not_covered": self.not_covered,
            "differences": [asdict(each) for each in self.differences],
            "baseline": pack(self.recordings),
        }


def _state(coverage: Coverage) -> str:
    return "all" if coverage.done else "in part" if coverage.texts else "not reached"
