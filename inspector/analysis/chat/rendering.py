"""Ask a side to render a chat, and the variations on it that the checks need."""

from dataclasses import replace

from inspector.analysis.chat.contents import Fenced
from inspector.analysis.lane import Lane
from inspector.engines.runners import POOL, WorkerRunner
from inspector.model.chat import Chat, Rendering
from inspector.model.errors import Crashed, InspectorError
from inspector.model.limits import encode_seconds
from inspector.model.text import check_text

Rendered = Rendering | InspectorError | None  # None where the side has no template

PENDING = InspectorError()  # in place of a rendering that is not there yet


class Renderer:
    def __init__(self, chat: Chat) -> None:
        self.chat, self.fenced = chat, Fenced(chat)
        replies = [at for at, message in enumerate(chat.messages) if at and message["role"] == "assistant"]
        self.reply = replies[-1] if replies else None
        self._probes = [self.fenced.chat]
        if self.reply:  # the prompt for the last reply, then the conversation up to that reply's end
            self._probes.append(replace(chat, messages=chat.messages[: self.reply], add_generation_prompt=True))
            self._probes.append(replace(chat, messages=chat.messages[: self.reply + 1], add_generation_prompt=False))
        self._characters = len(str(chat.messages))

    def render(self, lane: Lane, tenant: object) -> Rendered:
        try:
            lane.load()
            runner = lane.runner
            if (self.chat.template or self.chat.variables) and lane.access.shared and isinstance(runner, WorkerRunner):
                # A visitor's template may never end, so it gets a worker that no other visitor waits on.
                runner = POOL.runner(replace(runner.plan, tenant=str(id(tenant))), tenant)
            seconds = encode_seconds(self._characters)
            rendered: Rendered = runner.call("run_chat", self.chat, self._probes, seconds=seconds) if runner else None
        except Crashed as error:
            return Crashed(f"Its template did not finish. {error}")
        except InspectorError as error:
            return error
        try:
            check_text(rendered.text if isinstance(rendered, Rendering) else "")
        except InspectorError as error:
            return Crashed(f"Its template gave a text that can't be used. {error}")
        return rendered
