"""The JSON report, written and read. docs/formats.md describes it."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, replace
from operator import itemgetter
from pathlib import Path
from typing import Annotated, BinaryIO, NotRequired

import numpy as np
from pydantic import ConfigDict, Field
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from inspector.comparison.verdict import assemble
from inspector.formats import report_1
from inspector.formats.bodies import body_fields, read_body, unpack_baseline, unpack_chats
from inspector.formats.first_fault import StopsAtFirstFault
from inspector.formats.saved import (
    Hex,
    Number,
    SavedChatSide,
    SavedFinding,
    SavedSide,
    chat_side_fields,
    check_format,
    finding_fields,
    reading,
    saved_findings,
    senders_findings,
    side_fields,
)
from inspector.model.audit import Baseline
from inspector.model.checks import Check
from inspector.model.codes import CAUSE_BITS
from inspector.model.encoding import SpecialToken
from inspector.model.errors import InspectorError
from inspector.model.findings import NotRun
from inspector.model.limits import MAX_REPORT_BYTES, MAX_SIDES
from inspector.model.notation import KINDS, Entry
from inspector.model.notation import Kind as TokenKind
from inspector.model.report import REPORT_FORMAT, Case, Kind, Replay, Report, SideResult
from inspector.model.roles import RoleRow
from inspector.model.settings import Settings
from inspector.model.text import check_text, literal, visible
from inspector.model.tokens import TOKEN_FAULTS, TokenFault, Tokens

_BASELINE_REMEDY = "Record one with tokinspect audit --format json -o FILE."


def write_json(report: Report) -> str:
    """One token a line, so that two reports diff well."""
    divergences = (
        f'{{"span": {each.span}, "sides": {each.sides}, "related": {_json(each.related)}, '
        f'"causes": {json.dumps(each.causes)}}}'
        for each in report.divergences
    )
    fields = {
        "format": _json(report.format),
        "kind": _json(report.kind),
        "text": literal(report.text),
        "agree": _json(report.agree),
        "verdict": literal(report.verdict),
        "checks": _block("[]", (_json(asdict(check)) for check in report.checks), 1),
        "strict": _json(report.strict),
        "settings": _json(asdict(report.settings)),
        "replay": _json(report.replay and asdict(report.replay)),
        "sides": _block("[]", map(_side, report.sides), 1),
        "divergences": _block("[]", divergences, 1),
        "findings": _block("[]", (_json(finding_fields(finding)) for finding in report.findings), 1),
        "not_run": _block("[]", (_json(asdict(each)) for each in report.not_run), 1),
    }
    for key, value in body_fields(report.body).items():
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


def _side(side: SideResult) -> str:
    fields = {key: _json(value) for key, value in side_fields(side).items()}
    fields |= {"ids": json.dumps(side.ids), "decoded": _json(side.decoded)}
    fields |= {key: _json(value) for key, value in chat_side_fields(side).items()}
    fields["tokens"] = _block("[]", _tokens(side.tokens), 3)
    fields["special_tokens"] = _block("[]", (_json(asdict(token)) for token in side.special_tokens), 3)
    return _object(fields, 2)


def _tokens(tokens: Tokens) -> Iterable[str]:
    # Written straight from the columns, since an object for each of a million tokens takes several times as long.
    heads = {
        each: f'"id": {each}, "piece": {literal(entry.piece)}, "bytes": "{entry.data.hex()}"'
        for each, entry in tokens.entries.items()
    }
    faults = [_json(fault) for fault in TOKEN_FAULTS]
    columns: tuple[np.ndarray, ...]
    columns = (
        tokens.ids,
        tokens.kinds,
        tokens.starts,
        tokens.ends,
        tokens.exact,
        tokens.faults,
        *tokens.reported_or_none.T,
    )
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
    kind: TokenKind
    span: tuple[Number, Number] | None
    exact: bool
    reported: tuple[Number, Number] | None
    fault: NotRequired[TokenFault | None]


class _Side(SavedSide, SavedChatSide):
    ids: list[Number] | None
    decoded: str | None = None
    tokens: list[_Token] | None = None
    special_tokens: list[SpecialToken] = Field(default_factory=list)


class _Version(StopsAtFirstFault):
    format: Annotated[int, Field(ge=1)]


class _Divergence(TypedDict):
    causes: NotRequired[list[str]]


class _Report(StopsAtFirstFault):
    model_config = ConfigDict(extra="allow")  # the body's fields

    format: int
    kind: Kind = "compare"
    text: str
    verdict: str = ""
    checks: list[Check] = Field(default_factory=list)
    strict: bool = True
    settings: Settings = Settings()
    replay: Replay | None = None
    sides: Annotated[list[_Side], Field(max_length=MAX_SIDES)]
    divergences: list[_Divergence] = Field(default_factory=list)
    findings: list[SavedFinding] = Field(default_factory=list)
    not_run: list[NotRun] = Field(default_factory=list)


class _Baseline(StopsAtFirstFault):
    format: int
    baseline: str | None = None
    baseline_chats: str | None = None
    roles: list[RoleRow] = Field(default_factory=list)
    partial: bool = False
    finished: bool = True


def _document(file: BinaryIO) -> str:
    """A report's JSON, once its size and format are checked."""
    data = file.read(MAX_REPORT_BYTES + 1)
    if len(data) > MAX_REPORT_BYTES:
        raise InspectorError(f"The report is over {MAX_REPORT_BYTES >> 20:,} MB. Export one for a part of the text.")
    document = data.decode(json.detect_encoding(data))  # a shell on Windows saves UTF-16, and editors add a BOM
    if '"format"' not in document:
        raise InspectorError("That file is no report. Save one with --format json, or with Export on the page.")
    check_format("report", _Version.model_validate_json(document).format, REPORT_FORMAT)
    return document


