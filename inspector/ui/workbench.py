"""The component that holds the picker, the editor and the lanes. Other pages use it for the picker alone.

While an answer is `unfinished`, the browser sends an `idle` request whenever typing pauses. Only those start slow work.
"""

import hmac
import secrets
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Annotated, Any, Literal, TypedDict

import streamlit as st
from pydantic import BaseModel, Field

from inspector.comparison.side import Side
from inspector.diagnose.shrinking import can_shrink
from inspector.formats.drawing import card_data
from inspector.formats.explaining import explanation_data, stages_data
from inspector.formats.link import write_link
from inspector.model.limits import MAX_SIDES, MAX_TEXT_CHARACTERS
from inspector.model.report import Case, Report, View
from inspector.model.settings import Settings
from inspector.ui import tabs
from inspector.ui.channel import Answer, Channel, Request, channel_of
from inspector.ui.inquiry import Attempt, Inquiry
from inspector.ui.suggestions import SUGGESTIONS, TEMPLATES
from inspector.ui.warm_up import are_tables_ready
from inspector.ui.workspace import Workspace

Parts = Literal["none", "sides", "switches", "all"]  # each also shows what those before it do
_SECRET = secrets.token_bytes()


class _OpenOrLink(BaseModel):
    type: Literal["open", "link"]
    address: str


class _Resume(BaseModel):
    """After a reload. The fields after `workspace` serve only if that is gone, as it is after a restart.

    The text and the prompt's end follow in the next request.
    """

    type: Literal["resume"]
    workspace: str
    link: str  # the address, if that still holds the case
    specs: list[str]
    permits: list[str | None]
    settings: Settings
    view: View


class _ChangeSide(BaseModel):
    type: Literal["add", "edit", "remove", "promote", "retry", "allow"]
    side: str | None = None  # its key, so that a click counts only for the side that the user was looking at
    spec: Any = ""  # Any, since pydantic refuses a lone surrogate, for which the side has a better message


class _Switches(BaseModel):
    type: Literal["switches"]
    switches: Settings


class _OnFinding(BaseModel):
    type: Literal["shrink", "fix", "undo"]
    finding: int | None = None
    version: int | None = None


_Action = _OpenOrLink | _Resume | _ChangeSide | _Switches | _OnFinding


class _Request(Request):
    text: Any  # None if it has not changed
    split_at: int | None
    action: Annotated[_Action, Field(discriminator="type")] | None


class _Diagnosis(TypedDict, total=False):
    unfinished: bool
    undo: str | None
    explanation: dict[str, Any]
    stages: dict[str, Any]
    is_fixing: bool
    shrinking: int | None
    unshrunk: dict[int, str]


class _Answer(Answer):
    parts: Parts
    case: dict[str, Any] | None  # the editor's new contents
    sides: list[dict[str, Any]]
    settings: dict[str, Any]
    notice: str | None
    suggestions: list[tuple[str, str, str]]
    templates: list[tuple[str, str, str]]
    limits: dict[str, int]


@st.fragment(key="workbench")
def workbench(workspace: Workspace) -> None:
    if workspace.has_new_chat:
        workspace.has_new_chat = False
        st.switch_page("pages/chat.py")
    draw_component(workspace, "all")


def draw_component(workspace: Workspace, parts: Parts) -> None:
    channel: Channel[_Request] = channel_of("compare", workspace.id, _Request)
    workspace.refresh(with_text=parts == "all")
    sides, uncounted = zip(workspace.report.sides, workspace.sides, strict=False), {"token_count": None}
    answer = _Answer(
        **channel.answer(workspace.epoch, workspace.report, workspace.text_problem, draws=parts == "all"),
        parts=parts,
        case=None if channel.has_epoch(workspace.epoch) else {"text": workspace.text, "view": asdict(workspace.view)},
        sides=[card_data(result) | ({} if parts == "all" else uncounted) | _handle(side) for result, side in sides],
        settings=asdict(workspace.settings),
        notice=workspace.notice,
        suggestions=SUGGESTIONS,
        templates=[template[:3] for template in TEMPLATES if template[3] or not workspace.access.shared],
        limits={"sides": MAX_SIDES, "characters": MAX_TEXT_CHARACTERS},
    )
    diagnosis = _diagnosis(workspace, channel) if parts == "all" else _Diagnosis(unfinished=workspace.is_loading)
    channel.send({**answer, **diagnosis}, partial(_receive, workspace, channel, parts))


def _handle(side: Side) -> dict[str, str | None]:
    """What the browser needs to act on a side, and to bring it back after a reload."""
    return {"key": side.key, "permit": _permit(side.full_spec) if side.access.trusted else None}


