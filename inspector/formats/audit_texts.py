"""An audit's texts with the first side's ids, as JSON Lines for a port's own test suite."""

import json
from collections.abc import Iterator

from inspector.model.audit import AuditBody
from inspector.model.report import Report


def write_audit_texts(report: Report[AuditBody]) -> str:
    """Each line is a request to a `command:` side, with the ids that it should answer. No line comes twice."""
    rows = (
        {"text": text, "add_special": add_special, "parse_special": parse_special, "ids": ids}
        for text, add_special, parse_special, ids in _cases(report)
    )
    return "".join(dict.fromkeys(json.dumps(row) + "\n" for row in rows))


def _cases(report: Report[AuditBody]) -> Iterator[tuple[str, bool, bool, list[int]]]:
    """The findings' witnesses come first."""
    for finding in report.findings:
        example = finding.example if finding.witness is not None else None
        if example and (ids := example.sides[0].ids) is not None and not example.settings.as_pair:
            yield example.text, example.settings.add_special, example.settings.parse_special, ids
    for recording in report.body.baseline:
        for text, ids in zip(recording.texts, recording.ids, strict=True):
            yield text, recording.add_special, recording.parse_special, ids
