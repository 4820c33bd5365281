"""Ask a side to render a chat, and the variations of it that the checks need."""

import weakref
from contextlib import suppress
from dataclasses import replace

from inspector.comparison.side import Side
from inspector.engines.base import Engine
from inspector.model.chat import Chat, Rendering
from inspector.model.chat_report import Prompt
from inspector.model.errors import Crashed, InspectorError
from inspector.model.text import check_text
from inspector.runtime.runners import POOL, Runner, WorkerRunner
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
        runner, visitor = side.runner, self._visitor() or self
        if (self.chat.template or self.chat.variables) and side.access.shared and isinstance(runner, WorkerRunner):
            # A visitor's template may loop forever, so it gets its own worker.
            return POOL.runner(replace(runner.plan, tenant=str(id(visitor))), visitor)
        return runner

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
