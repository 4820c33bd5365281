"""Tell the differences that the templates make from those that the tokenizers make.

A tokenizer's cause can only be found with both sides on one text. So each distinct rendered text is compared on all
sides, as Compare would do it. Whatever else differs between two sides' own tokens comes from their templates.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from inspector.comparison.relatedness import Pair
from inspector.comparison.side import Side
from inspector.diagnose.causes.markers import OtherMarkers
from inspector.engines.base import Engine
from inspector.model.chat import Chat
from inspector.model.codes import CAUSE_BITS
from inspector.model.findings import Confidence, Facts, Finding, Words
from inspector.model.report import Report, SideResult
from inspector.model.text import Column, Mask, count
from inspector.model.tokens import Divergences
from inspector.model.wording import joined, letter, listed
from inspector.workflows.chat.edits import Edit, Overlay, edits_between, overlap
from inspector.workflows.chat.place import Place
from inspector.workflows.chat.rendered import RenderedChat
from inspector.workflows.chat.rendering import Renderer
from inspector.workflows.chat.rewriting import RewriteTrial, Rewritten, nearest, try_rewrites

Comparisons = Mapping[str, Report]  # of all sides, on each distinct text
Effect = Literal["other ids", "all of the difference", "same ids", "same input", "unrelated"]
_SAME_TEMPLATE_FIX = (
    "Their templates agree. Compare their start and end tokens: if those agree, their renderers differ."
)


@dataclass(frozen=True)
class OtherTemplates(Facts):
    code = "template"
    places: int
    place: Place
    effect: Effect
    allowed: str = ""  # what a server does to the request, which was done to the other side's too
    fix: str | None = None  # in place of the usual one

    @classmethod
    def of(cls, one: bytes, other: bytes, edits: list[Edit], effect: Effect = "other ids") -> "OtherTemplates":
        return cls(len(edits), Place.of(one, other, edits[0]), effect)

    @classmethod
    def after(
        cls, trial: RewriteTrial, pair: Sequence[int], sides: Sequence[Side], effect: Effect = "other ids"
    ) -> "OtherTemplates":
        """What is left of the difference once a server's rewriting is allowed for."""
        texts = (trial.served, trial.text) if trial.server == pair[0] else (trial.text, trial.served)
        one, other = (text.encode(errors="replace") for text in texts)
        allowed = trial.rewrites and f"{letter(trial.server)} {joined(each.does for each in trial.rewrites)}"
        dialect = sides[pair[1]].dialect()
        facts = cls.of(one, other, edits_between(one, other, [], []), effect)
        return replace(facts, allowed=allowed or "", fix=dialect.template_fix if dialect else None)

    def words(self, sides: Sequence[int]) -> Words:
        first, second = map(letter, sides)
        remarks = {
            "other ids": "",
            "all of the difference": f" Given the text of {first}, {second} gives the same ids.",
            "same ids": " Their ids are the same on this chat.",
            "same input": " One side adds that marker as it encodes, so the model gets the same.",
            "unrelated": " Unrelated models have templates of their own.",
        }
        fix = self.fix or f"Give {second} the chat template of {first}, and the same start and end tokens."
        return (
            f"{first} and {second} render texts that differ in {count(self.places, 'place')}. "
            f"{self.place.words(sides)}{remarks[self.effect]}"
            + (f" That allows for the server's rewriting: {self.allowed}." if self.allowed else ""),
            None if self.effect in ("same input", "unrelated") else fix,
        )


@dataclass(frozen=True)
class OtherChatIds(Facts):
    code = "unexplained"

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"{listed(sides)} agree on the rendered text as a text, but give the chat itself other ids.",
            "See whether one library keeps the messages' special tokens as text, or builds a chat's ids piece "
            "by piece.",
        )


def _sides_with(text: str, chats: Sequence[RenderedChat]) -> list[int]:
    return [index for index, chat in enumerate(chats) if chat.ran and chat.result.text == text]


