"""Read a report of format 1, which named no kind, had no checks, and held a witness's settings only as flags."""

from collections.abc import Collection
from dataclasses import replace

from inspector.comparison.verdict import answer_loading
from inspector.formats.saved import SavedFinding
from inspector.model.checks import Check, Checklist
from inspector.model.report import Kind, Report
from inspector.model.settings import Settings, Witness

_TELLING_FIELDS: dict[str, Kind] = {
    "edits": "fix",
    "coverage": "audit",
    "first_bad": "bisect",
    "documents": "scan",
    "chat": "chat",
}


def kind_of(fields: Collection[str]) -> Kind:
    return next((kind for name, kind in _TELLING_FIELDS.items() if name in fields), "compare")


def with_witness(finding: SavedFinding) -> SavedFinding:
    if finding.witness is None:
        return finding
    is_pair = finding.flags[-2:-1] == ["--pair"]
    flags, second = (finding.flags[:-2], finding.flags[-1]) if is_pair else (finding.flags, "")
    split_at = int(flags[flags.index("--split-at") + 1]) if "--split-at" in flags else None
    settings = Settings("--add-special" in flags, "--no-parse-special" not in flags, "--related" in flags, split_at)
    settings = replace(settings, split_at=len(finding.witness), as_pair=True) if is_pair else settings
    return finding.model_copy(update={"shown_by": Witness(finding.witness + second, settings)})


def checks_of(report: Report) -> list[Check]:
    """Its errors still fail, but nothing says that the rest was looked at."""
    answer_loading(checklist := Checklist(), report.sides)
    checklist.leave("finishes", "The release that saved this did not record what it checked.")
    return checklist.checks(report.findings)
