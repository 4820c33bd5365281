"""The Chat page's component, which holds the editor and the lanes."""

from dataclasses import asdict
from functools import partial
from typing import Any

import streamlit as st
from pydantic import SkipValidation

from inspector.formats.explaining import explanation_data
from inspector.formats.link import write_link
from inspector.model.errors import InspectorError
from inspector.model.report import Report
from inspector.ui.channel import Answer, Channel, Request
from inspector.ui.chat_editor import Draft
from inspector.ui.shell import app_address
from inspector.ui.workspace import Workspace

_PATIENCE_SECONDS = 0.2


class _Request(Request):
    draft: SkipValidation[dict[str, Any] | None]  # None if it has not changed; it may hold a lone surrogate
    action: object  # the only action is to make a link


class _Answer(Answer):
    opened: dict[str, Any] | None  # the editor's new contents
    busy: bool
    explanation: dict[str, Any] | None  # sent along with a drawing


def chat_report(workspace: Workspace) -> Report:
    """The report for an export. It waits for the latest chat's, if that is still being made."""
    workspace.chat.refresh(workspace.sides, workspace.settings.related, 60)
    return workspace.chat.report or workspace.report


@st.fragment
def chat_panel(workspace: Workspace) -> None:
    channel: Channel[_Request] = st.session_state.setdefault("chat_channel", Channel("chat", workspace.id, _Request))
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
    )
    if editor.report and "drawing" in answer:
        answer["explanation"] = explanation_data(editor.report) | {"notes": _notes(editor.report)}
    channel.send(answer, partial(_receive, workspace, channel))


def _notes(report: Report) -> list[tuple[int, str]]:
    """The cards above show the sides without the chat, so what the chat adds to them goes under the findings."""
    return [
        (index, note)
        for index, side in enumerate(report.sides)
        for note in [*side.chat_notes, side.error if side.status == "failed" and side.library else None]
        if note
    ]


def _receive(workspace: Workspace, channel: Channel[_Request], request: _Request) -> None:
    editor = workspace.chat
    if request.epoch == workspace.chat_epoch:
        editor.view = request.view
        if request.draft:
            editor.edit(Draft(**request.draft))
    if request.draft or request.action or not editor.is_busy:
        editor.notice = None
    if request.action:
        try:
            report = editor.finished_report(workspace.sides, workspace.settings.related)
            channel.link = write_link(report, editor.view, app_address())
        except InspectorError as error:
            editor.notice = str(error)
