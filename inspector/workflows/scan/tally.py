"""What a scan has counted and kept. The sum of the tallies doesn't depend on how the corpus was cut into batches."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from inspector.comparison.relatedness import Pair
from inspector.datasets.documents import BadRow, Document
from inspector.diagnose.checks.text_lost import TextLost
from inspector.model.errors import Crashed, NeedsOption
from inspector.model.limits import MAX_GROUPS, SAMPLED_BYTES, SAMPLED_DOCUMENTS, VARIED_DOCUMENTS
from inspector.model.scan import Place, Problem, ProblemRow
from inspector.workflows.scan.chat_checks import Shapes
from inspector.workflows.scan.training import TrainingTally

Measure = Literal["documents", "bytes", "words", "tokens", "unknown", "lost", "lossy documents"]

_EMPTY = "Its text is empty. Check that the right column is scanned, or name another with --column."


class TooManyGroups(NeedsOption):
    """A count's memory grows with its groups, so it ends here."""


class Kept(NamedTuple):
    """A document that is kept for a closer look."""

    document: Document
    row: ProblemRow | None = None
    texts: dict[int, str] | None = None  # for a chat, what each side rendered
    mismatched_pairs: Sequence[Pair] = ()
    error: Crashed | None = None  # of the side that its row names


def scrambled(value: object) -> int:
    """A rank that is as good as random, and the same on every machine."""
    return int.from_bytes(hashlib.blake2b(ascii(value).encode(), digest_size=8).digest())


@dataclass
class Sample:
    """Keeps the documents with the lowest ranks, and of those with one rank the shortest."""

    most: int
    most_bytes: float = float("inf")
    _kept: dict[int, Kept] = field(default_factory=dict)
    _ceiling: int = 1 << 64  # the lowest rank turned away, so that nothing above it comes in later

    def offer(self, rank: int, kept: Kept) -> None:
        if rank < self._ceiling and (rank not in self._kept or kept.document.size < self._kept[rank].document.size):
            self._kept[rank] = kept

    def add(self, later: "Sample") -> None:
        self._ceiling = min(self._ceiling, later._ceiling)
        for rank, kept in later._kept.items():
            self.offer(rank, kept)
        offered, self._kept, size = sorted(self._kept.items()), {}, 0
        for rank, kept in offered:
            if rank >= self._ceiling or len(self._kept) == self.most or size >= self.most_bytes:
                self._ceiling = min(self._ceiling, rank)
                break
            self._kept[rank] = kept
            size += kept.document.size

    @property
    def kept(self) -> list[Kept]:
        return list(self._kept.values())


@dataclass
class Tally:
    read: int = 0  # bytes of the files
    documents: int = 0
    mismatched: int = 0  # documents whose ids differ, whether or not they should match
    problems: Counter[Problem] = field(default_factory=Counter)  # documents or rows
    faults: Counter[tuple[Problem, int]] = field(default_factory=Counter)  # documents, by side
    usage: Counter[tuple[Measure, int, str]] = field(default_factory=Counter)  # by side, and script or group
    groups: dict[str, None] = field(default_factory=dict)  # of a count, in the order in which they came
    first_loss: dict[int, tuple[Place, TextLost]] = field(default_factory=dict)  # of a count, by side
    rows: list[ProblemRow] = field(default_factory=list)
    chats: int = 0
    windows: int = 0  # rows whose stored ids are one window over their text
    joined: int = 0  # documents with a prompt and a completion
    training: TrainingTally = field(default_factory=TrainingTally)
    shapes: Shapes = field(default_factory=Shapes)
    files_with_text: set[str] = field(default_factory=set)
    first_without_text: dict[str, BadRow] = field(default_factory=dict)  # each file's first row that is bad or empty
    cut_short: list[BadRow] = field(default_factory=list)  # where a file could not be read any further
    random: Sample = field(default_factory=lambda: Sample(SAMPLED_DOCUMENTS, SAMPLED_BYTES))
    varied: Sample = field(default_factory=lambda: Sample(VARIED_DOCUMENTS))
    typical: Sample = field(default_factory=lambda: Sample(1))  # to draw when nothing is wrong
    shortest: dict[tuple[Problem, int], Sample] = field(
        default_factory=dict
    )  # each side's shortest crash and broken join

    def note_read(self, document: Document) -> None:
        self.documents += 1
        self.chats += bool(document.chat)
        if document.size:
            self.files_with_text.add(document.place.file)
        else:
            self.first_without_text.setdefault(document.place.file, BadRow(document.place, _EMPTY))

    def note_bad(self, row: BadRow) -> None:
        self.problems["bad-row"] += 1
        self.rows.append(ProblemRow(row.place, "bad-row", [], None, row.reason))
        self.first_without_text.setdefault(row.place.file, row)
        self.cut_short += [row] if row.ends_file else []

    def add(self, later: "Tally") -> None:
        self.read += later.read
        self.documents += later.documents
        self.mismatched += later.mismatched
        self.problems.update(later.problems)
        self.faults.update(later.faults)
        self.usage.update(later.usage)
        self.groups |= later.groups
        if len(self.groups) > MAX_GROUPS:
            problem = f"The column to group by has over {MAX_GROUPS:,} values."
            raise TooManyGroups(f"{problem} Give", "--by", " one with fewer, such as a language or a source.")
        self.first_loss = later.first_loss | self.first_loss
        self.rows += later.rows
        self.chats += later.chats
        self.windows += later.windows
        self.joined += later.joined
        self.training.add(later.training)
        self.shapes.add(later.shapes)
        self.files_with_text |= later.files_with_text
        for file, row in later.first_without_text.items():
            self.first_without_text.setdefault(file, row)
        self.cut_short += later.cut_short
        self.random.add(later.random)
        self.varied.add(later.varied)
        self.typical.add(later.typical)
        for key, sample in later.shortest.items():
            self.shortest.setdefault(key, Sample(1)).add(sample)

    def total(self, measure: Measure, side: int) -> int:
        return sum(number for key, number in self.usage.items() if key[:2] == (measure, side))