def read_report(file: BinaryIO) -> Report:
    with reading("report", "Open a JSON report as Tokenizer Inspector exported it."):
        saved = _Report.model_validate_json(_document(file))
        check_text(saved.text)
        size = len(saved.text.encode())
        results = [
            side.added_to(side.result(_columns(side), size, decoded=side.decoded, special_tokens=side.special_tokens))
            for side in saved.sides
        ]
        kind, fields = saved.kind, saved.model_extra or {}
        if saved.format == 1:
            kind, saved.findings = report_1.kind_of(fields), list(map(report_1.with_witness, saved.findings))
        findings, body = saved_findings(saved.findings, size), read_body(kind, fields)
        report = assemble(saved.text, saved.settings, results, saved.replay)  # aligns the tokens again
    if len(saved.divergences) == len(report.divergences):
        causes = (set(divergence.get("causes", ())) for divergence in saved.divergences)
        report.divergences.causes[:] = [sum(CAUSE_BITS.get(code, 0) for code in codes) for codes in causes]
    report = replace(
        report, verdict=saved.verdict, findings=findings, not_run=saved.not_run, strict=saved.strict, body=body
    )
    return replace(report, checks=report_1.checks_of(report) if saved.format == 1 else saved.checks)


def case_of(report: Report) -> Case:
    """What it takes to run a saved report's text or chat again."""
    case = Case.of(report)
    if not report.has_text:
        return case
    return replace(case, seen=report.sides, findings=senders_findings(report.findings, len(case.specs)))


def read_case(file: BinaryIO) -> Case:
    return case_of(read_report(file))


def read_baseline(file: BinaryIO) -> Baseline:
    with reading("baseline", _BASELINE_REMEDY):
        saved = _Baseline.model_validate_json(_document(file))
        recordings = unpack_baseline(saved.baseline or "")
        # In format 1, an audit always had a time limit, and a baseline was meant to hold what that time reached.
        is_partial = saved.partial or (saved.format > 1 and not saved.finished)
        chats = None if saved.baseline_chats is None or is_partial else unpack_chats(saved.baseline_chats)
    if not recordings:
        raise InspectorError(f"That report holds no audit's ids to check. {_BASELINE_REMEDY}")
    return Baseline(recordings, chats, [row for row in saved.roles if row.side == 0], is_partial)


def load_baseline(path: str | os.PathLike[str] | None) -> Baseline | None:
    if path is None:
        return None
    if not Path(path).exists():
        raise InspectorError(f"There is no baseline {path}. {_BASELINE_REMEDY}")
    with Path(path).open("rb") as file:
        return read_baseline(file)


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
            row["id"]: Entry(row["piece"], bytes.fromhex(row["bytes"])) for row in sorted(rows, key=itemgetter("id"))
        },
        kinds=np.array([KINDS.index(row["kind"]) for row in rows], np.uint8),
        starts=spans[:, 0],
        ends=spans[:, 1],
        exact=np.array([row["exact"] for row in rows], bool),
        faults=np.array([TOKEN_FAULTS.index(row.get("fault")) for row in rows], np.uint8),
        reported=reported if (reported >= 0).any() else None,
    )
