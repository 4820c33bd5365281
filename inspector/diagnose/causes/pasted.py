"""Causes for pasted or stored ids, which may be a model's samples, or may belong to another text.

Nobody can be asked how they were made. So a stage is blamed only if it predicts all of them. Otherwise we say just what
is seen: that they spell another text, or that they spell this one in other tokens.
"""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import regex

from inspector.comparison.normalized import any_of, uncased
from inspector.diagnose.causes.region import Cause, Evidence, Excerpt, Region, SideTokens, unexplained
from inspector.diagnose.causes.spelling import normalization
from inspector.diagnose.side_run import SideRun
from inspector.model.findings import Facts, Words
from inspector.model.text import count, line_and_column, readable, shared_start, whole_characters, whole_span
from inspector.model.tokens import MISSING
from inspector.model.wording import excerpt, letter, quoted, sentences

_CONTEXT_TOKENS = 16
_SEEN_IN_ONE_PLACE = ("special-parsing", "byte-fallback")
_UNICODE_FORMS = [partial(unicodedata.normalize, form) for form in ("NFC", "NFD", "NFKC", "NFKD")]


@dataclass(frozen=True)
class DifferentText(Facts):
    code = "different-text"
    side: int
    line: int
    column: int
    typed: tuple[str, int]  # the text around the place, and the place in that
    spelled: tuple[str, int]
    kept_tokens: int | None = None  # set if the ids are only the start or the end of the text's

    def words(self, sides: Sequence[int]) -> Words:
        name = letter(self.side)
        message = sentences(
            f"At line {self.line}, column {self.column}, the text has {excerpt(*self.typed)} but {name}'s ids spell "
            f"{excerpt(*self.spelled)}.",
            self.kept_tokens and f"Cutting the text off at {count(self.kept_tokens, 'token')} would also give them.",
        )
        return message, f"Check the code that built {name}'s text or joined its ids, and that this is the same text."


@dataclass(frozen=True)
class NonCanonical(Facts):
    code = "non-canonical"
    text: str
    pasted: Excerpt
    encoded: Excerpt
    crosses_chunks: bool

    def words(self, sides: Sequence[int]) -> Words:
        pasted, encoded = self.pasted, self.encoded
        stage = "splits the text into other chunks" if self.crosses_chunks else "has another split pattern or model"
        return (
            f"{pasted.name}'s ids spell {quoted(self.text)} as {pasted}, but {encoded.name} encodes it as {encoded}. "
            "A model can sample such ids, and so can joining texts that were encoded apart.",
            "If a model sampled them, keep its ids: decoding and encoding again changes them. If another tokenizer "
            f"made them from this text, it {stage}. Add it as a side to find out why.",
        )


def retested(one: SideRun, other: SideRun, rows: list[list[int]], causes: list[Cause]) -> list[Cause]:
    """Replace each of the rules' causes that the ids as a whole don't bear out."""
    regions = [Region.of(one, other, row) for row in rows]
    changed = [(region, cause) for region, cause in zip(regions, causes, strict=True) if not _is_same_text(region)]
    if changed and (cause := _predicting_all(changed)):
        return [cause] * len(regions)

    swaps = Counter((*region.one.ids, None, *region.other.ids) for region, _ in changed)
    found = []
    for region, cause in zip(regions, causes, strict=True):
        pasted, known = _parts(region)
        if _is_same_text(region):
            found.append(cause if cause.code == "special-parsing" else _non_canonical(region))
        elif _holds(region, cause, swaps[*region.one.ids, None, *region.other.ids]):
            found.append(cause)
        elif MISSING in pasted.entries:
            found.append(unexplained(region))
        else:
            kept = len(pasted.run.tokens) if cause.code == "truncation" else None
            found.append(Cause("different-text", partial(_different_text, region.start, pasted, known, kept)))
    for at, cause in enumerate(found):  # a change to the text also changes how its neighbours are cut
        for near in (at - 1, at + 1) if cause.code == "non-canonical" else ():
            is_changed = 0 <= near < len(found) and found[near].code == "different-text"
            if is_changed and rows[min(at, near)][1] >= rows[max(at, near)][0]:
                found[at] = found[near]
    return found


def stray_marker(one: SideRun, other: SideRun, holder: SideRun, at: int) -> Cause:
    """A special token in the middle of the ids, where the text has none."""
    marker, nothing = SideTokens(holder, at, at + 1), SideTokens(other if holder is one else one, 0, 0)
    return Cause("different-text", partial(_different_text, holder.span_of(at)[0], marker, nothing, None))


