"""What links and JSON reports share: the facts about a side, and the checks on reading someone else's."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from inspector.model.chat import Chat, Turn, read_chat_text, with_template
from inspector.model.errors import InspectorError
from inspector.model.findings import TITLES, Finding
from inspector.model.limits import MAX_SAVED_FINDINGS, MAX_SIDES
from inspector.model.report import Side, Status
from inspector.model.text import check_text
from inspector.model.tokens import Tokens
from inspector.reports.first_fault import StopsAtFirstFault

Number = Annotated[int, Field(ge=-(1 << 63), lt=1 << 63)]
Hex = Annotated[str, Field(pattern="^([0-9a-f]{2})*$")]


class SideFacts(StopsAtFirstFault, BaseModel):
    spec: str
    name: str | None = None
    status: Status | None = None
    error: str | None = None
    library: str | None = None
    version: str | None = None
    commit: str | None = None
    vocabulary_size: Number | None = None
    notes: list[str] = []
    related: Annotated[list[int], Field(max_length=MAX_SIDES)] = []
    recorded: bool = False

    def side(self, tokens: Tokens | None, text_bytes: int, **more: Any) -> Side:
        facts = self.model_dump(include=set(SideFacts.model_fields))
        status = "ran" if tokens is not None else "crashed" if self.status == "crashed" else "failed"
        facts.update(name=self.name or self.spec, status=status, recorded=False)
        if tokens is None:
            return Side(**facts)
        tokens.seat_inserted(text_bytes)
        edges = np.array([tokens.starts, tokens.ends])
        if (np.diff(edges) < 0).any() or (edges[0] > edges[1]).any() or ((edges < 0) | (edges > text_bytes)).any():
            raise ValueError("its spans don't fit its text")
        return Side(**facts, tokens=tokens, **more)


def facts_of(side: Side) -> dict[str, Any]:
    return {name: getattr(side, name) for name in SideFacts.model_fields}


class ChatMarks(StopsAtFirstFault, BaseModel):
    """What a chat adds to a side."""

    text: str | None = None
    turns: list[Turn] = []
    assistant_mask: list[Annotated[int, Field(ge=0, le=1)]] | None = None

    def marked(self, side: Side) -> Side:
        if self.text is None or not side.has_tokens:
            return side
        check_text(self.text)
        edges = [0, *(edge for turn in self.turns for edge in turn.tokens), len(side.tokens)]
        is_sound = edges == sorted(edges) and all(0 <= turn.message < 1 << 31 for turn in self.turns)
        if not is_sound or (self.assistant_mask is not None and len(self.assistant_mask) != len(side.tokens)):
            raise ValueError("a side's turns or mask don't fit its tokens")
        return replace(side, text=self.text, turns=self.turns, assistant_mask=self.assistant_mask)


def marks_of(side: Side) -> dict[str, Any]:
    marks = {"text": side.text, "turns": list(map(asdict, side.turns)), "assistant_mask": side.assistant_mask}
    return {} if side.text is None else marks


def saved_chat(body: dict[str, Any] | None) -> Chat | None:
    if body is None:
        return None
    if not isinstance(template := body.get("chat_template"), str | None):
        raise ValueError("its template is not text")
    return with_template(
        read_chat_text(json.dumps(body | {"chat_template": None}, ensure_ascii=False, separators=(",", ":"))), template
    )


def sound_findings(findings: list[Finding], sides: int, text_bytes: int) -> list[Finding]:
    """The sender's findings, less their links and witnesses.

    Left out are codes of a later release, and findings on a side that this text lacks, such as a scan's column of ids.
    """
    if len(findings) > MAX_SAVED_FINDINGS:
        raise ValueError(f"it has over {MAX_SAVED_FINDINGS:,} findings")
    for finding in findings:
        span = finding.span or [0, 0]
        if len(span) != 2 or not 0 <= span[0] <= span[1] <= text_bytes:
            raise ValueError("a finding doesn't fit its text")
    known = [each for each in findings if each.code in TITLES and each.sides and {*each.sides} <= {*range(sides)}]
    return [replace(each, link=None, witness=None, flags=[]) for each in known]


@contextmanager
def reading(what: str, remedy: str) -> Iterator[None]:
    """Turn any way in which saved data is wrong into one message."""
    try:
        yield
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(str(each)[:40] for each in first["loc"])
        raise InspectorError(
            f"The {what} is damaged ({f'{place}: ' if place else ''}{first['msg']}). {remedy}"
        ) from None
    except (ValueError, LookupError) as error:
        raise InspectorError(f"The {what} is damaged ({error}). {remedy}") from None


def check_format(what: str, found: int, newest: int) -> None:
    if found > newest:
        raise InspectorError(f"The {what} has format {found}, from a later release. Upgrade Tokenizer Inspector.")
