"""A chat as each side's model gets it. docs/chat.md says what is compared, and how."""

from collections.abc import Sequence
from concurrent.futures import Future, wait
from functools import partial

from inspector.analysis.chat.examining import examine
from inspector.analysis.chat.rendering import PENDING, Rendered, Renderer
from inspector.analysis.comparison import in_background
from inspector.analysis.lane import Lane
from inspector.model.chat import Chat
from inspector.model.chat_report import ChatReport
from inspector.model.report import Case, Settings


class Conversation:
    """Runs one user's chats, from one edit to the next.

    `case` is the link or report that it came from, if any. A side that takes over `slow_seconds` is left pending.
    """

    def __init__(self, case: Case | None = None, *, slow_seconds: float | None = 1.5) -> None:
        self.case, self._slow_seconds = case, slow_seconds
        self._renderings: dict[Lane, tuple[Chat, Future[Rendered]]] = {}
        self._awaited: list[Future[Rendered]] = []  # what the last report lacks
        self._job: tuple[object, Future[ChatReport]] | None = None

    def report(self, lanes: Sequence[Lane], chat: Chat, settings: Settings, *, patience: float) -> ChatReport | None:
        """None while it is at work. Ask again after that, and while the report has pending sides."""
        request = (tuple(lanes), str(chat), settings)  # as text, since the order of keys shows in a rendering
        if not self._job or (self._job[1].done() and (self._job[0] != request or self._has_news())):
            self._job = request, in_background(partial(self._examine, tuple(lanes), chat, settings))
        asked, future = self._job
        return future.result() if wait([future], patience).done and asked == request else None

    def _has_news(self) -> bool:
        return any(future.done() for future in self._awaited)

    def _examine(self, lanes: Sequence[Lane], chat: Chat, settings: Settings) -> ChatReport:
        renderer = Renderer(chat)
        self._renderings = {lane: self._rendering(lane, renderer) for lane in lanes}
        wait([future for _, future in self._renderings.values()], self._slow_seconds)
        jobs = list(self._renderings.values())
        rendered = [future.result() if asked is chat and future.done() else PENDING for asked, future in jobs]
        self._awaited = [future for (_, future), each in zip(jobs, rendered, strict=True) if each is PENDING]
        return examine(lanes, renderer, rendered, settings, self.case)

    def _rendering(self, lane: Lane, renderer: Renderer) -> tuple[Chat, Future[Rendered]]:
        """A side gets a new chat only once it is done with the last."""
        job = self._renderings.get(lane)
        if job and str(job[0]) == str(renderer.chat):
            return renderer.chat, job[1]
        if job and not job[1].done():
            return job
        return renderer.chat, in_background(partial(renderer.render, lane, self))
