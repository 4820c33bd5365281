"""A report as CSV. Text from users and tokenizers is written in quotes, so that no cell reads as a formula."""

import csv
import io
import shlex
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from inspector.formats.counts import rank
from inspector.formats.table import Cell, name_cell
from inspector.model.audit import AuditBody
from inspector.model.checks import Check
from inspector.model.codes import codes_in
from inspector.model.count import CountBody
from inspector.model.findings import Finding
from inspector.model.report import Report
from inspector.model.scan import ScanBody
from inspector.model.text import line_and_column, literal, visible
from inspector.model.wording import letter

Record = dict[str, Cell]
_DIVERGENCE_COLUMNS = [
    *("divergence", "line", "column", "start byte", "end byte", "text", "side", "spec", "ids", "pieces"),
    *("should match", "error", "cause", "finding", "severity", "confidence", "count", "message", "fix", "witness"),
]
_AUDIT_COLUMNS = ["finding", "severity", "confidence", "sides", "message", "fix", "witness", "flags", "link"]
_SCAN_COLUMNS = ["file", "line", "item", "problem", "sides", "first differing token", "detail"]
_COUNT_COLUMNS = [
    *("row", "group", "side", "tokenizer", "documents", "bytes", "words", "tokens", "tokens per word"),
    *("tokens per byte", "ratio", "lost bytes", "lost share", "cost", "note"),
]


def write_csv(report: Report) -> str:
    match report.body:
        case AuditBody():
            return _written(_AUDIT_COLUMNS, _audit_records(report))
        case ScanBody() as scan:
            return _written(_SCAN_COLUMNS, _scan_records(report, scan))
        case CountBody() as counted:
            return _written(_COUNT_COLUMNS, _count_records(report, counted))
    return _written(_DIVERGENCE_COLUMNS, _comparison_records(report))


def _written(columns: Sequence[str], records: Iterable[Record]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def divergence_records(report: Report, limit: int | None = None) -> list[Record]:
    """A record for each side in each divergence."""
    found, data = report.divergences, report.text.encode()
    columns = (
        found.starts,
        found.ends,
        found.members,
        found.mismatched,
        found.causes,
        *line_and_column(data, found.starts).T,
    )
    sides = [
        (index, side.tokens.ids.tolist(), {key: literal(entry.piece) for key, entry in side.tokens.entries.items()})
        for index, side in enumerate(report.sides)
        if index in found.token_ranges
    ]
    specs, records = [literal(side.spec[:200]) for side in report.sides], []
    for number, (start, end, members, mismatched, causes, line, column) in enumerate(
        np.column_stack(columns)[:limit].tolist()
    ):
        place: Record = {"divergence": number + 1, "line": line, "column": column, "start byte": start, "end byte": end}
        place["text"] = literal(data[start:end].decode(errors="backslashreplace"))
        for index, ids, pieces in sides:
            if members >> index & 1:
                here = ids[slice(*found.token_ranges[index][number])]
                tokens: Record = {"ids": str(here), "pieces": " ".join(pieces[token_id] for token_id in here)}
                judged: Record = {"should match": bool(mismatched >> index & 1), "cause": " ".join(codes_in(causes))}
                records.append(place | {"side": letter(index), "spec": specs[index]} | tokens | judged)
    return records


def _comparison_records(report: Report) -> list[Record]:
    """The divergences, with each cause's finding beside its first one. Then the other findings, and the errors."""
    records, others = divergence_records(report), list[Record]()
    for finding in (finding for finding in report.findings if finding.severity != "info"):
        side = letter(finding.sides[-1])
        own = (each for each in records if each["side"] == side and finding.code in str(each["cause"]).split())
        if not (record := next((each for each in own if "finding" not in each), None)):
            record = dict(zip(("start byte", "end byte"), finding.span or (), strict=False))
            record["side"] = _letters(finding.sides)
            others.append(record)
        record |= _finding_record(finding)
    for index, result in enumerate(report.sides):
        if result.error:
            others.append({"side": letter(index), "spec": literal(result.spec[:200]), "error": literal(result.error)})
    undone = (check for check in report.checks if check.state == "unchecked" and check.id != "loads")
    return records + others + [{"finding": "unchecked", "message": _check_cell(check)} for check in undone]


def _check_cell(check: Check) -> str:
    return visible(f"{check.question.title}: {check.detail}")


def _finding_record(finding: Finding) -> Record:
    quoted = {"fix": finding.fix, "witness": finding.witness, "flags": shlex.join(finding.flags) or None}
    return {
        "finding": finding.code,
        "severity": finding.severity,
        "confidence": finding.confidence,
        "sides": _letters(finding.sides),
        "count": finding.count,
        "message": visible(finding.message),  # it starts with our own words, so it needs no quotes
        "link": finding.link,
        **{name: None if text is None else literal(text) for name, text in quoted.items()},
    }


def _audit_records(report: Report) -> Iterator[Record]:
    """The findings. Then whatever would keep an empty table from meaning agreement."""
    yield from map(_finding_record, report.findings)
    for index, side in enumerate(report.sides):
        if side.could_not_run:
            yield {"finding": "not-loaded", "sides": letter(index), "message": literal(side.error or "")}
    if any(check.state == "unchecked" for check in report.checks):
        yield {"finding": "partial", "message": literal(report.verdict)}


def _scan_records(report: Report, scan: ScanBody) -> Iterator[Record]:
    """Every row with a problem. Then whatever would keep an empty table from meaning agreement."""
    for row in sorted(scan.first_rows) if scan.all_rows is None else scan.all_rows:
        file, line, item = row.place
        cells = name_cell(file), line, item or None, row.problem, _letters(row.sides), row.token, literal(row.detail)
        yield dict(zip(_SCAN_COLUMNS, cells, strict=True))
    for index, side in enumerate(report.sides):
        if side.could_not_run:
            yield {"problem": "not-loaded", "sides": letter(index), "detail": literal(side.error or "")}
    for finding in (found for found in report.findings if found.severity == "error" and found.kind == "missing"):
        yield {"problem": finding.code, "sides": _letters(finding.sides), "detail": literal(finding.message)}
    if scan.partial or scan.error:
        yield {"problem": "partial", "detail": literal(report.verdict)}


def _count_records(report: Report, body: CountBody) -> Iterator[Record]:
    """The totals and the groups. Then whatever would keep them from being the whole story."""
    names = {index: name_cell(side.name) for index, side in enumerate(report.sides)}
    for each in [*body.totals, *body.counts]:
        record: Record = {name.replace("_", " "): value for name, value in vars(each).items()}
        which: Record = {"row": "total"} if each.group is None else {"row": "group", "group": name_cell(each.group)}
        yield record | which | {"side": letter(each.side), "tokenizer": names.get(each.side), "note": rank(each, body)}
    for row in body.first_rows:
        yield {"row": "bad-row", "note": literal(f"{row.place}: {row.detail}")}
    for check in (check for check in report.checks if check.state == "unchecked"):
        yield {"row": "unchecked", "note": _check_cell(check)}


def _letters(sides: list[int]) -> str:
    return " ".join(map(letter, sides))
