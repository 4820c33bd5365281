"""Every finding code with its title, and the order in which findings are shown."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args

from inspector.diagnose.checks.registry import CHECKS
from inspector.model.findings import CAUSES, Finding, Severity
from inspector.model.wording import listed

TITLES = {
    "crash": "The tokenizer crashed",
    "template-refused": "The template refuses this chat",
    **CAUSES,
    **{check.code: check.title for check in CHECKS},
}
# For each cause, the checks that it makes one side fail at the same place.
_FOLLOWERS = {
    "truncation": ("text-lost",),
    "byte-fallback": ("text-lost", "offsets"),
    "pre-tokenization": ("text-lost", "offsets"),
    "id-mismatch": ("declared-id",),
    "decoding": ("round-trip",),
    "markers": ("duplicate-marker",),
}
# The kinds that --ignore takes after a code. docs/findings.md lists them, so they don't change. Other kinds may.
KINDS = {
    "normalization": ("case", "form", "whitespace", "characters"),
    "pre-tokenization": ("unicode-version", "whitespace-class", "lost"),
    "segmentation": ("piece", "merge", "order", "score", "lookup"),
    "id-mismatch": ("piece", "special", "shift"),
    "truncation": ("cut-off", "padding"),
    "offsets": ("empty", "shifted"),
    "text-lost": ("unknown", "dropped", "cut-off"),
    "round-trip": ("spaces", "characters", "added-token", "look-up"),
    "declared-id": ("moved", "beyond"),
    "special-role": ("bos", "eos", "pad", "unk", "stop"),
    "content-dropped": ("message", "tools", "tool-call", "arguments", "reasoning"),
    "loss-mask": ("masked-end", "no-end", "padding", "nothing", "shifted", "other-ids", "length", "truncated"),
}


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    severities, codes = get_args(Severity), list(TITLES)
    return sorted(findings, key=lambda found: (severities.index(found.severity), codes.index(found.code), found.sides))


class Fault(NamedTuple):
    """A finding, with the others that have the same root. They are shown as one."""

    lead: Finding
    parts: list[Finding]

    @property
    def title(self) -> str:
        if (self.lead.code, self.lead.kind) == ("crash", "template"):
            return "The template has an error"
        loaders = [side for part in self.parts if part.code == "loader-override" for side in part.sides]
        return TITLES[self.lead.code] + (f", because of the loader of {listed(loaders)}" if loaders else "")


def faults_in(findings: Sequence[Finding]) -> list[Fault]:
    """A check that fails as a result of a cause, or that is the reason for one, is put with that cause."""
    faults = {id(finding): Fault(finding, []) for finding in findings}
    causes = [finding for finding in findings if finding.code in CAUSES and finding.severity != "info"]
    for finding in findings:
        lead = next((cause for cause in causes if _share_a_root(cause, finding)), None)
        if lead and finding.severity != "info" and (lead.severity == "error" or finding.severity != "error"):
            faults[id(lead)].parts.append(faults.pop(id(finding)).lead)
    return list(faults.values())


def _share_a_root(cause: Finding, check: Finding) -> bool:
    if not {*check.sides} < {*cause.sides}:
        return False
    if check.code == cause.root:
        return True
    one, other = cause.span, check.span
    is_same_place = one[0] <= other[1] and other[0] <= one[1] if one and other else cause.witness == check.witness
    return is_same_place and check.code in _FOLLOWERS.get(cause.code, ())
