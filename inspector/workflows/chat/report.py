"""From each side's rendering to one report, with every side's own tokens laid over the first side's text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from inspector.comparison.recording import recordings_of, reproduction
from inspector.comparison.relatedness import pairs_of, with_related_sides
from inspector.comparison.running import run_sides
from inspector.comparison.side import Side, new_side
from inspector.comparison.verdict import assemble
from inspector.diagnose.causes.roles import compare_roles
from inspector.diagnose.checks import detect
from inspector.diagnose.explanation import concluded, explain
from inspector.diagnose.side_run import ChatContext, SideRun
from inspector.model.chat_report import ChatBody, Version
from inspector.model.checks import Checklist
from inspector.model.report import Case, Report, SideResult
from inspector.model.roles import role_rows
from inspector.model.settings import Settings
from inspector.model.wording import letter, listed
from inspector.workflows.chat import causes
from inspector.workflows.chat.edits import Overlay, edits_between
from inspector.workflows.chat.lost_template import lost_templates
from inspector.workflows.chat.rendered import RenderedChat, rendered_chats, tokens_of
from inspector.workflows.chat.rendering import Renderer, RenderResult


def chat_report(
    sides: Sequence[Side],
    renderer: Renderer,
    renderings: Sequence[RenderResult],
    settings: Settings,
    case: Case | None,
    ignored: Sequence[str] = (),
) -> Report[ChatBody]:
    recordings = recordings_of(sides, case, renderer.chat, settings)
    chats = rendered_chats(sides, renderer, renderings, recordings, case.text if case else "")
    base = next((chat for chat in chats if chat.result.has_tokens), RenderedChat(SideResult("", "", "failed")))
    overlays = [_overlay(base, chat) for chat in chats]
    results = [
        replace(chat.result, tokens=overlay.tokens(chat.result.tokens))
        for chat, overlay in zip(chats, overlays, strict=True)
    ]
    results = with_related_sides(results, settings, recordings)
    report = assemble(base.result.text or "", settings, results, reproduction(results, recordings), "chat")

    comparisons = _compare_on_each_text(sides, chats, settings)
    findings = report.findings + causes.tokenizer_findings(chats, comparisons, overlays)
    checklist = Checklist()
    for pair in pairs_of(results):
        findings += causes.template_findings(sides, renderer, chats, pair, comparisons, overlays[pair.first])
        findings += causes.library_findings(chats, pair, findings)
        one, other, both = chats[pair.first], chats[pair.second], [pair.first, pair.second]
        if pair.related and one.ran and other.ran:
            findings += compare_roles(sides, pair.first, pair.second, checklist)
            findings += [] if renderer.chat.template else lost_templates(sides, [(pair.first, pair.second)])
            if one.is_own and other.is_own:
                checklist.saw("same-chats", listed(both))
    _leave_unanswered(sides, results, checklist)
    runs = {index: _run(sides, index, chat, renderer) for index, chat in enumerate(chats) if chat.rendering}
    detection = detect(report, runs, move_span=lambda side, span: overlays[side].span(span))
    for index, run in runs.items():
        result = report.sides[index]
        report.sides[index] = replace(result, notes=result.notes + run.notes, chat_notes=result.chat_notes + run.notes)

    divergences = causes.with_causes(report.divergences, chats, comparisons, overlays, findings)
    roles = [row for index, run in runs.items() for row in role_rows(index, run.setup.roles)]
    prompts = [renderer.prompt_of(chat.rendering) for chat in chats]
    body = ChatBody(renderer.chat, _versions(base, chats), prompts, roles)
    return concluded(
        sides, replace(report, divergences=divergences).with_body(body), findings, detection, checklist, case, ignored
    )


def _leave_unanswered(sides: Sequence[Side], results: Sequence[SideResult], checklist: Checklist) -> None:
    for index in (at for at, result in enumerate(results) if result.unanswered):
        questions = ["chats", *["same-chats"] * (len(sides) > 1), *["stops"] * bool(sides[index].setup().roles)]
        for question in questions:
            checklist.leave(question, f"{letter(index) if len(sides) > 1 else 'It'} gave no text to check.")


def _overlay(base: RenderedChat, chat: RenderedChat) -> Overlay:
    own = chat.spanned_text.encode() if chat.result.has_tokens else base.data
    return Overlay(base.data, own, edits_between(base.data, own, base.contents, chat.contents))


def _compare_on_each_text(
    sides: Sequence[Side], chats: Sequence[RenderedChat], settings: Settings
) -> dict[str, Report]:
    # A side that did not run may have a stuck worker, so an empty spec, which fails at once, takes its place.
    usable = [side if chat.ran else new_side("", side.access) for side, chat in zip(sides, chats, strict=True)]
    texts = dict.fromkeys(chat.result.text for chat in chats if chat.ran and chat.result.text)
    return {text: explain(usable, run_sides(usable, text, settings), checks=()) for text in texts}


def _run(sides: Sequence[Side], index: int, chat: RenderedChat, renderer: Renderer) -> SideRun:
    messages = (content.message for content in chat.contents)
    context = ChatContext(
        chat=renderer.chat,
        contents=list(zip(messages, tokens_of(chat.result.tokens, chat.contents), strict=True)),
        prompt=renderer.prompt_of(chat.rendering),
        render=partial(renderer.texts, sides[index]) if chat.is_own else None,
    )
    settings = Settings(add_special=bool(chat.rendering and chat.rendering.adds_markers))
    return SideRun(sides, index, chat.spanned_text, settings, chat.result, context)


def _versions(base: RenderedChat, chats: Sequence[RenderedChat]) -> list[Version]:
    groups: dict[bytes, list[int]] = {}
    for index, chat in enumerate(chats):
        if chat.result.has_tokens:
            groups.setdefault(chat.data, []).append(index)
    edits = {data: edits_between(base.data, data, base.contents, chats[at[0]].contents) for data, at in groups.items()}
    changes = {data: [(edit.own_start, edit.own_end) for edit in found] for data, found in edits.items()}
    changes[base.data] = sorted({(edit.start, edit.end) for found in edits.values() for edit in found})
    return [Version(sides, changes[data]) for data, sides in groups.items()]
