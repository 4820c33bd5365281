"""What the Chat page's editor holds, and the report on it."""

import json
from dataclasses import dataclass, replace

from inspector.analysis.chat import Conversation
from inspector.analysis.comparison import Comparison
from inspector.model.chat import Chat, read_chat_text, with_template
from inspector.model.chat_report import ChatReport
from inspector.model.errors import InspectorError
from inspector.model.report import Case, Settings, View
from inspector.ui.inquiry import failure_message

_WAIT_SECONDS = 5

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
        """With a message on each line."""
        rows = ",\n".join(f"  {json.dumps(each, ensure_ascii=False)}" for each in chat.messages)
        rest = {key: value for key, value in chat.body.items() if key not in ("messages", "add_generation_prompt")}
        fields = "".join(f',\n"{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in rest.items())
        messages = f'{{"messages": [\n{rows}\n]{fields}}}' if rest else f"[\n{rows}\n]"
        return cls(messages, chat.add_generation_prompt, chat.template or "")


class ChatDesk:
    """One tab's chat. `case` is the link or report that it was opened from."""

    def __init__(self, case: Case | None = None) -> None:
        self.chat = case.chat if case and case.chat else _EXAMPLE
        self.draft, self.view = Draft.of(self.chat), case.view if case else View()
        self.is_untouched = case is None
        self.problem: str | None = None  # why the draft is not the chat
        self.failure: str | None = None  # why the chat has no report
        self.report: ChatReport | None = None
        self.is_busy = True
        self._conversation = Conversation(case)

    def edit(self, draft: Draft) -> None:
        """A bad draft is kept, and so is the last good chat."""
        self.draft, self.is_untouched, self.problem = draft, False, None
        try:
            chat = with_template(read_chat_text(draft.messages), draft.template)
            self.chat = replace(chat, add_generation_prompt=draft.generation_prompt)
        except InspectorError as error:
            self.problem = str(error)

    def refresh(self, comparison: Comparison, related: bool, patience: float) -> None:
        settings, self.failure = Settings(related=related), None
        try:
            report = self._conversation.report(comparison.lanes, self.chat, settings, patience=patience)
        except Exception as error:  # a fault of ours must not cost the editor
            self.failure, self.report, self.is_busy = failure_message(error), None, False
            return
        self.report = report or self.report
        self.is_busy = not report or any(side.status == "pending" for side in report.sides)

    def finished_report(self, comparison: Comparison, related: bool) -> ChatReport:
        """The report for a link, which must not leave out a side or show an earlier chat."""
        if self.problem:
            raise InspectorError(self.problem)
        for _ in range(2):  # the first may end an earlier chat's work
            self.refresh(comparison, related, _WAIT_SECONDS)
        if self.is_busy or not self.report:
            raise InspectorError(self.failure or "A side is still at work. Try again when it is done, or remove it.")
        return self.report
