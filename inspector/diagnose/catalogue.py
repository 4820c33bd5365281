"""Every finding code with its title, and the order in which findings are shown."""

from collections.abc import Iterable
from typing import get_args

from inspector.diagnose.checks.registry import CHECKS
from inspector.model.findings import CAUSES, Finding, Severity

TITLES = {"crash": "The tokenizer crashed", **CAUSES, **{check.code: check.title for check in CHECKS}}
# The kinds that --ignore takes after a code. docs/findings.md lists them, so they don't change. Other kinds may.
KINDS = {
    "normalization": ("case", "form", "whitespace", "characters"),
    "pre-tokenization": ("unicode-version", "lost"),
    "segmentation": ("piece", "merge", "order", "score", "lookup"),
    "id-mismatch": ("piece", "special", "shift"),
    "truncation": ("cut-off", "padding"),
    "offsets": ("empty", "shifted"),
    "text-lost": ("unknown", "dropped", "cut-off"),
    "round-trip": ("spaces", "characters", "added-token", "look-up"),
    "declared-id": ("moved", "beyond"),
}


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    severities, codes = get_args(Severity), list(TITLES)
    return sorted(findings, key=lambda found: (severities.index(found.severity), codes.index(found.code), found.sides))
