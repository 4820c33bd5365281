"""The part of an audit that looks at the whole model: its special roles, chats of our own making, and pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side
from inspector.diagnose.causes.roles import compare_roles
from inspector.diagnose.causes.truncation import batch_padding
from inspector.diagnose.checks.detector import NotApplicable
from inspector.diagnose.checks.replies import HiddenOutput, all_hidden_tags, special_words
from inspector.diagnose.checks.stopping import pad_token
from inspector.diagnose.explanation import explain
from inspector.diagnose.side_run import runs_of
from inspector.diagnose.turn_markers import takes_only_parts
from inspector.engines.base import Engine
from inspector.model.audit import ChatRecording, ShapeOutcome
from inspector.model.chat import Chat, as_parts, with_template
from inspector.model.chat_report import ChatBody
from inspector.model.checks import Checklist
from inspector.model.example import with_example
from inspector.model.findings import Facts, Finding, Words
from inspector.model.report import Report
from inspector.model.settings import Settings
from inspector.model.text import count, literal, shared_ends
from inspector.model.wording import letter, listed, quoted
from inspector.runtime.jobs import Progress
from inspector.workflows.audit.processor import processor_findings
from inspector.workflows.audit.samples import PLAIN, SHAPES, Shape, sample_chats
from inspector.workflows.audit.shapes import OUTCOMES, shape_findings, try_shapes
from inspector.workflows.audit.templates import telling_chats
from inspector.workflows.chat import ChatRequest, chat
from inspector.workflows.chat.lost_template import renders_chats
from inspector.workflows.chat.rendering import Renderer

OF_A_CHAT = ("stops", "chats", "joins")  # the checks that only a side with a template can take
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


class WholeModel:
    """Its methods return findings, and tell the checklist what they looked at."""

    def __init__(
        self,
        sides: Sequence[Side],
        pairs: list[tuple[int, int]],
        opening: Report,
        checklist: Checklist,
        template: str | None = None,
    ) -> None:
        """`template` is tried in place of every side's own."""
        self._sides, self._pairs, self._opening, self._checklist = sides, pairs, opening, checklist
        self._settings, self._template = Settings(related=opening.settings.related), template
        self._reports: dict[str, Report[ChatBody]] = {}  # by what their chat holds
        self.recordings: list[ChatRecording] = []
        self.outcomes: list[ShapeOutcome] = []

    @cached_property
    def _rendering(self) -> list[int]:
        loaded = (index for index, result in enumerate(self._opening.sides) if result.loaded)
        return [index for index in loaded if self._template or renders_chats(self._sides[index])]

    @cached_property
    def _needs_parts(self) -> bool:
        chat = with_template(Chat([]), self._template)
        return any(takes_only_parts(chat, partial(Renderer(chat).texts, self._sides[at])) for at in self._rendering[:1])

    def _prepared(self, sample: Chat) -> Chat:
        return with_template(as_parts(sample) if self._needs_parts else sample, self._template)

    def roles(self) -> list[Finding]:
        """What no single text shows: the special roles, and the padding of a batch."""
        findings = []
        for pair in self._pairs:
            findings += [*compare_roles(self._sides, *pair, self._checklist), *batch_padding(self._sides, *pair)]
        for run in runs_of(self._sides, self._opening).values():
            try:
                findings += pad_token(run)
                self._checklist.saw("pads", run.seen["pad-token"])
            except NotApplicable as reason:
                self._checklist.excuse("pads", str(reason))
            try:
                findings += special_words(run)
                self._checklist.saw("replies", "by the tokens that are flagged special")
            except NotApplicable as reason:
                self._checklist.excuse("replies", str(reason))
        return findings + list(processor_findings(self._sides, self._pairs, self._rendering))

    def chats(self) -> Iterator[list[Finding]]:
        """The findings on each sample chat, and then on those made from any difference between the templates."""
        rendering = self._rendering
        for question in OF_A_CHAT:
            self._checklist.excuse(question, "there is no chat template")
        if self._pairs:
            self._checklist.excuse("same-chats", "there is no second chat template")
        if not rendering:
            return
        shown, hidden = set(), list[Finding]()
        for name, sample in sample_chats().items():
            report = self._reports[name] = self._run(sample)
            findings = self._findings(name, report)
            self._answer(name, report, rendering)
            first, template = report.sides[0], _source(self._sides[0], report.body.chat)
            if 0 in rendering:
                self.recordings.append(ChatRecording(name, report.body.chat.body, template, first.text, first.ids))
            shown |= {tuple(found.sides) for found in findings if found.check == "same-chats"}
            hidden += [found for found in findings if isinstance(found.facts, HiddenOutput)]
            yield [found for found in findings if found not in hidden]
        yield all_hidden_tags(hidden)
        for pair in (pair for pair in self._pairs if {*pair} <= {*rendering}):
            self._checklist.saw("same-chats", f"{listed(pair)} on {count(len(sample_chats()), 'kind')} of chat")
            yield [] if pair in shown or self._template else list(self._other_sources(pair))

    def shapes(self) -> list[Finding]:
        """What each template does with every shape of chat. Sides that do the same share a finding."""
        shapes = [shape._replace(chat=self._prepared(shape.chat)) for shape in SHAPES]
        alike: dict[str, tuple[Shape, Finding]] = {}
        for index in self._rendering:
            if (plain := self._reports[PLAIN].sides[index]).status == "crashed" and not plain.template_fault:
                continue  # it may hang on each of them
            trials = list(try_shapes(self._sides, index, shapes, self._opening))
            for trial in [each for each in trials if each.unanswered][:1]:
                self._checklist.leave(
                    "chats", f"{letter(index)} gave no answer on {trial.shape.what}. {trial.unanswered}"
                )
            answered = [each for each in trials if not each.unanswered]
            self.outcomes += [ShapeOutcome(index, each.shape.name, each.outcome) for each in answered]
            form = ", with each text as a part, since it takes no plain string" if self._needs_parts else ""
            self._checklist.saw("chats", f"on {count(len(answered), 'shape')} of chat{form}")
            for shape, found in shape_findings(answered):
                _, old = alike.get(key := repr((shape.name, found.facts)), (shape, None))
                alike[key] = shape, old.about([*old.sides, index]) if old else found
        return [
            replace(
                found,
                span=None,
                example=self._reports.get(shape.what) or (None if found.limit else self._run(shape.chat)),
            )
            for shape, found in alike.values()
            if shape.what != PLAIN  # which has had every check
        ]

    def pairs_of_texts(self) -> Iterator[list[Finding]]:
        """What differs only when two texts are encoded as a pair."""
        able = [pair for pair in self._pairs if all(self._sides[side].load().takes_pairs for side in pair)]
        if self._pairs:
            self._checklist.excuse("same-pairs", "a side takes no pair of texts")
        text, pair = "the sea", "is salty"
        for add_special in (True, False) if able else ():
            settings = replace(self._settings, add_special=add_special, split_at=len(text), as_pair=True)
            report = explain(self._sides, run_sides(self._sides, text + pair, settings))
            self._checklist.saw("same-pairs", "the markers and token_type_ids of a pair of texts")
            yield [
                with_example(found, report)
                for found in report.findings
                if found.is_named_in(("segment-ids", "markers"))
            ]

    def _run(self, sample: Chat) -> Report[ChatBody]:
        return chat(ChatRequest(self._sides, self._prepared(sample), self._settings), Progress())

    def _answer(self, name: str, report: Report, rendering: list[int]) -> None:
        for index in rendering:
            if (result := report.sides[index]).status == "crashed" and not result.template_fault:
                self._checklist.leave("chats", f"{letter(index)} gave no answer on {name}. {result.error}")
        for check in (each for each in report.checks if name == PLAIN and each.id in ("stops", "joins")):
            if check.state == "unchecked":
                self._checklist.leave(check.id, check.detail)
            elif check.state == "not-applicable":
                self._checklist.withdraw(check.id, check.detail)
            else:
                is_telling = check.id == "stops" and check.state == "passed"
                self._checklist.saw(check.id, check.detail if is_telling else "a chat's prompt and its reply")

    def _findings(self, name: str, report: Report[ChatBody]) -> list[Finding]:
        """Without those that the audit's other texts look for."""
        sources = [_source(side, report.body.chat) for side in self._sides]
        own = [found for found in report.findings if found.check in (*OF_A_CHAT, "markers", "replies")]
        own = [found for found in own if name == PLAIN or found.code not in OUTCOMES]  # the shapes have those
        differences = [found for found in report.findings if found.check == "same-chats" and found.severity != "info"]
        findings = [
            *(_as_a_limit(found, name) for found in own),
            *(found if name == PLAIN else _by_the_renderers(found, report, sources) for found in differences),
            *_refused_by_one(report, sources),
        ]
        return [replace(found, span=None, example=report) for found in findings]

    def _other_sources(self, pair: tuple[int, int]) -> Iterator[Finding]:
        """A model may have a second template, for chats with tools."""
        first, second = (self._sides[index] for index in pair)
        both = [
            tuple(side.ask(Engine.own_template, each) for side in (first, second))
            for each in (Chat([]), Chat([], [{}]))
        ]
        for one, other in dict.fromkeys(both):
            if not one or not other or one == other:
                continue
            findings = (
                found for sample in telling_chats(second, one, other) for found in self._findings("", self._run(sample))
            )
            head, tail = shared_ends(one, other)
            mine, theirs = (source[head : len(source) - tail] for source in (one, other))
            unshown = OtherSources(one[max(head - _CONTEXT, 0) : head], mine, theirs).finding(
                pair, "info", kind="unshown"
            )
            yield next((found for found in findings if found.check == "same-chats" and found.sides == [*pair]), unshown)


