"""A pass is built from checks. Each starts as unchecked, and only the code that looked can answer it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from inspector.model.findings import Finding
from inspector.model.wording import each_of, joined, sentences

State = Literal["passed", "failed", "unchecked", "not-applicable"]
Tone = Literal["good", "plain", "unfinished", "bad"]


class Question(NamedTuple):
    title: str
    is_input: bool = False  # if so, leaving it unchecked is bad input, which outranks any failure
    can_be_waived: bool = True  # whether --no-strict lets it stay unchecked
    is_fault: bool = True  # false if a "no" is only an answer, as it is for two unrelated tokenizers
    goes_without_saying: bool = False  # whether a short report leaves its pass out


# In the order in which they are shown.
QUESTIONS = {
    "loads": Question("Loads", is_input=True, can_be_waived=False, goes_without_saying=True),
    "files": Question("Reads the files", is_input=True, can_be_waived=False, goes_without_saying=True),
    "rows": Question("Reads the rows", is_input=True),
    "finishes": Question("Finishes", can_be_waived=False, goes_without_saying=True),
    "runs": Question("Runs", goes_without_saying=True),
    "baseline": Question("Baseline"),
    "same-releases": Question("Same releases"),
    "same-vocabulary": Question("Same vocabulary", is_fault=False),
    "same-ids": Question("Same ids"),
    "definitions": Question("Definitions"),
    "same-decoding": Question("Same decoding"),
    "same-pairs": Question("Same pairs"),
    "same-roles": Question("Same roles"),
    "same-chats": Question("Same chats"),
    "as-saved": Question("Loads as saved"),
    "labels": Question("Labels"),
    "stops": Question("Stops"),
    "pads": Question("Pads"),
    "chats": Question("Chats"),
    "replies": Question("Shows replies"),
    "joins": Question("Joins up"),
    "markers": Question("Single markers", goes_without_saying=True),
    "keeps-text": Question("Keeps the text"),
    "fits": Question("Fits the model", goes_without_saying=True),
    "offsets": Question("Offsets"),
    "decodes": Question("Decodes"),
}


@dataclass(frozen=True)
class Check:
    """`detail` says what was looked at, or why nothing was. It may quote users' text."""

    id: str
    state: State
    detail: str

    @property
    def question(self) -> Question:
        return QUESTIONS.get(self.id) or Question(self.id)  # a later release's report may have others


@dataclass
class _Answers:
    seen: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    excuses: list[str] = field(default_factory=list)


class Checklist:
    """The questions of one request, with what has been found out about each so far."""

    def __init__(self, *questions: str) -> None:
        self._answers: dict[str, _Answers] = defaultdict(_Answers)
        self.ask(*questions)

    def __contains__(self, question: str) -> bool:
        return question in self._answers

    def ask(self, *questions: str) -> None:
        for question in questions:
            self._answers.setdefault(question, _Answers())

    def saw(self, question: str, what: str) -> None:
        """It was looked into. An error among the findings still fails it."""
        self._answers[question].seen.append(what)

    def fail(self, question: str, what: str) -> None:
        self._answers[question].faults.append(what)

    def leave(self, question: str, why: str) -> None:
        """Some of it could not be looked into. `why` is a sentence."""
        self._answers[question].gaps.append(why)

    def excuse(self, question: str, why: str) -> None:
        """There is nothing to ask. That counts only if nothing else answers it."""
        self._answers[question].excuses.append(why)

    def withdraw(self, question: str, why: str) -> None:
        """What was seen is no pass, and is not held against the sides either."""
        self._answers[question].seen.clear()
        self._answers[question].excuses = [why]

    def checks(self, findings: Sequence[Finding], *, has_one_side: bool = False) -> list[Check]:
        self.ask(*(found.check for found in findings if found.severity == "error"))
        return [
            _check(name, self._answers[name], [found for found in findings if found.check == name], has_one_side)
            for name in QUESTIONS
            if name in self._answers
        ]


def _check(name: str, answers: _Answers, findings: list[Finding], has_one_side: bool) -> Check:
    seen, faults, gaps, excuses = (list(dict.fromkeys(words)) for words in vars(answers).values())
    limits = _limits([found for found in findings if not found.accepted], has_one_side)
    if (errors := [found.rule.title for found in findings if found.severity == "error"]) or faults:
        return Check(
            name, "failed", sentences(*(faults or [f"{title}." for title in dict.fromkeys(errors)]), *gaps, *limits)
        )
    if gaps or not (seen or excuses):
        return Check(name, "unchecked", sentences(*gaps) or "Nothing looked into it.")
    if not seen:
        return Check(name, "not-applicable", "; ".join(excuses))
    accepted = list(dict.fromkeys(found.code for found in findings if found.accepted))
    detail = "; ".join(seen) + (f", apart from the accepted {joined(accepted)}" if accepted else "")
    return Check(name, "passed", sentences(f"{detail}.", *limits) if limits else detail)


def _limits(findings: Iterable[Finding], has_one_side: bool) -> list[str]:
    """Each limit is said once, of all the sides that have it."""
    sides: dict[tuple[str, str], set[int]] = defaultdict(set)
    for found in findings:
        if found.limit:
            sides[found.limit].update(found.sides)
    things: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (verb, what), having in sides.items():
        things[each_of([] if has_one_side else sorted(having)), verb].append(what)
    return [f"{who} {verb} {joined(whats)}." for (who, verb), whats in things.items()]


def exit_status(checks: Sequence[Check], *, strict: bool) -> int:
    undone = [check.question for check in checks if check.state == "unchecked"]
    undone = [question for question in undone if strict or not question.can_be_waived]
    if any(question.is_input for question in undone):
        return 2
    if any(check.state == "failed" for check in checks):
        return 1
    return 2 if undone or not checks else 0


def tone(checks: Sequence[Check]) -> Tone:
    """The colour of a verdict. Only a run that checked everything is green."""
    if any(check.state == "failed" and check.question.is_fault for check in checks):
        return "bad"
    if any(check.state == "unchecked" for check in checks):
        return "unfinished"
    return "plain" if not checks or any(check.state == "failed" for check in checks) else "good"


def verdict(headline: str, checks: Sequence[Check], findings: Sequence[Finding]) -> str:
    """A workflow's answer, then all that was accepted or left unchecked."""
    undone = [check for check in checks if check.state == "unchecked"]
    reasons = [check.detail for check in undone if not check.question.can_be_waived or check.question.is_input]
    names = [check.question.title.lower() for check in undone if check.detail not in reasons]
    accepted = list(dict.fromkeys(found.code for found in findings if found.accepted))
    return sentences(
        headline,
        accepted and f"Accepted: {joined(accepted)}.",
        *reasons,
        names and f"Not checked in full: {', '.join(names)}.",
    )
