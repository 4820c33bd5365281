"""A side under study: its tokens on one text, and the questions that can be put to its tokenizer.

Every question gives None where the side can't answer: it shows only ids, was recorded, or crashed on the question.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import wraps
from typing import Any, cast

import numpy as np

from inspector.analysis.lane import Lane, Result
from inspector.analysis.matching import WHITESPACE
from inspector.analysis.normalized import units_of
from inspector.analysis.replay import Replay
from inspector.model.definition import Definition, Setup
from inspector.model.encoding import Encoding
from inspector.model.errors import InspectorError
from inspector.model.notation import KINDS, Entry, Notation
from inspector.model.report import Report, Settings, letter
from inspector.model.text import Mask
from inspector.model.tokens import Tokens

LITERAL_KINDS = [KINDS.index("special"), KINDS.index("added")]  # matched whole, before anything else


def solid(data: bytes) -> bytes:
    return data.translate(None, WHITESPACE)


def _once(work: Callable[["Subject"], Result]) -> Result:
    """As cached_property, which in Python 3.11 holds one lock for all instances, and so for all visitors."""
    return cast(Result, property(wraps(work)(lambda subject: subject.recall(work.__name__, lambda: work(subject)))))


class Subject:
    def __init__(self, lanes: Sequence[Lane], report: Report, index: int) -> None:
        self.index, self.name = index, letter(index)
        self.text, self.data, self.settings = report.text, report.text.encode(), report.settings
        self.side, self.tokens = report.sides[index], report.sides[index].tokens
        self.lane, self._lanes = lanes[index], lanes
        self.is_live = self.side.status == "ran" and not self.lane.is_pasted
        self.adds, self.parses = self.lane.switches(report.settings)
        info = None
        with suppress(InspectorError):
            info = self.lane.load() if self.is_live else None
        self.notation = info.notation if info else Notation()
        self.shows_normalizer = bool(info and info.normalizes)
        self.has_vocabulary = bool(info and info.fingerprint)
        self.has_decoder = bool(info and info.decodes)
        self.notes: list[str] = []  # for its card
        self._forms: dict[str, str] = {}
        self._recalled: dict[object, Any] = {}

    def with_tokens(self, tokens: Tokens) -> "Subject":
        other = copy(self)
        other.tokens, other._recalled = tokens, {}
        return other

    def recall(self, key: object, work: Callable[[], Result]) -> Result:
        """Work something out once for this text."""
        if key not in self._recalled:
            self._recalled[key] = work()
        result: Result = self._recalled[key]
        return result

    @_once
    def entries(self) -> list[Entry]:
        """One for each token."""
        return list(map(self.tokens.entries.__getitem__, self.tokens.ids.data))

    @_once
    def reach(self) -> tuple[int, int]:
        """The range of its tokens between the opening and the closing markers."""
        text = np.flatnonzero(~self.tokens.inserted)
        return (int(text[0]), int(text[-1]) + 1) if len(text) else (0, 0)

    @_once
    def flags(self) -> dict[int, list[str]]:
        return {token.id: token.flags for token in self.side.special_tokens}

    def ask(self, method: str, *arguments: object) -> Any:
        with suppress(InspectorError):
            return self.lane.ask(method, *arguments, characters=len(self.text)) if self.is_live else None
        return None

    def run(self, text: str, settings: Settings | None = None) -> Tokens | None:
        """Its tokens on another text, by default with no markers."""
        if not self.is_live:
            return None
        side = self.lane.run(text, settings or replace(self.settings, add_special=False), self._lanes).side
        return side.tokens if side.has_tokens else None

    def ids(self, text: str, *, add: bool = False, parse: bool | None = None) -> list[int] | None:
        """Its ids on another text, with these switches whatever its spec says."""
        found = self.ask("encode_many", [text], add, self.parses if parse is None else parse)
        return found[0] if found else None

    def spells(self, text: str) -> bytes | None:
        """What its tokens for a short text join up to. Such habits are remembered."""

        def work() -> bytes | None:
            tokens = self.run(text)
            if tokens is None:
                return None
            return b"".join(tokens.entries[each].data for each in tokens.ids[~tokens.inserted].tolist())

        with suppress(InspectorError):
            return self.lane.remember(("spells", text), work) if self.is_live else None
        return None

    @_once
    def keeps_whitespace(self) -> bool:
        """False for the many tokenizers that trim or collapse it by design."""
        return (self.spells("a  b ") or b"").endswith(b"a  b ")

    @_once
    def is_cut_off(self) -> bool | None:
        """Whether it has no room for more text."""
        longer = self.run(f"{self.text} a b c", self.settings)
        return None if longer is None else bool((~longer.inserted).sum() <= (~self.tokens.inserted).sum())

    @_once
    def setup(self) -> Setup:
        with suppress(InspectorError):
            return self.lane.setup() if self.is_live else Setup()
        return Setup()

    @_once
    def definition(self) -> Definition | None:
        with suppress(InspectorError):
            return self.lane.definition() if self.is_live else None
        return None

    @_once
    def replay(self) -> Replay | None:
        definition = self.definition
        if not definition or not definition.model.algorithm:
            return None
        return self.lane.remember("replay", lambda: Replay(definition))

    def normal(self, text: str) -> str | None:
        """A part of the text as its normaliser leaves it."""
        if not self.shows_normalizer:
            return None
        units = units_of(text)
        if missing := list({*units, *(() if self._forms else units_of(self.text))} - self._forms.keys()):
            self._forms |= zip(missing, self.ask("normalize_each", missing) or missing, strict=True)
        return "".join(map(self._forms.__getitem__, units))

    @_once
    def chunk_starts(self) -> Mask | None:
        """Which tokens start a chunk, with one more place for the end."""
        shown = self.ask("chunk_starts", self.text, self.adds, self.parses)
        if shown is None or len(shown) != len(self.tokens):
            return None
        alone = np.isin(self.tokens.kinds, LITERAL_KINDS) | self.tokens.inserted
        starts: Mask = np.append(np.frombuffer(shown, bool) | alone, True) | np.append(True, alone)
        return starts

    def cut(self, chunks: list[bytes]) -> list[bytes] | None:
        """The pieces that its real model gives for these chunks."""
        if (found := self.ask("cut", chunks)) is None:
            return None
        described = self.ask("describe", Encoding([each for ids in found for each in ids], decoded=""))
        return [described.entries[each].data for each in described.ids] if described else None


def subjects_of(lanes: Sequence[Lane], report: Report) -> dict[int, Subject]:
    return {index: Subject(lanes, report, index) for index, side in enumerate(report.sides) if side.has_tokens}
