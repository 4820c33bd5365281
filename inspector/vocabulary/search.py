"""Search vocabularies. Each is held in Arrow columns, so a search is one pass of compiled code."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inspector.model.definition import Definition
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_QUERY_CHARACTERS, SEARCH_SECONDS
from inspector.model.notation import Entry
from inspector.model.text import Column, Mask, check_text

Mode = Literal["text", "id", "bytes", "regex"]


@dataclass(frozen=True)
class Match:
    entry: Entry  # as the first side that matched has it
    ids: dict[int, int | None]  # by side


@dataclass(frozen=True)
class Matches:
    best: list[Match]
    counts: dict[int, int]  # of all that match, by side


class Index:
    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        entries = definition.entries.values()
        self.ids = np.fromiter(definition.entries, np.int64)
        self.data = pa.array([entry.data for entry in entries], pa.binary())
        self.texts = pa.array([entry.data.decode(errors="replace") for entry in entries], pa.string())
        self.pieces = pa.array([entry.piece for entry in entries], pa.string())
        self.lengths = np.asarray(pc.binary_length(self.data))

    def find(self, query: str, mode: Mode, match_case: bool, deadline: float) -> Column:
        """The ids that match: by id for ids, else the shortest pieces first, since they are the closest."""
        if not query:
            return self.ids
        if mode == "id":
            within = ((first <= self.ids) & (self.ids <= last) for first, last in _ranges(query))
            return self.ids[reduce(np.logical_or, within)]
        if mode == "bytes":
            found = np.asarray(pc.match_substring(self.data, _bytes(query)))
        elif mode == "text":
            found = np.asarray(pc.match_substring(self.texts, query, ignore_case=not match_case))
            # As the library writes it, such as Ġthe. Byte-level pieces spell other bytes with letters, so case counts.
            found = found | np.asarray(pc.match_substring(self.pieces, query))
        else:
            found = self._matching(query, match_case, deadline)
        rows = np.flatnonzero(found)
        return self.ids.take(rows[np.argsort(self.lengths[rows], kind="stable")])

    def _matching(self, pattern: str, match_case: bool, deadline: float) -> Mask:
        """Arrow's engine is RE2, which never backtracks.

        Only a huge pattern is slow, so we check the time between batches.
        """
        found, start, size = [], 0, 250
        while start < len(self.texts):
            if (began := time.monotonic()) > deadline:
                raise InspectorError(f"That pattern takes over {SEARCH_SECONDS} s to search for. Make it simpler.")
            try:
                batch = pc.match_substring_regex(self.texts[start : start + size], pattern, ignore_case=not match_case)
            except pa.ArrowInvalid as error:
                raise InspectorError(f"{error}. Patterns are RE2's, with no look-around or back-references.") from None
            found.append(np.asarray(batch))
            start += size
            size *= 2 if time.monotonic() - began < 0.1 else 1  # so that the clock is read often enough
        return np.concatenate(found)

    def id_of(self, key: bytes, likely: int) -> int | None:
        """A vocabulary can list a piece twice, so the same id is preferred."""
        return likely if self.definition.keys.get(likely) == key else self.definition.ids.get(key)


def search(indexes: Mapping[int, Index], query: str, mode: Mode, *, match_case: bool = False, most: int) -> Matches:
    """The pieces that match on any side, each with its id on every side. An empty query matches all."""
    if len(query) > MAX_QUERY_CHARACTERS:
        raise InspectorError(f"The search is over {MAX_QUERY_CHARACTERS:,} characters. Give a part of it.")
    check_text(query)
    deadline = time.monotonic() + SEARCH_SECONDS
    matches: dict[tuple[int | None, ...], tuple[int, Match]] = {}
    counts = {}
    for side, index in indexes.items():
        found = index.find(query, mode, match_case, deadline)
        counts[side] = len(found)
        for each in found[:most].tolist():
            entry, key = index.definition.entries[each], index.definition.keys[each]
            ids = {place: other.id_of(key, each) for place, other in indexes.items()}
            order = each if mode == "id" or not query else len(entry.data)
            matches.setdefault(tuple(ids.values()), (order, Match(entry, ids)))
    return Matches([match for _, match in sorted(matches.values(), key=lambda each: each[0])[:most]], counts)


def _ranges(query: str) -> list[tuple[int, int]]:
    """Ids and ranges of ids, as typed or pasted.

    >>> _ranges("[5, 100 - 200]")
    [(5, 5), (100, 200)]
    """
    written = re.compile(r"([0-9]{1,18})(?:\s*(?:-|–|\.\.)\s*([0-9]{1,18}))?(?![0-9])")
    ranges = [sorted((int(first), int(last or first))) for first, last in written.findall(query)]
    if not ranges or written.sub("", query).strip("[](),; \t\n"):
        raise InspectorError("Give ids or ranges of ids, such as 13, 198 or 100-200.")
    return [(first, last) for first, last in ranges]


def _bytes(query: str) -> bytes:
    r"""Hex bytes, in the forms in which programs print them.

    >>> _bytes(r"<0xE2> \x96 0x81") == _bytes("e29681") == "▁".encode()
    True
    """
    try:
        return bytes.fromhex(re.sub(r"(?i)0x|\\x|^\s*b(?=['\"])|[<>\[\],%'\"]", " ", query))
    except ValueError:
        raise InspectorError("Give bytes in hex, two digits each, such as e2 96 81.") from None
