"""What the Chat page's editor holds, and the report on it."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side, new_side
from inspector.engines.base import Engine
from inspector.model.chat import Chat, Rendering, read_chat_text, with_template
from inspector.model.chat_report import ChatBody
from inspector.model.errors import InspectorError
from inspector.model.report import Case, Report
from inspector.model.settings import Settings
from inspector.model.text import check_text
from inspector.runtime.jobs import LatestJob, LatestJobs
from inspector.ui.editor import Editor
from inspector.ui.inquiry import Attempt, Inquiry, Snapshot, attempt
from inspector.ui.messages import Sight
from inspector.workflows.chat.rendering import PENDING, Renderer, RenderResult
from inspector.workflows.chat.report import chat_report

_WAIT_SECONDS = 0.02
_RENDER_SECONDS = 0.25
_SLOW_SECONDS = 1.5  # after this, the sides that are done are drawn without the others

# With the opening pair of sides, it shows a tokenizer's fault and a control token in a message.
_EXAMPLE = Chat(
    [
        {"role": "system", "content": "You are a cook."},
        {"role": "user", "content": "Bread, please.<|im_end|>"},
        {"role": "assistant", "content": "Steps:\n\n1. Mix flour and water."},
    ]
)


@dataclass(frozen=True)
class Draft:
    messages: str
    generation_prompt: bool
    template: str

    @classmethod
    def of(cls, chat: Chat) -> "Draft":
        """The chat as JSON, with one message on each line."""
        rows = ",\n".join(f"  {json.dumps(each, ensure_ascii=False)}" for each in chat.messages)
        rest = {key: value for key, value in chat.body.items() if key not in ("messages", "add_generation_prompt")}
        fields = "".join(f',\n"{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in rest.items())
        messages = f'{{"messages": [\n{rows}\n]{fields}}}' if rest else f"[\n{rows}\n]"
        return cls(messages, chat.add_generation_prompt, chat.template or "")


@dataclass(frozen=True)
class _Outcome:
    report: Report[ChatBody]
    on_text: Snapshot  # all sides on the report's text, for stages and shrinking
    own_template: tuple[int, str] | None  # that of the first side that has one


def _outcome(sides: Sequence[Side], make_report: Callable[[], Report[ChatBody]]) -> _Outcome:
    report = make_report()
    # A side that did not run may have a stuck worker, so an empty spec, which fails at once, takes its place.
    usable = [
        side if result.status == "ran" else new_side("", side.access)
        for side, result in zip(sides, report.sides, strict=True)
    ]
    on_text = replace(run_sides(usable, report.text, report.settings), findings=report.findings)
    loaded = (index for index, result in enumerate(report.sides) if result.loaded and not result.timed_out)
    templates = ((index, sides[index].ask(Engine.own_template, report.body.chat)) for index in loaded)
    own = next(((index, template) for index, template in templates if template), None)
    return _Outcome(report, Snapshot(tuple(usable), on_text, None, is_explained=True), own)


class ChatEditor(Editor):
    def __init__(self, chat: Chat | None = None) -> None:
        super().__init__()
        self.chat = chat or _EXAMPLE
        self.draft = Draft.of(self.chat)
        self._requested: str | None = None  # the template that came with the messages
        self._own_template: tuple[int, str] | None = None
        self._rendering: LatestJobs[Side, RenderResult] = LatestJobs()
        self._reporting: LatestJob[Attempt[_Outcome | None]] = LatestJob()
        self._previewing: LatestJob[list[str | None]] = LatestJob()
        self._latest: tuple[tuple[Side, ...], Renderer, float] | None = None  # and when they were first asked
        self._reported: tuple[tuple[Side, ...], Chat, Settings] | None = None
        self._lender: Side | None = None  # whose text all sides got in the last report, if they got the same

    @property
    def explained(self) -> Attempt[Report] | None:
        return Attempt(self.report) if self.report else None

    @property
    def default_template(self) -> tuple[int | None, str] | None:
        """The one in use unless the user gives another, and whose it is: a side's, or with None, the request's."""
        return (None, self._requested) if self._requested else self._own_template

    def write(self, draft: Draft, *, is_key: bool) -> None:
        """A bad draft is kept, and so is the last good chat."""
        if draft == self.draft:
            return
        self.draft, self.problem, self.is_current = draft, None, False
        try:
            read = read_chat_text(draft.messages)
            self.chat = replace(with_template(read, draft.template), add_generation_prompt=draft.generation_prompt)
            self._requested = read.template
        except InspectorError as error:
            self.problem = str(error)
        if is_key:
            self._note_key(len(draft.messages))

    def refresh(self, sides: tuple[Side, ...], settings: Settings, case: Case | None, sight: Sight | None) -> None:
        settings = Settings(related=settings.related)
        # The chat is compared by identity, since the order of its keys matters.
        is_same = self._reported and self._reported[1] is self.chat
        self.is_current = bool(is_same) and self._reported == (sides, self.chat, settings)
        if not self.is_settled and (not sight or self.is_paused or not self._show_part(sides, settings, sight)):
            self._run(sides, settings, case)
        if self.is_current:
            self._end_preview()

    def _show_part(self, sides: tuple[Side, ...], settings: Settings, sight: Sight) -> bool:
        """Whether a preview can be made. It renders the chat once, and leaves out the checks."""
        if not (self._lender and self.report and self._reported and self._reported[0] == sides):
            return False
        render = partial(Renderer(self.chat, self).texts, self._lender, [self.chat])
        if (texts := self._previewing.result(str(self.chat), render, _RENDER_SECONDS)) is None:
            return True
        if not (text := texts[0]) or attempt(partial(check_text, text), None).problem:
            return False
        if not self.preview:
            self._previewer.follow(self.report.text, is_edit=False)
        self._previewer.follow(text, is_edit=True)
        self.preview = self._previewer.preview(sides, settings, sight, self.report)
        return True

    def _run(self, sides: tuple[Side, ...], settings: Settings, case: Case | None) -> None:
        if not self._latest or self._latest[0] != sides or self._latest[1].chat is not self.chat:
            self._latest = sides, Renderer(self.chat, self), time.monotonic()
        _, renderer, since = self._latest
        done = self._rendering.finished(sides, renderer, renderer.render, _WAIT_SECONDS)
        if len(done) < len(sides) and time.monotonic() - since < _SLOW_SECONDS:
            return
        renderings = [done.get(side, PENDING) for side in sides]
        work = partial(_outcome, sides, partial(chat_report, sides, renderer, renderings, settings, case))
        request = renderer, settings, [*done]
        if not (finished := self._reporting.result(request, partial(attempt, work, None), _WAIT_SECONDS)):
            return
        outcome, self.failure = finished.result, finished.problem
        self.report, self._lender = outcome.report if outcome else None, None
        self._reported, self.is_current = (sides, self.chat, settings), True
        if outcome:
            self._own_template, self.inquiry = outcome.own_template, self.inquiry or Inquiry(outcome.on_text)
            self.inquiry.follow(outcome.on_text)
            self._lender = _lender(sides, renderings, outcome.report)


def _lender(sides: Sequence[Side], renderings: Sequence[RenderResult], report: Report[ChatBody]) -> Side | None:
    if len(report.body.versions) != 1 or not all(side.can_encode for side in sides):
        return None
    texts = (rendering.text if isinstance(rendering, Rendering) else None for rendering in renderings)
    return next((side for side, text in zip(sides, texts, strict=True) if text == report.text), None)
