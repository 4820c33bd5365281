"""The Chat page's component, which holds the editor and the lanes."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Literal

import streamlit as st
from pydantic import BaseModel, SkipValidation

from inspector.comparison.side import Side
from inspector.diagnose.shrinking import can_shrink
from inspector.formats.explaining import explanation_data, stages_data
from inspector.formats.link import write_link
from inspector.model.chat_report import ChatBody
from inspector.model.errors import InspectorError
from inspector.model.findings import Finding
from inspector.model.report import Case, Report
from inspector.ui.channel import Answer, Channel, Request, channel_of
from inspector.ui.chat_editor import Draft
from inspector.ui.inquiry import Inquiry, Span
from inspector.ui.shell import app_address, open_in_compare
from inspector.ui.workspace import Workspace

_PATIENCE_SECONDS = 0.2
_ONLY_IN_THE_CHAT = ("runs", "joins", "markers")  # checks whose faults the rendered text alone need not show


class _Action(BaseModel):
    type: Literal["link", "shrink", "fix"]
    finding: int | None = None
    version: int | None = None


class _Request(Request):
    draft: SkipValidation[dict[str, Any] | None]  # None if it has not changed; it may hold a lone surrogate
    action: _Action | None


class _Answer(Answer):
    opened: dict[str, Any] | None  # the editor's new contents
    busy: bool
    explanation: dict[str, Any] | None  # sent along with a drawing
    own_template: tuple[int, str] | None


def chat_report(workspace: Workspace) -> Report:
    """The report for an export. It waits for the latest chat's, if that is still being made."""
    if workspace.chat.problem:
        raise InspectorError(workspace.chat.problem)
    workspace.chat.refresh(workspace.sides, workspace.settings.related, 60)
    return workspace.chat.report or workspace.report


@st.fragment
def chat_panel(workspace: Workspace) -> None:
    if shrunk := st.session_state.pop("shrunk", None):
        open_in_compare(Case(shrunk.text, [side.full_spec for side in workspace.sides], shrunk.settings))
    channel = channel_of("chat", workspace.id, _Request)
    editor, workspace.has_new_chat = workspace.chat, False
    epoch = workspace.chat_epoch if workspace.epoch else 0  # until the workspace has opened, a link may be on its way
    if epoch:
        editor.refresh(workspace.sides, workspace.settings.related, _PATIENCE_SECONDS)
    opened = {"draft": asdict(editor.draft), "view": asdict(editor.view), "untouched": editor.is_untouched}
    answer = _Answer(
        **channel.answer(epoch, editor.report, editor.problem or editor.failure or editor.notice),
        opened=opened if epoch and not channel.has_epoch(epoch) else None,
        busy=editor.is_busy,
        explanation=None,
        own_template=editor.own_template,
    )
    if editor.report and editor.inquiry and "drawing" in answer:
        on_text = editor.inquiry.snapshot
        shrinkable = [
            finding.severity != "info"
            and finding.check not in _ONLY_IN_THE_CHAT
            and can_shrink(on_text.sides, on_text.report, finding)
            for finding in editor.report.findings
        ]
        answer["explanation"] = explanation_data(editor.report) | {
            "notes": _notes(editor.report),
            "shrinkable": shrinkable,
            "mendable": [_can_mend(on_text.sides, editor.report, finding) for finding in editor.report.findings],
        }
    diagnosis = _diagnosis(editor.inquiry, channel.selection) | {"is_fixing": workspace.is_fixing}
    channel.send({**answer, **diagnosis}, partial(_receive, workspace, channel))


def _can_mend(sides: Sequence[Side], report: Report[ChatBody], finding: Finding) -> bool:
    """A template that was typed on the page is in no file, so no edit changes what it does."""
    from inspector.ui.repair import sides_to_mend  # imported late, so that the first lanes come sooner

    is_in_the_files = finding.rule.needs != "chat" or not report.body.chat.template
    return is_in_the_files and bool(sides_to_mend(sides, finding))


def _diagnosis(inquiry: Inquiry | None, span: Span | None) -> dict[str, Any]:
    if not inquiry:
        return {}
    staged = inquiry.stages_at(span) if span else None
    return {
        "stages": staged and {"span": span, "stages": stages_data(staged.result), "problem": staged.problem},
        "shrinking": inquiry.shrinking,
        "unshrunk": inquiry.unshrunk,
        "unfinished": inquiry.shrinking is not None or bool(span and not staged),
    }


def _notes(report: Report) -> list[tuple[int, str]]:
    """The cards above show the sides without the chat, so what the chat adds to them goes under the findings."""
    return [
        (index, note)
        for index, side in enumerate(report.sides)
        for note in [*side.chat_notes, side.error if side.status == "failed" and side.library else None]
        if note
    ]


def _receive(workspace: Workspace, channel: Channel[_Request], request: _Request) -> None:
    editor, had_problem = workspace.chat, bool(workspace.chat.problem)
    if request.epoch == workspace.chat_epoch:
        editor.view = request.view
        if request.draft:
            editor.edit(Draft(**request.draft))
    if request.draft or request.action or not editor.is_busy:
        editor.notice = None
    if editor.inquiry and editor.report and (action := request.action) and action.version == channel.version:
        if action.type == "shrink":
            editor.inquiry.shrinking = action.finding
        elif action.type == "fix" and action.finding is not None:
            from inspector.ui.repair import start_repair

            start_repair(
                workspace, editor.inquiry.snapshot.sides, editor.report, editor.report.findings[action.finding]
            )
            st.rerun()
    if editor.inquiry and request.idle:
        st.session_state.shrunk = editor.inquiry.advance(channel.selection)
    if request.action and request.action.type == "link":
        try:
            report = editor.finished_report(workspace.sides, workspace.settings.related)
            channel.link = write_link(report, editor.view, app_address())
        except InspectorError as error:
            editor.notice = str(error)
    if bool(editor.problem) != had_problem:
        st.rerun()  # so that the Export menu follows
