"""A witness: a text that shows a finding. A finding holds it as the arguments of `tokinspect compare`."""

from dataclasses import replace
from typing import NamedTuple

from inspector.model.findings import Finding
from inspector.model.report import Report, Settings


class Witness(NamedTuple):
    text: str  # for a pair, both texts, as in a report
    settings: Settings

    @classmethod
    def of(cls, finding: Finding) -> "Witness | None":
        if finding.witness is None:
            return None
        if finding.flags[-2:-1] != ["--pair"]:
            return cls(finding.witness, Settings.of_flags(finding.flags))
        *flags, _, second = finding.flags  # the second text may look like a flag
        settings = replace(Settings.of_flags(flags), split_at=len(finding.witness), as_pair=True)
        return cls(finding.witness + second, settings)

    def given_to(self, finding: Finding) -> Finding:
        if (at := self.settings.pair_at) is None:
            return replace(finding, witness=self.text, flags=self.settings.flags)
        flags = replace(self.settings, split_at=None).flags
        return replace(finding, witness=self.text[:at], flags=[*flags, "--pair", self.text[at:]])


def with_example(finding: Finding, example: Report) -> Finding:
    """The finding with a comparison that shows it, whose text becomes its witness."""
    return replace(Witness(example.text, example.settings).given_to(finding), example=example)
