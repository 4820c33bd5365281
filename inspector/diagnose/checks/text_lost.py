"""Check that every part of the text reaches the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from inspector.comparison.matching import without_whitespace
from inspector.comparison.normalized import folded
from inspector.diagnose.checks.detector import Detector
from inspector.diagnose.side_run import SideRun
from inspector.engines.base import Engine
from inspector.model.findings import Confidence, Facts, Finding, Limit, Words
from inspector.model.notation import KINDS
from inspector.model.text import whole_characters
from inspector.model.wording import code_points, each_of, quoted

Fate = Literal["unknown", "dropped", "cut-off", "removed"]


@dataclass(frozen=True)
class TextLost(Facts):
    code = "text-lost"
    text: str
    fate: Fate
    by_normalizer: bool = False

    def words(self, sides: Sequence[int]) -> Words:
        who, what = each_of(sides), quoted(self.text)
        if len(self.text) <= 4 or self.fate == "unknown":
            what += f" ({code_points(self.text)})"
        match self.fate:
            case "unknown":
                return (
                    f"{who} turns {what} into the unknown token, so the model can't tell what it was.",
                    "If such text matters, use a tokenizer with byte fallback, or replace these characters first.",
                )
            case "dropped" if self.by_normalizer:
                return f"{who} deletes letters of {what} as it normalises.", "Remove that step from the normaliser."
            case "dropped":
                return (
                    f"{who} silently drops {what}: no token stands for all of it.",
                    "Give the vocabulary a token for every byte and a pattern that matches all text, or clean the "
                    "input first.",
                )
            case "cut-off":
                return f"{who} cuts the text off, and loses {what}.", "Switch truncation off, or raise its length."
        return f"{who} removes {what} as it normalises, by design.", None

    @property
    def limit(self) -> Limit | None:
        example = quoted(self.text[0]) if self.text[:1].isprintable() else code_points(self.text[:1])
        if self.fate == "unknown":
            return Limit("turns", f"some characters, such as {example}, into the unknown token")
        return (
            None
            if self.fate == "cut-off" or self.by_normalizer
            else Limit("drops", f"some rare characters, such as {example}")
        )


def text_lost(run: SideRun) -> Iterator[Finding]:
    if unknown := unknown_tokens(run):
        start, end = run.span_of(unknown[0])  # the span is empty if the token stands for whitespace
        facts = TextLost(whole_characters(run.data, start, max(end, start + 1)), "unknown")
        yield facts.finding([run.index], "warning", span=[start, end], count=len(unknown), kind="unknown")

    for fate, spans in gaps(run).items():
        text = whole_characters(run.data, *spans[0][:2])
        confidence: Confidence = "observed" if run.side.shows_normalizer or fate == "cut-off" else "inferred"
        yield TextLost(text.strip() or text, fate, _has_deleted_letters(run, text)).finding(
            [run.index],
            "info" if fate == "removed" else "error",
            confidence,
            span=spans[0][:2],
            count=len(spans),
            kind=fate,
        )


def unknown_tokens(run: SideRun) -> list[int]:
    """Apart from those whose own name was typed."""
    unknown = np.flatnonzero((run.tokens.kinds == KINDS.index("unknown")) & (run.tokens.faults == 0)).tolist()
    return [at for at in unknown if run.entries[at].piece not in run.text_under(at)]


def gaps(run: SideRun) -> dict[Fate, list[list[int]]]:
    """The parts of the text that its tokens leave out, in whole or in part: a span, then the range of tokens in it."""
    places: dict[Fate, list[list[int]]] = {}
    known: dict[object, Fate | None] = {}  # a long text repeats itself
    for start, end, low, high in _uncovered(run):
        key = run.data[start:end], *run.entries[max(low - 1, 0) : high + 1], not low or high == len(run.tokens)
        if key not in known:
            known[key] = _fate(run, start, end, low, high)
        if fate := known[key]:
            places.setdefault(fate, []).append([start, end, low, high])
    return places


def minds_whitespace(run: SideRun) -> bool:
    """Whether whitespace with no token is lost. It is not where a tokenizer trims or collapses it by design."""
    return run.keeps_whitespace or _loses_spaces(run)


def _uncovered(run: SideRun) -> list[list[int]]:
    """Each part of the text that no token with an exact span covers: its span, then the range of the tokens in it."""
    tokens, size = run.tokens, len(run.data) + 1
    exact = tokens.exact & ~tokens.inserted
    depth = np.cumsum(
        np.bincount(tokens.starts[exact], minlength=size) - np.bincount(tokens.ends[exact], minlength=size)
    )
    starts, ends = np.flatnonzero(np.diff(np.concatenate([[0], depth[:-1] == 0, [0]]))).reshape(-1, 2).T
    rows = np.column_stack(
        [starts, ends, np.searchsorted(tokens.ends, starts, "right"), np.searchsorted(tokens.starts, ends)]
    )
    if len(rows) and not minds_whitespace(run):
        non_spaces = np.append(0, np.cumsum(~np.isin(np.frombuffer(run.data, np.uint8), list(b" \t\n\r"))))
        rows = rows[non_spaces[ends] > non_spaces[starts]]
    return list(rows.tolist())


def _loses_spaces(run: SideRun) -> bool:
    """Whether its pipeline has a character for the space, but its model has no token for that character."""
    notation = run.notation
    has_character = (notation.space or notation.byte_level) and not notation.marks_words
    return bool(has_character) and (run.spelling_of("a b") or b"").strip() == b"ab"


def _fate(run: SideRun, start: int, end: int, low: int, high: int) -> Fate | None:
    tokens, entries = run.tokens, run.entries[low:high]
    if any(entry.kind == "unknown" for entry in entries) or tokens.faults[max(low - 1, 0) : high + 1].any():
        return None
    source, spelled = whole_characters(run.data, start, end), b"".join(entry.data for entry in entries)
    if (high >= run.text_range[1] or low <= run.text_range[0]) and not entries and run.is_cut_off:
        return "cut-off"
    if source.isspace() and not entries:
        nearby = range(max(low - 1, 0), min(high + 1, len(tokens)))
        if any(run.entries[at].kind == "unknown" and not run.text_under(at) for at in nearby):
            return None
        beside = ((low - 1, "rstrip"), (high, "lstrip"))
        if any(flag in run.flags_at(at) for at, flag in beside if 0 <= at < len(tokens)):
            return None

    normal = run.normalized(start, end)
    if normal is None:
        is_dropped = len(folded(spelled.decode(errors="replace"))) < len(folded(source))
        is_dropped |= run.keeps_whitespace and not entries and not run.notation.space
    elif minds_whitespace(run):
        is_dropped = len(spelled) < len(normal.encode())
    else:
        is_dropped = len(without_whitespace(spelled)) < len("".join(normal.split()).encode())
    if is_dropped or _has_deleted_letters(run, source):
        return "dropped"
    return "removed" if not entries and not source.isspace() else None


def _has_deleted_letters(run: SideRun, part: str) -> bool:
    """No normaliser does that by design."""
    deleted = run.cached("deleted letters", lambda: {*(run.side.ask(Engine.deleted_letters, run.text) or "")})
    return not deleted.isdisjoint(part)


DETECTORS = [Detector("text-lost", text_lost)]
