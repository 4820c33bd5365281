"""The library's offsets against the spans that we derive.

Libraries differ by design in whose a space, a combining mark or a deleted character is. So both are measured in the
other characters alone, where they must be equal.
"""

from collections.abc import Iterator

import numpy as np
import regex

from inspector.analysis.checks.common import CannotRun, span_of, text_under
from inspector.analysis.subject import Subject
from inspector.analysis.wording import quoted
from inspector.model.findings import Finding
from inspector.model.notation import KINDS
from inspector.model.text import Column, character_starts, to_characters

_ANYONES = regex.compile(r"[\s\p{Z}\p{M}\p{C}\p{Grapheme_Extend}\u1160-\u11ff▁]")


def offsets(subject: Subject) -> Iterator[Finding]:
    tokens, size = subject.tokens, len(subject.text)
    if tokens.reported is None:
        if len(tokens):
            raise CannotRun("it reports no offsets")
        return
    true, reported = to_characters(subject.data, tokens.starts, tokens.ends), tokens.reported
    counted = _counted_before(subject, true)
    (start, end), (claimed_start, claimed_end) = counted[true].T, counted[reported.clip(0, size)].T
    is_whole = np.isin(np.array([tokens.starts, tokens.ends]), character_starts(subject.data)).all(axis=0)
    right = (claimed_start == start) & (claimed_end == end)
    # Part of a character may get none of it, or all. A prefix space gets the character after it.
    right |= ~(tokens.exact & is_whole) & (claimed_start <= end) & (claimed_end >= start)
    right |= (start == end) & (claimed_start == start) & (claimed_end <= end + 1)
    # Where an unknown token ends is our guess, if the library's idea of a word is not ours.
    right |= (
        (tokens.kinds == KINDS.index("unknown"))
        & (claimed_start < claimed_end)
        & (claimed_start <= end)
        & (claimed_end >= start)
    )
    judged = ~tokens.inserted & (reported[:, 0] >= 0) & (tokens.faults == 0)
    wrong = np.flatnonzero(judged & ~(right & (reported[:, 1] <= size)))

    def claim(at: int) -> str:
        low, high = reported[at].tolist()
        covers = f"which is {quoted(subject.text[low:high])}" if subject.text[low:high] else "which is empty"
        return (
            f"reports {low}–{high}, {covers}, for the token at characters {true[at, 0]}–{true[at, 1]}, "
            f"{quoted(text_under(subject, at))}."
        )

    if len(wrong):
        is_empty = (reported[wrong, 0] >= reported[wrong, 1]).all()
        yield Finding(
            "offsets",
            "error",
            "observed",
            [subject.index],
            f"{claim(wrong[0])} The ids are not affected.",
            "Try the library's latest release. Until then, don't cut labels or masks by these offsets: "
            "the JSON report has each token's true span.",
            span_of(subject, wrong[0]),
            count=len(wrong),
            kind="empty" if is_empty else "shifted",
        )
    elif len(loose := np.flatnonzero(judged & is_whole & (true != reported).any(axis=1))):
        message = f"{claim(loose[0])} Such a difference in spaces, marks or deleted characters is by design."
        span = span_of(subject, loose[0])
        yield Finding(
            "offsets", "info", "observed", [subject.index], message, span=span, count=len(loose), kind="design"
        )


def _counted_before(subject: Subject, true: Column) -> Column:
    """For each character offset, how many characters before it count."""
    distinct, codes = np.unique(np.frombuffer(subject.text.encode("utf-32-le"), np.uint32), return_inverse=True)
    counts = np.array([not _ANYONES.match(chr(each)) for each in distinct.tolist()], bool)[codes]
    size = len(codes) + 1
    covered = np.cumsum(np.bincount(true[:, 0], minlength=size) - np.bincount(true[:, 1], minlength=size))[:-1] > 0
    return np.append(0, np.cumsum(counts & covered))
