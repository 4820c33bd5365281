"""Put the sides' results together into a report, with its one-sentence verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from inspector.comparison.alignment import align
from inspector.comparison.relatedness import Pair, pairs_of, unrelated_findings
from inspector.model.findings import Facts, Finding, Severity, Words
from inspector.model.report import Body, Replay, Report, Settings, SideResult
from inspector.model.text import count, line_and_column
from inspector.model.tokens import Divergences
from inspector.model.wording import letter, listed

Subject = Literal["text", "chat", "document"]  # what the sides were given


@dataclass(frozen=True)
class Crash(Facts):
    code = "crash"
    error: str | None
    timed_out: bool
    subject: Subject = "text"
    is_in_template: bool = False

    def words(self, sides: Sequence[int]) -> Words:
        if self.is_in_template:
            return f"{listed(sides)} has no text for this chat. {self.error}", "Correct that line of the template."
        if self.subject == "chat":
            fix = "Check the messages against what the template expects, or supply another template."
            return f"{listed(sides)} has no text for this chat. {self.error}", fix
        return (
            f"{listed(sides)} crashed on this {self.subject}. {self.error}",
            "Shrink the text to find what does it, keep such text from this tokenizer, and tell its authors.",
        )


@dataclass(frozen=True)
class Refusal(Facts):
    code = "template-refused"
    error: str | None

    def words(self, sides: Sequence[int]) -> Words:
        return (
            f"The template of {listed(sides)} rejects this chat on purpose. {self.error}",
            "Give the messages the roles and the order that this model was trained on.",
        )


def assemble(
    text: str, settings: Settings, results: list[SideResult], replay: Replay | None = None, subject: Subject = "text"
) -> Report:
    tokens = {index: result.tokens for index, result in enumerate(results) if result.has_tokens}
    pairs = pairs_of(results)
    divergences = align(len(text.encode()), tokens, pairs)
    clauses = _comparison_clauses(text, results, pairs, divergences, subject)
    states = [result.template_fault or result.status for result in results]
    for state, words in (
        ("refusal", "refused this chat"),
        ("error", "hit a template error"),
        ("crashed", f"crashed on this {subject}"),
        ("failed", "could not run"),
        ("held", "won't run until you allow it"),
        ("pending", "will follow"),
    ):
        if group := [index for index in range(len(results)) if states[index] == state and index not in tokens]:
            clauses.append(f"{listed(group)} {words}")
    verdict = "; ".join(clauses) + "." if clauses else "Add a tokenizer to begin."
    findings = _crashes(results, subject) + unrelated_findings(pairs)
    return Report(text, settings, verdict, results, divergences, findings, Body(), replay)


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
        return [f"{letter(ran[0])} turns this {subject} into {tokens}"]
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


def _crashes(results: list[SideResult], subject: Subject) -> list[Finding]:
    all_alike = len(results) > 1 and len({(result.status, result.error) for result in results}) == 1
    findings = []
    for index, result in enumerate(results):
        if result.template_fault == "refusal":
            findings.append(Refusal(result.error).finding([index]))
        elif result.status == "crashed":
            # In a chat, a side that has its text crashed in the tokenizer, and not in the template.
            is_in_template = bool(result.template_fault)
            facts = Crash(result.error, result.timed_out, subject if result.text is None else "text", is_in_template)
            severity: Severity = "warning" if all_alike and not is_in_template else "error"
            findings.append(facts.finding([index], severity, kind="template" if is_in_template else ""))
    return findings
