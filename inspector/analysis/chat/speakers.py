"""Each side on its own text: what its template renders, and the tokens that its library makes of that."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from inspector.analysis.chat.contents import Content
from inspector.analysis.chat.edits import overlap
from inspector.analysis.chat.rendering import PENDING, Rendered, Renderer
from inspector.analysis.comparison import in_background
from inspector.analysis.lane import Lane
from inspector.analysis.recording import stand_in
from inspector.analysis.spans import place_tokens
from inspector.analysis.wording import joined
from inspector.model.chat import Chat, Rendering, Turn
from inspector.model.errors import Crashed, InspectorError
from inspector.model.report import Case, Settings, Side, letter
from inspector.model.text import character_starts
from inspector.model.tokens import Tokens

_NO_MASK = "No assistant mask: that takes a template with {% generation %} around a reply."
_NO_TEMPLATE = "No side has a chat template. Add one that has, such as an instruct model, or supply a template."


@dataclass
class Speaker:
    side: Side  # its spans refer to `basis`
    rendering: Rendering | None = None  # None for a side that did not run here
    contents: list[Content] = field(default_factory=list)
    basis: str = ""  # its own text, or for a recorded side the sender's first

    @cached_property
    def data(self) -> bytes:
        return (self.side.text or "").encode()

    @property
    def is_live(self) -> bool:
        return self.side.status == "ran"

    @property
    def join(self) -> tuple[str, str] | None:
        """Its texts for the last reply's prompt, and for the conversation up to that reply's end."""
        match self.rendering:
            case Rendering(probes=[_, str(prompt), str(whole)]):
                return prompt, whole
        return None


def speakers_of(
    lanes: Sequence[Lane], renderer: Renderer, rendered: Sequence[Rendered], seen: Sequence[Side | None], sent: str
) -> list[Speaker]:
    # A side that can't load here still lends the text that the sender saw.
    lendable = [
        Rendering(recording.text, probes=[None])
        if recording and recording.text is not None and _did_not_load(own)
        else own
        for own, recording in zip(rendered, seen, strict=True)
    ]

    def speaker(index: int) -> Speaker:
        own, recording = rendered[index], seen[index]
        if own is PENDING or (own is None and any(each is PENDING for each in rendered[:index])):
            return Speaker(replace(lanes[index].blank("pending"), notes=["Rendering"]))
        found = _speaker(lanes, index, renderer, [*lendable[:index], own, *lendable[index + 1 :]])
        if own is None and not found.side.has_tokens and PENDING in rendered:
            return Speaker(replace(lanes[index].blank("pending"), notes=["Waiting for a text"]))
        side = stand_in(found.side, recording)
        return Speaker(side, basis=sent) if side.recorded else found

    return [job.result() for job in [in_background(partial(speaker, index)) for index in range(len(lanes))]]


def _did_not_load(rendered: Rendered) -> bool:
    return isinstance(rendered, InspectorError) and not isinstance(rendered, Crashed) and rendered is not PENDING


def _lender(rendered: Sequence[Rendered]) -> int | None:
    """The first side with a text, and for choice one that could fill in every variable."""
    able = [(bool(each.lacking), index) for index, each in enumerate(rendered) if isinstance(each, Rendering)]
    return min(able)[1] if able else None


def _speaker(lanes: Sequence[Lane], index: int, renderer: Renderer, rendered: Sequence[Rendered]) -> Speaker:
    lane, own, lender = lanes[index], rendered[index], _lender(rendered)
    lent = None if lender is None else rendered[lender]
    if isinstance(own, InspectorError) or not isinstance(lent, Rendering) or lender is None:
        side = lane.run("", Settings(), lanes).side  # for what it says of itself
        side = replace(side, tokens=Tokens.none(), decoded=None)
        if isinstance(own, InspectorError) and side.status in ("failed", "held"):
            return Speaker(side)
        if isinstance(own, InspectorError):
            return Speaker(replace(side, status="crashed", error=str(own)))
        if any(isinstance(each, Crashed) for each in rendered):
            return Speaker(replace(side, status="crashed", error="It has no template, and no other side gave a text."))
        return Speaker(replace(side, status="failed", error=_NO_TEMPLATE))

    if own is None or (own.lacking and not lent.lacking):
        reason = f"It names no {joined(own.lacking)} for the template" if own else "It has no chat template"
        own = Rendering(
            lent.text, probes=lent.probes, notes=[f"{reason}, so it is given the text of {letter(lender)}."]
        )
    elif own.lacking:
        own = replace(own, notes=[f"It names no {joined(own.lacking)}, so the template got none."])
    side = replace(lane.run(own.text, Settings(add_special=own.adds_markers), lanes).side, text=own.text)
    if not side.has_tokens:
        return Speaker(side, basis=own.text)
    if own.encoding and lane.switches(Settings()) == (False, True):
        side = _with_chat_ids(side, lane, own)
    contents = renderer.fenced.contents(own.text, own.probes[0])
    turns, mask = _turns(side.tokens, contents, renderer.chat), _mask(side.tokens, own)
    notes = [*side.chat_notes, *own.notes, *([] if mask else [_NO_MASK])]
    side = replace(side, notes=side.notes + notes, chat_notes=notes)
    return Speaker(replace(side, turns=turns, assistant_mask=mask), own, contents, own.text)


def _with_chat_ids(side: Side, lane: Lane, own: Rendering) -> Side:
    assert own.encoding
    info = lane.load()
    normalize = partial(lane.ask, "normalize_each") if info.normalizes else None
    encoding = own.encoding
    if encoding.entries is None:
        encoding = replace(encoding, entries=side.tokens.entries)
    tokens = place_tokens(own.text, encoding, normalize, info.notation.word_pattern)
    note = "Its library gives the chat other ids than it gives the rendered text. These are the chat's."
    return replace(side, tokens=tokens, decoded=encoding.decoded, chat_notes=[note])


def tokens_of(tokens: Tokens, contents: list[Content]) -> list[list[int]]:
    """For each text, its first token and one past its last."""
    starts, ends = (np.array([each[edge] for each in contents], np.int64) for edge in (0, 1))
    ranges = np.column_stack([np.searchsorted(tokens.ends, starts, "right"), np.searchsorted(tokens.starts, ends)])
    return list(ranges.tolist())


def _turns(tokens: Tokens, contents: list[Content], chat: Chat) -> list[Turn]:
    turns: list[Turn] = []
    for content, (first, last) in zip(contents, tokens_of(tokens, contents), strict=True):
        if turns and turns[-1].message == content.message:
            first = turns.pop().tokens[0]
        first = max(first, turns[-1].tokens[1] if turns else 0)
        if last > first:
            turns.append(Turn(content.message, chat.messages[content.message]["role"], (first, last)))
    return turns


def _mask(tokens: Tokens, own: Rendering) -> list[int] | None:
    """A mask of zeros alone is what a library gives for a template that marks nothing."""
    mask = own.mask or []
    if own.generated:
        lows, highs = character_starts(own.text.encode())[np.array(own.generated)].T
        mask = (overlap(tokens.starts, tokens.ends, lows, highs) & ~tokens.inserted).astype(int).tolist()
    elif mask and len(mask) == np.count_nonzero(~tokens.inserted):  # its spec may add markers
        spread = np.zeros(len(tokens), int)
        spread[~tokens.inserted] = mask
        mask = spread.tolist()
    return mask if any(mask) and len(mask) == len(tokens) else None


def recordings(lanes: Sequence[Lane], case: Case | None, chat: Chat, settings: Settings) -> list[Side | None]:
    """What a link's sender saw of each side, in today's order. An edit to the chat voids it all."""
    seen = case.seen if case and (case.chat, case.settings) == (chat, settings) else []
    origins: list[int | None] = []
    for lane in lanes:
        specs = lane.written, lane.blank("ran").spec
        origins.append(next((at for at, side in enumerate(seen) if side.spec in specs and at not in origins), None))

    def renumbered(side: Side) -> Side:
        return replace(side, related=[index for index, origin in enumerate(origins) if origin in side.related])

    return [None if origin is None else renumbered(seen[origin]) for origin in origins]
