"""Findings for the sides that loaded, and then gave no tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from inspector.model.findings import Facts, Finding, Words
from inspector.model.report import SideResult
from inspector.model.wording import each_of, template_of

Subject = Literal["text", "chat", "document"]  # what the sides were given


@dataclass(frozen=True)
class Crash(Facts):
    code = "crash"
    error: str | None
    timed_out: bool
    subject: Subject = "text"

    def words(self, sides: Sequence[int]) -> Words:
        if self.subject == "chat":
            fix = "Check the messages against what the template expects, or supply another template."
            return f"{each_of(sides)} has no text for this chat. {self.error}", fix
        return (
            f"{each_of(sides)} crashed on this {self.subject}. {self.error}",
            "Shrink the text to find what does it, keep such text from this tokenizer, and tell its authors.",
        )


@dataclass(frozen=True)
class TemplateError(Facts):
    code = "template-error"
    error: str | None

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"{each_of(sides)} can't render this chat. {self.error}",
            "Correct that line of the template, or give the messages the form that it expects.",
        )


@dataclass(frozen=True)
class Refusal(Facts):
    code = "template-refused"
    error: str | None

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"{template_of(sides)} rejects this chat on purpose. {self.error}",
            "Give the messages the roles and the order that this model was trained on.",
        )


def failures(results: Sequence[SideResult], subject: Subject) -> Iterator[Finding]:
    for index, result in enumerate(results):
        if result.template_fault:
            yield (Refusal if result.template_fault == "refusal" else TemplateError)(result.error).finding([index])
        elif result.status == "crashed":
            # In a chat, a side that has its text crashed in the tokenizer, and not in the template.
            yield Crash(result.error, result.timed_out, subject if result.text is None else "text").finding([index])
