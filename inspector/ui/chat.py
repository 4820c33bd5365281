"""The Chat page's component, which holds the editor and the lanes. It talks as the workbench does."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, partial
from importlib.resources import files
from typing import Any

import streamlit as st

from inspector.model.errors import InspectorError
from inspector.model.report import Report, View
from inspector.reports.drawing import VIEWER, bundle, drawing_data
from inspector.reports.explaining import explanation_data
from inspector.reports.link import write_link
from inspector.ui.chat_draft import ChatDesk, Draft
from inspector.ui.shell import app_address
from inspector.ui.workspace import Workspace

_GLANCE_SECONDS = 0.2


@dataclass
class _Exchange:
    answered: int = 0
    desk: ChatDesk | None = None
    epoch: int = 0  # counts the chats that were opened from this end
    known_epoch: int | None = None
    drawn: Report | None = None
    version: int = 0
    known_version: int | None = None
    link: str | None = None
    notice: str | None = None


@cache
def _component() -> Callable[..., object]:
    web = files("inspector.ui") / "web"
    script, style = (
        bundle(".js", VIEWER, web / "channel.js", web / "component.js", web / "link-button.js", web / "chat"),
        bundle(".css", VIEWER, web, web / "chat"),
    )
    return st.components.v2.component("chat", js=script, css=style)


def chat_report(workspace: Workspace) -> Report:
    """What the lanes show, unless a newer one is about to be done."""
    workspace.chat.refresh(workspace.comparison, workspace.settings.related, 60)
    return workspace.chat.report or workspace.report


@st.fragment
def chat_panel(workspace: Workspace) -> None:
    exchange: _Exchange = st.session_state.setdefault("chat_exchange", _Exchange())
    desk, workspace.has_new_chat = workspace.chat, False
    if workspace.epoch:  # until then, a link may be about to open
        desk.refresh(workspace.comparison, workspace.settings.related, _GLANCE_SECONDS)
        if desk is not exchange.desk:
            exchange.desk, exchange.epoch, exchange.known_version = desk, exchange.epoch + 1, None
    if desk.report is not exchange.drawn:
        exchange.drawn, exchange.version = desk.report, exchange.version + 1
    opened = {"draft": asdict(desk.draft), "view": asdict(desk.view), "untouched": desk.is_untouched}
    answer = {
        "workspace": workspace.id,
        "answered": exchange.answered,
        "epoch": exchange.epoch,
        "opened": opened if exchange.epoch and exchange.known_epoch != exchange.epoch else None,
        "version": exchange.version,
        "busy": desk.is_busy,
        "problem": desk.problem or desk.failure or exchange.notice,
        "link": exchange.link,
    }
    if desk.report and exchange.known_version != exchange.version:
        answer |= _drawing(desk.report)
    _component()(key="chat", data=[answer], on_request_change=partial(_receive, workspace, exchange))


def _drawing(report: Report) -> dict[str, Any]:
    # The cards above show the sides with no chat, so what the chat adds to them goes under the findings.
    notes = [
        (index, note)
        for index, side in enumerate(report.sides)
        for note in [*side.chat_notes, *([side.error] if side.status == "failed" and side.library else [])]
    ]
    try:
        return {"drawing": drawing_data(report), "explanation": explanation_data(report) | {"notes": notes}}
    except InspectorError as error:
        return {"problem": str(error)}


def _receive(workspace: Workspace, exchange: _Exchange) -> None:
    request, desk = st.session_state["chat"]["request"], workspace.chat
    if not request or request["workspace"] != workspace.id or request["number"] <= exchange.answered:
        return  # sent twice, or to a server that has since restarted
    exchange.answered, exchange.link = request["number"], None
    exchange.known_epoch, exchange.known_version = request["epoch"], request["version"]
    if request["epoch"] == exchange.epoch and desk is exchange.desk:
        desk.view = View(**request["view"])
        if request["draft"]:
            desk.edit(Draft(**request["draft"]))
    if request["draft"] or request["action"] or not desk.is_busy:
        exchange.notice = None
    if request["action"]:
        try:
            report = desk.finished_report(workspace.comparison, workspace.settings.related)
            exchange.link = write_link(report, desk.view, app_address())
        except InspectorError as error:
            exchange.notice = str(error)
