"""Compare sides on a chat, as each side's model gets it. docs/chat.md says what is compared, and how."""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.comparison.side import Side
from inspector.model.chat import Chat
from inspector.model.chat_report import ChatBody
from inspector.model.report import Case, Report
from inspector.model.settings import Settings
from inspector.runtime.jobs import Progress, in_parallel
from inspector.workflows.chat.rendering import Renderer
from inspector.workflows.chat.report import chat_report


@dataclass(frozen=True)
class ChatRequest:
    sides: Sequence[Side]
    chat: Chat
    settings: Settings
    case: Case | None = None  # the link or report that is being run again
    ignore: Sequence[str] = ()


def chat(request: ChatRequest, progress: Progress) -> Report[ChatBody]:
    renderer = Renderer(request.chat)
    progress.update(0, "Loading the tokenizers, and rendering the chat")
    renderings = in_parallel(renderer.render, request.sides)
    progress.update(0, "Looking for causes")
    return chat_report(request.sides, renderer, renderings, request.settings, request.case, request.ignore)
