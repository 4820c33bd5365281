"""How many bytes of a text never reach the model. These are the places that `compare` reports as `text-lost`."""

from typing import NamedTuple

import numpy as np

from inspector.comparison.matching import without_whitespace
from inspector.comparison.side import Side
from inspector.comparison.tokenizing import tokenize
from inspector.diagnose.checks.text_lost import TextLost, gaps, minds_whitespace, text_lost, unknown_tokens
from inspector.diagnose.side_run import SideRun
from inspector.model.errors import Crashed
from inspector.model.settings import Settings


class Loss(NamedTuple):
    size: int  # in bytes
    run: SideRun

    def first(self) -> TextLost:
        facts = next(found.facts for found in text_lost(self.run) if found.is_loss)
        assert isinstance(facts, TextLost)
        return facts


def loss_in(text: str, side: Side, settings: Settings) -> Loss | None:
    """Raises Crashed."""
    result = tokenize(side, text, settings, [side])
    if not result.has_tokens:
        raise Crashed(result.error)
    run = SideRun([side], 0, text, settings, result)
    size = _unknown_bytes(run) + _dropped_bytes(run)
    return Loss(min(size, len(run.data)), run) if size else None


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
