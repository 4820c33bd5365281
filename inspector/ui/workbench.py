"""The component that holds the picker, the editor and the lanes, and its exchange with the workspace.

The browser keeps one request in flight. Each says what changed, and which drawing and findings it already has. While
an answer is `unfinished`, the browser sends `idle` requests whenever typing pauses, and only those start slow work.
"""

import hmac
import secrets
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from importlib.resources import files
from typing import Any, Literal

import streamlit as st

from inspector.analysis.lane import Lane
from inspector.analysis.shrinking import can_shrink
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_SIDES, MAX_TEXT_CHARACTERS
from inspector.model.report import Case, Report, Settings, View
from inspector.reports.drawing import VIEWER, bundle, card_data, drawing_data
from inspector.reports.explaining import explanation_data, stages_data
from inspector.reports.link import write_link
from inspector.ui.inquiry import Answer, Inquiry, Span
from inspector.ui.suggestions import SUGGESTIONS, TEMPLATES
from inspector.ui.warm_up import are_tables_ready
from inspector.ui.workspace import Workspace

Parts = Literal["sides", "switches", "all"]  # each shows what those before it do

_SECRET = secrets.token_bytes()


@dataclass
class _Exchange:
    answered: int = 0  # the last request's number
    known_epoch: int | None = None
    known_version: int | None = None
    known_explanation: int | None = None  # the version whose findings the browser has
    version: int = 0
    drawn: Report | None = None
    tabulated: Report | None = None  # what the tabs below show
    selected: Span | None = None
    link: str | None = None


@cache
def _component() -> Callable[..., object]:
    folders = VIEWER, files("inspector.ui") / "web"
    return st.components.v2.component("workbench", js=bundle(".js", *folders), css=bundle(".css", *folders))


@st.fragment(key="workbench")
def workbench(workspace: Workspace) -> None:
    if workspace.has_new_chat:
        workspace.has_new_chat = False
        st.switch_page("pages/chat.py")
    draw_component(workspace, "all")


def draw_component(workspace: Workspace, parts: Parts) -> None:
    exchange: _Exchange = st.session_state.setdefault("exchange", _Exchange())
    workspace.refresh(with_text=parts == "all")
    if workspace.report is not exchange.drawn:
        exchange.drawn, exchange.version, exchange.selected = workspace.report, exchange.version + 1, None
    answer = _answer(workspace, exchange, parts)
    if parts == "all":
        if answer["case"]:  # the browser drops what it has drawn, even where the new case has the same report
            exchange.known_version = exchange.known_explanation = None
        answer |= _drawing(workspace, exchange) | _findings(workspace, exchange)
    # In a list, or Streamlit would import pandas to look for tables in it.
    _component()(key="component", data=[answer], on_request_change=partial(_receive, workspace, exchange, parts))


def _answer(workspace: Workspace, exchange: _Exchange, parts: Parts) -> dict[str, Any]:
    sides = zip(workspace.report.sides, workspace.comparison.lanes, strict=False)
    uncounted = {} if parts == "all" else {"token_count": None}
    is_behind = exchange.known_epoch != workspace.epoch
    return {
        "parts": parts,
        "workspace": workspace.id,
        "answered": exchange.answered,
        "unfinished": workspace.is_loading,
        "epoch": workspace.epoch,
        "version": exchange.version,
        "case": {"text": workspace.text, "view": asdict(workspace.view)} if is_behind else None,
        "sides": [card_data(side) | uncounted | _handle(lane) for side, lane in sides],
        "settings": asdict(workspace.settings),
        "notice": workspace.notice,
        "problem": workspace.text_problem,
        "link": exchange.link,
        "suggestions": SUGGESTIONS,
        "templates": [each[:3] for each in TEMPLATES if each[3] or not workspace.access.shared],
        "limits": {"sides": MAX_SIDES, "characters": MAX_TEXT_CHARACTERS},
    }


