"""Put the sides' results on one text together into a report, and say what comparing them has shown."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inspector.comparison.alignment import align
from inspector.comparison.failures import Subject, failures
from inspector.comparison.relatedness import Pair, pairs_of, unrelated_findings
from inspector.model.checks import Check, Checklist
from inspector.model.findings import Finding
from inspector.model.report import Body, Replay, Report, SideResult, called
from inspector.model.settings import Settings
from inspector.model.text import count, line_and_column
from inspector.model.tokens import Divergences
from inspector.model.wording import letter, listed, sentences

_NOT_LOADED = {"failed": "could not run", "held": "won't run until you allow it", "pending": "will follow"}
_CHANGE_IDS = ("same-ids", "same-chats", "same-vocabulary")  # the checks whose findings account for other ids


def assemble(
    text: str, settings: Settings, results: list[SideResult], replay: Replay | None = None, subject: Subject = "text"
) -> Report:
    """This is enough to draw the lanes. It can't pass until it has been explained."""
    tokens = {index: result.tokens for index, result in enumerate(results) if result.has_tokens}
    pairs = pairs_of(results)
    divergences = align(len(text.encode()), tokens, pairs)
    findings = [*failures(results, subject), *unrelated_findings(pairs)]
    report = Report(text, settings, "Add a tokenizer to begin.", results, divergences, [], Body(), replay)
    if not results:
        return report
    answer_comparison(checklist := Checklist(), report, findings)
    report = report.concluded(headline(report, subject), checklist, findings)
    return replace(report, checks=[*report.checks, Check("finishes", "unchecked", "It has not been explained yet.")])


def without_text(report: Report) -> Report:
    """Its sides alone, for a report that has no text of the user's to show."""
    results = [replace(result, tokens=result.tokens.none(), decoded=None) for result in report.sides]
    return replace(assemble("", report.settings, results), sides=results)


def answer_loading(checklist: Checklist, results: Sequence[SideResult]) -> None:
    checklist.saw("loads", listed(index for index, result in enumerate(results) if result.loaded))
    for status, words in _NOT_LOADED.items():
        if group := [index for index, result in enumerate(results) if result.status == status]:
            checklist.leave(
                "loads", f"{listed(group) if len(results) > 1 or status == 'pending' else called(0, results)} {words}."
            )


def answer_comparison(checklist: Checklist, report: Report, findings: Sequence[Finding]) -> None:
    """Ids may differ only where an accepted finding accounts for that, or where one side is a window over the text."""
    results, pairs = report.sides, pairs_of(report.sides)
    answer_loading(checklist, results)
    checklist.saw("runs", "on this text")
    if len(results) > 1 and not pairs:
        checklist.ask("same-ids")
    if len(results) > 1 and (silent := [at for at, each in enumerate(results) if each.loaded and not each.has_tokens]):
        checklist.leave("same-ids", f"{listed(silent)} gave no ids to compare.")
    for first, second, related in pairs:
        one, other, both = results[first], results[second], listed([first, second])
        causes = [found for found in findings if found.sides == [first, second] and found.check in _CHANGE_IDS]
        is_accepted = any(found.accepted or found.kind == "window" for found in causes)
        if np.array_equal(one.tokens.ids, other.tokens.ids) or (related and is_accepted):
            checklist.saw("same-ids", both)
        elif related:
            checklist.fail("same-ids", f"{both} differ.")
        elif is_accepted:
            checklist.excuse("same-ids", f"{both} are unrelated")
        else:
            checklist.fail("same-vocabulary", f"{both} are unrelated, so only their boundaries are compared.")


def headline(report: Report, subject: Subject) -> str:
    results = report.sides
    clauses = _comparison_clauses(report.text, results, pairs_of(results), report.divergences, subject)
    states = [result.template_fault or result.status for result in results]
    for state, words in (
        ("refusal", "refused this chat"),
        ("error", "hit a template error"),
        ("crashed", f"crashed on this {subject}"),
    ):
        if group := [index for index, result in enumerate(results) if states[index] == state and not result.has_tokens]:
            clauses.append(f"{listed(group) if len(results) > 1 else called(0, results)} {words}")
    return sentences(clauses and "; ".join(clauses) + ".")


def _bits(sides: list[int]) -> int:
    return sum(1 << side for side in sides)


def _comparison_clauses(
    text: str, results: list[SideResult], pairs: list[Pair], divergences: Divergences, subject: Subject
) -> list[str]:
    if not (ran := list(divergences.token_ranges)):
        return []
    ids = [result.tokens.ids for result in results]
    tokens = count(len(ids[ran[0]]), "token")
    if len(ran) == 1:
        return [f"{called(ran[0], results)} turns this {subject} into {tokens}"]
    differing = [pair for pair in pairs if not np.array_equal(ids[pair.first], ids[pair.second])]
    if not differing:
        return [f"{listed(ran)} agree: {f'the same {tokens}' if len(ids[ran[0]]) else 'no tokens'}"]

    clauses = []
    for first in sorted({pair.first for pair in pairs if pair.related}):
        family = [pair for pair in pairs if pair.related and pair.first == first]
        if mismatched := [pair.second for pair in family if pair in differing]:
            starts = divergences.starts[divergences.mismatched & _bits(mismatched) > 0]
            line, column = line_and_column(text.encode(), starts[:1])[0]
            where = f"{'first ' if len(starts) > 1 else ''}at line {line}, column {column}"
            where += " of the rendered text" if subject == "chat" else ""
            places = count(len(starts), "place")
            clauses.append(f"{listed([first, *mismatched])} should match but differ in {places}, {where}")
        else:
            clauses.append(f"{listed([first, *(pair.second for pair in family)])} agree")
    if unrelated := [pair.second for pair in differing if not pair.related]:
        splits = int(np.count_nonzero(divergences.members & _bits(unrelated)))
        cuts = f"a different split in {count(splits, 'place')}" if splits else "the same split but other ids"
        verb = "is" if len(unrelated) == 1 else "are"
        clauses.append(f"{listed(unrelated)} {verb} unrelated to {letter(ran[0])}, with {cuts}")
    return clauses
