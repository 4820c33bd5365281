"""How many bytes of a text never reach the model. These are the places that `compare` reports as `text-lost`."""

import re
from typing import NamedTuple

import numpy as np

from inspector.comparison.matching import without_whitespace
from inspector.comparison.side import Side
from inspector.comparison.tokenizing import tokenize
from inspector.diagnose.checks.text_lost import TextLost, gaps, minds_whitespace, text_lost, unknown_tokens
from inspector.diagnose.side_run import SideRun
from inspector.model.errors import Crashed
from inspector.model.settings import Settings

_PART = re.compile(r".{1,50000}(?:\Z|(?<=\S)(?= \S))|.{1,50000}", re.DOTALL)  # it ends before a word, if it can


class Loss(NamedTuple):
    size: int  # in bytes
    run: SideRun  # on the first part that loses any

    def first(self) -> TextLost:
        facts = next(found.facts for found in text_lost(self.run) if found.is_loss)
        assert isinstance(facts, TextLost)
        return facts


def loss_in(text: str, tokens: int, side: Side, settings: Settings) -> Loss | None:
    """A long text is measured in parts, since spans take far more memory than ids. Raises Crashed."""
    loss, in_parts = _measured(parts := _PART.findall(text), side, settings)
    if len(parts) > 1 and in_parts > tokens >= len(side.encode_many([f"{text} a b c"], settings)[0]):
        return _measured([text], side, settings)[0]  # it is cut off, which its parts don't show
    return loss


def _measured(parts: list[str], side: Side, settings: Settings) -> tuple[Loss | None, int]:
    """What they lose, and the number of their tokens."""
    size, tokens, first = 0, 0, None
    for part in parts:
        if not (result := tokenize(side, part, settings, [side])).has_tokens:
            raise Crashed(result.error)
        run, tokens = SideRun([side], 0, part, settings, result), tokens + len(result.tokens)
        if lost := _unknown_bytes(run) + _dropped_bytes(run):
            size, first = size + min(lost, len(run.data)), first or run
    return Loss(size, first) if first else None, tokens


def _unknown_bytes(run: SideRun) -> int:
    """Where spans can't be exact, several tokens share one, and those that are known spell a part of it."""
    tokens, spans = run.tokens, {(*run.span_of(at),) for at in unknown_tokens(run)}
    is_unknown = np.zeros(len(run.data) + 1, bool)
    for start, end in spans:
        is_unknown[start : max(end, start + 1)] = True  # the span is empty if the token stands for whitespace
    known = sum(
        len(entry.data)
        for at in np.flatnonzero(~tokens.exact).tolist()
        if (entry := run.entries[at]).kind != "unknown" and (span := (*run.span_of(at),)) in spans
        if entry.data in run.data[slice(*span)]
    )
    return max(int(is_unknown.sum()) - known, len(spans))


def _dropped_bytes(run: SideRun) -> int:
    """A token may reach across a byte that was dropped, so what the tokens in a gap spell is taken off."""

    def size(data: bytes) -> int:
        return len(data if minds_whitespace(run) else without_whitespace(data))

    found = gaps(run)
    return sum(end - start for start, end, *_ in found.get("cut-off", ())) + sum(
        max(size(run.data[start:end]) - sum(size(entry.data) for entry in run.entries[low:high]), 1)
        for start, end, low, high in found.get("dropped", ())
    )
