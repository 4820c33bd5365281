"""Check the library's offsets against the spans that we derive.

Libraries differ by design in which token gets a space, a combining mark or a deleted character. So offsets and spans
are both counted in the other characters alone, and must be equal there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from inspector.diagnose.checks.detector import Detector, NotApplicable
from inspector.diagnose.side_run import SideRun
from inspector.model.findings import Facts, Finding, Limit, Words
from inspector.model.notation import KINDS
from inspector.model.text import Column, character_starts, to_characters
from inspector.model.wording import each_of, excerpt, quoted

_NOT_COUNTED = regex.compile(r"[\s\p{Z}\p{M}\p{C}\p{Grapheme_Extend}\u1160-\u11ff▁]")


@dataclass(frozen=True)
class WrongOffsets(Facts):
    code = "offsets"
    reported: list[int]
    reported_text: str
    true: list[int]
    true_text: str
    around: str  # the text there, quoted
    by_design: bool

    def words(self, sides: Sequence[int]) -> Words:
        claim = (
            f"{each_of(sides)} reports {self.reported[0]}–{self.reported[1]}, which is "
            f"{quoted(self.reported_text) if self.reported_text else 'empty'}, for the token at characters "
            f"{self.true[0]}–{self.true[1]}, {quoted(self.true_text)}."
        )
        if self.by_design:
            return f"{claim} Such a difference in spaces, marks or deleted characters is by design.", None
        return (
            f"{claim} The ids are not affected.",
            "Try the library's latest release. Until then, don't cut labels or masks by these offsets: "
            "the JSON report has each token's true span.",
        )

    @property
    def limit(self) -> Limit:
        return Limit("misplaces", f"tokens in odd texts such as {self.around}")


def offsets(run: SideRun) -> Iterator[Finding]:
    tokens, size = run.tokens, len(run.text)
    if tokens.reported is None:
        if len(tokens):
            raise NotApplicable("it reports no offsets")
        return
    true, reported = to_characters(run.data, tokens.starts, tokens.ends), tokens.reported
    counted = _counted_before(run, true)
    (start, end), (claimed_start, claimed_end) = counted[true].T, counted[reported.clip(0, size)].T
    is_whole = np.isin(np.array([tokens.starts, tokens.ends]), character_starts(run.data)).all(axis=0)
    right = (claimed_start == start) & (claimed_end == end)
    # A token with part of a character may claim none or all of it. A prefix space may claim the next character.
    right |= ~(tokens.exact & is_whole) & (claimed_start <= end) & (claimed_end >= start)
    right |= (start == end) & (claimed_start == start) & (claimed_end <= end + 1)
    # We only guess where an unknown token ends, since the library may split words differently.
    right |= (
        (tokens.kinds == KINDS.index("unknown"))
        & (claimed_start < claimed_end)
        & (claimed_start <= end)
        & (claimed_end >= start)
    )
    judged = ~tokens.inserted & (reported[:, 0] >= 0) & (tokens.faults == 0)
    if (judged & ~right).any() and run.side.shows_normalizer:
        for (
            low,
            high,
        ) in run.normalized_text.rephrased:  # no part of a replaced phrase is the true place of what replaces it
            right[tokens.ends.searchsorted(low) : tokens.starts.searchsorted(high, "right")] = True
    wrong = np.flatnonzero(judged & ~(right & (reported[:, 1] <= size)))

    def facts(at: int, *, by_design: bool) -> WrongOffsets:
        claim = reported[at].tolist()
        return WrongOffsets(
            claim,
            run.text[slice(*claim)],
            true[at].tolist(),
            run.text_under(at),
            excerpt(run.text, true[at, 0]),
            by_design,
        )

    if len(wrong):
        kind = "empty" if (reported[wrong, 0] >= reported[wrong, 1]).all() else "shifted"
        span = run.span_of(wrong[0])
        yield facts(wrong[0], by_design=False).finding([run.index], span=span, count=len(wrong), kind=kind)
    elif len(loose := np.flatnonzero(judged & is_whole & (true != reported).any(axis=1))):
        span = run.span_of(loose[0])
        yield facts(loose[0], by_design=True).finding([run.index], "info", span=span, count=len(loose), kind="design")


def _counted_before(run: SideRun, true: Column) -> Column:
    """For each character offset, how many characters before it count."""
    distinct, codes = np.unique(np.frombuffer(run.text.encode("utf-32-le"), np.uint32), return_inverse=True)
    counts = np.array([not _NOT_COUNTED.match(chr(each)) for each in distinct.tolist()], bool)[codes]
    size = len(codes) + 1
    covered = np.cumsum(np.bincount(true[:, 0], minlength=size) - np.bincount(true[:, 1], minlength=size))[:-1] > 0
    return np.append(0, np.cumsum(counts & covered))


DETECTORS = [Detector("offsets", offsets)]
