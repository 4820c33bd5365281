"""The JSON report, written and read. docs/formats.md describes it."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Annotated, Any, BinaryIO, NotRequired

import numpy as np
from pydantic import BaseModel, Field
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from inspector.model.encoding import SpecialToken
from inspector.model.errors import InspectorError
from inspector.model.findings import Finding
from inspector.model.limits import MAX_REPORT_BYTES, MAX_SIDES
from inspector.model.notation import KINDS, Entry, Kind
from inspector.model.report import REPORT_FORMAT, Case, Report, Settings, Side
from inspector.model.text import check_text, literal, visible
from inspector.model.tokens import FAULTS, Fault, Tokens
from inspector.reports.first_fault import StopsAtFirstFault
from inspector.reports.saved import (
    ChatMarks,
    Hex,
    Number,
    SideFacts,
    check_format,
    facts_of,
    marks_of,
    reading,
    saved_chat,
    sound_findings,
)


def write_json(report: Report) -> str:
    """One token a line, so that two reports diff well."""
    divergences = (
        f'{{"span": {each.span}, "sides": {each.sides}, "related": {_json(each.related)}, '
        f'"causes": {json.dumps(each.causes)}}}'
        for each in report.divergences
    )
    fields = {
        "format": _json(report.format),
        "text": literal(report.text),
        "agree": _json(report.agree),
        "verdict": literal(report.verdict),
        "settings": _json(asdict(report.settings)),
        "replay": _json(report.replay and asdict(report.replay)),
        "sides": _block("[]", map(_side, report.sides), 1),
        "divergences": _block("[]", divergences, 1),
        "findings": _block("[]", (_json(asdict(finding)) for finding in report.findings), 1),
        "not_run": _block("[]", (_json(asdict(each)) for each in report.not_run), 1),
    }
    for key, value in report.additions().items():
        fields[key] = _block("[]", map(_json, value), 1) if isinstance(value, list) else _json(value)
    return _object(fields, 0) + "\n"


def _json(value: object) -> str:
    return visible(json.dumps(value, ensure_ascii=False))


def _block(brackets: str, items: Iterable[str], depth: int) -> str:
    indent = "\n" + "  " * depth
    body = f",{indent}  ".join(items)
    return f"{brackets[0]}{indent}  {body}{indent}{brackets[1]}" if body else brackets


def _object(fields: dict[str, str], depth: int) -> str:
    return _block("{}", (f'"{key}": {value}' for key, value in fields.items()), depth)


def _side(side: Side) -> str:
    fields = {key: _json(value) for key, value in facts_of(side).items()}
    fields |= {"ids": json.dumps(side.ids), "decoded": _json(side.decoded)}
    fields |= {key: _json(value) for key, value in marks_of(side).items()}
    fields["tokens"] = _block("[]", _tokens(side.tokens), 3)
    fields["special_tokens"] = _block("[]", (_json(asdict(token)) for token in side.special_tokens), 3)
    return _object(fields, 2)


def _tokens(tokens: Tokens) -> Iterable[str]:
    # Straight from the columns: an object for each of a million tokens takes several times as long.
    heads = {
        each: f'"id": {each}, "piece": {literal(entry.piece)}, "bytes": "{entry.data.hex()}"'
        for each, entry in tokens.entries.items()
    }
    faults = [_json(fault) for fault in FAULTS]
    columns: tuple[np.ndarray, ...]
    columns = (tokens.ids, tokens.kinds, tokens.starts, tokens.ends, tokens.exact, tokens.faults, *tokens.claims.T)
    for each, kind, start, end, exact, fault, low, high in zip(*(column.tolist() for column in columns), strict=True):
        span = "null" if KINDS[kind] == "inserted" else f"[{start}, {end}]"
        yield (
            f'{{{heads[each]}, "kind": "{KINDS[kind]}", "span": {span}, "exact": {"true" if exact else "false"}, '
            f'"reported": {"null" if low < 0 else f"[{low}, {high}]"}, "fault": {faults[fault]}}}'
        )


class _Token(TypedDict):
    id: Number
    piece: str
    bytes: Hex
    kind: Kind
    span: tuple[Number, Number] | None
    exact: bool
    reported: tuple[Number, Number] | None
    fault: NotRequired[Fault | None]


class _Side(SideFacts, ChatMarks):
    ids: list[Number] | None
    decoded: str | None = None
    tokens: list[_Token] | None = None
    special_tokens: list[SpecialToken] = Field(default_factory=list)


class _Version(StopsAtFirstFault, BaseModel):
    format: Annotated[int, Field(ge=1)]


class _Report(StopsAtFirstFault, BaseModel):
    text: str
    settings: Settings = Settings()
    sides: Annotated[list[_Side], Field(max_length=MAX_SIDES)]
    findings: list[Finding] = []
    chat: dict[str, Any] | None = None


def read_document(file: BinaryIO) -> str:
    """A report's JSON, once its size and format are known to be ours."""
    data = file.read(MAX_REPORT_BYTES + 1)
    if len(data) > MAX_REPORT_BYTES:
        raise InspectorError(f"The report is over {MAX_REPORT_BYTES >> 20:,} MB. Export one for a part of the text.")
    # A shell's redirection on Windows saves UTF-16, and editors add a BOM.
    document = data.decode(json.detect_encoding(data))
    check_format("report", _Version.model_validate_json(document).format, REPORT_FORMAT)
    return document


def read_report(file: BinaryIO) -> Case:
    with reading("report", "Open a JSON report as Tokenizer Inspector exported it."):
        saved = _Report.model_validate_json(read_document(file))
        check_text(saved.text)
        size = len(saved.text.encode())
        seen = [
            side.marked(side.side(_columns(side), size, decoded=side.decoded, special_tokens=side.special_tokens))
            for side in saved.sides
        ]
        findings = sound_findings(saved.findings, len(seen), size)
        chat = saved_chat(saved.chat)
    return Case(saved.text, [side.spec for side in seen], saved.settings, seen=seen, findings=findings, chat=chat)


def _columns(side: _Side) -> Tokens | None:
    rows = side.tokens or []
    if side.ids is None:
        return None
    if side.ids != [row["id"] for row in rows]:
        raise ValueError("a side's ids and tokens differ")
    spans = np.array([row["span"] or (0, 0) for row in rows], np.int64).reshape(-1, 2)
    reported = np.array([row["reported"] or (-1, -1) for row in rows], np.int64).reshape(-1, 2)
    return Tokens(
        ids=np.array(side.ids, np.int64),
        entries={
            each: Entry(row["piece"], bytes.fromhex(row["bytes"])) for each, row in zip(side.ids, rows, strict=True)
        },
        kinds=np.array([KINDS.index(row["kind"]) for row in rows], np.uint8),
        starts=spans[:, 0],
        ends=spans[:, 1],
        exact=np.array([row["exact"] for row in rows], bool),
        faults=np.array([FAULTS.index(row.get("fault")) for row in rows], np.uint8),
        reported=reported if (reported >= 0).any() else None,
    )
