"""Replay a model on one chunk, to say how it got its tokens. No library has an API for that.

The replayed merges only explain a result. Code that shows them must first check that they give the real tokens.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inspector.model.definition import Definition

_LONGEST_CHUNK = 400  # bytes; merging here is quadratic


@dataclass(frozen=True)
class Node:
    """A piece, and the merge that made it. A lower priority goes first."""

    key: bytes
    priority: float | None = None
    parts: tuple["Node", ...] = ()


class MergeModel:
    def __init__(self, definition: Definition) -> None:
        self.definition, self.algorithm, self.scores = definition, definition.model.algorithm, definition.model.scores
        self.is_bpe = self.algorithm in ("merges", "ranks", "scores")

    @cached_property
    def _merges(self) -> dict[int, int]:
        """Each merge's rank. The key packs the merge's two ids into one number."""
        column = np.asarray(self.definition.model.merges, np.int64)
        return dict(zip((column[::2] << 32 | column[1::2]).tolist(), range(len(column) // 2), strict=True))

    @cached_property
    def _pieces(self) -> dict[bytes, int]:
        """The pieces that merges can make. Special tokens are matched earlier, so they are left out."""
        entries = self.definition.entries
        return {key: each for each, key in self.definition.keys.items() if entries[each].kind in ("ordinary", "added")}

    def merges_missing_in(self, other: "MergeModel") -> int:
        """How many of its listed merges the other's list lacks. It is 0 where they can't be compared by their ids."""
        if self.algorithm != other.algorithm or self.definition.renumbered_in(other.definition):
            return 0
        return len(self._merges.keys() - other._merges.keys())

    def has(self, key: bytes) -> bool:
        return key in self._pieces

    def score(self, key: bytes) -> float | None:
        each = self._pieces.get(key)
        return self.scores[each] if each is not None and each < len(self.scores) else None

    def priority(self, left: bytes, right: bytes) -> float | None:
        """None where these two never merge."""
        if self.algorithm == "merges":
            return self._merges.get(self._pieces.get(left, -1) << 32 | self._pieces.get(right, -1))
        if self.algorithm == "ranks":
            return self._pieces.get(left + right)
        score = self.score(left + right)
        return None if score is None else -score

    def merge(self, chunk: bytes) -> list[Node] | None:
        """Merge the best pair until none is left, with no whole-word lookup. None where this isn't BPE."""
        if not self.is_bpe or len(chunk) > _LONGEST_CHUNK:
            return None
        if self._starts_from_bytes:
            symbols = [bytes([byte]) for byte in chunk]
        else:
            symbols = [each.encode(errors="surrogateescape") for each in chunk.decode(errors="surrogateescape")]
        if symbols and self.definition.notation.word_end:
            symbols[-1] += b" "
        nodes = [Node(symbol) for symbol in symbols]
        while True:
            pairs = ((self.priority(nodes[at].key, nodes[at + 1].key), at) for at in range(len(nodes) - 1))
            best = min(((priority, at) for priority, at in pairs if priority is not None), default=None)
            if best is None:
                return nodes
            left, right = nodes[best[1] : best[1] + 2]
            nodes[best[1] : best[1] + 2] = [Node(left.key + right.key, best[0], (left, right))]

    @cached_property
    def _starts_from_bytes(self) -> bool:
        return self.has(b"\x80")
