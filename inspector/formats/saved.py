"""What links and JSON reports share: how sides and findings are saved, and the checks on reading someone else's."""

import base64
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import islice
from typing import Annotated, Any

from pydantic import Field, ValidationError

from inspector.formats.first_fault import StopsAtFirstFault
from inspector.model.chat import Chat, Turn, read_chat_text, with_template
from inspector.model.codes import CODES, Severity
from inspector.model.errors import InspectorError
from inspector.model.findings import Confidence, Finding, Limit
from inspector.model.limits import MAX_SAVED_FINDINGS, MAX_SIDES
from inspector.model.report import SideResult, Status
from inspector.model.settings import Witness
from inspector.model.text import check_text
from inspector.model.tokens import Tokens

Number = Annotated[int, Field(ge=-(1 << 63), lt=1 << 63)]
Hex = Annotated[str, Field(pattern="^([0-9a-f]{2})*$")]

JSON_STRING = rb'"(?:[^"\\]++|\\.)*+"?'

# A parser needs tens of bytes for each string, list and object. Real ones differ, so they take room even compressed.
_STRING_OR_BRACKET = re.compile(JSON_STRING + rb"|\[|\{", re.S)
_FREE_OBJECTS = 100_000
_OBJECTS_PER_CHARACTER = 2  # the densest real file that we have seen has 0.7
_INFLATED_AT_ONCE = 1 << 20


class SavedSide(StopsAtFirstFault):
    """All of a side's result but its tokens."""

    spec: str
    name: str | None = None
    status: Status | None = None
    error: str | None = None
    library: str | None = None
    version: str | None = None
    backend_version: str | None = None
    file_type: str | None = None
    commit: str | None = None
    vocabulary_size: Number | None = None
    notes: list[str] = Field(default_factory=list)
    related: list[int] = Field(default_factory=list, max_length=MAX_SIDES)
    recorded: bool = False

    def result(self, tokens: Tokens | None, text_bytes: int, **more: Any) -> SideResult:
        result = replace(
            SideResult(**self.model_dump(include=set(SavedSide.model_fields))), name=self.name or self.spec
        )
        if tokens is None:
            return replace(result, status="failed" if self.status in (None, "ran") else result.status, recorded=False)
        tokens.place_inserted(text_bytes)
        starts, ends = tokens.starts, tokens.ends
        is_in_order = (starts[:-1] <= starts[1:]).all() and (ends[:-1] <= ends[1:]).all() and (starts <= ends).all()
        if not is_in_order or starts.min(initial=0) < 0 or ends.max(initial=0) > text_bytes:
            raise ValueError("its spans don't fit its text")
        status = result.status if result.could_not_run else "ran"
        return replace(result, status=status, recorded=result.could_not_run, tokens=tokens, **more)


def side_fields(result: SideResult) -> dict[str, Any]:
    return {name: getattr(result, name) for name in SavedSide.model_fields}


class SavedChatSide(StopsAtFirstFault):
    """What a chat, a training row or a pair adds to a side's result."""

    token_type_ids: list[Number] | None = None
    text: str | None = None
    turns: list[Turn] = Field(default_factory=list)
    assistant_mask: list[Annotated[int, Field(ge=0, le=1)]] | None = None

    def added_to(self, result: SideResult) -> SideResult:
        check_text(self.text or "")
        edges = [0, *(edge for turn in self.turns for edge in turn.tokens), len(result.tokens)]
        turns_fit = edges == sorted(edges) and all(0 <= turn.message < 1 << 31 for turn in self.turns)
        if not turns_fit or (self.assistant_mask is not None and len(self.assistant_mask) != len(result.tokens)):
            raise ValueError("a side's turns or mask don't fit its tokens")
        return replace(
            result,
            text=self.text,
            turns=self.turns,
            assistant_mask=self.assistant_mask,
            token_type_ids=self.token_type_ids,
        )


def chat_side_fields(result: SideResult) -> dict[str, Any]:
    fields = {"text": result.text, "turns": list(map(asdict, result.turns)), "assistant_mask": result.assistant_mask}
    if result.text is not None:
        return fields
    others = {"assistant_mask": result.assistant_mask, "token_type_ids": result.token_type_ids}
    return {name: value for name, value in others.items() if value is not None}


def chat_fields(chat: Chat) -> dict[str, Any]:
    return chat.body | {"chat_template": chat.template}


