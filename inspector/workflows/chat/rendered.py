"""Each side on its own text: what its template renders, and the tokens that its library makes of that."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from inspector.comparison.recording import stand_in
from inspector.comparison.side import Side
from inspector.comparison.tokenizing import result_of, tokenize
from inspector.model.chat import Chat, Rendering, Turn
from inspector.model.errors import Crashed, InspectorError, TemplateFailed, TemplateRefused, Unanswered
from inspector.model.report import SideResult, TemplateFault
from inspector.model.settings import Settings
from inspector.model.text import character_starts
from inspector.model.tokens import Tokens
from inspector.model.wording import quoted
from inspector.runtime.jobs import in_parallel
from inspector.workflows.chat.contents import Content
from inspector.workflows.chat.edits import overlap
from inspector.workflows.chat.rendering import PENDING, Renderer, RenderResult, own_ids, text_for

_NO_MASK = "No assistant mask: that takes a template with {% generation %} around a reply."
_NO_TEMPLATE = "No side has a chat template. Add one that has, such as an instruct model, or supply a template."
_OWN_IDS = "Its library gives the chat other ids than it gives the rendered text. These are the chat's."


@dataclass
class RenderedChat:
    result: SideResult
    rendering: Rendering | None = None  # None for a side that did not run here
    contents: list[Content] = field(default_factory=list)
    spanned_text: str = ""  # what the result's spans refer to: its own text, or for a recording the sender's first
    is_own: bool = False  # whether it rendered that text itself, and did not borrow it

    @cached_property
    def data(self) -> bytes:
        return (self.result.text or "").encode()

    @property
    def ran(self) -> bool:
        return self.result.status == "ran"


def rendered_chats(
    sides: Sequence[Side],
    renderer: Renderer,
    renderings: Sequence[RenderResult],
    recordings: Sequence[SideResult | None],
    senders_text: str,
) -> list[RenderedChat]:
    # A side with no template borrows another's text. That may be the recorded text of a side that can't load here.
    lendable = [
        Rendering(recording.text, variations=[None]) if side.failure and recording and recording.text else own
        for side, own, recording in zip(sides, renderings, recordings, strict=True)
    ]

    def rendered(index: int) -> RenderedChat:
        own, waiting = renderings[index], replace(sides[index].result("pending"), notes=["Rendering"])
        if own is PENDING or (own is None and PENDING in renderings[:index]):
            return RenderedChat(waiting)
        found = _tokenized(sides, index, renderer, own, lendable)
        if own is None and not found.result.has_tokens and PENDING in renderings:
            return RenderedChat(waiting)
        result = stand_in(found.result, recordings[index])
        return RenderedChat(result, spanned_text=senders_text) if result.recorded else found

    return in_parallel(rendered, range(len(sides)))


def _tokenized(
    sides: Sequence[Side], index: int, renderer: Renderer, own: RenderResult, lendable: Sequence[RenderResult]
) -> RenderedChat:
    side = sides[index]
    if side.failure:
        return RenderedChat(tokenize(side, "", Settings(), sides))
    if isinstance(own, Unanswered):
        return RenderedChat(side.unanswered(own))
    if isinstance(own, InspectorError):
        fault: TemplateFault | None = "error" if isinstance(own, TemplateFailed) else None
        fault = "refusal" if isinstance(own, TemplateRefused) else fault
        return RenderedChat(replace(side.result("crashed", str(own)), template_fault=fault))
    if not (own := text_for(own, lendable)):
        if any(isinstance(text, Unanswered) for text in lendable):
            return RenderedChat(side.unanswered(Unanswered("It has no template, and no other side gave a text.")))
        if any(isinstance(text, Crashed) for text in lendable):
            return RenderedChat(side.result("crashed", "It has no template, and no other side gave a text."))
        return RenderedChat(side.result("failed", _NO_TEMPLATE))

    result, notes = tokenize(side, own.text, Settings(add_special=own.adds_markers), sides), list(own.notes)
    is_own = isinstance(lendable[index], Rendering) and own.text == getattr(lendable[index], "text", None)
    is_first = not any(isinstance(text, Rendering) for text in lendable[:index])
    if is_own and is_first and (ignored := renderer.chat.ignored_fields):
        notes.append(f"These fields of the request play no part here: {', '.join(map(quoted, ignored[:20]))}.")
    if not result.has_tokens:
        return RenderedChat(replace(result, text=own.text), spanned_text=own.text)
    if encoding := own_ids(own, side.switches(Settings())):
        result, notes = result_of(side, own.text, encoding, sides), [_OWN_IDS, *notes]
    contents = renderer.fenced.contents(own.text, own.variations[0])
    turns, mask = _turns(result.tokens, contents, renderer.chat), _mask(result.tokens, own)
    has_reply = any(message["role"] == "assistant" for message in renderer.chat.messages)
    if not (mask := mask or result.assistant_mask):
        notes.append(_NO_MASK)
    elif not any(mask) and not has_reply:
        mask = None
    result = replace(result, text=own.text, notes=result.notes + notes, chat_notes=notes)
    return RenderedChat(replace(result, turns=turns, assistant_mask=mask), own, contents, own.text, is_own)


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
    """None for a template that has no {% generation %}."""
    mask = own.mask or []
    if own.generated:
        lows, highs = character_starts(own.text.encode())[np.array(own.generated)].T
        mask = (overlap(tokens.starts, tokens.ends, lows, highs) & ~tokens.inserted).astype(int).tolist()
    elif mask and len(mask) == np.count_nonzero(~tokens.inserted):  # its spec may add markers
        spread = np.zeros(len(tokens), int)
        spread[~tokens.inserted] = mask
        mask = spread.tolist()
    return mask if mask and len(mask) == len(tokens) else None
