"""A report's checks as lines of text. Each finding stands beside its check: the cause, the place, then the fix."""

import textwrap
from collections.abc import Iterator

import numpy as np
from rich.text import Text

from inspector.model.checks import Check
from inspector.model.faults import Fault, faults_in
from inspector.model.findings import Finding
from inspector.model.report import Report
from inspector.model.text import count, line_and_column, literal, visible
from inspector.model.wording import letter, listed, sentences

_MARKS = {
    "passed": ("✓", "green"),
    "failed": ("✗", "bold red"),
    "unchecked": ("?", "bold yellow"),
    "not-applicable": ("–", "dim"),
    "warned": ("!", "bold yellow"),
}
_COLOURS = {"error": "bold red", "warning": "bold yellow", "info": "dim"}
_LONGEST_WITNESS = 120
_MARGIN = 19  # the mark, and the longest title


def checklist_lines(report: Report, width: int | None, *, is_on_one_text: bool, verbose: bool) -> Iterator[Text]:
    """A short report leaves out notes, and says limits only in their check's own words."""
    faults = [
        each for each in faults_in(report.findings) if verbose or not (each.lead.severity == "info" or each.lead.limit)
    ]
    writer, quiet, excused = _Writer(report, width, is_on_one_text, verbose), [], {}
    for check in report.checks:
        own = [fault for fault in faults if fault.lead.check == check.id]
        if (
            own
            or verbose
            or check.state in ("failed", "unchecked")
            or (check.state == "passed" and _is_news(check, is_on_one_text))
        ):
            yield from writer.check(check, own, faults)
        elif check.state == "passed" and not check.question.goes_without_saying:
            quiet.append(check.question.title)
        elif check.state == "not-applicable" and not check.question.goes_without_saying:
            excused[check.question.title] = check.detail
    if quiet:
        yield Text.assemble(_MARKS["passed"], f" {', '.join(quiet)}")
    if excused:
        yield from writer.titled("not-applicable", "Does not apply", writer.wrapped(", ".join(excused), "dim"))
    asked = {check.id for check in report.checks}
    for fault in (fault for fault in faults if fault.lead.check not in asked):
        yield from writer.titled(None, "", writer.fault(fault))


def _is_news(check: Check, is_on_one_text: bool) -> bool:
    """On one text, most checks have nothing to say but that they looked at it."""
    return not check.question.goes_without_saying and (not is_on_one_text or check.id in ("stops", "labels"))


class _Writer:
    def __init__(self, report: Report, width: int | None, is_on_one_text: bool, verbose: bool) -> None:
        self._report, self._width, self._is_on_one_text, self._verbose = report, width, is_on_one_text, verbose

    def check(self, check: Check, own: list[Fault], faults: list[Fault]) -> Iterator[Text]:
        lines = [line for fault in own for line in self.fault(fault)]
        leads = [fault.lead for fault in faults if any(part.check == check.id for part in fault.parts)]
        if check.state == "failed" and not own and leads:
            lines = self.wrapped(f"See {leads[0].severity}[{leads[0].code}] above.")
        elif not any(fault.lead.severity == "error" for fault in own):
            lines = [*self.wrapped(check.detail), *lines]
        has_warning = check.state not in ("failed", "unchecked") and any(
            fault.lead.severity == "warning" and not fault.lead.limit for fault in own
        )
        return self.titled("warned" if has_warning else check.state, check.question.title, lines)

    def titled(self, state: str | None, title: str, lines: list[Text]) -> Iterator[Text]:
        for number, line in enumerate(lines):
            head = Text.assemble(_MARKS[state], f" {title}") if state and not number else Text()
            yield Text.assemble(head, " " * max(_MARGIN - len(head), 1), line)

    def wrapped(self, words: str, style: str = "", indent: str = "") -> list[Text]:
        words = visible(words)
        lines = (
            textwrap.wrap(
                words, max(self._width - _MARGIN - len(indent), 40), break_long_words=False, break_on_hyphens=False
            )
            if self._width
            else [words]
        )
        return [Text(indent + line, style) for line in lines]

    def fault(self, fault: Fault) -> list[Text]:
        finding, label = fault.lead, f"{fault.lead.severity}[{fault.lead.code}]"
        if finding.severity == "info":
            return self.wrapped(sentences(f"{label} {finding.message}", not finding.accepted and finding.fix), "dim")
        is_summed_up = bool(finding.summary) and not self._verbose
        whose = f" ({listed(finding.sides)})" if is_summed_up and len(self._report.sides) > 1 else ""
        lines = [Text.assemble((label, _COLOURS[finding.severity]), (f" {visible(fault.title)}{whose}.", "bold"))]
        lines += [] if is_summed_up else self.wrapped(finding.message, indent="  ")
        for part in fault.parts:
            said = part.message if self._verbose else f"{part.rule.title} ({listed(part.sides)})."
            lines += self.wrapped(f"{part.severity}[{part.code}] {said}", indent="  ")
        lines += self.wrapped(self._place(finding), "dim", "  ") if self._place(finding) else []
        if not self._is_on_one_text or finding.summary:
            size = max(map(len, finding.lanes), default=0)
            names = {
                name: name if len(self._report.sides) > 1 or len(finding.lanes) > 1 else "" for name in finding.lanes
            }
            lines += [
                Text(f"  {visible(names[name]):{size}}  {visible('│'.join(labels)) or '∅'}")
                for name, labels in finding.lanes.items()
            ]
        if (
            finding.witness is not None
            and finding.check != "labels"
            and (self._is_on_one_text or self._verbose or not is_summed_up)
        ):
            lines.append(Text.assemble(("  shortest text: ", "bold"), _arguments(finding)))
        fixes = [finding.command, None if finding.command and is_summed_up else finding.fix]
        names_of_fixes = zip(("fix", "or"), filter(None, fixes), strict=False)
        lines += [Text.assemble((f"  {name}: ", "bold"), visible(fix)) for name, fix in names_of_fixes]
        if finding.is_either_wrong and finding.command:
            first, second = letter(finding.sides[0]), letter(finding.sides[-1])
            lines += self.wrapped(
                f"Either could be the wrong one. If {second} is right, give it before {first}.", "dim", "  "
            )
        return lines

    def _place(self, finding: Finding) -> str:
        facts: list[str] = (
            [finding.confidence] if finding.confidence != "observed" and (finding.is_cause or self._verbose) else []
        )
        if finding.span and self._is_on_one_text:
            line, column = line_and_column(self._report.text.encode(), np.array(finding.span[:1]))[0]
            places = f"{finding.count:,} places, first " if finding.count > 1 else ""
            facts.append(f"{places}at line {line}, column {column}")
        elif self._report.kind in ("scan", "count"):
            facts.append(f"in {count(finding.count, 'row')}")
        elif finding.count > 1:
            facts.append(f"{finding.count:,} times")
        return ", ".join(facts)


def _arguments(finding: Finding) -> str:
    *flags, last = finding.flags or [""]
    words = [_quoted(finding.witness or ""), *flags, _quoted(last) if flags[-1:] == ["--pair"] else last]
    return visible(" ".join(words).rstrip())


def _quoted(text: str) -> str:
    if len(text) <= _LONGEST_WITNESS:
        return literal(text)
    if len(set(text)) == 1:
        return f"{literal(text[0])} {len(text):,} times"
    return f"{literal(text[:_LONGEST_WITNESS])}… ({len(text):,} characters)"
