"""Whether the text survives encoding, and decoding."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from inspector.analysis.causes.ends import CLEAN_UP_FIX
from inspector.analysis.checks.common import CannotRun, span_of, text_under
from inspector.analysis.normalized import any_of, folded
from inspector.analysis.subject import Subject, solid
from inspector.analysis.wording import code_points, excerpt, pieces, quoted
from inspector.model.findings import Confidence, Finding, Severity
from inspector.model.notation import KINDS
from inspector.model.text import count, shared_start, whole_characters

_UNKNOWN_DECODED = "⁇"  # SentencePiece's

# What became of some text: its severity, the words for it, and the fix.
_FATES: dict[str, tuple[Severity, str, str | None]] = {
    "dropped": (
        "error",
        "drops {} without a word: no token stands for all of it.",
        "Give the vocabulary a token for every byte and a pattern that matches all text, or clean the input first.",
    ),
    "cut-off": ("error", "cuts the text off, and loses {}.", "Switch truncation off, or raise its length."),
    "removed": ("info", "removes {} as it normalises, by design.", None),
}


def text_lost(subject: Subject) -> Iterator[Finding]:
    tokens = subject.tokens
    unknown = np.flatnonzero((tokens.kinds == KINDS.index("unknown")) & (tokens.faults == 0)).tolist()
    if unknown := [at for at in unknown if subject.entries[at].piece not in text_under(subject, at)]:
        text = text_under(subject, unknown[0])
        yield Finding(
            "text-lost",
            "warning",
            "observed",
            [subject.index],
            f"turns {quoted(text)} ({code_points(text)}) into the unknown token, so the model can't tell what it was.",
            "If such text matters, use a tokenizer with byte fallback, or replace these characters first.",
            span_of(subject, unknown[0]),
            count=len(unknown),
            kind="unknown",
        )
    places: dict[str, list[list[int]]] = {}
    known: dict[object, str | None] = {}
    for start, end, low, high in _doubtful(subject):
        key = subject.data[start:end], *subject.entries[max(low - 1, 0) : high + 1], not low or high == len(tokens)
        if key not in known:
            known[key] = _fate(subject, start, end, low, high)
        if fate := known[key]:
            places.setdefault(fate, []).append([start, end])
    for fate, spans in places.items():
        severity, message, fix = _FATES[fate]
        text = whole_characters(subject.data, *spans[0])
        text = text.strip() or text
        what = quoted(text) + f" ({code_points(text)})" * (len(text) <= 4)
        confidence: Confidence = "observed" if subject.shows_normalizer or fate == "cut-off" else "inferred"
        finding = Finding("text-lost", severity, confidence, [subject.index], message.format(what), fix, spans[0])
        yield replace(finding, count=len(spans), kind=fate)


def _doubtful(subject: Subject) -> list[list[int]]:
    """Each stretch that no exact token covers: its span, and the range of the tokens in it."""
    tokens, size = subject.tokens, len(subject.data) + 1
    exact = tokens.exact & ~tokens.inserted
    depth = np.cumsum(
        np.bincount(tokens.starts[exact], minlength=size) - np.bincount(tokens.ends[exact], minlength=size)
    )
    starts, ends = np.flatnonzero(np.diff(np.concatenate([[0], depth[:-1] == 0, [0]]))).reshape(-1, 2).T
    rows = np.column_stack(
        [starts, ends, np.searchsorted(tokens.ends, starts, "right"), np.searchsorted(tokens.starts, ends)]
    )
    if len(rows) and not subject.keeps_whitespace:
        solids = np.append(0, np.cumsum(~np.isin(np.frombuffer(subject.data, np.uint8), list(b" \t\n\r"))))
        rows = rows[solids[ends] > solids[starts]]
    found: list[list[int]] = rows.tolist()
    return found


def _fate(subject: Subject, start: int, end: int, low: int, high: int) -> str | None:
    tokens, entries = subject.tokens, subject.entries[low:high]
    if any(entry.kind == "unknown" for entry in entries) or tokens.faults[max(low - 1, 0) : high + 1].any():
        return None
    source, spelled = whole_characters(subject.data, start, end), b"".join(entry.data for entry in entries)
    if (high >= subject.reach[1] or low <= subject.reach[0]) and not entries and subject.is_cut_off:
        return "cut-off"
    if source.isspace() and not entries:
        beside = ((low - 1, "rstrip"), (high, "lstrip"))
        if any(flag in subject.flags.get(int(tokens.ids[at]), ()) for at, flag in beside if 0 <= at < len(tokens)):
            return None
    normal = subject.normal(source)
    if normal is not None:
        is_dropped = (
            len(spelled) < len(normal.encode())
            if subject.keeps_whitespace
            else len(solid(spelled)) < len("".join(normal.split()).encode())
        )
    else:
        is_dropped = len(folded(spelled.decode(errors="replace"))) < len(folded(source))
        is_dropped |= subject.keeps_whitespace and not entries and not subject.notation.space
    return "dropped" if is_dropped else "removed" if not entries and not source.isspace() else None


def round_trip(subject: Subject) -> Iterator[Finding]:
    decoded = subject.side.decoded
    if decoded is None or (not subject.has_decoder and not subject.side.recorded):
        raise CannotRun("it has no decoder that works")
    yield from _misfiled(subject)
    yield from _broken_characters(subject)
    if decoded == subject.text or subject.tokens.faults.any():
        return
    entries = subject.tokens.entries.values()
    literals = {entry.data.decode(errors="replace") for entry in entries if entry.kind not in ("ordinary", "byte")}
    between = any_of(literals | {_UNKNOWN_DECODED})
    spelled = b"".join(entry.data for entry in subject.entries).decode(errors="replace")
    given, meant, typed = (between.split(each)[::2] for each in (decoded, spelled, subject.text))
    if "".join(given) == "".join(typed):
        return
    # Decoders add and remove spaces beside special tokens, and between words where their tokens spell none.
    if subject.keeps_whitespace:
        one, other = ("".join(part.strip(" ") for part in parts) for parts in (given, meant))
    else:
        one, other = ("".join("".join(parts).replace("▁", " ").split()) for parts in (given, meant))
    is_faithful = one == other
    if is_faithful:
        markers = {subject.entries[at].piece for at in np.flatnonzero(subject.tokens.inserted)}
        one, other = any_of([each for each in markers if each not in subject.text]).sub("", decoded), subject.text
        if markers and (one := one.strip(" ")) == other.strip(" "):
            return
    at = shared_start(one, other)
    now, then = (excerpt(each, at) for each in (one, other))
    place = (
        [len(subject.text[:edge].encode()) for edge in (at, at + 1)] if subject.text.startswith(other[:at]) else None
    )
    finding = Finding("round-trip", "error", "observed", [subject.index], "", span=place)
    if is_faithful:
        message = f"decodes {then} to {now}: its tokens keep no more of the text than that."
        yield replace(finding, severity="info", message=message, kind="design")
    else:
        yield replace(
            finding,
            message=f"decodes to {now} where its tokens spell {then}.",
            fix=CLEAN_UP_FIX,
            kind="spaces" if one.replace(" ", "") == other.replace(" ", "") else "characters",
        )


def _misfiled(subject: Subject) -> Iterator[Finding]:
    misfiled = subject.ask("misfiled", list(subject.tokens.entries)) or {}
    for token_id, other in list(misfiled.items())[:1]:
        yield Finding(
            "round-trip",
            "error",
            "observed",
            [subject.index],
            f"gives {quoted(subject.tokens.entries[token_id].piece)} as the piece of id {token_id}, but looks that "
            f"piece up as {other}.",
            "Remove the duplicate piece from the vocabulary.",
            span_of(subject, int(np.argmax(subject.tokens.ids == token_id))),
            count=len(misfiled),
            kind="look-up",
        )


def _broken_characters(subject: Subject) -> Iterator[Finding]:
    """A server that streams must hold such tokens back until their character is whole."""
    tokens = subject.tokens
    halves = [
        each for each, entry in tokens.entries.items() if entry.data.decode(errors="ignore").encode() != entry.data
    ]
    found = np.flatnonzero(np.isin(tokens.ids, halves) & (tokens.faults == 0))
    if not len(found):
        return
    low = high = int(found[0])
    while high + 1 < len(tokens) and b"\x80" <= subject.entries[high + 1].data[:1] < b"\xc0":
        high += 1
    data = [entry.data for entry in subject.entries[low : high + 1]]
    yield Finding(
        "round-trip",
        "info",
        "observed",
        [subject.index],
        f"spreads {quoted(b''.join(data))} over {count(len(data), 'token')}, {pieces(data)}. Decoded one at a time, "
        f"they give {quoted(''.join(each.decode(errors='replace') for each in data))}.",
        "When you stream, hold bytes back until they make a whole character.",
        [int(tokens.starts[low]), int(tokens.ends[high])],
        count=len(found),
        kind="streaming",
    )
