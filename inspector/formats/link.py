"""Links: `/?t=SPEC&text=…` by hand, and `/#v1.…` for a whole case. docs/formats.md describes both."""

import base64
import json
import operator
import os
import re
import zlib
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import islice
from typing import Annotated, Any
from urllib.parse import parse_qs

import numpy as np
from pydantic import Field
from pydantic_core import from_json

from inspector.formats.columns import Numbers, SavedColumn, cut_out_columns
from inspector.formats.first_fault import StopsAtFirstFault
from inspector.formats.saved import (
    JSON_STRING,
    Hex,
    Number,
    SavedChatSide,
    SavedFinding,
    SavedSide,
    chat_fields,
    chat_side_fields,
    check_format,
    finding_fields,
    inflate,
    reading,
    saved_chat,
    saved_findings,
    senders_findings,
    side_fields,
)
from inspector.model.chat_report import ChatBody
from inspector.model.errors import InspectorError
from inspector.model.findings import Finding
from inspector.model.limits import MAX_LINK_CHARACTERS, MAX_SIDES, MAX_TEXT_CHARACTERS, MAX_UNPACKED_LINK_BYTES
from inspector.model.notation import KINDS, Entry
from inspector.model.report import AnyBody, Case, Report, SideResult, View
from inspector.model.settings import Settings
from inspector.model.text import Column, check_text, to_characters
from inspector.model.tokens import TOKEN_FAULTS, Tokens

LINK_FORMAT = 1
LOCAL_ADDRESS = "http://localhost:8501/"

_SHORT_LINK = 12_000
_COLUMNS_PER_SIDE = 7
_STRING_OR_NUMBER = re.compile(JSON_STRING + rb"|(\d[\d.eE+-]*+|true|false|null|NaN|Infinity)", re.S)
_TOO_LARGE = "The case is too large for a link. Send the JSON report instead, or shorten the text."
_REMEDY = "It may have been cut short: copy all of it, or ask for the JSON report."


def write_link(report: Report, view: View | None = None, address: str = LOCAL_ADDRESS) -> str:
    """The case goes in the fragment, which a browser never sends, so the text stays out of server logs."""
    case: dict[str, object] = {
        "text": report.text,
        "settings": asdict(report.settings),
        "view": asdict(view or View()),
        "sides": [
            side_fields(side) | chat_side_fields(side) | {"seen": _packed(side, report.text)} for side in report.sides
        ],
        "findings": [_finding(finding) for finding in report.findings],
    }
    page = ""
    if isinstance(report.body, ChatBody):
        page, case["chat"] = "chat", chat_fields(report.body.chat)
    data = json.dumps(case, ensure_ascii=False, separators=(",", ":")).encode()
    if len(data) > MAX_UNPACKED_LINK_BYTES:
        raise InspectorError(_TOO_LARGE)
    base = (os.environ.get("TOKINSPECT_URL") or address).rstrip("/")
    link = f"{base}/{page}#v{LINK_FORMAT}.{base64.urlsafe_b64encode(zlib.compress(data)).decode().rstrip('=')}"
    if len(link) > MAX_LINK_CHARACTERS:
        raise InspectorError(_TOO_LARGE)
    return link


def _finding(finding: Finding) -> dict[str, Any]:
    """Its reader runs the link's own text, so a witness would only make the link longer."""
    return finding_fields(replace(finding, link=None, shown_by=None, command=None, lanes={}))


def link_if_short(report: Report, address: str = LOCAL_ADDRESS) -> str | None:
    """A link that fits in an issue or a log."""
    with suppress(InspectorError):
        if len(report.text) <= 20 * _SHORT_LINK and len(link := write_link(report, None, address)) <= _SHORT_LINK:
            return link
    return None


def with_links(report: Report[AnyBody], address: str = LOCAL_ADDRESS) -> Report[AnyBody]:
    """The report as others see it. Each finding's example becomes a link, and its facts are dropped."""
    findings = []
    for finding in report.findings:
        link = link_if_short(finding.example, address) if finding.example and finding.can_be_opened else None
        findings.append(replace(finding, link=link or finding.link, facts=None, example=None))
    return replace(report, findings=findings)


def read_link(link: str) -> Case | None:
    """None for an address that holds no case."""
    if len(link) > MAX_LINK_CHARACTERS:
        raise InspectorError(f"The link is over {MAX_LINK_CHARACTERS:,} characters. Ask for the JSON report.")
    address, _, fragment = link.partition("#")
    if re.match("v[0-9]", fragment):
        return _read_fragment("".join(fragment.split()))  # mail wraps long lines
    with reading("link", "Percent-encode its text as UTF-8."):
        query = parse_qs(address.partition("?")[2], keep_blank_values=True, errors="strict")
        if not query.keys() & {"t", "text"}:
            return None
        switches = {name: query[name][-1] for name in asdict(Settings()) if name in query}
        case = _Link.model_validate({"text": query.get("text", [""])[-1], "settings": switches, "sides": []})
    return Case(case.text, query.get("t", []), case.settings)


class _Seen(StopsAtFirstFault):
    """Spans and offsets are stored as differences from their usual values.

    Those are mostly zeros, which compress well.
    """

    ids: SavedColumn
    entries: dict[Number, tuple[str, Hex]]
    kinds: SavedColumn
    gaps: SavedColumn  # from the end of the token before
    stretches: SavedColumn  # the span's length, less that of the token's bytes
    inexact: SavedColumn
    faults: SavedColumn
    slips: SavedColumn | None  # reported offsets, less our own in characters; two a token
    decoded: str | bool | None  # true where it is the text


