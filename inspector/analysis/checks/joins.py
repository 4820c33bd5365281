"""Where a text meets its markers, and where a prompt meets its completion."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from inspector.analysis.causes.ends import pad_id
from inspector.analysis.checks.common import CannotRun, span_of
from inspector.analysis.subject import Subject
from inspector.analysis.wording import pieces, quoted
from inspector.model.findings import Finding
from inspector.model.text import count, shared_start


def duplicate_marker(subject: Subject) -> Iterator[Finding]:
    tokens, inserted = subject.tokens, subject.tokens.inserted
    if inserted.all() or not inserted.any():
        return
    order = np.flatnonzero(~(inserted & (tokens.ids == pad_id(subject)))).tolist()
    for end, (outer, inner) in (("start", order[:2]), ("end", order[:-3:-1])) if len(order) > 1 else ():
        if inserted[outer] and tokens.ids[outer] == tokens.ids[inner]:
            marker = f"{quoted(subject.entries[outer].data)} ({tokens.ids[outer]})"
            origin = "it adds both" if inserted[inner] else "the text has one, and it adds another"
            yield Finding(
                "duplicate-marker",
                "error",
                "observed",
                [subject.index],
                f"{end}s with {marker} twice: {origin}.",
                "Remove one from its post-processor."
                if inserted[inner]
                else "Encode a text that holds its markers, such as a rendered chat, without adding special tokens.",
                span_of(subject, inner),
                kind=f"{end}, {'added' if inserted[inner] else 'typed'}",
            )


def join_boundary(subject: Subject) -> Iterator[Finding]:
    """Markers are left out: where they go is the caller's choice."""
    split = subject.settings.split_at
    if split is None:
        return
    plain = replace(subject.settings, add_special=False)
    runs = [subject.run(text, plain) for text in (subject.text, subject.text[:split], subject.text[split:])]
    whole, prompt, completion = (each and each.only(np.flatnonzero(~each.inserted)) for each in runs)
    if whole is None or prompt is None or completion is None:
        raise CannotRun("it can't be run on the two parts")
    counts = f"{count(len(prompt), 'token')} for the prompt and {len(completion):,} for the completion"
    ids, apart = whole.ids.tolist(), prompt.ids.tolist() + completion.ids.tolist()
    if ids == apart:
        subject.notes.append(f"The join is clean: {counts} make up the {len(whole):,} of the whole.")
        return
    entries, place = whole.entries | prompt.entries | completion.entries, len(subject.text[:split].encode())
    straddling = np.flatnonzero((whole.starts < place) & (whole.ends > place))
    at = int(straddling[0]) if len(straddling) else min(shared_start(ids, apart), len(ids) - 1)
    if len(straddling):
        what = f"The token {quoted(entries[ids[at]].data)} ({ids[at]}) straddles the join."
    else:
        together, alone = ([entries[each].data for each in some[at : at + 3]] for some in (ids, apart))
        what = f"At the join the whole has {pieces(together)}, and the parts have {pieces(alone)}."
    yield Finding(
        "join-boundary",
        "error",
        "observed",
        [subject.index],
        f"gives {counts}, but {len(whole):,} for the whole, with other ids. {what}",
        "Encode the whole text, and find the completion in it by offsets. Or end the prompt where a token ends: "
        "a space belongs to the word after it.",
        [int(whole.starts[at]), int(whole.ends[at])] if ids else [place, place],
    )
