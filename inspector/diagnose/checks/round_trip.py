"""Check that a side's ids decode to the text that its tokens spell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import regex

from inspector.comparison.normalized import any_of
from inspector.diagnose.causes.decoding import CLEAN_UP_FIX, is_cleaned_up
from inspector.diagnose.checks.detector import CannotRun, Detector, NotApplicable
from inspector.diagnose.side_run import SideRun
from inspector.engines.base import Engine
from inspector.model.findings import Facts, Finding, Limit, Words
from inspector.model.text import count, shared_start
from inspector.model.wording import each_of, excerpt, pieces, quoted

_SENTENCEPIECE_UNKNOWN = "⁇"
_STREAMED_TOKENS = 32
_DECODER_FIX = "The model's input is not affected. Check the decoder's steps, or decode by joining the tokens' bytes."


@dataclass(frozen=True)
class DecodesOtherwise(Facts):
    code = "round-trip"
    decoded: tuple[str, int]  # what the library gave, and the place of the difference in that
    expected: tuple[str, int]
    by_design: bool  # whether the tokens themselves hold no more of the text
    is_clean_up: bool

    def words(self, sides: Sequence[int]) -> Words:
        decoded, expected = excerpt(*self.decoded), excerpt(*self.expected)
        if self.by_design:
            reason = "its tokens keep no more of the text than that"
            return f"{each_of(sides)} decodes {expected} to {decoded}: {reason}.", None
        fix = CLEAN_UP_FIX if self.is_clean_up else _DECODER_FIX
        return f"{each_of(sides)} decodes to {decoded} where its tokens spell {expected}.", fix

    @property
    def limit(self) -> Limit:
        return Limit("decodes", f"{excerpt(*self.expected)} to {excerpt(*self.decoded)}")


def round_trip(run: SideRun) -> Iterator[Finding]:
    decoded = run.result.decoded
    if not run.side.has_decoder and not run.result.recorded:
        raise NotApplicable("it has no decoder")
    if decoded is None:
        raise (CannotRun if run.result.decoder_failed else NotApplicable)("its decoder gave no text")
    yield from _wrong_lookups(run)
    yield from _split_characters(run)
    yield from _streamed_spaces(run)
    if decoded == run.text or run.tokens.faults.any():
        return
    if (mark := run.notation.continuation) and run.entries and run.entries[0].piece.startswith(mark):
        decoded = decoded.removeprefix(mark)  # the word's start was cut off, so the decoder has nothing to join it to
    yield from _spaces_beside_added(run, decoded)

    entries = run.tokens.entries.values()
    literals = {entry.data.decode(errors="replace") for entry in entries if entry.kind not in ("ordinary", "byte")}
    literals.add(_SENTENCEPIECE_UNKNOWN)
    between = any_of(literals)
    if between.sub("", decoded) == between.sub("", run.text):
        return
    if merged := _merged_repeat(run):
        yield merged
    kept = [entry for entry, _ in groupby(run.entries)] if merged else run.entries
    spelled = b"".join(entry.data for entry in kept).decode(errors="replace")
    # Decoders add and remove spaces beside special tokens, and between words if their tokens hold no spaces.
    if run.keeps_whitespace:
        one, other = ("".join(part.strip(" ") for part in between.split(text)[::2]) for text in (decoded, spelled))
    else:  # the spaces go first, since ordinary tokens may spell a marker, and be decoded with spaces inside it
        unspaced = any_of([_without_spaces(literal) for literal in literals])
        one, other = (unspaced.sub("", _without_spaces(text)) for text in (decoded, spelled))
    if by_design := one == other:
        if merged:
            return
        markers = {run.entries[at].piece for at in np.flatnonzero(run.tokens.inserted)}
        one, other = any_of([marker for marker in markers if marker not in run.text]).sub("", decoded), run.text
        if markers and (one := one.strip(" ")) == other.strip(" "):
            return

    at = shared_start(one, other)
    span = [len(run.text[:edge].encode()) for edge in (at, at + 1)] if run.text.startswith(other[:at]) else None
    kind = "design" if by_design else "spaces" if one.replace(" ", "") == other.replace(" ", "") else "characters"
    expected = _placed(run.text if by_design else spelled, other[:at])
    facts = DecodesOtherwise(_placed(decoded, one[:at]), expected, by_design, is_cleaned_up(one, other))
    yield facts.finding([run.index], "info" if by_design else "error", span=span, kind=kind)


def _without_spaces(text: str) -> str:
    return "".join(text.replace("▁", " ").split())


def _placed(text: str, start: str) -> tuple[str, int]:
    """A text, and the place in it that follows `start`, which is its beginning with some characters left out."""
    at = 0
    for character in start:
        at = text.find(character, at) + 1 or at
    return text, at


@dataclass(frozen=True)
class MergesRepeats(Facts):
    code = "round-trip"
    once: str

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"{each_of(sides)} decodes {quoted(self.once)} twice in a row as one {quoted(self.once)}. A speech model "
            "trained with CTC needs that for its output, but it garbles the labels.",
            "To decode labels in transformers, pass group_tokens=False.",
        )


def _merged_repeat(run: SideRun) -> Finding | None:
    """A note if the decoder takes a repeated id for one, as it shows on the first such pair in the text."""
    repeats = np.flatnonzero(np.diff(run.tokens.ids) == 0)
    at = next((int(at) for at in repeats if run.entries[at].kind == "ordinary" and run.entries[at].data.strip()), None)
    if at is None:
        return None
    pair = run.tokens.ids[at : at + 2].tolist()
    once, twice = run.side.ask(Engine.decode_each, [pair[:1], pair]) or (None, None)
    if not once or once != twice:
        return None
    return MergesRepeats(once).finding([run.index], "info", span=run.span_of(at), kind="repeats")


@dataclass(frozen=True)
class SpacesBesideAdded(Facts):
    code = "round-trip"
    token: str
    typed: tuple[str, int]
    decoded: tuple[str, int]

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"{each_of(sides)} decodes {excerpt(*self.typed)} to {excerpt(*self.decoded)}. The added token "
            f"{quoted(self.token)} is split off before the model runs, and the spaces beside it don't survive that.",
            "Add ordinary words to the model's vocabulary instead. If it must stay an added token, set its single_word "
            "to true, so that it is not matched inside a word.",
        )

    @property
    def limit(self) -> Limit:
        return Limit("moves", f"the spaces beside added tokens such as {quoted(self.token)}")


def _spaces_beside_added(run: SideRun, decoded: str) -> Iterator[Finding]:
    """Words that are joined to an added token, or torn from it."""
    names = {entry.data.decode(errors="replace") for entry in run.tokens.entries.values() if entry.kind == "added"}
    names = {name for name in names if name.strip()}
    pattern = regex.compile(rf"(?<=(\w\s*)|){any_of(names).pattern}(?=(\s*\w)|)", regex.IGNORECASE, cache_pattern=False)
    typed, given = (list(pattern.finditer(text)) if names else [] for text in (run.text, decoded))
    wrong = [
        (one, other)
        for one, other in (zip(typed, given, strict=True) if len(typed) == len(given) else ())
        if any(one[edge] and other[edge] and (len(one[edge]) > 1) != (len(other[edge]) > 1) for edge in (1, 3))
    ]
    if wrong:
        one, other = wrong[0]
        facts = SpacesBesideAdded(one[2], *((found.string, sum(found.span()) // 2) for found in (one, other)))
        span = [len(run.text[:edge].encode()) for edge in one.span()]
        yield facts.finding([run.index], "warning", span=span, count=len(wrong), kind="added-token")


@dataclass(frozen=True)
class StreamedSpaces(Facts):
    code = "round-trip"
    streamed: str
    whole: str

    def words(self, sides: Sequence[int]) -> Words:
        at = shared_start(self.streamed, self.whole)
        return (
            f"{each_of(sides)} loses spaces when its tokens are decoded one at a time, as a stream does: they give "
            f"{excerpt(self.streamed, at)} instead of {excerpt(self.whole, at)}.",
            "When you stream, decode each token together with those before it, and send only the new text.",
        )


def _streamed_spaces(run: SideRun) -> Iterator[Finding]:
    if not run.side.has_vocabulary or not (run.notation.space or run.notation.marks_words):
        return
    ids = run.tokens.ids[~run.tokens.inserted][:_STREAMED_TOKENS].tolist()
    whole, *parts = run.side.ask(Engine.decode_each, [ids, *([token_id] for token_id in ids)]) or [None]
    if whole and (streamed := "".join(filter(None, parts))).count(" ") < whole.count(" "):
        yield StreamedSpaces(streamed, whole).finding([run.index], "info", kind="streaming-spaces")


@dataclass(frozen=True)
class WrongLookup(Facts):
    code = "round-trip"
    piece: str
    id: int
    looked_up: int

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"{each_of(sides)} gives {quoted(self.piece)} as the piece of id {self.id}, but looks that piece up as "
            f"{self.looked_up}.",
            "Remove the duplicate piece from the vocabulary.",
        )

    @property
    def limit(self) -> Limit:
        return Limit("has", f"two ids for {quoted(self.piece)}")


def _wrong_lookups(run: SideRun) -> Iterator[Finding]:
    if wrong := run.side.ask(Engine.wrong_lookups, list(run.tokens.entries)):
        token_id, looked_up = next(iter(wrong.items()))
        span = run.span_of(int(np.argmax(run.tokens.ids == token_id)))
        facts = WrongLookup(run.tokens.entries[token_id].piece, token_id, looked_up)
        yield facts.finding([run.index], span=span, count=len(wrong), kind="look-up")


@dataclass(frozen=True)
class SplitCharacter(Facts):
    code = "round-trip"
    parts: list[bytes]

    def words(self, sides: Sequence[int]) -> Words:
        streamed = "".join(part.decode(errors="replace") for part in self.parts)
        return (
            f"{each_of(sides)} spreads {quoted(b''.join(self.parts))} over {count(len(self.parts), 'token')}, "
            f"{pieces(self.parts)}. Decoded one at a time, they give {quoted(streamed)}.",
            "When you stream, hold bytes back until they make a whole character, as DecodeStream of tokenizers does.",
        )


def _split_characters(run: SideRun) -> Iterator[Finding]:
    tokens = run.tokens
    partial = [
        key for key, entry in tokens.entries.items() if entry.data.decode(errors="ignore").encode() != entry.data
    ]
    found = np.flatnonzero(np.isin(tokens.ids, partial) & (tokens.faults == 0))
    if not len(found):
        return
    low = high = int(found[0])
    while high + 1 < len(tokens) and b"\x80" <= run.entries[high + 1].data[:1] < b"\xc0":
        high += 1
    facts = SplitCharacter([entry.data for entry in run.entries[low : high + 1]])
    span = [int(tokens.starts[low]), int(tokens.ends[high])]
    yield facts.finding([run.index], "info", span=span, count=len(found), kind="streaming")


DETECTORS = [Detector("round-trip", round_trip)]