def tokenizer_findings(
    chats: Sequence[RenderedChat], comparisons: Comparisons, overlays: Sequence[Overlay]
) -> list[Finding]:
    """The causes that each text shows, where one of the two sides rendered that text."""
    found: dict[object, Finding] = {}
    for text, comparison in comparisons.items():
        owners = _sides_with(text, chats)
        for finding in comparison.findings:
            if finding.check in ("same-vocabulary", "runs") or {*finding.sides}.isdisjoint(owners):
                continue
            message = finding.message
            if not {*finding.sides} <= {*owners}:
                message += f" Both were given the text of {listed(owners)} to find this."
            found.setdefault(
                finding.key, replace(finding, span=overlays[owners[0]].span(finding.span), message=message)
            )
    return list(found.values())


def template_findings(
    sides: Sequence[Side],
    renderer: Renderer,
    chats: Sequence[RenderedChat],
    pair: Pair,
    comparisons: Comparisons,
    overlay: Overlay,
) -> list[Finding]:
    one, other, both = chats[pair.first], chats[pair.second], [pair.first, pair.second]
    if not (edits := edits_between(one.data, other.data, one.contents, other.contents)):
        return _other_masks(one, other, pair)
    on_first_text = comparisons.get(one.result.text or "")
    effect: Effect = "other ids"
    if not pair.related:
        effect = "unrelated"
    elif with_markers(one.result) == with_markers(other.result):
        effect = "same input"
    elif one.result.ids == other.result.ids:
        effect = "same ids"
    elif on_first_text and on_first_text.sides[pair.second].ids == one.result.ids:
        effect = "all of the difference"
    span = overlay.span([edits[0].start, edits[0].end]) if one.ran else None
    facts = OtherTemplates.of(one.data, other.data, edits, effect)
    if effect not in ("unrelated", "same input") and (trial := _tried(sides, renderer, chats, both)):
        if trial.is_same and not trial.rewrites:  # only the decoding of a server's ids set the texts apart
            return []
        if trial.is_same or trial.unrepeated:
            cause = Rewritten(trial.server, trial.rewrites if trial.is_same else trial.unrepeated, facts.place)
            is_harmless = cause.is_routine or effect == "same ids"
            confidence: Confidence = "proved" if trial.is_same else "inferred"
            return [cause.finding(both, "warning" if is_harmless else "error", confidence, span=span, count=len(edits))]
        facts = OtherTemplates.after(trial, both, sides, effect)
        if templates_agree(sides, both, renderer.chat):
            facts = replace(facts, fix=_SAME_TEMPLATE_FIX)
    finding = facts.finding(
        both,
        "info" if effect in ("unrelated", "same input") else "warning" if effect == "same ids" else "error",
        "proved" if effect == "all of the difference" else "observed",
        span=span,
        count=facts.places,
    )
    return [finding]


def _tried(
    sides: Sequence[Side], renderer: Renderer, chats: Sequence[RenderedChat], both: list[int]
) -> RewriteTrial | None:
    """Either side may be a server, or both."""
    if not all(chats[index].ran and chats[index].is_own for index in both):
        return None
    results = {index: chats[index].result for index in both}
    return nearest(
        try_rewrites(sides, renderer, server, other, with_markers(results[server]), _around(results[other]))
        for server, other in (both[::-1], both)
    )


def templates_agree(sides: Sequence[Side], pair: Sequence[int], chat: Chat) -> bool:
    """Whether both hold one template. llama.cpp edits some as it reads them, so one renderer also tries the two."""
    one, other = (chat.template or sides[index].ask(Engine.own_template, chat) for index in pair)
    if not one or not other or one == other or not any(sides[index].dialect() for index in pair):
        return bool(one) and one == other
    chats = [replace(chat, template=source) for source in (one, other)]
    mine, theirs = Renderer(chats[0]).texts(sides[pair[0]], chats)
    return mine == theirs


@dataclass(frozen=True)
class OtherMasks(Facts):
    code = "template"
    trained: tuple[int | None, int | None]  # None for a template with no {% generation %}

    def words(self, sides: Sequence[int]) -> Words:
        first, second = map(letter, sides)
        one, other = ("no mask" if each is None else f"a mask of {count(each, 'token')}" for each in self.trained)
        return (
            f"They give the same ids, and other assistant masks: {first} has {one}, and {second} {other}.",
            f"Put {{% generation %}} in {second}'s template where {first}'s has it.",
        )