class _Side(SavedSide, SavedChatSide):
    seen: _Seen | None


class _Link(StopsAtFirstFault):
    text: str
    settings: Settings
    view: View = View()
    sides: Annotated[list[_Side], Field(max_length=MAX_SIDES)]
    findings: list[SavedFinding] = Field(default_factory=list)
    chat: dict[str, Any] | None = None


def _sizes(ids: Numbers, entries: dict[int, Entry]) -> Column:
    """Every id must have an entry."""
    known = sorted(entries)
    return np.array([len(entries[token_id].data) for token_id in known], np.int64)[np.searchsorted(known, ids)]


def _packed(side: SideResult, text: str) -> dict[str, Any] | None:
    tokens, ids = side.tokens, side.ids
    if ids is None:
        return None
    ours = to_characters(text.encode(), tokens.starts, tokens.ends)
    return {
        "ids": ids,
        "entries": {each: (entry.piece, entry.data.hex()) for each, entry in tokens.entries.items()},
        "kinds": tokens.kinds.tolist(),
        "gaps": (tokens.starts - np.append(0, tokens.ends)[:-1]).tolist(),
        "stretches": (tokens.ends - tokens.starts - _sizes(tokens.ids, tokens.entries)).tolist(),
        "inexact": (~tokens.exact).astype(int).tolist(),
        "faults": tokens.faults.tolist(),
        "slips": None if tokens.reported is None else (tokens.reported - ours).ravel().tolist(),
        "decoded": True if side.decoded == text else side.decoded,
    }


def _check_columns(seen: _Seen) -> None:
    lengths = {len(column) for column in (seen.ids, seen.kinds, seen.gaps, seen.stretches, seen.inexact, seen.faults)}
    if len(lengths) > 1 or (seen.slips is not None and len(seen.slips) != 2 * len(seen.ids)):
        raise ValueError("its columns differ in length")
    for column, choices in ((seen.kinds, len(KINDS)), (seen.inexact, 2), (seen.faults, len(TOKEN_FAULTS))):
        if column.min(initial=0) < 0 or column.max(initial=0) >= choices:
            raise ValueError("a token is of no known kind")
    distinct, counts = (array.tolist() for array in np.unique(seen.ids, return_counts=True))
    sizes = (len(piece) + len(hexed) // 2 for piece, hexed in map(seen.entries.__getitem__, distinct))
    if sum(map(operator.mul, sizes, counts)) > MAX_UNPACKED_LINK_BYTES:
        raise ValueError("its tokens spell far more than a text can hold")


def _unpacked(seen: _Seen, data: bytes) -> Tokens:
    """A side may have millions of tokens, so this works in place where it can."""
    _check_columns(seen)
    entries = {token_id: Entry(piece, bytes.fromhex(hexed)) for token_id, (piece, hexed) in seen.entries.items()}
    lengths = _sizes(seen.ids, entries)
    lengths += seen.stretches
    ends = lengths + seen.gaps
    np.cumsum(ends, out=ends)
    starts = np.subtract(ends, lengths, out=lengths)
    reported = None
    if seen.slips is not None:
        reported = to_characters(data, starts, ends)
        reported += seen.slips.reshape(-1, 2)
    return Tokens(
        ids=seen.ids.astype(np.int64),
        entries=entries,
        kinds=seen.kinds.astype(np.uint8),
        starts=starts,
        ends=ends,
        exact=seen.inexact == 0,
        faults=seen.faults.astype(np.uint8),
        reported=reported,
    )


def _parsed(packed: str) -> _Link:
    rest, columns = cut_out_columns(inflate(packed, MAX_UNPACKED_LINK_BYTES, "link"), MAX_SIDES * _COLUMNS_PER_SIDE)
    # The other numbers are a chat's own, and a mask or a segment id for each token.
    most_numbers = MAX_TEXT_CHARACTERS + sum(map(len, columns.values())) // 3
    numbers = (found for found in _STRING_OR_NUMBER.finditer(rest) if found.lastindex)
    if len(rest) > 2 * most_numbers and next(islice(numbers, most_numbers, None), None):
        raise ValueError("it unpacks to far more numbers than a real one")
    return _Link.model_validate(from_json(rest), context=columns)  # parsing first halves the memory


def _result(side: _Side, text: str, data: bytes) -> SideResult:
    decoded = side.seen and (text if side.seen.decoded is True else side.seen.decoded)
    tokens = _unpacked(side.seen, data) if side.seen else None
    side.seen = None  # which frees its columns before the next side's tokens are made
    return side.added_to(side.result(tokens, len(data), decoded=decoded))


def _read_fragment(fragment: str) -> Case:
    version, _, packed = fragment[1:].partition(".")
    with reading("link", _REMEDY):
        check_format("link", int(version[:9]), LINK_FORMAT)
        saved = _parsed(packed)
        check_text(saved.text)
        data = saved.text.encode()
        seen = [_result(side, saved.text, data) for side in saved.sides]
        findings = senders_findings(saved_findings(saved.findings, len(data)), len(seen))
        chat = None if saved.chat is None else saved_chat(saved.chat)
    return Case(saved.text, [side.spec for side in seen], saved.settings, saved.view, seen, findings, chat)
