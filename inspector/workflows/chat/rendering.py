"""Ask a side to render a chat, and the variations of it that the checks need."""

import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from inspector.comparison.side import Side
from inspector.engines.base import Engine
from inspector.model.chat import Chat, Rendering
from inspector.model.chat_report import Prompt
from inspector.model.encoding import Encoding
from inspector.model.errors import Crashed, InspectorError
from inspector.model.text import check_text
from inspector.model.wording import joined, letter
from inspector.runtime.runners import Runner
from inspector.workflows.chat.contents import Fenced

RenderResult = Rendering | InspectorError | None  # None if the side has no template
PENDING = InspectorError()  # stands for a rendering that is not done yet


class Renderer:
    """`visitor` is whoever supplied the chat. On a shared app, its template gets a worker of that visitor's own."""

    def __init__(self, chat: Chat, visitor: object = None) -> None:
        self.chat, self.fenced, self._visitor = chat, Fenced(chat), weakref.ref(visitor or self)
        self._reply = max((at for at, message in enumerate(chat.messages) if message["role"] == "assistant"), default=0)
        self._variations = [self.fenced.chat]
        if self._reply:
            self._variations += [
                chat.first(self._reply, add_generation_prompt=True),
                chat.first(self._reply + 1),
            ]

    def prompt_of(self, rendering: Rendering | None) -> Prompt | None:
        match rendering:
            case Rendering(variations=[_, str(prompt), str(whole)]):
                return Prompt(self._reply, prompt, whole)
        return None

    def _runner(self, side: Side) -> Runner | None:
        side.load()
        # A visitor's template may loop forever.
        is_risky = (self.chat.template or self.chat.variables) and side.access.shared
        return side.runner.isolated(self._visitor() or self) if side.runner and is_risky else side.runner

    def texts(self, side: Side, chats: list[Chat]) -> list[str | None]:
        """For the checks, once `render` has worked."""
        with suppress(InspectorError):
            if runner := self._runner(side):
                return runner.call(Engine.texts_of, chats)
        return [None] * len(chats)

    def render(self, side: Side) -> RenderResult:
        try:
            runner = self._runner(side)
            rendering = runner.call(Engine.run_chat, self.chat, self._variations) if runner else None
        except Crashed as error:
            return Crashed(f"Its template did not finish. {error}")
        except InspectorError as error:
            return error
        try:
            check_text(rendering.text if isinstance(rendering, Rendering) else "")
        except InspectorError as error:
            return Crashed(f"Its template gave a text that can't be used. {error}")
        return rendering


def text_for(own: Rendering | None, all_sides: Sequence[RenderResult]) -> Rendering | None:
    """What a side encodes. It borrows another side's text if it has no template, or lacks a token that one names."""
    texts = [(side, text) for side, text in enumerate(all_sides) if isinstance(text, Rendering)]
    if not texts:
        return None
    lender, lent = min(texts, key=lambda text: bool(text[1].missing_variables))
    if own and not own.missing_variables:
        return own
    if own and lent.missing_variables:
        return replace(own, notes=[f"It names no {joined(own.missing_variables)}, so the template got none."])
    reason = f"It names no {joined(own.missing_variables)} for the template" if own else "It has no chat template"
    note = f"{reason}, so it is given the text of {letter(lender)}."
    return Rendering(lent.text, adds_markers=lent.adds_markers, variations=lent.variations, notes=[note])


def own_ids(rendering: Rendering, switches: tuple[bool, bool]) -> Encoding | None:
    """The ids that the library gave the chat itself, unless the side's spec asks for another encoding."""
    return rendering.encoding if switches == (False, True) else None
