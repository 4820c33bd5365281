"""From a tally and its causes to the report, with its verdict."""

from collections.abc import Callable
from dataclasses import replace

from inspector.analysis.corpus.causes import Cause, Examined, Examiner
from inspector.analysis.corpus.crew import Roster
from inspector.analysis.corpus.report import CauseCount, Example, Usage
from inspector.analysis.corpus.tally import Kept, Measure, Tally
from inspector.analysis.verdict import listed
from inspector.model.findings import Finding
from inspector.model.limits import MAX_TEXT_CHARACTERS
from inspector.model.report import Case, Report, Side, letter
from inspector.model.text import count

_MEASURES: tuple[Measure, ...] = ("documents", "bytes", "tokens", "unknown")


def verdict(tally: Tally, roster: Roster, sides: list[Side]) -> str:
    documents, clauses = count(tally.documents, "document"), []
    pairs = roster.pairs(roster.families) if tally.documents else []
    for head in sorted({pair.first for pair in pairs if pair.related}):
        family = [pair.second for pair in pairs if pair.related and pair.first == head]
        same = [
            side for side in (head, *family) if tally.total("documents", side) and not tally.faults["mismatch", side]
        ]
        if len(same) > 1:
            has_crashed = any(tally.faults["crash", side] for side in same)
            clauses.append(f"{listed(same)} agree on {'the rest' if has_crashed else documents}")
        for side in family:
            if differing := tally.faults["mismatch", side]:
                share = _percent(differing / tally.documents)
                clauses.append(
                    f"{listed([head, side])} should match but differ on {differing:,} of {documents} ({share})"
                )
    for first, second, related in pairs:
        if not related:
            ours, theirs = (count(tally.total("tokens", side), "token") for side in (second, first))
            clauses.append(
                f"{letter(second)} is unrelated to {letter(first)}, with {ours} to its {theirs} in {documents}"
            )
    if tally.documents and not pairs:
        side = min(roster.families)
        clauses.append(f"{letter(side)} turns {documents} into {count(tally.total('tokens', side), 'token')}")
    crashes = [
        f"{letter(side)} crashed on {number:,} of {documents}"
        for (problem, side), number in sorted(tally.faults.items())
        if problem == "crash"
    ]
    clauses = crashes + clauses
    if unjoined := tally.problems["join-boundary"]:
        clauses.append(f"prompt and completion don't join up in {count(unjoined, 'document')}")
    if bad := tally.problems["bad-row"]:
        clauses.append(f"{count(bad, 'row')} could not be read")
    if failed := [index for index, side in enumerate(sides) if side.status in ("failed", "held")]:
        clauses.append(f"{listed(failed)} could not run")
    return "; ".join(clauses + ["no document was scanned"] * (not tally.documents)) + "."


def _percent(share: float) -> str:
    """Never rounded to none or all."""
    return "under 0.1%" if share < 0.001 else "over 99.9%" if 0.999 < share < 1 else f"{share:.1%}".replace(".0", "")


def usage(tally: Tally, roster: Roster) -> tuple[list[Usage], list[Usage]]:
    """Each side's totals, and the same by script, the largest first."""

    def row(side: int, script: str | None) -> Usage:
        documents, size, tokens, unknown = (
            tally.usage[measure, side, script] if script else tally.total(measure, side) for measure in _MEASURES
        )
        return Usage(side, script, documents, size, tokens, unknown, round(size / tokens, 3) if tokens else None)

    sides = sorted(roster.families)
    scripts = sorted({key[2] for key in tally.usage}, key=lambda each: (-tally.usage["bytes", sides[0], each], each))
    return [row(side, None) for side in sides], [row(side, script) for script in scripts for side in sides]


def cause_counts(causes: list[Cause], mismatches: int, drawn: int, *, sampled: bool) -> list[CauseCount]:
    def row(cause: Cause) -> CauseCount:
        finding, is_sampled = cause.finding, sampled and cause.drawn is not None
        estimate = round(cause.drawn / drawn * mismatches) if is_sampled and cause.drawn else None
        place = cause.example.document.place
        return CauseCount(finding.code, finding.sides, finding.count, estimate, is_sampled, finding.witness, place)

    return [row(cause) for cause in causes if cause.finding.code != "loader-override"]


def finding_of(cause: Cause, sample: int | None, write_link: Callable[[Report], str | None]) -> Finding:
    """With its link, and without its span, which is not in the report's text."""
    finding = replace(cause.finding, span=None)
    if sample and cause.drawn is not None and finding.code != "loader-override":
        finding = replace(finding, message=f"{finding.message} Its count is from a sample of {sample} mismatches.")
    return replace(finding, link=write_link(cause.report)) if cause.report and finding.witness is not None else finding


def unrelated(roster: Roster) -> list[Finding]:
    return [
        Finding(
            "different-vocabulary",
            "info",
            "observed",
            [first, second],
            f"{listed([first, second])} have different vocabularies, so their token counts are compared.",
            "If they should match all the same, say so with --related or the page's Always compare ids.",
        )
        for first, second, related in roster.pairs(roster.families)
        if not related
    ]


def examples(examined: list[Examined], tally: Tally, examiner: Examiner, specs: list[str]) -> list[Example]:
    def example(kept: Kept, codes: list[str]) -> Example:
        document = kept.document
        case = Case(document.text, [*specs, *filter(None, [document.ids_spec])], examiner.settings_for(document))
        return Example(document.place, list(dict.fromkeys(codes)), document.opening, case)

    found = [example(each.kept, [finding.code for finding in each.findings]) for each in examined]
    found += [example(sample.kept[0], [problem]) for (problem, _), sample in sorted(tally.shortest.items())]
    return sorted((each for each in found if len(each.case.text) <= MAX_TEXT_CHARACTERS), key=lambda each: each.place)
