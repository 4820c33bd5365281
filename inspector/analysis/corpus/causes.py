"""The costly part of a scan, done only on the documents that its tally kept: name causes, and shrink examples."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from inspector.analysis.comparison import Comparison
from inspector.analysis.corpus.documents import Document
from inspector.analysis.corpus.tally import Kept, Tally
from inspector.analysis.explanation import causes, explain
from inspector.analysis.lane import Lane
from inspector.analysis.shrinking import shrink
from inspector.analysis.verdict import listed
from inspector.model.errors import InspectorError
from inspector.model.findings import TITLES, Finding
from inspector.model.limits import MAX_TEXT_CHARACTERS, SCAN_SHRINK_SECONDS, SHRUNK_CAUSES
from inspector.model.report import Report, Settings, letter
from inspector.model.text import literal, shared_start

_CONTEXT = 40  # characters, around the place where two templates part


@dataclass
class Cause:
    finding: Finding  # its count is of documents
    example: Kept
    drawn: int | None = None  # how many of those were drawn at random; None where all of the corpus was counted
    report: Report | None = None  # on its witness


@dataclass
class Examined:
    kept: Kept
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Examiner:
    lanes: list[Lane]
    settings: Settings
    ids_column: str | None

    def settings_for(self, document: Document) -> Settings:
        """A rendered chat has its markers already."""
        add_special = self.settings.add_special and not document.chat
        return replace(self.settings, add_special=add_special, split_at=document.split_at)

    def report(self, document: Document, text: str, settings: Settings) -> tuple[list[Lane], Report]:
        """With the document's own ids as the last side, if the text is the document's and a side can read them."""
        if text == document.text and (spec := document.ids_spec):
            lanes = [*self.lanes, Lane(spec, self.lanes[0].access)]
            report = Comparison.of(lanes).report(text, settings)
            *others, stored = report.sides
            if stored.has_tokens:
                return lanes, replace(report, sides=[*others, replace(stored, name=self.ids_column or "")])
        return self.lanes, Comparison.of(self.lanes).report(text, settings)

    def examine(self, kept: Kept) -> Examined:
        findings, lanes = _templates(kept), self.lanes
        with suppress(InspectorError):  # such as too long a text, which must not cost the counts
            settings = replace(self.settings_for(kept.document), split_at=None)
            lanes, report = self.report(kept.document, kept.document.text, settings)
            findings += [each for each in causes(lanes, report) if each.code != "decoding"]  # which changes no id
        return Examined(kept, findings or [_unexplained(kept, len(lanes))])

    def illustrate(self, cause: Cause, seconds: float) -> list[Cause]:
        """The cause with its proof and a small witness, then any change by a loader that shows on that witness."""
        document = cause.example.document
        settings = self.settings_for(document)
        settings = settings if cause.finding.code == "join-boundary" else replace(settings, split_at=None)
        lanes, report = self.report(document, document.text, settings)
        if cause.finding.code == "template":  # Compare gives all sides one text, so no text is a witness to this
            return [replace(cause, report=_with_texts(report, cause.example))]
        report = explain(lanes, report)
        if not (found := _again(cause.finding, report)):
            return [replace(cause, report=report)]
        found = shrink(lanes, report, found, seconds) if seconds else found
        if found.witness is None:
            found = replace(found, witness=document.text, flags=settings.flags)
        elif found.witness != document.text:
            report = explain(*self.report(document, found.witness, Settings.of_flags(found.flags)))
            found = replace(_again(found, report) or found, witness=found.witness, flags=found.flags)
        loaders = [each for each in report.findings if each.code == "loader-override" and each.severity == "error"]
        return [
            replace(cause, finding=replace(each, witness=found.witness, flags=found.flags), report=report)
            for each in (replace(found, count=cause.finding.count), *loaders)
        ]


def find_causes(
    tally: Tally, examiner: Examiner, progress: Callable[[str], None], seconds_left: Callable[[], float]
) -> tuple[list[Cause], list[Examined], int]:
    """The causes, commonest first; the documents that were examined; and how many of those were drawn at random."""
    drawn = {kept.document.place: kept for kept in tally.random.kept}
    sample = drawn | {kept.document.place: kept for kept in tally.varied.kept}
    examined: list[Examined] = []
    for kept in sample.values():
        if examined and seconds_left() <= 0:
            break
        progress(f"Explaining mismatch {len(examined) + 1} of {len(sample)}")
        examined.append(examiner.examine(kept))

    groups: dict[object, list[tuple[Kept, Finding]]] = defaultdict(list)
    for each in examined:
        for key, finding in {finding.key: finding for finding in each.findings}.items():
            groups[key].append((each.kept, finding))
    found = []
    for group in sorted(groups.values(), key=len, reverse=True):
        example, finding = min(group, key=lambda each: each[0].document.size)
        at_random = sum(kept.document.place in drawn for kept, _ in group)
        message = finding.message or f"{TITLES[finding.code]}."
        found.append(Cause(replace(finding, count=len(group), message=message), example, at_random))
    found += [_counted(sample.kept[0], tally.faults[key]) for key, sample in sorted(tally.shortest.items())]

    illustrated: dict[object, Cause] = {}
    for number, cause in enumerate(found):
        progress(f"Shrinking example {number + 1} of {len(found)}")
        seconds = (
            min(max(seconds_left(), 0), SCAN_SHRINK_SECONDS) if number < SHRUNK_CAUSES or cause.drawn is None else 0
        )
        shown = [cause]
        with suppress(InspectorError):
            shown = examiner.illustrate(cause, seconds) if _can_run_again(cause, seconds) else shown
        illustrated |= {each.finding.key: each for each in shown if each.finding.key not in illustrated}
    return list(illustrated.values()), examined, min(len(examined), len(drawn))


def _can_run_again(cause: Cause, seconds: float) -> bool:
    """Not what hangs, which would cost a whole time-out each time. Nor any crash, once the scan is stopped."""
    return cause.finding.code != "crash" or (
        seconds == SCAN_SHRINK_SECONDS and "out of time" not in cause.finding.message
    )


def countdown(is_stopped: Callable[[], bool], grace: float) -> Callable[[], float]:
    """Seconds left: no limit until the scan is stopped, and `grace` from when that is first seen."""
    deadline: list[float] = []

    def seconds_left() -> float:
        if not deadline and is_stopped():
            deadline.append(time.monotonic() + grace)
        return deadline[0] - time.monotonic() if deadline else float("inf")

    return seconds_left


def _again(finding: Finding, report: Report) -> Finding | None:
    """The same fault in a full explanation, where a check may name several sides at once."""
    alike = [each for each in report.findings if each.code == finding.code and set(finding.sides) <= set(each.sides)]
    return next((each for each in alike if each.key == finding.key), alike[0] if alike and not finding.kind else None)


def _counted(example: Kept, documents: int) -> Cause:
    """A crash or a join, as the batches saw it. A full explanation may then say more."""
    assert example.incident
    _, problem, sides, _, detail = example.incident
    if problem == "crash":
        message = f"{listed(sides)} crashed on this document. {detail}"
        fix = "Report the document to the tokenizer's authors, or leave it out."
    elif example.document.chat:
        message = f"{listed(sides)} gives the prompt ids that don't begin those of the whole chat."
        fix = "Check that the template's generation prompt is how it starts an assistant's message."
    else:
        message = f"{listed(sides)} gives the prompt and the completion, encoded apart, other ids than the whole."
        fix = "Encode the whole text once, or move the join to where a token ends."
    return Cause(Finding(problem, "error", "observed", sides, message, fix, count=documents), example)


def _templates(kept: Kept) -> list[Finding]:
    texts, findings = kept.texts or {}, []
    for first, side, _ in kept.strays:
        if side in texts and texts[side] != texts[first]:
            same = shared_start(texts[first], texts[side])
            one, other = (literal(texts[each][max(same - _CONTEXT, 0) : same + _CONTEXT]) for each in (first, side))
            message = (
                f"The templates part at character {same:,}: {letter(first)} has {one}, {letter(side)} has {other}."
            )
            fix = "Give both sides the template that the model was trained with."
            findings.append(Finding("template", "error", "observed", [first, side], message, fix))
    return findings


def _with_texts(report: Report, kept: Kept) -> Report:
    texts = kept.texts or {}
    return replace(report, sides=[replace(side, text=texts.get(index)) for index, side in enumerate(report.sides)])


def _unexplained(kept: Kept, sides_run: int) -> Finding:
    assert kept.incident
    if len(kept.document.text) > MAX_TEXT_CHARACTERS:
        why, fix = f"it is over {MAX_TEXT_CHARACTERS:,} characters, too long to explain", "Scan it in parts."
    elif max(kept.incident.sides) >= sides_run:
        why, fix = (
            "its column of ids can't be read with no vocabulary",
            "Make the tokenizer's own files the first side.",
        )
    else:
        why, fix = "no cause shows when it runs alone", "Check whether a side's ids depend on the texts before."
    message = f"{listed(kept.incident.sides)} differ on a document, but {why}."
    return Finding("unexplained", "error", "inferred", kept.incident.sides, message, fix, kind="batch")
