"""The part of an audit that looks at the whole model: its special roles, chats of our own making, and pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side
from inspector.diagnose.causes.roles import other_roles
from inspector.diagnose.causes.truncation import batch_padding
from inspector.diagnose.checks.stopping import pad_token
from inspector.diagnose.explanation import explain
from inspector.diagnose.side_run import runs_of
from inspector.engines.base import Engine
from inspector.model.chat import Chat
from inspector.model.findings import Facts, Finding, Severity, Words
from inspector.model.report import Report, Settings
from inspector.model.text import literal, shared_ends
from inspector.model.witness import with_example
from inspector.model.wording import letter, quoted
from inspector.runtime.jobs import Progress
from inspector.workflows.audit.samples import rarer_chats, sample_chats
from inspector.workflows.chat import ChatRequest, chat

# A model need not take every kind of chat, so what is an error on a user's own chat is less on ours.
_SEVERITIES: dict[str, Severity | None] = {
    "template": None,
    "stop-token": None,
    "duplicate-marker": None,
    "history-changed": None,
    "content-dropped": "warning",
    "join-boundary": "warning",
    "template-refused": "info",
}
_CONTEXT = 24  # characters that are shown before a difference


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
class NoTemplate(Facts):
    code = "template"

    def words(self, sides: Sequence[int]) -> Words:
        first, second = map(letter, sides)
        return f"{first} has a chat template, and {second} has none.", f"Give {second} the chat template of {first}."


@dataclass(frozen=True)
class OtherSources(Facts):
    code = "template"
    before: str
    one: str
    other: str

    def words(self, sides: Sequence[int]) -> Words:
        first, second = map(letter, sides)
        one, other = (quoted(text) if text else "nothing" for text in (self.one, self.other))
        where = f"After {literal(self.before)}" if self.before else "At the start"
        return (
            f"The templates of {first} and {second} are written differently, but give the model the same on each "
            f"chat that we tried. {where}, {first} has {one} and {second} has {other}.",
            None,
        )


def chat_findings(sides: Sequence[Side], pairs: list[tuple[int, int]], related: bool) -> Iterator[list[Finding]]:
    """The findings on each sample chat. There are none if no side has a template."""
    chats = sample_chats()
    if not any(side.ask(Engine.own_template, chats[0]) is not None or side.load().renders_chats for side in sides):
        return
    if sides[0].ask(Engine.own_template, chats[0]) and (lacking := _without_a_template(sides, chats[0])):
        yield [NoTemplate().finding([0, index], kind="missing") for index in lacking]
    shown = []
    for sample in chats:
        yield (findings := _findings_on(sample, sides, related, is_plain=sample is chats[0]))
        shown += [tuple(finding.sides) for finding in findings if finding.code == "template"]
    for pair in (pair for pair in pairs if pair not in shown):
        first, second = (sides[index] for index in pair)
        if facts := _other_sources(first, second):
            rare = (_findings_on(sample, sides, related, is_plain=False) for sample in _telling_chats(first, second))
            showing = (each for each in chain.from_iterable(rare) if (each.code, *each.sides) == ("template", *pair))
            yield [next(showing, facts.finding(pair, "info", kind="source"))]


def _telling_chats(first: Side, second: Side) -> Iterator[Chat]:
    """The rarer chats on which the templates differ. One side renders both, since renderers differ on such chats."""
    for sample in rarer_chats():
        both = [replace(sample, template=side.ask(Engine.own_template, sample)) for side in (first, second)]
        if len(set(second.ask(Engine.texts_of, both) or ())) > 1:
            yield sample


def _findings_on(sample: Chat, sides: Sequence[Side], related: bool, *, is_plain: bool) -> list[Finding]:
    report = chat(ChatRequest(sides, sample, Settings(related=related)), Progress())
    sources = [side.ask(Engine.own_template, sample) for side in sides]
    found = (_in_an_audit(finding, report, sources, is_plain=is_plain) for finding in report.findings)
    return [replace(each, span=None, example=report) for each in (*found, *_refused_by_one(report, sources)) if each]


def _other_sources(first: Side, second: Side) -> OtherSources | None:
    """A model may have a second template, for chats with tools."""
    for sample in (Chat([]), Chat([], tools=[{}])):
        one, other = (side.ask(Engine.own_template, sample) for side in (first, second))
        if one and other and one != other:
            head, tail = shared_ends(one, other)
            mine, theirs = (source[head : len(source) - tail] for source in (one, other))
            return OtherSources(one[max(head - _CONTEXT, 0) : head], mine, theirs)
    return None


def _without_a_template(sides: Sequence[Side], sample: Chat) -> list[int]:
    """Only a whole model can lack one. A bare file, which names no roles, has no place for it."""
    return [
        index
        for index, side in enumerate(sides)
        if side.setup().roles and not side.load().renders_chats and side.ask(Engine.own_template, sample) is None
    ]


def _in_an_audit(finding: Finding, report: Report, sources: list[str | None], *, is_plain: bool) -> Finding | None:
    """None for what the audit's other texts look for."""
    if finding.code == "crash" and report.sides[finding.sides[0]].template_fault:
        return finding if is_plain else replace(finding, severity="info", kind="template, on an unusual chat")
    if finding.code not in _SEVERITIES or (finding.code == "template" and finding.severity == "info"):
        return None
    templates, libraries = (
        {sources[side] for side in finding.sides},
        {report.sides[side].library for side in finding.sides},
    )
    if finding.code == "template" and len(templates) == 1 < len(libraries) and all(templates) and not is_plain:
        message = f"{finding.message} They hold the same template, so it is their renderers that differ."
        return replace(finding, severity="warning", message=message, fix=None, kind="renderer")
    severity = _SEVERITIES[finding.code] if finding.severity != "info" else None
    return replace(finding, severity=severity or finding.severity)


def _refused_by_one(report: Report, sources: list[str | None]) -> Iterator[Finding]:
    """Templates also differ if only one of them takes a chat."""
    for first, second in ((0, index) for index in range(1, len(sources))):
        one, other = report.sides[first], report.sides[second]
        differs = sources[first] and sources[second] and sources[first] != sources[second]
        if differs and bool(one.template_fault) != bool(other.template_fault):
            refuser = first if one.template_fault else second
            yield OnlyOneRenders(refuser, one.error or other.error or "").finding([first, second])


def setting_findings(sides: Sequence[Side], pairs: list[tuple[int, int]], opening: Report) -> list[Finding]:
    """What no single text shows: the special roles, and the padding of a batch."""
    padding = [finding for run in runs_of(sides, opening).values() for finding in pad_token(run)]
    return [found for pair in pairs for find in (other_roles, batch_padding) for found in find(sides, *pair)] + padding


def pair_findings(sides: Sequence[Side], related: bool) -> Iterator[list[Finding]]:
    """What differs only when two texts are encoded as a pair."""
    if len(sides) < 2 or not all(side.load().takes_pairs for side in sides):
        return
    text, pair = "the sea", "is salty"
    for add_special in (True, False):
        settings = Settings(add_special, related=related, split_at=len(text), as_pair=True)
        report = explain(sides, run_sides(sides, text + pair, settings))
        yield [with_example(found, report) for found in report.findings if found.code in ("segment-ids", "markers")]
