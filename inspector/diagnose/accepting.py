"""Findings that the user knows of and accepts, with `--ignore CODE` or `--ignore CODE:KIND`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from inspector.model.codes import CODES
from inspector.model.errors import InspectorError, did_you_mean
from inspector.model.findings import Finding, worst_first


def read_codes(written: Iterable[str]) -> list[str]:
    """The codes, in any letter case, and perhaps several with commas between. Raises for one that doesn't exist."""
    names = [name.strip().lower() for each in written for name in each.split(",")]
    for code, _, kind in (name.partition(":") for name in names):
        if code not in CODES:
            hint = did_you_mean(code, CODES) or f" The codes are {', '.join(CODES)}."
            raise InspectorError(f"There is no finding named {code}.{hint}")
        if kind and kind not in (kinds := CODES[code].kinds):
            hint = f"Its kinds are {', '.join(kinds)}." if kinds else "It has no kinds, so give the code alone."
            raise InspectorError(f"{code} has no kind {kind}. {hint}")
    return names


def as_reported(findings: Iterable[Finding], sides: int, ignored: Sequence[str]) -> list[Finding]:
    """The findings, worst first, with the ignored ones turned into notes. A single side is "it", and not A."""
    worded = (found.about([]) if sides == 1 and found.sides == [0] and found.facts else found for found in findings)
    return worst_first(
        _with_unexplained_folded(
            [
                replace(found, severity="info", message=f"Accepted. {found.message}", accepted=True)
                if found.is_named_in(ignored)
                else found
                for found in worded
            ]
        )
    )


def _with_unexplained_folded(findings: list[Finding]) -> list[Finding]:
    """A known cause also garbles the ids around it, so what can't be placed is a fault of its own only without one."""
    for unplaced in [found for found in findings if found.code == "unexplained" and not found.accepted]:
        named = (
            found
            for found in findings
            if (found.check, found.severity, found.sides) == ("same-ids", "error", unplaced.sides)
            if found.code != unplaced.code
        )
        if cause := next(named, None):
            noted = replace(
                cause, message=f"{cause.message} Other differences may follow from this: mend it, and look again."
            )
            findings = [noted if found is cause else found for found in findings if found is not unplaced]
    return findings
