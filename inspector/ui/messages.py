"""What a browser tab may send over its socket. web/app/tab.js writes these, and conversation.py answers them."""

from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field, InstanceOf

from inspector.model.limits import MAX_MESSAGE_CHARACTERS, MAX_SIDES
from inspector.model.report import View
from inspector.model.settings import Settings

Page = Literal["compare", "audit", "vocabulary", "chat", "corpus", "examples"]
Box = Literal["text", "messages", "template"]
Run = Literal["audit", "scan", "repair", "bisection"]
Typed = InstanceOf[str]  # pydantic's own str refuses a lone surrogate, for which the editors have a better message
Count = Annotated[int, Field(ge=0)]


class Splice(NamedTuple):
    """One edit to a text box. It counts in UTF-16 units, as the browser does."""

    start: Count
    end: Count
    inserted: Typed

    def applied_to(self, text: str) -> str:
        units = text.encode("utf-16-le", "surrogatepass")
        if not self.start <= self.end <= len(units) // 2 <= MAX_MESSAGE_CHARACTERS - len(self.inserted):
            raise ValueError("the edit does not fit the text")
        parts = units[: 2 * self.start], self.inserted.encode("utf-16-le", "surrogatepass"), units[2 * self.end :]
        return b"".join(parts).decode("utf-16-le", "surrogatepass")


class Sight(BaseModel):
    """The part of the text that the lanes have on the screen."""

    start: Count  # in bytes
    room: Annotated[int, Field(ge=100, le=20_000)]  # the most characters that fit


class Hello(BaseModel):
    ticket: str
    earlier: str | None  # the ticket that this tab had before its reload


class KeptSide(BaseModel):
    spec: Typed
    permit: str | None


class Desk(BaseModel):
    """The rest of the user's work, which the browser keeps too. It comes on each connection, and with Undo and Redo."""

    texts: Annotated[dict[Box, Typed], Field(min_length=3)]
    sides: Annotated[list[KeptSide], Field(max_length=MAX_SIDES)]
    origin: str | None  # a link to what the sender of an opened case saw
    replaces: bool  # false if it is only what the server should have already


class Open(BaseModel):
    type: Literal["open"]
    address: str


class Link(BaseModel):
    type: Literal["link"]
    address: str
    view: View = View()


class Show(BaseModel):
    """The page has been drawn anew, and has nothing in it."""

    type: Literal["show"]


class ChangeSide(BaseModel):
    type: Literal["add", "edit", "remove", "promote", "retry", "allow"]
    side: str | None = None  # its key, so that a click counts only for the side that the user was looking at
    spec: Typed = ""


class OnFinding(BaseModel):
    type: Literal["shrink", "fix", "witness"]
    finding: Count
    version: int  # of the report that lists it


class Stop(BaseModel):
    type: Literal["stop"]
    run: Run


Action = Open | Link | Show | ChangeSide | OnFinding | Stop


class Request(BaseModel):
    """Its edits count only if its epoch is the workspace's: otherwise they are to a text that has been replaced."""

    number: int
    page: Page
    epoch: str | None
    desk: Desk | None = None
    splices: dict[Box, Splice] = {}
    settings: Settings = Settings()
    generation_prompt: bool = False
    sight: Sight | None = None
    selected: tuple[int, Count, Count] | None = None  # a report's version, and the bytes whose stages are wanted
    action: Annotated[Action, Field(discriminator="type")] | None = None