def _parts(region: Region) -> tuple[SideTokens, SideTokens]:
    """The pasted side's tokens, and then the other's."""
    return (region.one, region.other) if region.other.side.is_encoding else (region.other, region.one)


def _is_same_text(region: Region) -> bool:
    one, other = (b"".join(part.keys) for part in region.both)
    return one == other and not any(MISSING in part.entries for part in region.both)


def _holds(region: Region, cause: Cause, times_swapped: int) -> bool:
    """Whether a cause needs no evidence from the rest of the text."""
    pasted, known = _parts(region)
    if cause.code == "truncation":
        return _is_usual_limit(len(pasted.run.tokens))
    if cause.code == "id-mismatch":
        return cause.kind == "special" and (MISSING in pasted.entries or times_swapped > 1)
    # Whether a SentencePiece model puts a space after a marker depends on the library that runs it.
    is_after_marker = region.special_beside(pasted, -1) is not None
    may_add_space = is_after_marker and (known.run.notation.space or known.run.spelling_of("x") == b" x")
    if pasted.spelled == region.source != known.spelled or (may_add_space and pasted.spelled == b" " + region.source):
        return True  # these ids do spell the text, and it is the tokenizer that changes it
    return cause.code in _SEEN_IN_ONE_PLACE or (cause.code == "prefix-space" and region.is_at_start)


def _is_usual_limit(length: int) -> bool:
    """Whether it is a length that people truncate to, perhaps less the room for two markers."""
    return length in (8, 16, 32) or any(limit % 64 == 0 or limit % 100 == 0 for limit in range(length, length + 3))


def _predicting_all(changed: list[tuple[Region, Cause]]) -> Cause | None:
    """A cause whose change to the whole text makes the tokenizer give exactly these ids."""
    pasted, known = (part.run for part in _parts(changed[0][0]))
    wanted = pasted.tokens.ids[~pasted.tokens.inserted].tolist()
    return next((cause for cause, change in _hypotheses(changed) if known.ids_for(change(known.text)) == wanted), None)


def _hypotheses(changed: list[tuple[Region, Cause]]) -> Iterator[tuple[Cause, Callable[[str], str]]]:
    """One changed place is as likely a typing slip as a rule, unless it is a change of Unicode form."""
    first, cause = changed[0]
    normalized = normalization(first, first.one.spelled, first.other.spelled)
    yield from ((normalized, form) for form in _UNICODE_FORMS)
    if len(changed) < 2:
        return
    yield from ((normalized, form) for form in (str.lower, uncased))
    known = _parts(first)[1].run
    for direction, pattern in ((-1, r"{}\s*"), (1, r"\s*{}")):
        beside = {region.special_beside(_parts(region)[1], direction) for region, _ in changed}
        tokens = any_of({known.entries[at].data.decode(errors="replace") for at in beside if at is not None}).pattern
        if cause.code == "special-whitespace":
            yield cause, partial(regex.sub, pattern.format(tokens), r"\1")
        elif cause.code == "prefix-space" and direction < 0:
            for start in ("", r"\A|"):
                yield cause, partial(regex.sub, rf"(?:{start}(?<={tokens}))(?!{tokens}|\Z| )", " ")


def _different_text(start: int, pasted: SideTokens, known: SideTokens, kept: int | None) -> Evidence:
    run = pasted.run
    alike = shared_start(pasted.spelled, known.spelled)
    alike = alike if run.data.startswith(pasted.spelled[:alike], start) else 0
    place = whole_span(run.data, start + alike, start + alike)[0]
    line, column = line_and_column(run.data, np.array([place]))[0].tolist()

    before = b"".join(SideTokens(run, max(pasted.low - _CONTEXT_TOKENS, 0), pasted.low).keys)
    rest = b"".join(SideTokens(run, pasted.low, pasted.low + alike + _CONTEXT_TOKENS).keys)
    spelled = readable(before + rest), len(readable(before + rest[: place - start]))
    head = whole_characters(run.data, max(place - 64, 0), place)
    typed = head + whole_characters(run.data, place, place + 64), len(head)
    return DifferentText(run.index, line, column, typed, spelled, kept), "observed"


def _non_canonical(region: Region) -> Cause:
    def investigate() -> Evidence:
        pasted, known = _parts(region)
        crosses = bool((known.chunk_edges or set()) - set(pasted.edges))
        return NonCanonical(region.text, pasted.excerpt, known.excerpt, crosses), "observed"

    return Cause("non-canonical", investigate)