def _handle(lane: Lane) -> dict[str, str | None]:
    """What the browser needs to act on a side, and to bring it back after a reload."""
    return {"key": lane.key, "permit": _permit(lane.blank("ran").spec) if lane.access.trusted else None}


def _permit(spec: str) -> str:
    """Says that the user typed or allowed this very spec, on this server. Another may run in another folder."""
    return hmac.digest(_SECRET, spec.encode(errors="backslashreplace"), "sha256").hex()


def _drawing(workspace: Workspace, exchange: _Exchange) -> dict[str, Any]:
    try:
        return {} if exchange.version == exchange.known_version else {"drawing": drawing_data(workspace.report)}
    except InspectorError as error:
        return {"problem": str(error)}


def _findings(workspace: Workspace, exchange: _Exchange) -> dict[str, Any]:
    inquiry, span = workspace.inquiry, exchange.selected
    answer: dict[str, Any] = {"unfinished": True, "undo": workspace.undos[-1].label if workspace.undos else None}
    if not (explanation := inquiry.explanation):
        return answer
    report = explanation.result
    if exchange.known_explanation != exchange.version:
        answer["explanation"] = _explanation(inquiry, explanation)
    if staged := span and inquiry.stages_at(span):
        answer["stages"] = {"span": span, "stages": stages_data(staged.result), "problem": staged.problem}
    is_due = inquiry.shrinking is not None or (span and not staged) or exchange.tabulated is not report
    return answer | {"shrinking": inquiry.shrinking, "unshrunk": inquiry.unshrunk, "unfinished": bool(is_due)}


def _explanation(inquiry: Inquiry, explanation: Answer[Report]) -> dict[str, Any]:
    report, drawn = explanation.result, inquiry.snapshot.report
    return explanation_data(report) | {
        "problem": explanation.problem,
        "shrinkable": [can_shrink(inquiry.snapshot.lanes, report, finding) for finding in report.findings],
        # On the cards, these would come and go at each key press.
        "notes": [
            (index, note)
            for index, side in enumerate(report.sides)
            for note in side.notes
            if note not in drawn.sides[index].notes
        ],
    }


def _receive(workspace: Workspace, exchange: _Exchange, parts: Parts) -> None:
    request = st.session_state["component"]["request"]
    if not request or request["workspace"] != workspace.id or request["number"] <= exchange.answered:
        return  # sent twice, or to a server that has since restarted
    exchange.answered, exchange.link = request["number"], None
    exchange.known_epoch, exchange.known_version = request["epoch"], request["version"]
    exchange.known_explanation = request["explained"]
    is_current = request["version"] == exchange.version
    exchange.selected = tuple(request["selected"]) if is_current and request["selected"] else None
    if request["epoch"] == workspace.epoch:
        workspace.view = View(**request["view"])
        workspace.type_text(request["text"], request["split_at"])
    if action := request["action"]:
        with workspace.noticing():
            _act(workspace, exchange, action)
    if request["idle"] and parts == "all" and not workspace.is_loading:
        workspace.inquire(exchange.selected)
        if exchange.tabulated is not (report := workspace.inquiry.fullest_report) and are_tables_ready():
            exchange.tabulated = report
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
        case "resume":  # the text and the prompt's end follow in the next request
            settings = replace(Settings(**action["settings"]), split_at=None)
            workspace.open_case(Case("", action["specs"], settings, View(**action["view"])))
            for index, (spec, permit) in enumerate(zip(action["specs"], action["permits"], strict=False)):
                if permit == _permit(spec):
                    workspace.allow(index)
        case "add":
            workspace.add(action["spec"])
        case "edit":
            workspace.edit(places[0], action["spec"])
        case "switches":
            workspace.settings = replace(workspace.settings, **action["switches"])
        case "link":
            exchange.link = write_link(workspace.finished_report(), workspace.view, action["address"])
        case "shrink" if action["version"] == exchange.version:
            workspace.inquiry.shrinking = action["finding"]
        case "undo":
            workspace.undo_shrink()
        case name if name in on_side:
            on_side[name](places[0])
