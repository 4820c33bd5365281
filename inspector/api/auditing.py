"""`inspector.audit` and `inspector.assert_same`."""

import os
import threading
from collections.abc import Iterable
from typing import Any

from inspector.analysis.audit import Auditor
from inspector.api.common import Result, comparison_of
from inspector.model.audit import Audit
from inspector.model.errors import InspectorError
from inspector.model.limits import AUDIT_SECONDS
from inspector.model.report import letter
from inspector.reports.baseline import request_of
from inspector.reports.finding_lines import finding_lines, link_lines
from inspector.reports.link import link_if_short


class AuditResult(Result, Audit):
    """An audit that can be saved, sent and shown."""


def audit(
    sides: Iterable[object],
    *,
    seconds: float = AUDIT_SECONDS,
    seed: int = 0,
    baseline: str | os.PathLike[str] | None = None,
    ignore: Iterable[str] = (),
    related: bool = False,
) -> AuditResult:
    """Find the texts on which the sides differ, or on which one fails a check. `baseline` is an earlier JSON audit.

    >>> audit(["sample:original", "sample:port"], seconds=0.01).findings[0].code
    'pre-tokenization'
    """
    request = request_of(seconds, seed, related, [ignore] if isinstance(ignore, str) else ignore, baseline)
    auditor = Auditor(comparison_of(sides).lanes, request, link_if_short)
    return AuditResult(**vars(auditor.run(lambda share, line: None, threading.Event())))


def assert_same(one: object, other: object, **options: Any) -> None:
    """Audit two tokenizers, and raise AssertionError unless they pass. It takes the options of `audit`."""
    __tracebackhide__ = True  # pytest then shows the caller's line
    report = audit([one, other], **options)
    for index, side in enumerate(report.sides):
        if side.status == "failed":
            raise InspectorError(f"{letter(index)} ({side.spec}): {side.error}")
    if not report.passed:
        sides = [f"{letter(index)}  {side.spec}" for index, side in enumerate(report.sides)]
        findings = [line.plain for line in (*finding_lines(report), *link_lines(report))]
        raise AssertionError("\n".join([report.verdict, *sides, *findings]))
