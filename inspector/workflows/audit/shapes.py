"""What one side's template does with each shape of chat. Only texts are rendered, so this is quick."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from inspector.comparison.failures import Refusal, TemplateError
from inspector.comparison.side import Side
from inspector.diagnose.checks import detect
from inspector.diagnose.checks.dropped_content import ContentDropped
from inspector.diagnose.side_run import ChatContext, SideRun
from inspector.engines.base import Engine
from inspector.model.audit import Outcome
from inspector.model.chat import Chat, Rendering
from inspector.model.errors import OutOfBounds, TemplateFailed, TemplateRefused
from inspector.model.findings import Facts, Finding, Limit, Words
from inspector.model.report import Report
from inspector.model.wording import each_of, joined
from inspector.workflows.audit.samples import Shape
from inspector.workflows.chat.rendering import Renderer

# The worst first.
OUTCOMES: dict[str, Outcome] = {
    "template-error": "error",
    "template-refused": "refused",
    "content-dropped": "dropped",
    "content-mangled": "mangled",
    "unclosed-turn": "mangled",
}
_MOST_NAMED = 4


class ShapeTrial(NamedTuple):
    shape: Shape
    faults: list[Finding]
    unanswered: str | None = None  # why the side gave no answer

    @property
    def outcome(self) -> Outcome:
        codes = {found.code for found in self.faults}
        return next((outcome for code, outcome in OUTCOMES.items() if code in codes), "kept")


@dataclass(frozen=True)
class OnShapes(Facts):
    code: str  # type: ignore[misc]
    fault: Facts
    shapes: list[str]

    def words(self, sides: Sequence[int]) -> Words:
        others = len(self.shapes) - _MOST_NAMED
        shapes = joined(self.shapes if others < 2 else [*self.shapes[:_MOST_NAMED], f"{others} more shapes"])
        if isinstance(self.fault, TemplateError):
            fix = "Have that line of the template take such a chat, or keep clients from sending it."
            return f"{each_of(sides)} fails on {shapes}. {self.fault.error}", fix
        message, fix_of_the_fault = self.fault.words(sides)
        return f"With {shapes}, {message[0].lower()}{message[1:]}", fix_of_the_fault


def try_shapes(sides: Sequence[Side], index: int, shapes: Sequence[Shape], opening: Report) -> Iterator[ShapeTrial]:
    side = sides[index]
    render = partial(Renderer(Chat([])).texts, side)
    for shape, text in zip(shapes, render([shape.chat for shape in shapes]), strict=True):
        answer = Rendering(text) if text is not None else side.call(Engine.run_chat, shape.chat, [])
        if isinstance(answer, Rendering):
            context = ChatContext(shape.chat, [], None, render)
            run = SideRun(sides, index, answer.text, opening.settings, side.result("ran"), context)
            detection = detect(opening, {index: run}, OUTCOMES)
            faults = [found for found in detection.findings if found.severity != "info"]
            yield ShapeTrial(shape, faults, next((f"{each.reason}." for each in detection.undone), None))
        elif isinstance(answer, TemplateFailed | OutOfBounds):
            facts = (Refusal if isinstance(answer, TemplateRefused | OutOfBounds) else TemplateError)(str(answer))
            yield ShapeTrial(shape, [facts.finding([index])])
        else:
            yield ShapeTrial(shape, [], str(answer))


def shape_findings(trials: Sequence[ShapeTrial]) -> Iterator[tuple[Shape, Finding]]:
    """Each fault once, with the first shape that shows it.

    A feature that no shape gets through is a limit, and so is a refusal. Any other fault breaks a feature that the
    template has.
    """
    tried, lacking, limits = set[str](), set[str](), set[object]()
    shown: dict[object, list[tuple[Shape, Finding]]] = {}
    for features in dict.fromkeys(trial.shape.features for trial in trials):
        group = [trial for trial in trials if trial.shape.features == features]
        is_new = features[-1] not in tried
        tried.add(features[-1])
        if lacking & {*features}:
            continue
        losses = [[each for each in trial.faults if _is_loss(each, limits)] for trial in group]
        if is_new and all(losses):
            news = [found for found in losses[0] if found.code == "template-refused" or _fault(found) not in limits]
            yield from ((group[0].shape, _as_a_limit(found, group[0].shape)) for found in news)
            lacking.add(features[-1])
            limits |= set(map(_fault, news))
            continue
        for trial in group:
            for found in (
                each for each in trial.faults if each.code == "template-refused" or _fault(each) not in limits
            ):
                shown.setdefault(_fault(found), []).append((trial.shape, found))
    for places in shown.values():
        shape, found = places[0]
        assert found.facts
        if found.code == "template-refused":
            yield from ((each, _as_a_limit(found, each)) for each, found in places)
        else:
            facts = OnShapes(found.code, found.facts, list(dict.fromkeys(each.what for each, _ in places)))
            yield shape, facts.finding(found.sides, "warning", found.confidence, kind=found.kind or shape.name)


def _is_loss(found: Finding, limits: set[object]) -> bool:
    """Whether it keeps the feature that a shape tries from the model, and not one that is known to be lacking."""
    if OUTCOMES[found.code] == "mangled":  # that still reaches it, unless it is a list that is taken for a string
        return bool(found.facts and found.facts.limit)
    return OUTCOMES[found.code] != "dropped" or _fault(found) not in limits


def _fault(found: Finding) -> object:
    """Equal for one fault on several shapes."""
    facts = found.facts
    if isinstance(facts, ContentDropped):
        return facts.kind, facts.role
    return found.code, found.kind, getattr(facts, "error", None), getattr(facts, "area", None)


def _as_a_limit(found: Finding, shape: Shape) -> Finding:
    assert found.facts
    if isinstance(found.facts, ContentDropped) and found.facts.kind == "message" and found.facts.role == "user":
        return replace(found, severity="warning", limit=Limit("ignores", shape.what))
    if found.facts.limit:
        return replace(found, severity="warning", limit=found.facts.limit)
    verb = "refuses" if found.code == "template-refused" else "fails on"
    return replace(found, severity="warning", limit=Limit(verb, shape.what), kind=shape.what)