def _source(side: Side, sample: Chat) -> str | None:
    return sample.template or side.ask(Engine.own_template, sample)


def _as_a_limit(finding: Finding, name: str) -> Finding:
    """A model need not take every kind of chat. Only the plainest must reach it whole."""
    if (
        not finding.rule.is_limit
        or finding.severity == "info"
        or (name == PLAIN and finding.check in ("chats", "stops") and finding.severity == "error")
    ):
        return finding
    return replace(finding, severity="warning", limit=finding.facts.limit if finding.facts else None)


def _by_the_renderers(finding: Finding, report: Report, sources: list[str | None]) -> Finding:
    templates, libraries = (
        {sources[side] for side in finding.sides},
        {report.sides[side].library for side in finding.sides},
    )
    if not (len(templates) == 1 < len(libraries) and all(templates)):
        return finding
    message = f"{finding.message} They hold the same template, so it is their renderers that differ."
    return replace(finding, severity="warning", message=message, fix=None, kind="renderer")


def _refused_by_one(report: Report, sources: list[str | None]) -> Iterator[Finding]:
    """Templates also differ if only one of them takes a chat."""
    for first, second in ((0, index) for index in range(1, len(sources))):
        one, other = report.sides[first], report.sides[second]
        differs = sources[first] and sources[second] and sources[first] != sources[second]
        if differs and bool(one.template_fault) != bool(other.template_fault):
            refuser = first if one.template_fault else second
            yield OnlyOneRenders(refuser, one.error or other.error or "").finding([first, second])