def _other_masks(one: RenderedChat, other: RenderedChat, pair: Pair) -> list[Finding]:
    """Not every library gives a mask, so the lack of one counts only under the same library."""
    mine, theirs = (each.result.assistant_mask for each in (one, other))
    is_comparable = (mine and theirs) or (one.is_own and other.is_own and one.result.library == other.result.library)
    if not (pair.related and is_comparable) or mine == theirs or one.result.ids != other.result.ids:
        return []
    facts = OtherMasks((sum(mine) if mine else None, sum(theirs) if theirs else None))
    # A mask that only the second has takes nothing from whoever used the first.
    return [facts.finding([pair.first, pair.second], "error" if mine else "warning", kind="mask")]


def _markers(result: SideResult) -> tuple[list[bytes], list[bytes]]:
    """What its library adds before the text, and after."""
    tokens = result.tokens
    added = [(at, tokens.entries[tokens.ids[at]].data) for at in np.flatnonzero(tokens.inserted).tolist()]
    opening = [data for number, (at, data) in enumerate(added) if at == number]
    return opening, [data for _, data in added[len(opening) :]]


def with_markers(result: SideResult) -> str:
    """Its rendered text, as the model gets it."""
    return (result.text or "").join(_around(result))


def _around(result: SideResult) -> tuple[str, str]:
    opening, closing = (b"".join(each).decode(errors="replace") for each in _markers(result))
    return opening, closing


def library_findings(chats: Sequence[RenderedChat], pair: Pair, findings: Sequence[Finding]) -> list[Finding]:
    """For what a library does only to a chat, which no comparison on a text can show."""
    one, other, sides = chats[pair.first], chats[pair.second], [pair.first, pair.second]
    if not (pair.related and one.ran and other.ran) or one.result.ids == other.result.ids:
        return []
    named = [found for found in findings if found.sides == sides and found.severity != "info" and found.is_cause]
    if (
        one.data == other.data
        and _markers(one.result) != _markers(other.result)
        and not any(isinstance(each.facts, OtherMarkers) for each in named)
    ):
        mine, theirs = ([*opening, *closing] for opening, closing in map(_markers, (one.result, other.result)))
        return [OtherMarkers("around", mine, theirs).finding(sides, span=[0, 0])]
    is_explained = any(found.check in ("same-ids", "same-chats") for found in named)
    return [] if is_explained else [OtherChatIds().finding(sides, "error", "inferred")]


def with_causes(
    found: Divergences,
    chats: Sequence[RenderedChat],
    comparisons: Comparisons,
    overlays: Sequence[Overlay],
    findings: list[Finding],
) -> Divergences:
    causes = np.zeros(len(found), np.int64)
    for text, comparison in comparisons.items():
        owners = _sides_with(text, chats)
        theirs, overlay = comparison.divergences, overlays[owners[0]]
        starts, ends = overlay.spans(theirs.starts, theirs.ends)
        is_theirs = theirs.mismatched & sum(1 << side for side in owners) > 0
        for bits in np.unique(theirs.causes[is_theirs]).tolist():
            chosen = is_theirs & (theirs.causes == bits)
            causes[_meeting(found, starts[chosen], ends[chosen])] |= bits
    for finding in (each for each in findings if each.check == "same-chats" and each.severity != "info"):
        concerned = np.all([found.mismatched >> side & 1 for side in finding.sides], axis=0)
        edited = np.zeros(len(found), bool)
        for side in finding.sides:
            starts, ends, *_ = np.array(overlays[side].edits, np.int64).reshape(-1, 4).T
            edited |= _meeting(found, starts, ends)
        # If no tokenizer's cause covers a divergence, a nearby difference in the texts has moved the token boundaries.
        causes[concerned & (edited | (causes == 0))] |= CAUSE_BITS[finding.code]
    for finding in (each for each in findings if each.code in ("markers", "unexplained")):
        causes[(causes == 0) & (found.mismatched >> finding.sides[-1] & 1 > 0)] = CAUSE_BITS[finding.code]
    return replace(found, causes=np.where(found.mismatched == 0, CAUSE_BITS["different-vocabulary"], causes))


def _meeting(found: Divergences, starts: Column, ends: Column) -> Mask:
    """The divergences that overlap some spans, or that lie exactly at an empty one."""
    is_at = (found.starts == found.ends) & overlap(found.starts, found.ends, starts, ends, touching=True)
    meeting: Mask = overlap(found.starts, found.ends, starts, ends) | is_at
    return meeting
