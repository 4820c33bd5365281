"""The costly part of a scan: name the causes in a sample of the mismatches, and shrink an example of each."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from inspector.comparison.failures import Crash, Refusal, TemplateError
from inspector.comparison.running import run_sides
from inspector.comparison.side import Side, new_side
from inspector.datasets.documents import Document
from inspector.diagnose.explanation import explain, quick_findings
from inspector.diagnose.shrinking import with_fix_tried, with_witness
from inspector.model.errors import InspectorError, TemplateFailed, TemplateRefused, TimedOut, Unanswered
from inspector.model.example import with_example
from inspector.model.findings import Facts, Finding, Words
from inspector.model.limits import MAX_TEXT_CHARACTERS, SCAN_SHRINK_SECONDS, SHRUNK_CAUSES, STOPPING_SECONDS
from inspector.model.report import Report
from inspector.model.settings import Settings
from inspector.model.wording import each_of, listed
from inspector.runtime.jobs import Progress
from inspector.workflows.chat import ChatRequest, chat
from inspector.workflows.chat.rewriting import Rewritten
from inspector.workflows.scan.tally import Kept, Tally


@dataclass
class FoundCause:
    finding: Finding  # its count is of documents
    example: Kept
    drawn: int | None = None  # how many of those were drawn at random; None if the whole corpus was counted


@dataclass(frozen=True)
class UnjoinedDocument(Facts):
    code = "join-boundary"
    is_chat: bool

    def words(self, sides: Sequence[int]) -> Words:
        if self.is_chat:
            return (
                f"{each_of(sides)} gives the prompt ids that don't begin those of the whole chat.",
                "Check that the template's generation prompt is how it starts an assistant's message.",
            )
        return (
            f"{each_of(sides)} gives the prompt and the completion, encoded apart, other ids than the whole.",
            "Encode the whole text once, or move the join to where a token ends.",
        )


@dataclass(frozen=True)
class UnexplainedDocument(Facts):
    code = "unexplained"
    is_too_long: bool
    has_unread_ids: bool

    def words(self, sides: Sequence[int]) -> Words:
        why, fix = "no cause shows when it runs alone", "Check whether a side's ids depend on the texts before."
        if self.is_too_long:
            why, fix = f"it is over {MAX_TEXT_CHARACTERS:,} characters, too long to explain", "Scan it in parts."
        elif self.has_unread_ids:
            why = "its column of ids can't be read with no vocabulary"
            fix = "Make the tokenizer's own files the first side."
        return f"{listed(sides)} differ on a document, but {why}.", fix


def settings_for(document: Document, settings: Settings) -> Settings:
    add_special = settings.add_special and not document.chat  # a rendered chat has its markers already
    return replace(settings, add_special=add_special, split_at=document.split_at)


class CauseFinder:
    def __init__(self, sides: Sequence[Side], settings: Settings, ids_column: str | None, progress: Progress) -> None:
        self.sides, self.settings, self._ids_column, self.progress = sides, settings, ids_column, progress
        self._deadline: float | None = None
        self.examined: list[tuple[Kept, list[Finding]]] = []

    def run(self, document: Document, settings: Settings, *, with_ids: bool = True) -> tuple[Sequence[Side], Report]:
        """Compare the sides on a document. Its own ids are the last side, if it has any and a side can read them."""
        if with_ids and (spec := document.ids_spec):
            sides = [*self.sides, new_side(spec, self.sides[0].access)]
            sides[-1].name = self._ids_column
            if (report := run_sides(sides, document.text, settings)).sides[-1].has_tokens:
                return sides, report
        return self.sides, run_sides(self.sides, document.text, settings)

    def on_chat(self, document: Document) -> Report:
        assert document.chat
        return chat(ChatRequest(self.sides, document.chat, Settings(related=self.settings.related)), Progress())

    def on_labels(self, document: Document) -> Report | None:
        """A training row beside the first side, on the text that its ids spell."""
        sides = [self.sides[0], new_side(f"ids:{document.row}", self.sides[0].access)]
        sides[1].name = "input_ids"
        with suppress(InspectorError):
            return explain(sides, run_sides(sides, "", Settings()))
        return None

    def find(self, tally: Tally) -> list[FoundCause]:
        """The causes, with the commonest first."""
        drawn = {kept.document.place: kept for kept in tally.random.kept}
        sample = drawn | {kept.document.place: kept for kept in tally.varied.kept}
        groups: dict[object, list[tuple[Kept, Finding]]] = defaultdict(list)
        for kept in sample.values():
            if self.examined and self._seconds_left() <= 0:
                break
            self.progress.update(1, f"Explaining mismatch {len(self.examined) + 1} of {len(sample)}")
            self.examined.append((kept, findings := self._causes_of(kept)))
            for key, finding in {finding.key: finding for finding in findings}.items():
                groups[key].append((kept, finding))

        causes = []
        for group in sorted(groups.values(), key=len, reverse=True):
            example, finding = min(group, key=lambda member: member[0].document.size)
            finding = replace(finding, count=len(group), message=finding.message or f"{finding.rule.title}.")
            causes.append(FoundCause(finding, example, sum(kept.document.place in drawn for kept, _ in group)))
        counted = ((shortest.kept[0], tally.faults[key]) for key, shortest in sorted(tally.shortest.items()))
        causes += [_counted(kept, documents) for kept, documents in counted if not isinstance(kept.error, Unanswered)]

        shown: dict[object, FoundCause] = {}
        for number, cause in enumerate(causes):
            self.progress.update(1, f"Shrinking example {number + 1} of {len(causes)}")
            is_shrunk = number < SHRUNK_CAUSES or cause.drawn is None
            findings = [cause.finding]
            with suppress(InspectorError):
                findings = self._witnessed(cause, min(self._seconds_left(), SCAN_SHRINK_SECONDS) if is_shrunk else 0)
            for finding in findings:
                shown.setdefault(finding.key, replace(cause, finding=finding))
        return list(shown.values())

    def _seconds_left(self) -> float:
        """There is no limit until the scan is stopped, and then a few seconds."""
        if self._deadline is None and self.progress.stop.is_set():
            self._deadline = time.monotonic() + STOPPING_SECONDS
        return float("inf") if self._deadline is None else max(self._deadline - time.monotonic(), 0)

    def _causes_of(self, kept: Kept) -> list[Finding]:
        assert kept.row
        document, texts, sides = kept.document, kept.texts or {}, self.sides
        findings = []
        if any(texts.get(first) != texts.get(second, texts.get(first)) for first, second, _ in kept.mismatched_pairs):
            on_chat = self.on_chat(document)
            # A row's ids must match, so even what a server does to every request is an error here.
            differences = (found for found in on_chat.findings if found.check == "same-chats")
            findings += [
                replace(found, severity="error", example=on_chat)
                for found in differences
                if found.severity == "error" or isinstance(found.facts, Rewritten)
            ]
        with suppress(InspectorError):  # such as too long a text, which must not cost the scan its counts
            sides, report = self.run(document, replace(settings_for(document, self.settings), split_at=None))
            findings += [finding for finding in quick_findings(sides, report) if finding.check == "same-ids"]
        if not findings and document.chat:  # what a library does only to a chat
            on_chat = self.on_chat(document)
            findings += [replace(found, example=on_chat) for found in on_chat.findings if found.check == "same-ids"]
        facts = UnexplainedDocument(len(document.text) > MAX_TEXT_CHARACTERS, max(kept.row.sides) >= len(sides))
        return findings or [facts.finding(kept.row.sides, "error", "inferred", kind="batch")]

    def _witnessed(self, cause: FoundCause, seconds: float) -> list[Finding]:
        """The cause with its proof and a short witness, followed by any loader's change that shows on that witness."""
        finding, document = cause.finding, cause.example.document
        if isinstance(finding.facts, Crash) and (finding.facts.timed_out or seconds < SCAN_SHRINK_SECONDS):
            return [finding]  # each further try would cost a whole time-out, or delay a stopped scan
        if finding.example:
            return [finding]
        if finding.rule.needs == "chat":
            return [replace(finding, example=self.on_chat(document))]
        settings = settings_for(document, self.settings)
        settings = settings if finding.check == "joins" else replace(settings, split_at=None)
        sides, report = self.run(document, settings, with_ids=max(finding.sides) >= len(self.sides))
        if (
            max(finding.sides) >= len(sides)
            or not (found := with_witness(sides, report, finding, seconds))
            or not found.example
        ):
            return [replace(finding, example=report)]
        roots = (other for other in found.example.findings if other.code == found.root and other.severity == "error")
        loaders = [with_example(other, found.example) for other in roots]
        return [replace(with_fix_tried(sides, found) if seconds else found, count=finding.count), *loaders]


def _counted(example: Kept, documents: int) -> FoundCause:
    """A crash or a broken join, as the batches saw it. Running its example again may say more."""
    assert example.row
    facts: Facts = UnjoinedDocument(bool(example.document.chat))
    if isinstance(error := example.error, TemplateFailed):
        facts = (Refusal if isinstance(error, TemplateRefused) else TemplateError)(str(error))
    elif error:
        facts = Crash(str(error), isinstance(error, TimedOut), "document")
    return FoundCause(facts.finding(example.row.sides, count=documents), example)
