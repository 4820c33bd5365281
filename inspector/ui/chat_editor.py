"""What the Chat page's editor holds, and the report on it."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side, new_side
from inspector.engines.base import Engine
from inspector.model.chat import Chat, read_chat_text, with_template
from inspector.model.chat_report import ChatBody
from inspector.model.errors import InspectorError
from inspector.model.report import Case, Report, View
from inspector.model.settings import Settings
from inspector.runtime.jobs import LatestJob, LatestJobs
from inspector.ui.inquiry import Attempt, Inquiry, Snapshot, attempt
from inspector.workflows.chat.rendering import PENDING, Renderer, RenderResult
from inspector.workflows.chat.report import chat_report

_WAIT_SECONDS = 5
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


class ChatEditor:
    """One tab's chat. `case` is the link or report that it was opened from."""

    def __init__(self, case: Case | None = None) -> None:
        self.chat = case.chat if case and case.chat else _EXAMPLE
        self.draft, self.view = Draft.of(self.chat), case.view if case else View()
        self.is_untouched = case is None
        self.problem: str | None = None  # why the draft is not the chat
        self.failure: str | None = None  # why the chat has no report
        self.notice: str | None = None  # why no link was made
        self.report: Report[ChatBody] | None = None
        self.own_template: tuple[int, str] | None = None
        self.inquiry: Inquiry | None = None
        self.is_busy = True
        self._case = case
        self._rendering: LatestJobs[Side, RenderResult] = LatestJobs()
        self._reporting: LatestJob[Attempt[_Outcome | None]] = LatestJob()
        self._latest: tuple[object, Renderer, float] | None = None  # a request, its renderer, and when it was made

    def edit(self, draft: Draft) -> None:
        """A bad draft is kept, and so is the last good chat."""
        self.draft, self.is_untouched, self.problem = draft, False, None
        try:
            chat = with_template(read_chat_text(draft.messages), draft.template)
            self.chat = replace(chat, add_generation_prompt=draft.generation_prompt)
        except InspectorError as error:
            self.problem = str(error)

    def refresh(self, sides: Sequence[Side], related: bool, patience: float) -> None:
        """Bring the report up to date, or leave `is_busy` set if that takes longer than `patience`."""
        sides, written, self.is_busy = tuple(sides), str(self.chat), True  # as text, since the order of keys matters
        if not self._latest or self._latest[0] != (sides, written):
            self._latest = (sides, written), Renderer(self.chat, self), time.monotonic()
        _, renderer, since = self._latest
        done = self._rendering.finished(sides, written, renderer.render, patience)
        if len(done) < len(sides) and time.monotonic() - since < _SLOW_SECONDS:
            return
        renderings = [done.get(side, PENDING) for side in sides]
        work = partial(chat_report, sides, renderer, renderings, Settings(related=related), self._case)
        request = sides, written, related, [*done]
        if not (
            finished := self._reporting.result(request, lambda: attempt(partial(_outcome, sides, work), None), patience)
        ):
            return
        outcome, self.failure, self.is_busy = finished.result, finished.problem, len(done) < len(sides)
        self.report = outcome.report if outcome else None
        if outcome:
            self.own_template, self.inquiry = outcome.own_template, self.inquiry or Inquiry(outcome.on_text)
            self.inquiry.follow(outcome.on_text)

    def finished_report(self, sides: Sequence[Side], related: bool) -> Report[ChatBody]:
        """The report for a link, which must not leave out a side or show an earlier chat."""
        if self.problem:
            raise InspectorError(self.problem)
        for _ in range(2):  # the first round may only finish the work on an earlier chat
            self.refresh(sides, related, _WAIT_SECONDS)
        if self.is_busy or not self.report:
            raise InspectorError(self.failure or "A side is still at work. Try again when it is done, or remove it.")
        return self.report