def _permit(spec: str) -> str:
    """Proves that the user typed or allowed this exact spec on this server.

    Another server may run in another folder.
    """
    return hmac.digest(_SECRET, spec.encode(errors="backslashreplace"), "sha256").hex()


def _diagnosis(workspace: Workspace, channel: Channel[_Request]) -> _Diagnosis:
    inquiry, span = workspace.inquiry, channel.selection
    diagnosis = _Diagnosis(unfinished=True, undo=workspace.undos[-1].label if workspace.undos else None)
    diagnosis["is_fixing"] = workspace.is_fixing
    if not (explanation := inquiry.explanation):
        return diagnosis
    if not (channel.last and channel.last.explained == channel.version and channel.has_epoch(workspace.epoch)):
        diagnosis["explanation"] = _explanation(inquiry, explanation)
    if staged := span and inquiry.stages_at(span):
        diagnosis["stages"] = {"span": span, "stages": stages_data(staged.result), "problem": staged.problem}
    are_tabs_behind = st.session_state.get("tabulated") is not explanation.result
    is_due = inquiry.shrinking is not None or bool(span and not staged) or are_tabs_behind
    return diagnosis | _Diagnosis(shrinking=inquiry.shrinking, unshrunk=inquiry.unshrunk, unfinished=is_due)


def _explanation(inquiry: Inquiry, explanation: Attempt[Report]) -> dict[str, Any]:
    from inspector.ui.repair import sides_to_mend  # imported late, so that the first lanes come sooner

    report, drawn = explanation.result, inquiry.snapshot.report
    return explanation_data(report) | {
        "problem": explanation.problem,
        "shrinkable": [
            finding.severity != "info" and can_shrink(inquiry.snapshot.sides, report, finding)
            for finding in report.findings
        ],
        "mendable": [bool(sides_to_mend(inquiry.snapshot.sides, finding)) for finding in report.findings],
        # These notes go under the findings. On the cards, they would come and go at each key press.
        "notes": [
            (index, note)
            for index, side in enumerate(report.sides)
            for note in side.notes
            if note not in drawn.sides[index].notes
        ],
    }


def _receive(workspace: Workspace, channel: Channel[_Request], parts: Parts, request: _Request) -> None:
    had_problem = bool(workspace.text_problem)
    if isinstance(request.action, _Resume) and tabs.claim(request.action.workspace, shared=workspace.access.shared):
        st.rerun()
    if request.epoch == workspace.epoch:
        workspace.view = request.view
        workspace.type_text(request.text, request.split_at)
    if request.action:
        with workspace.noticing():
            _act(workspace, channel, request.action)
    if bool(workspace.text_problem) != had_problem:
        st.rerun()  # so that the Export menu follows
    if request.idle and parts == "all" and not workspace.is_loading:
        workspace.inquire(channel.selection)
        if st.session_state.get("tabulated") is not (report := workspace.inquiry.fullest_report) and are_tables_ready():
            st.session_state.tabulated = report  # what the tabs below the lanes show
            st.rerun(["workbench", "details"])


def _act(workspace: Workspace, channel: Channel[_Request], action: _Action) -> None:
    match action:
        case _OpenOrLink(type="open"):
            workspace.open_link(action.address)
        case _OpenOrLink(type="link"):
            channel.link = write_link(workspace.finished_report(), workspace.view, action.address)
        case _Resume() if action.link:
            workspace.open_link(action.link)
        case _Resume():
            workspace.open_case(Case("", action.specs, replace(action.settings, split_at=None), action.view))
            for index, (spec, permit) in enumerate(zip(action.specs, action.permits, strict=False)):
                if permit == _permit(spec):
                    workspace.allow(index)
        case _Switches():
            workspace.settings = replace(action.switches, split_at=workspace.settings.split_at)
        case _OnFinding(type="undo"):
            workspace.undo()
        case _OnFinding(type="fix", finding=int(index)) if action.version == channel.version:
            from inspector.ui.repair import start_repair

            report = workspace.inquiry.fullest_report
            start_repair(workspace, workspace.inquiry.snapshot.sides, report, report.findings[index])
            st.rerun()
        case _OnFinding() if action.version == channel.version:
            workspace.inquiry.shrinking = action.finding
        case _ChangeSide(type="add"):
            workspace.add(str(action.spec))
        case _ChangeSide() if action.side in (keys := [side.key for side in workspace.sides]):
            changes: dict[str, Callable[[int], None]] = {
                "edit": partial(workspace.edit, spec=str(action.spec)),
                "remove": workspace.remove,
                "promote": workspace.promote,
                "retry": workspace.retry,
                "allow": workspace.allow,
            }
            changes[action.type](keys.index(action.side))
