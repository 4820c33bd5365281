"""Every finding code with its title, and the order in which findings are shown."""

from collections.abc import Iterable
from typing import get_args

from inspector.diagnose.checks.registry import CHECKS
from inspector.model.findings import CAUSES, Finding, Severity

TITLES = {"crash": "The tokenizer crashed", **CAUSES, **{check.code: check.title for check in CHECKS}}


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    severities, codes = get_args(Severity), list(TITLES)
    return sorted(findings, key=lambda found: (severities.index(found.severity), codes.index(found.code), found.sides))
