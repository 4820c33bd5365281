"""The server's end of the exchange with a browser component. web/app/channel.js is the other end.

The browser keeps one request in flight. A request says what changed, and which text and drawing the browser has.
An `epoch` counts the times that the server replaced the editor's contents, and a `version` counts the reports drawn.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Generic, NotRequired, TypedDict, TypeVar

import streamlit as st
from pydantic import BaseModel

from inspector.formats.drawing import drawing_data
from inspector.model.errors import InspectorError
from inspector.model.report import Report, View
from inspector.web import asset


class Request(BaseModel):
    workspace: str
    number: int
    epoch: int | None
    version: int | None
    view: View
    explained: int | None  # the version whose findings the browser has
    selected: tuple[int, int] | None  # the bytes whose stages it wants
    idle: bool  # whether typing has paused, so that slow work may start


class Answer(TypedDict):
    workspace: str
    answered: int  # the number of the last request
    epoch: int
    version: int
    problem: str | None
    link: str | None
    drawing: NotRequired[dict[str, Any]]  # left out if the browser has this version


AnyRequest = TypeVar("AnyRequest", bound=Request)


@cache
def _component() -> Callable[..., Any]:
    return st.components.v2.component("inspector", js=asset("bundles/app.js"), css=asset("bundles/app.css"))


def mount(name: str, data: object, on_request: Callable[[], None]) -> Any:
    """Draw one of the components that web/app/index.js lists. Returns the request that it just sent, if any."""
    # The data is in a list, since Streamlit would import pandas to look for tables in a dict.
    return _component()(key=name, data=[name, data], on_request_change=on_request).request


def channel_of(name: str, workspace: str, request_type: type[AnyRequest]) -> "Channel[AnyRequest]":
    """This session's channel. A reload brings a new session, which may then take over an older workspace."""
    channel: Channel[AnyRequest] = st.session_state.setdefault(
        f"{name} {workspace}", Channel(name, workspace, request_type)
    )
    return channel


class Channel(Generic[AnyRequest]):
    """What the server knows of one component in one tab."""

    def __init__(self, name: str, workspace: str, request_type: type[AnyRequest]) -> None:
        self._name, self._workspace, self._request_type = name, workspace, request_type
        self.last: AnyRequest | None = None
        self.version = 0
        self.link: str | None = None  # made for the last request
        self._report: Report | None = None

    def has_epoch(self, epoch: int) -> bool:
        return self.last is not None and self.last.epoch == epoch

    @property
    def is_up_to_date(self) -> bool:
        return self.last is not None and self.last.version == self.version

    @property
    def selection(self) -> tuple[int, int] | None:
        return self.last.selected if self.last and self.is_up_to_date else None

    def answer(self, epoch: int, report: Report | None, problem: str | None, *, draws: bool = True) -> Answer:
        if report is not self._report:
            self._report, self.version = report, self.version + 1
        answer = Answer(
            workspace=self._workspace,
            answered=self.last.number if self.last else 0,
            epoch=epoch,
            version=self.version,
            problem=problem,
            link=self.link,
        )
        # With a new epoch the browser drops what it has drawn, even if the report is the same.
        if draws and report and not (self.is_up_to_date and self.has_epoch(epoch)):
            try:
                answer["drawing"] = drawing_data(report)
            except InspectorError as error:
                answer["problem"] = str(error)
        return answer

    def send(self, answer: Mapping[str, object], handle: Callable[[AnyRequest], None]) -> None:
        def receive() -> None:
            # After a change of page, the key names the new page's component or none, so a late request isn't there.
            if not (sent := st.session_state.get(self._name, {}).get("request")):
                return
            request = self._request_type.model_validate(sent)
            # A request may arrive twice, or be meant for a server that has since restarted.
            if request.workspace == self._workspace and request.number > (self.last.number if self.last else 0):
                self.last, self.link = request, None
                handle(request)

        mount(self._name, answer, receive)
