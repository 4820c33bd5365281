"""The component that holds the picker, the editor and the lanes, and its exchange with the workspace.

The browser keeps one request in flight. Each says what changed and which drawing it already has.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, partial
from importlib.resources import files
from typing import Any, Literal

import streamlit as st

from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_SIDES, MAX_TEXT_CHARACTERS
from inspector.model.report import Case, Report, Settings, View
from inspector.reports.drawing import VIEWER, bundle, card_data, drawing_data
from inspector.reports.link import write_link
from inspector.ui.suggestions import SUGGESTIONS, TEMPLATES
from inspector.ui.workspace import Workspace

Parts = Literal["sides", "switches", "all"]  # each shows what those before it do


@dataclass
class _Exchange:
    answered: int = 0  # the last request's number
    known_epoch: int | None = None
    known_version: int | None = None
    version: int = 0
    drawn: Report | None = None
    link: str | None = None


@cache
def _component() -> Callable[..., object]:
    folders = VIEWER, files("inspector.ui") / "web"
    return st.components.v2.component("workbench", js=bundle(".js", *folders), css=bundle(".css", *folders))


@st.fragment(key="workbench")
def workbench(workspace: Workspace) -> None:
    draw_component(workspace, "all")


def draw_component(workspace: Workspace, parts: Parts) -> None:
    exchange: _Exchange = st.session_state.setdefault("exchange", _Exchange())
    workspace.refresh(with_text=parts == "all")
    on_request = partial(_receive, workspace, exchange)
    _component()(key="component", data=_answer(workspace, exchange, parts), on_request_change=on_request)


def _answer(workspace: Workspace, exchange: _Exchange, parts: Parts) -> dict[str, Any]:
    report, problem, drawing = workspace.report, workspace.text_problem, None
    if report is not exchange.drawn:
        exchange.drawn, exchange.version = report, exchange.version + 1
    if parts == "all" and exchange.version != exchange.known_version:
        try:
            drawing = drawing_data(report)
        except InspectorError as error:
            problem = str(error)
    lanes = workspace.comparison.lanes
    is_behind = exchange.known_epoch != workspace.epoch
    beside_card = {} if parts == "all" else {"token_count": None}
    return {
        "parts": parts,
        "workspace": workspace.id,
        "answered": exchange.answered,
        "epoch": workspace.epoch,
        "version": exchange.version,
        "case": {"text": workspace.text, "view": asdict(workspace.view)} if is_behind else None,
        "drawing": drawing,
        "sides": [
            card_data(side) | beside_card | {"key": lane.key} for side, lane in zip(report.sides, lanes, strict=False)
        ],
        "settings": asdict(workspace.settings),
        "notice": workspace.notice,
        "problem": problem,
        "link": exchange.link,
        "suggestions": SUGGESTIONS,
        "templates": [each[:3] for each in TEMPLATES if each[3] or not workspace.access.shared],
        "limits": {"sides": MAX_SIDES, "characters": MAX_TEXT_CHARACTERS},
    }


def _receive(workspace: Workspace, exchange: _Exchange) -> None:
    request = st.session_state["component"]["request"]
    if not request or request["workspace"] != workspace.id or request["number"] <= exchange.answered:
        return  # sent twice, or to a server that has since restarted
    exchange.answered, exchange.link = request["number"], None
    exchange.known_epoch, exchange.known_version = request["epoch"], request["version"]
    if request["epoch"] == workspace.epoch:
        workspace.view = View(**request["view"])
        if request["text"] is not None:
            workspace.type_text(request["text"])
    if action := request["action"]:
        with workspace.noticing():
            _act(workspace, exchange, action)
    if request["settled"]:  # the tables would slow typing down, so they follow when it pauses
        st.rerun(["workbench", "details"])


def _act(workspace: Workspace, exchange: _Exchange, action: dict[str, Any]) -> None:
    on_side = {
        "remove": workspace.remove,
        "promote": workspace.promote,
        "retry": workspace.retry,
        "allow": workspace.allow,
    }
    if "side" in action:
        # A click counts only for the side that the user was looking at.
        places = [index for index, lane in enumerate(workspace.comparison.lanes) if lane.key == action["side"]]
        if not places:
            return
    match action["type"]:
        case "open":
            workspace.open_link(action["link"])
        case "resume":
            workspace.open_case(Case("", action["specs"], Settings(**action["settings"]), View(**action["view"])))
        case "add":
            workspace.add(action["spec"])
        case "edit":
            workspace.edit(places[0], action["spec"])
        case "settings":
            workspace.settings = Settings(**action["settings"])
        case "link":
            exchange.link = write_link(workspace.finished_report(), workspace.view, action["address"])
        case name if name in on_side:
            on_side[name](places[0])
