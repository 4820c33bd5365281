"""One side's run on one text: its tokens, and the follow-up questions that a diagnosis puts to its tokenizer.

A question returns None if the side can't answer: it shows only ids, it was recorded, or it crashed on the question.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from inspector.comparison.normalized import Normalized, normalize_text, with_phrases
from inspector.comparison.side import Side
from inspector.comparison.tokenizing import tokenize
from inspector.engines.base import Engine
from inspector.model.chat import Chat
from inspector.model.chat_report import Prompt
from inspector.model.definition import Definition, Setup
from inspector.model.encoding import Encoding
from inspector.model.errors import InspectorError
from inspector.model.notation import KINDS, Entry
from inspector.model.report import Report, SideResult
from inspector.model.settings import Settings
from inspector.model.text import Mask, whole_characters, whole_span
from inspector.model.tokens import Tokens
from inspector.vocabulary.merging import MergeModel

Result = TypeVar("Result")
LITERAL_KINDS = [KINDS.index("special"), KINDS.index("added")]  # tokens that are matched whole, before all else


class ChatContext(NamedTuple):
    """What the checks need to know if the text is a rendered chat."""

    chat: Chat
    contents: list[tuple[int, list[int]]]  # for each text in a message: that message's index, and a range of tokens
    prompt: Prompt | None
    # Gives other chats' texts, or None for one that raises. It is not set if the side borrowed another side's text.
    render: Callable[[list[Chat]], list[str | None]] | None


def _once(work: Callable[["SideRun"], Result]) -> Result:
    """Like cached_property, which in Python 3.11 has one lock for all instances, and so for all visitors."""
    return cast(Result, property(wraps(work)(lambda run: run.cached(work.__name__, lambda: work(run)))))


class SideRun:
    def __init__(
        self,
        sides: Sequence[Side],
        index: int,
        text: str,
        settings: Settings,
        result: SideResult,
        chat: ChatContext | None = None,
    ) -> None:
        self.side, self.index, self._sides = sides[index], index, sides
        self.text, self.data, self.settings, self.chat = text, text.encode(), settings, chat
        self.result, self.tokens = result, result.tokens
        self.adds_special, self.parses_special = self.side.switches(settings)
        self.can_be_asked = result.status == "ran" and self.side.can_encode
        self.notation = result.notation
        self.notes: list[str] = []  # to show with the side's own
        self.has_mask = True  # false if its labels turn out to belong to another text than its ids
        self.seen: dict[str, str] = {}  # by code, what a detector looked at, where that is more than this text
        self._cache: dict[object, Any] = {}

    @property
    def reader(self) -> Side | None:
        """The side whose vocabulary read its ids, if it has none of its own."""
        return None if self.result.reader is None else self._sides[self.result.reader]

    @property
    def release(self) -> str | None:
        """Of the library that runs its tokenizer.json. Two releases can differ with no difference in the files."""
        info = self.side.info
        return info.backend_version or info.version if info else None

    def with_tokens(self, tokens: Tokens) -> "SideRun":
        other = copy(self)
        other.tokens, other._cache = tokens, {}
        return other

    def cached(self, key: object, work: Callable[[], Result]) -> Result:
        """Work something out once for this text."""
        if key not in self._cache:
            self._cache[key] = work()
        return cast(Result, self._cache[key])

    @_once
    def entries(self) -> list[Entry]:
        """One for each token."""
        return list(map(self.tokens.entries.__getitem__, self.tokens.ids.data))

    @_once
    def text_range(self) -> tuple[int, int]:
        """The range of its tokens between the opening and the closing markers."""
        text = np.flatnonzero(~self.tokens.inserted)
        return (int(text[0]), int(text[-1]) + 1) if len(text) else (0, 0)

    @_once
    def flags(self) -> dict[int, list[str]]:
        """Each special token's flags, by its id."""
        return {token.id: token.flags for token in self.result.special_tokens}

    def flags_at(self, token: int) -> list[str]:
        return self.flags.get(int(self.tokens.ids[token]), [])

    def is_literal(self, token: int) -> bool:
        """Whether it was matched whole, before all else. That includes the unknown token if its name was typed."""
        entry = self.entries[token]
        is_typed = entry.kind == "unknown" and entry.data and entry.data == self.data[slice(*self.span_of(token))]
        return bool(is_typed or self.tokens.kinds[token] in LITERAL_KINDS)

    def span_of(self, token: int) -> list[int]:
        return [int(self.tokens.starts[token]), int(self.tokens.ends[token])]

    def text_under(self, token: int) -> str:
        return whole_characters(self.data, *self.span_of(token))

    def on(self, text: str, settings: Settings | None = None) -> "SideRun | None":
        """The same side's run on another text, by default with no markers."""
        if not self.can_be_asked:
            return None
        settings = replace(settings or replace(self.settings, add_special=False), as_pair=False)
        result = tokenize(self.side, text, settings, self._sides)
        return SideRun(self._sides, self.index, text, settings, result) if result.has_tokens else None

    def tokens_for(self, text: str, settings: Settings | None = None) -> Tokens | None:
        run = self.on(text, settings)
        return run.tokens if run else None

    def ids_for(self, text: str, *, add: bool = False, parse: bool | None = None) -> list[int] | None:
        """Its ids for another text. These switches override its spec's."""
        found = self.side.ask(Engine.encode_many, [text], add, self.parses_special if parse is None else parse)
        return found[0] if found else None

    def spelling_of(self, text: str) -> bytes | None:
        """The joined bytes of its tokens for a short text. Cached until the tokenizer reloads."""

        def work() -> bytes | None:
            tokens = self.tokens_for(text)
            if tokens is None:
                return None
            return b"".join(tokens.entries[token_id].data for token_id in tokens.ids[~tokens.inserted].tolist())

        with suppress(InspectorError):
            return self.side.cached(("spelling", text), work)
        return None

    @_once
    def keeps_whitespace(self) -> bool:
        """False for the many tokenizers that trim or collapse whitespace by design."""
        return (self.spelling_of("a  b ") or b"").endswith(b"a  b ")

    @_once
    def is_cut_off(self) -> bool | None:
        """Whether a longer text gives it no more tokens, though not because all texts give the same."""
        if not self.side.has_vocabulary and self.can_be_asked and self.ids_for("a b") == self.ids_for("1 2"):
            return False
        longer = self.tokens_for(f"{self.text} a b c", self.settings)
        return None if longer is None else bool((~longer.inserted).sum() <= (~self.tokens.inserted).sum())

    @property
    def saved_cut(self) -> tuple[int, bool] | None:
        """The length that its file truncates to, and whether that cuts at the end."""
        saved = self.setup.as_json.get("truncation")
        return (saved["max_length"], saved.get("direction") != "Left") if saved else None

    @_once
    def setup(self) -> Setup:
        with suppress(InspectorError):
            return self.side.setup()
        return Setup()

    @_once
    def definition(self) -> Definition | None:
        with suppress(InspectorError):
            return self.side.definition()
        return None

    @_once
    def model(self) -> MergeModel | None:
        definition = self.definition
        if not definition or not definition.model.algorithm:
            return None
        return self.side.cached("model", lambda: MergeModel(definition))

    @_once
    def normalized_text(self) -> Normalized:
        def normalize(texts: list[str]) -> list[str]:
            return self.side.ask(Engine.normalize_each, texts) or texts

        entries = self.tokens.entries.values()
        literals = {entry.data.decode(errors="replace") for entry in entries if entry.kind in ("special", "added")}
        return with_phrases(normalize_text(self.text, literals, normalize), self.text, normalize)

    def normalized(self, start: int, end: int) -> str | None:
        """A span of the text, widened to whole characters, as its normaliser leaves it."""
        if not self.side.shows_normalizer:
            return None
        return self.normalized_text.data[self.normalized_text.part(*whole_span(self.data, start, end))].decode()

    @_once
    def chunk_starts(self) -> Mask | None:
        """Which tokens start a chunk, with one more value for the end of the text."""
        shown = self.side.ask(Engine.chunk_starts, self.text, self.adds_special, self.parses_special)
        if shown is None and (mark := self.notation.continuation):  # such pieces say where each word starts
            shown = bytes(not entry.piece.startswith(mark) for entry in self.entries)
        if shown is None or len(shown) != len(self.tokens):
            return None
        alone = np.isin(self.tokens.kinds, LITERAL_KINDS) | self.tokens.inserted
        starts: Mask = np.append(np.frombuffer(shown, bool) | alone, True) | np.append(True, alone)
        return starts

    def model_pieces(self, chunks: list[bytes]) -> list[bytes] | None:
        """The pieces that its real model gives for these chunks."""
        if (found := self.side.ask(Engine.run_model, chunks)) is None:
            return None
        read = self.side.ask(Engine.read_ids, Encoding([token_id for ids in found for token_id in ids], decoded=""))
        return [read.entries[token_id].data for token_id in read.ids] if read and read.entries is not None else None


def runs_of(sides: Sequence[Side], report: Report) -> dict[int, SideRun]:
    """A run for each side that has tokens."""
    return {
        index: SideRun(sides, index, report.text, report.settings, result)
        for index, result in enumerate(report.sides)
        if result.has_tokens
    }
