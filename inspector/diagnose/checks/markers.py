"""Check for special tokens where they don't belong: a doubled marker, or a control token in a chat's message."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from inspector.diagnose.causes.markers import pad_id
from inspector.diagnose.checks.detector import CannotRun, Detector, NotApplicable, on_a_chat
from inspector.diagnose.checks.replies import hidden_in_replies
from inspector.diagnose.side_run import SideRun
from inspector.engines.base import Engine
from inspector.model.findings import Facts, Finding, Words
from inspector.model.notation import KINDS
from inspector.model.roles import looks_like_marker
from inspector.model.settings import Settings
from inspector.model.text import Mask
from inspector.model.wording import each_of, quoted


@dataclass(frozen=True)
class DoubledMarker(Facts):
    code = "duplicate-marker"
    end: Literal["start", "end"]
    piece: bytes
    id: int
    is_typed: bool  # whether one of the two is in the text
    if_encoded_again: bool  # whether it takes a second encoding of a rendered chat to double the marker

    def words(self, sides: Sequence[int]) -> Words:
        origin, fix = "it adds both", "Remove one from its post-processor."
        if self.is_typed:
            origin = "the text has one, and it adds another"
            fix = "Encode a text that holds its markers, such as a rendered chat, without adding special tokens."
        who, marker = each_of(sides), f"{quoted(self.piece)} ({self.id})"
        if self.if_encoded_again:
            when = "only if you encode its rendered text again with special tokens added, as tokenizer(text) does"
            return f"This chat is fine as it is. {who} would {self.end} with {marker} twice {when}.", fix
        return f"{who} {self.end}s with {marker} twice: {origin}.", fix


def duplicate_marker(run: SideRun) -> Iterator[Finding]:
    given = run.tokens.ids
    if run.chat:  # people often encode a rendered chat again, with special tokens added
        if (again := run.tokens_for(run.text, Settings(add_special=True))) is None:
            raise CannotRun("it can't be run on the rendered text again")
        run = run.with_tokens(again)
    tokens, inserted = run.tokens, run.tokens.inserted
    if inserted.all() or not inserted.any():
        return
    order = np.flatnonzero(~(inserted & (tokens.ids == pad_id(run)))).tolist()
    ends: dict[Literal["start", "end"], list[int]] = {"start": order[:2], "end": order[:-3:-1]}
    for end, (outer, inner) in ends.items() if len(order) > 1 else ():
        if inserted[outer] and tokens.ids[outer] == tokens.ids[inner]:
            is_typed, is_again = not inserted[inner], not np.array_equal(given, tokens.ids)
            facts = DoubledMarker(end, run.entries[outer].data, int(tokens.ids[outer]), is_typed, is_again)
            kind = f"{end}, {'typed' if is_typed else 'added'}"
            yield facts.finding([run.index], "warning" if is_again else "error", span=run.span_of(inner), kind=kind)


@dataclass(frozen=True)
class ControlInMessage(Facts):
    code = "special-in-content"
    piece: bytes
    id: int
    message: int
    role: str

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"{each_of(sides)} turns {quoted(self.piece)} in message {self.message + 1:,} ({quoted(self.role)}) into "
            f"the control token {self.id}. The model can't tell it from one that the template wrote.",
            "Remove or escape such text before rendering, or encode the messages' own text without parsing special "
            "tokens.",
        )


def special_in_content(run: SideRun) -> Iterator[Finding]:
    assert run.chat
    is_control = _control_tokens(run)
    # A reply or a system prompt holds markers such as <think> on purpose. A user's text or a tool's result must not.
    added = [
        key for key, entry in run.tokens.entries.items() if entry.kind == "added" and looks_like_marker(entry.piece)
    ]
    is_marker = is_control | np.isin(run.tokens.ids, added)
    masks = [is_marker if message["role"] in ("user", "tool") else is_control for message in run.chat.chat.messages]
    hidden = set(hidden_in_replies(run))
    found = [
        (message, at)
        for message, (first, last) in run.chat.contents
        for at in (first + np.flatnonzero(masks[message][first:last])).tolist()
        if at not in hidden
    ]
    if found:
        message, at = found[0]
        facts = ControlInMessage(
            run.entries[at].data, int(run.tokens.ids[at]), message, run.chat.chat.messages[message]["role"]
        )
        yield facts.finding([run.index], span=run.span_of(at), count=len(found))


def _control_tokens(run: SideRun) -> Mask:
    """If a side doesn't list its control tokens, they are those that it spells out when parsing is off."""
    tokens = run.tokens
    declared: Mask = tokens.kinds == KINDS.index("special")
    if run.side.has_vocabulary:
        return declared
    spelled = run.ids_for(run.text, parse=False)
    if spelled is None or spelled == run.ids_for(run.text, parse=True):
        if not declared.any():
            raise NotApplicable("it doesn't say which tokens are special")
        return declared
    # A control token's neighbour may be cut differently too, but it keeps its id when it is encoded alone.
    gone = np.setdiff1d(tokens.ids[~tokens.inserted], spelled).tolist()
    texts = [tokens.entries[token_id].data.decode(errors="replace") for token_id in gone]
    on, off = (run.side.ask(Engine.encode_many, texts, False, parse) or [] for parse in (True, False))
    return np.isin(tokens.ids, [token_id for token_id, one, other in zip(gone, on, off, strict=False) if one != other])


DETECTORS = [
    Detector("duplicate-marker", duplicate_marker),
    Detector("special-in-content", special_in_content, on_a_chat),
]