def saved_chat(body: dict[str, Any]) -> Chat:
    if not isinstance(template := body.get("chat_template"), str | None):
        raise ValueError("its template is not text")
    text = json.dumps(body | {"chat_template": None}, ensure_ascii=False, separators=(",", ":"))
    return with_template(read_chat_text(text), template)


class SavedFinding(StopsAtFirstFault):
    code: str
    severity: Severity
    confidence: Confidence
    sides: list[int]
    message: str
    fix: str | None = None
    span: list[int] | None = None
    witness: str | None = None  # these two are for users, and are made from `shown_by`
    flags: list[str] = Field(default_factory=list)
    shown_by: Witness | None = None
    count: int = 1
    kind: str = ""
    link: str | None = None
    accepted: bool = False
    root: str | None = None
    check: str = ""
    summary: str | None = None
    lanes: dict[str, list[str]] = Field(default_factory=dict)
    limit: Limit | None = None
    to_mend: list[int] | None = None
    is_either_wrong: bool = False
    command: str | None = None


def finding_fields(finding: Finding) -> dict[str, Any]:
    fields = {name: getattr(finding, name) for name in SavedFinding.model_fields}
    if witness := finding.shown_by:
        fields["shown_by"] = {"text": witness.text, "settings": asdict(witness.settings)}
    return fields


def saved_findings(findings: list[SavedFinding], text_bytes: int) -> list[Finding]:
    """Findings whose code comes from a later release are left out."""
    if len(findings) > MAX_SAVED_FINDINGS:
        raise ValueError(f"it has over {MAX_SAVED_FINDINGS:,} findings")
    for finding in findings:
        span = finding.span or [0, 0]
        if len(span) != 2 or not 0 <= span[0] <= span[1] <= text_bytes:
            raise ValueError("a finding doesn't fit its text")
    known = (with_todays_code(finding) for finding in findings if finding.code in CODES)
    return [Finding(**{name: value for name, value in each if name not in ("witness", "flags")}) for each in known]


def with_todays_code(finding: SavedFinding) -> SavedFinding:
    """Link 1 and report 1 may hold a template's error as a kind of crash, and a baseline's finding as a kind."""
    if finding.code == "crash" and finding.kind.startswith("template"):
        return finding.model_copy(update={"code": "template-error", "kind": ""})
    return finding.model_copy(update={"check": "baseline"}) if finding.kind == "baseline" else finding


def senders_findings(findings: list[Finding], sides: int) -> list[Finding]:
    """The findings for a case: with no links or witnesses, and not on a side that it lacks, such as a column of ids."""
    usable = [finding for finding in findings if finding.sides and {*finding.sides} <= {*range(sides)}]
    return [replace(finding, link=None, shown_by=None, command=None) for finding in usable]


def inflate(packed: str, most_bytes: int, what: str) -> bytearray:
    """Undo base64url and zlib, and return JSON that is safe to parse. Raises ValueError if the data is damaged."""
    inflater, data = zlib.decompressobj(), bytearray()
    try:
        pending = base64.urlsafe_b64decode(packed + "==")
        # In parts, since zlib would hold the whole twice.
        while len(data) <= most_bytes and (part := inflater.decompress(pending, _INFLATED_AT_ONCE)):
            data += part
            pending = inflater.unconsumed_tail
    except (zlib.error, ValueError):
        raise ValueError("it can't be unpacked") from None
    if len(data) > most_bytes:
        raise InspectorError(f"The {what} unpacks to over {most_bytes >> 20} MB. Ask its sender for a JSON report.")
    if not inflater.eof:
        raise ValueError("its end is missing")
    most_objects = _FREE_OBJECTS + _OBJECTS_PER_CHARACTER * len(packed)
    if next(islice(_STRING_OR_BRACKET.finditer(data), most_objects, None), None):
        raise ValueError("it unpacks to far more entries than a real one of its size")
    return data


@contextmanager
def reading(what: str, remedy: str) -> Iterator[None]:
    """Turn any error in saved data into one message."""
    try:
        yield
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(str(part)[:40] for part in first["loc"])
        raise InspectorError(
            f"The {what} is damaged ({f'{place}: ' if place else ''}{first['msg']}). {remedy}"
        ) from None
    except (ValueError, LookupError) as error:
        raise InspectorError(f"The {what} is damaged ({error}). {remedy}") from None


def check_format(what: str, found: int, newest: int) -> None:
    if found > newest:
        raise InspectorError(f"The {what} has format {found}, from a later release. Upgrade Tokenizer Inspector.")
