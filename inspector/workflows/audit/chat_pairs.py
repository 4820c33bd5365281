"""The part of an audit that asks whether two sides render chats alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from inspector.comparison.side import Side
from inspector.engines.base import Engine
from inspector.model.chat import Chat, Rendering, calls_of
from inspector.model.chat_report import ChatBody
from inspector.model.checks import Checklist
from inspector.model.errors import OutOfBounds, TemplateFailed
from inspector.model.findings import Facts, Finding, Words
from inspector.model.report import Report
from inspector.model.text import count, shared_ends
from inspector.model.wording import joined, letter, listed
from inspector.workflows.audit.samples import PLAIN, SHAPES, rarer_chats
from inspector.workflows.audit.templates import telling_chats
from inspector.workflows.chat.causes import OtherTemplates, templates_agree, with_markers
from inspector.workflows.chat.edits import Edit
from inspector.workflows.chat.place import Place
from inspector.workflows.chat.rendering import Renderer
from inspector.workflows.chat.rewriting import Rewritten, forms_of, nearest, try_rewrites

Pair = tuple[int, int]
_MOST_REFUSALS = 3
_REASON_CHARACTERS = 60  # that are compared, since a long error is cut short


@dataclass(frozen=True)
class OnlyOneRenders(Facts):
    code = "template"
    refuser: int
    error: str

    def words(self, sides: Sequence[int]) -> Words:
        first, second = map(letter, sides)
        message = f"Only the template of {letter(self.refuser)} fails on one of our chats. {self.error}"
        return message, f"Give {second} the chat template of {first}."


@dataclass(frozen=True)
class OtherSources(Facts):
    code = "template"
    place: Place

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"The templates of {listed(sides)} are written differently, but give the model the same on each chat that "
            f"we tried. {self.place.words(sides)}",
            None,
        )


def source_of(side: Side, sample: Chat) -> str | None:
    return sample.template or side.ask(Engine.own_template, sample)


def as_a_prompt(chat: Chat) -> Chat:
    """With a last reply answered, so that a server which renders only prompts shows how that reply ends."""
    last = chat.messages[-1]
    results = [{"role": "tool", "content": "None found.", "tool_call_id": call.get("id")} for call in calls_of(last)]
    answers = results or [{"role": "user", "content": "Go on."}] if last["role"] == "assistant" else []
    return replace(chat, messages=[*chat.messages, *answers], add_generation_prompt=True)


class ChatPair:
    """Its methods return findings. `run` gives the report on a chat, which `asked` has put in a form that all take."""

    def __init__(
        self,
        sides: Sequence[Side],
        pair: Pair,
        checklist: Checklist,
        asked: Callable[[Chat], Chat],
        run: Callable[[Chat], Report[ChatBody]],
    ) -> None:
        self._sides, self._pair, self._checklist, self._asked, self._run = sides, pair, checklist, asked, run
        self._has_server = any(sides[index].dialect() for index in pair)
        self._refusals: set[tuple[int, str | None]] = set()  # each is said once
        self._compared, self._severities = 0, set[str]()
        self._rewrites: dict[int, dict[str, None]] = {index: {} for index in pair}  # what each was seen to do

    def compare(self, name: str, report: Report[ChatBody]) -> list[Finding]:
        one, other = (report.sides[index] for index in self._pair)
        if one.has_tokens and other.has_tokens:
            self._compared += 1
            found = [each for each in report.findings if each.check == "same-chats" and each.sides == [*self._pair]]
        else:
            found = list(self._rendered_by_one(name, report))
        judged = (self._judged(each, name, report) for each in found if each.severity != "info")
        findings = [replace(each, span=None, example=report) for each in judged if each]
        self._severities |= {each.severity for each in findings}
        return findings

    @property
    def _has_failed(self) -> bool:
        return "error" in self._severities

    def conclude(self, *, searches: bool) -> list[Finding]:
        """`searches` is whether to look for a difference that the chats so far have not shown."""
        if not self._compared:
            self._checklist.excuse("same-chats", f"no chat is rendered by both {listed(self._pair)}")
            return []
        findings = list(self._search()) if searches and not self._has_failed else []
        seen = (f"Before its template runs, {letter(at)} {joined(does)}" for at, does in self._rewrites.items() if does)
        compared = f"{listed(self._pair)} on {count(self._compared, 'kind')} of chat"
        self._checklist.saw("same-chats", ". ".join([compared, *seen]))
        return findings

    def _sources(self, chat: Chat) -> list[str | None]:
        """llama-server trims a template as it reads it."""
        sources = [source_of(self._sides[index], chat) for index in self._pair]
        return [source and source.strip() for source in sources] if self._has_server else sources

    def _judged(self, finding: Finding, name: str, report: Report[ChatBody]) -> Finding | None:
        """Only the plainest chat must get through a server's rewriting, or through two renderers, unchanged."""
        if isinstance(facts := finding.facts, Rewritten):
            does = [each.does for each in facts.rewrites]
            if not facts.is_repeated:
                self._compared -= 1
                self._checklist.leave("same-chats", f"{letter(facts.server)} {joined(does)}, which we can't repeat.")
                return None
            if name == PLAIN and not facts.is_routine:
                return finding
            self._rewrites[facts.server] |= dict.fromkeys(does)
            return None
        has_one_library = len({report.sides[index].library for index in self._pair}) == 1
        if name == PLAIN or has_one_library or not templates_agree(self._sides, self._pair, report.body.chat):
            return finding
        message = f"{finding.message} They hold the same template, so it is their renderers that differ."
        return replace(finding, severity="warning", message=message, fix=None, kind="renderer")

    def _rendered_by_one(self, name: str, report: Report[ChatBody]) -> Iterator[Finding]:
        """Templates also differ if only one of them takes a chat, unless a server has changed that chat."""
        chat, (working, failing) = report.body.chat, sorted(self._pair, key=lambda at: not report.sides[at].has_tokens)
        served, result = report.sides[working].text, report.sides[failing]
        if served is None or isinstance(result.unanswered, OutOfBounds) or not result.loaded:
            return
        if result.template_fault:
            # With no tokens from the failing side, it is not known whether that writes a start marker or adds it.
            texts = dict.fromkeys([served, with_markers(report.sides[working])])
            trials = (try_rewrites(self._sides, Renderer(chat), working, failing, text) for text in texts)
            if trial := nearest(trials):
                self._compared += 1
                if not trial.is_same:
                    yield OtherTemplates.after(trial, self._pair, self._sides).finding(self._pair)
                else:
                    self._rewrites[working] |= dict.fromkeys(each.does for each in trial.rewrites)
                return
            if self._would_fail_too(chat, working, failing, result.error or ""):
                return
            if all(sources := self._sources(chat)):
                if sources[0] != sources[1]:
                    yield OnlyOneRenders(failing, result.error or "").finding(self._pair)
                return
            if not self._sides[failing].dialect():  # a template that we can't read may just check less
                return
        if (refusal := (failing, result.error)) not in self._refusals and len(self._refusals) < _MOST_REFUSALS:
            self._refusals.add(refusal)
            gap = f"{letter(failing)} gave no text for {name}, which {letter(working)} renders. {result.error}"
            self._checklist.leave("same-chats", gap)

    def _would_fail_too(self, chat: Chat, working: int, server: int, error: str) -> bool:
        """Whether the other side has that error on a form that the server may give the chat, or ignores its tools."""
        if not (dialect := self._sides[server].dialect()) or chat.template:
            return False
        chats = [replace(chat, tools=None), *(form.chat for form in forms_of(chat, dialect))]
        without_tools, *answers = self._sides[working].ask(Engine.run_chats, chats) or [None, None]
        reasons = (str(each).rpartition(": ")[2].rstrip(".") for each in answers if isinstance(each, TemplateFailed))
        ignores_tools = chat.tools and isinstance(without_tools, Rendering) and without_tools == answers[0]
        return bool(ignores_tools) or any(reason[:_REASON_CHARACTERS] in error for reason in reasons)

    def _search(self) -> Iterator[Finding]:
        """A server may hide its template, so it is tried on every shape. A model may have a second one, for tools."""
        both = dict.fromkeys(tuple(self._sources(each)) for each in (Chat([]), Chat([], [{}])))
        if self._has_server and not all(one and one == other for one, other in both):
            yield from self._first_difference(filter(self._may_differ, rarer_chats()))
        for one, other in both:
            if one and other and one != other and not self._has_failed:
                telling = telling_chats(self._sides[self._pair[1]], one, other)
                yield from self._first_difference(telling)
                yield from () if self._severities else [self._unshown(one, other)]

    def _unshown(self, one: str, other: str) -> Finding:
        mine, theirs = one.encode(), other.encode()
        head, tail = shared_ends(one, other)
        start, rest = len(one[:head].encode()), len(one[len(one) - tail :].encode())
        place = Place.of(mine, theirs, Edit(start, len(mine) - rest, start, len(theirs) - rest))
        return OtherSources(place).finding(self._pair, "info", kind="unshown")

    def _may_differ(self, chat: Chat) -> bool:
        """Most chats give both sides the same text, which is quick to see."""
        one, other = (Renderer(chat).texts(self._sides[index], [self._asked(chat)]) for index in self._pair)
        self._compared += one == other != [None]
        return one != other

    def _first_difference(self, chats: Iterable[Chat]) -> list[Finding]:
        """The findings up to the first error."""
        findings = []
        for chat in takewhile(lambda _: not self._has_failed, chats):
            name = next((shape.what for shape in SHAPES if shape.chat is chat), "a rare chat")
            findings += self.compare(name, self._run(chat))
        return findings
