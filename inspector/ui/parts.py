"""The parts of an update, as web/app/ reads them."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from inspector.comparison.side import Side
from inspector.comparison.verdict import assemble
from inspector.diagnose.shrinking import can_shrink
from inspector.formats import explaining
from inspector.formats.drawing import card_data, drawing_data
from inspector.formats.link import read_link
from inspector.model.chat_report import ChatBody
from inspector.model.errors import InspectorError
from inspector.model.findings import Finding
from inspector.model.report import Report, SideResult
from inspector.model.stages import Stage
from inspector.ui.inquiry import Attempt, Inquiry, Span
from inspector.ui.long_run import LongRun
from inspector.ui.preview import Preview
from inspector.ui.workspace import Workspace, permit_for

_ONLY_IN_THE_CHAT = ("runs", "joins", "markers")  # checks whose faults the rendered text alone need not show
_LONGEST_DRAWN_WITNESS = 3_000


def step_data(workspace: Workspace) -> dict[str, Any]:
    assert workspace.step
    draft = workspace.chat.draft
    return asdict(workspace.step) | {
        "texts": {"text": workspace.text.typed, "messages": draft.messages, "template": draft.template},
        "generation_prompt": draft.generation_prompt,
        "settings": asdict(workspace.settings),
    }


def setup_data(
    workspace: Workspace, results: dict[Side, SideResult], lossy: list[int], *, counted: bool
) -> dict[str, Any]:
    """The cards, with what the browser needs to act on a side and to bring it back. Only a whole text is `counted`."""
    assert workspace.step
    cards = []
    for index, side in enumerate(workspace.sides):
        card = card_data(results.get(side) or side.result("pending"), loses_text=index in lossy) | {
            "spec": side.full_spec
        }
        permit = permit_for(side.full_spec) if side.access.trusted else None
        cards.append(card | {"key": side.key, "permit": permit} | ({} if counted else {"token_count": None}))
    return {"epoch": workspace.step.epoch, "sides": cards}


def preview_data(preview: Preview) -> dict[str, Any]:
    """What would be a verdict or a count is left out. The window's offsets count from its start."""
    data, start = drawing_data(preview.part), preview.window.start
    edit = None if preview.edit is None else preview.edit - start
    sides = [side | {"token_count": None} for side in data["sides"]]
    window = {"base": start, "top": preview.window.top - start, "edit": edit}
    return data | {"verdict": "", "tone": "", "sides": sides, "window": window}


def explanation_data(inquiry: Inquiry, explained: Attempt[Report]) -> dict[str, Any]:
    report, on_text = explained.result, inquiry.snapshot
    chat = report.body.chat if isinstance(report.body, ChatBody) else None
    shrinkable = [
        finding.severity != "info"
        and not (chat and finding.check in _ONLY_IN_THE_CHAT)
        and can_shrink(on_text.sides, on_text.report if chat else report, finding)
        for finding in report.findings
    ]
    # A template that was typed on the page is in no file, so no edit changes what it does.
    is_typed = bool(chat and chat.template)
    mendable = [bool(each.to_mend) and not (is_typed and each.rule.needs == "chat") for each in report.findings]
    notes = _chat_notes(report) if chat else _new_notes(report, on_text.report)
    data = {"problem": explained.problem, "shrinkable": shrinkable, "mendable": mendable, "notes": notes}
    return explaining.explanation_data(report) | data


def _new_notes(report: Report, drawn: Report) -> list[tuple[int, str]]:
    """These go under the findings. On the cards, they would come and go at each key press."""
    pairs = enumerate(zip(report.sides, drawn.sides, strict=True))
    return [(index, note) for index, (side, before) in pairs for note in side.notes if note not in before.notes]


def _chat_notes(report: Report) -> list[tuple[int, str]]:
    """The cards show the sides without the chat, so what the chat adds to them goes under the findings."""
    return [
        (index, note)
        for index, side in enumerate(report.sides)
        for note in [*side.chat_notes, side.error if side.status == "failed" and side.library else None]
        if note
    ]


def stages_data(span: Span, staged: Attempt[list[Stage]]) -> dict[str, Any]:
    return {"span": span, "stages": explaining.stages_data(staged.result), "problem": staged.problem}


def progress_data(run: LongRun[Any]) -> dict[str, Any] | None:
    if run.job.done():
        return None
    status = "Stopping" if run.progress.stop.is_set() else run.progress.status
    return {"version": run.version, "share": round(run.progress.share, 2), "status": status}


def listing_data(run: LongRun[Any], report: Report | None) -> dict[str, Any] | None:
    """The checks and findings of an audit or a scan. They get their buttons once it has ended."""
    if not report:
        return None
    is_done, findings = report is run.report, explaining.findings_data(report.findings)
    for data, finding in zip(findings, report.findings, strict=True):
        example = example_of(finding)
        page = "Chat" if example and example.kind == "chat" else "Compare"
        data |= {"link": None, "opens_in": is_done and example and page, "mendable": is_done and bool(finding.to_mend)}
        data["figure"] = example and _figure(finding, example)
    checks = [
        asdict(check) | {"title": check.question.title, "is_routine": check.question.goes_without_saying}
        for check in report.checks
    ]
    return {"version": run.version, "is_done": is_done, "checks": checks, "findings": findings}


def example_of(finding: Finding) -> Report | None:
    """The comparison that shows a finding. A report from the command has it as a link."""
    if finding.example:
        return finding.example if finding.can_be_opened else None
    with suppress(InspectorError):
        if case := read_link(finding.link or ""):
            report = assemble(case.text, case.settings, case.seen)
            return report.with_body(ChatBody(case.chat, [], [], [])) if case.chat else report
    return None


def _figure(finding: Finding, example: Report) -> dict[str, Any] | None:
    if finding.severity == "info" or len(example.text) > _LONGEST_DRAWN_WITNESS:
        return None
    span = next((each.span for each in example.findings if each.code == finding.code and each.span), [0])
    # Where the sides cut the text alike, only the ids show the difference.
    pieces = {tuple(side.tokens.ends.tolist()) for side in example.sides if side.has_tokens}
    labels = "id" if finding.is_cause and len(pieces) == 1 and not example.agree else "text"
    return {"drawing": drawing_data(example), "place": int(span[0]), "labels": labels}
