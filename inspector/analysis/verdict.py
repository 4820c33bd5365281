"""Put sides together into a report, with its findings and its one-sentence verdict."""

import numpy as np

from inspector.analysis.alignment import Pair, align
from inspector.analysis.wording import joined
from inspector.model.findings import Finding
from inspector.model.report import Replay, Report, Settings, Side, letter
from inspector.model.text import count, line_and_column
from inspector.model.tokens import Divergences

_WITHOUT_TOKENS = {
    "crashed": "crashed on this text",
    "failed": "could not run",
    "held": "won't run until you allow it",
    "pending": "will follow",
}


def assemble(text: str, settings: Settings, sides: list[Side], replay: Replay | None = None) -> Report:
    ran = {index: side.tokens for index, side in enumerate(sides) if side.has_tokens}
    pairs = pairs_of(sides)
    divergences = align(len(text.encode()), ran, pairs)
    clauses = _comparison_clauses(text, sides, list(ran), pairs, divergences)
    for status, words in _WITHOUT_TOKENS.items():
        if group := [index for index, side in enumerate(sides) if side.status == status and index not in ran]:
            clauses.append(f"{listed(group)} {words}")
    verdict = "; ".join(clauses) + "." if clauses else "Add a tokenizer to begin."
    return Report(text, settings, verdict, sides, divergences, _findings(sides, pairs), replay)


def listed(sides: list[int]) -> str:
    return joined(map(letter, sides))


def _bits(sides: list[int]) -> int:
    return sum(1 << side for side in sides)


def pairs_of(sides: list[Side]) -> list[Pair]:
    """Each side against the reference, and against the first of its own family where that is another."""
    pairs, ran = [], [index for index, side in enumerate(sides) if side.has_tokens]
    for index in ran[1:]:
        kin = min((other for other in sides[index].related if other in ran and other < index), default=None)
        pairs.append(Pair(ran[0], index, kin == ran[0]))
        if kin is not None and kin != ran[0]:
            pairs.append(Pair(kin, index, True))
    return pairs


def _comparison_clauses(
    text: str, sides: list[Side], ran: list[int], pairs: list[Pair], divergences: Divergences
) -> list[str]:
    if not ran:
        return []
    tokens = count(len(sides[ran[0]].tokens), "token")
    if len(ran) == 1:
        return [f"{letter(ran[0])} turns this text into {tokens}"]
    ids = [side.tokens.ids for side in sides]
    differing = [pair for pair in pairs if not np.array_equal(ids[pair.first], ids[pair.second])]
    if not differing:
        return [f"{listed(ran)} agree: {f'the same {tokens}' if len(ids[ran[0]]) else 'no tokens'}"]

    clauses = []
    for head in sorted({pair.first for pair in pairs if pair.related}):
        family = [pair for pair in pairs if pair.related and pair.first == head]
        if strays := [pair.second for pair in family if pair in differing]:
            starts = divergences.starts[divergences.mismatched & _bits(strays) > 0]
            line, column = line_and_column(text.encode(), starts[:1])[0]
            where = f"{count(len(starts), 'place')}, {'first ' * (len(starts) > 1)}at line {line}, column {column}"
            clauses.append(f"{listed([head, *strays])} should match but differ in {where}")
        else:
            clauses.append(f"{listed([head, *(pair.second for pair in family)])} agree")
    if unrelated := [pair.second for pair in differing if not pair.related]:
        places = int(np.count_nonzero(divergences.members & _bits(unrelated)))
        cuts = f"a different split in {count(places, 'place')}" if places else "the same split but other ids"
        verb = "is" if len(unrelated) == 1 else "are"
        clauses.append(f"{listed(unrelated)} {verb} unrelated to {letter(ran[0])}, with {cuts}")
    return clauses


def _findings(sides: list[Side], pairs: list[Pair]) -> list[Finding]:
    all_alike = len(sides) > 1 and len({(side.status, side.error) for side in sides}) == 1
    crashes = [
        Finding(
            "crash",
            "warning" if all_alike else "error",
            "observed",
            [index],
            f"{letter(index)} crashed on this text. {side.error}",
            "Shrink the text to find what does it, keep such text from this tokenizer, and tell its authors.",
        )
        for index, side in enumerate(sides)
        if side.status == "crashed"
    ]
    return crashes + [
        Finding(
            "different-vocabulary",
            "info",
            "observed",
            [first, second],
            f"{listed([first, second])} have different vocabularies, so only their boundaries are compared.",
            "If they should match all the same, say so with --related or the page's Always compare ids.",
        )
        for first, second, related in pairs
        if not related
    ]
