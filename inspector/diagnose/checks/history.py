"""Check that a chat's earlier turns keep their ids as it grows. RL rollouts and prefix caches count on that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from inspector.diagnose.checks.detector import Detector, has_own_template
from inspector.diagnose.side_run import SideRun
from inspector.model.chat import Message, calls_of, function_of
from inspector.model.findings import Facts, Finding, Limit, Words
from inspector.model.text import shared_start
from inspector.model.wording import each_of, excerpt

_MOST_CHARACTERS = 20_000_000  # to render in all, since each turn is rendered with all those before it


@dataclass(frozen=True)
class HistoryChanged(Facts):
    code = "history-changed"
    added: int  # the index of the message whose arrival changes the earlier ones
    token: int
    ids: tuple[int, int | None]
    before: str
    after: str

    def words(self, sides: Sequence[int]) -> Words:
        at = shared_start(self.before, self.after)
        return (
            f"{each_of(sides)} gives earlier turns other ids once message {self.added + 1:,} is added. The "
            f"first to move "
            f"is token {self.token:,}, from id {self.ids[0]} to {self.ids[1]}: {excerpt(self.before, at)} becomes "
            f"{excerpt(self.after, at)}.",
            "In a rollout, keep each turn's ids and append to them, instead of rendering the whole chat again. Or use "
            "a template that keeps earlier turns as they were.",
        )

    @property
    def limit(self) -> Limit:
        return Limit("rewrites", "earlier turns as a chat grows")


def history_changed(run: SideRun) -> Iterator[Finding]:
    assert run.chat and run.chat.render
    chat, render = run.chat.chat, run.chat.render
    if len(chat.messages) < 2:
        return
    turns = min(len(chat.messages), max(2, _MOST_CHARACTERS // max(len(run.text), 1)))
    if turns < len(chat.messages):
        run.seen["history-changed"] = f"on the first {turns:,} messages for changes to earlier turns"
        run.notes.append(f"Only the first {turns:,} messages were checked for history-changed, since the chat is long.")
    texts = render([chat.first(size) for size in range(1, turns + 1)])
    changes = [
        (added, before, after)
        for added, (before, after) in enumerate(pairwise(texts), 1)
        if before and after and shared_start(before, after) < _end_of_own_text(before, chat.messages[added - 1])
    ]
    for added, before, after in changes[:1]:
        old, new = run.ids_for(before) or [], run.ids_for(after) or []
        if (token := shared_start(old, new)) < len(old):
            at, ids = shared_start(before, after), (old[token], new[token] if token < len(new) else None)
            facts = HistoryChanged(added, token, ids, *(text[max(at - 20, 0) : at + 20] for text in (before, after)))
            place = len(after[:at].encode())
            span = [place, place] if run.text.startswith(after[:at]) else None
            yield facts.finding([run.index], span=span, count=len(changes))


def _end_of_own_text(text: str, message: Message) -> int:
    """Where the last message's own text ends. After that, a template may close the whole chat, which is no turn."""
    content = message.get("content")
    if isinstance(content, list):
        content = next((part.get("text") for part in reversed(content) if isinstance(part, dict)), None)
    if calls := calls_of(message):
        content = function_of(calls[-1]).get("name")
    ending = str(content or "").strip()[-12:]
    return text.rfind(ending) + len(ending) if ending and ending in text else 0


DETECTORS = [Detector("history-changed", history_changed, has_own_template)]
