"""Turn a count's tally into its numbers, its ranking and its verdict."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from inspector.comparison.verdict import answer_loading
from inspector.model.checks import Checklist
from inspector.model.count import Count, CountBody, dollars, named
from inspector.model.findings import Finding
from inspector.model.report import Report, SideResult
from inspector.model.text import count, literal
from inspector.model.wording import joined, percent, sentences
from inspector.workflows.scan.sweep import Sweep
from inspector.workflows.scan.tally import Measure, Tally
from inspector.workflows.scan.verdict import data_read

_Usage = Counter[tuple[Measure, int, str | None]]  # the group None has the sums
_CHATS = "Chats count as each side's template renders them. A side that has none borrows the first one."


def summarize(
    report: Report,
    sweep: Sweep,
    measured: Sequence[int],
    padding: Sequence[int],
    by: str | None,
    prices: Mapping[int, float],
) -> Report[CountBody]:
    tally, results = sweep.tally, report.sides
    sides = [side for side, result in enumerate(results) if result.loaded and tally.documents]
    usage: _Usage = Counter()
    for (measure, side, group), number in tally.usage.items():
        usage[measure, side, group] = number
        usage[measure, side, None] += number
    by_cost = bool(sides) and all(side in prices for side in sides)

    def counts(group: str | None) -> list[Count]:
        return _ranked([_count(usage, side, group, side in measured, prices.get(side)) for side in sides], by_cost)

    body = CountBody(
        documents=tally.documents,
        bad_rows=tally.problems["bad-row"],
        partial=sweep.is_partial,
        error=sweep.error,
        files=sweep.files,
        columns=sweep.columns,
        by=by,
        prices=[prices.get(side) for side in range(len(results))],
        ranked_by_cost=by_cost,
        totals=counts(None),
        counts=[each for group in tally.groups for each in counts(group)],
        first_rows=sweep.journal.first["bad-row"],
    )
    answer_loading(checklist := Checklist(), results)
    sweep.answer(checklist)
    _answer_loss(checklist, body, results)
    answer = sentences(
        bool(sweep.stopped) and "Unfinished.",
        _winner(body, results),
        *(_unranked(total, results) for total in body.totals),
        *(f"{named(side, results)} has padding saved in its file, and that is counted too." for side in padding),
        report.settings.add_special and "Each text has its special tokens added.",
        bool(tally.chats) and _CHATS,
        bool(tally.documents and sweep.files) and f"It read {data_read(sweep.shards)}.",
    )
    findings = [_finding(total, tally, results) for total in body.totals if total.lost_bytes]
    return report.with_body(body).concluded(answer, checklist, findings)


def _count(usage: _Usage, side: int, group: str | None, is_measured: bool, price: float | None) -> Count:
    measures: tuple[Measure, ...] = ("documents", "bytes", "words", "tokens", "lost")
    documents, size, words, tokens, lost = (usage[measure, side, group] for measure in measures)
    return Count(
        group,
        side,
        documents,
        size,
        words,
        tokens,
        lost_bytes=lost if is_measured else None,
        tokens_per_word=_quotient(tokens, words),
        tokens_per_byte=_quotient(tokens, size),
        ratio=_quotient(tokens, usage["tokens", 0, group]),
        lost_share=_quotient(lost, size) if is_measured else None,
        cost=None if price is None else tokens * price / 1e6,
    )


def _quotient(number: int, by: int) -> float | None:
    return number / by if by else None


def _ranked(counts: list[Count], by_cost: bool) -> list[Count]:
    """A side that loses even one byte, or that might, is never the cheapest."""
    expense = attrgetter("cost" if by_cost else "tokens")
    whole = [each for each in counts if each.lost_bytes == 0 and len(counts) > 1]
    least = min(map(expense, whole), default=None)
    return [replace(each, is_cheapest=each in whole and expense(each) == least) for each in counts]


def _winner(body: CountBody, results: Sequence[SideResult]) -> str | None:
    if not body.totals:
        return None
    documents, best = count(body.documents, "document"), [each for each in body.totals if each.is_cheapest]
    if len(body.totals) == 1:
        return f"{named(body.totals[0].side, results)} turns {documents} into {_amount(body.totals[0])}."
    if not best:
        return f"No side is known to keep all the text of {documents}, so none is ranked."
    who, s = joined(named(each.side, results) for each in best), "s" if len(best) == 1 else ""
    amount = dollars(best[0].cost or 0) if body.ranked_by_cost else count(best[0].tokens, "token")
    whole = sum(each.lost_bytes == 0 for each in body.totals)
    if whole == 1:
        return f"Only {who} is known to keep all the text of {documents}. It needs {_amount(best[0])}."
    does = f"cost{s} the least" if body.ranked_by_cost else f"need{s} the fewest tokens"
    among = "" if whole == len(body.totals) else " of those that keep all the text"
    return f"{who} {does}{among}: {amount} for {documents}."


def _amount(total: Count) -> str:
    return count(total.tokens, "token") + ("" if total.cost is None else f", at {dollars(total.cost)}")


def _unranked(total: Count, results: Sequence[SideResult]) -> str | None:
    so = ", so it is not ranked" if len(results) > 1 else ""
    return None if total.lost_bytes == 0 else f"{_loss(total, results)}{so}."


def _loss(total: Count, results: Sequence[SideResult]) -> str:
    if total.lost_bytes is None:
        return f"{named(total.side, results)} shows only ids, which don't tell if it loses text"
    return f"{named(total.side, results)} loses {percent(total.lost_share or 0)} of the text"


def _answer_loss(checklist: Checklist, body: CountBody, results: Sequence[SideResult]) -> None:
    """A count is asked how much is lost, and any amount answers that."""
    for total in body.totals:
        if total.lost_bytes is None:
            checklist.excuse("keeps-text", _loss(total, results))
        else:
            checklist.saw(
                "keeps-text", _loss(total, results) if total.lost_bytes else f"{named(total.side, results)} loses none"
            )


def _finding(total: Count, tally: Tally, results: Sequence[SideResult]) -> Finding:
    place, facts = tally.first_loss[total.side]
    finding = facts.finding([total.side], "warning", count=tally.total("lossy documents", total.side), kind=facts.fate)
    lost = f"{named(total.side, results)} loses {total.lost_bytes:,} of {count(total.bytes, 'byte')}."
    return replace(finding, message=f"{lost} The first are at {literal(str(place))}. {facts.words([])[0]}", facts=None)
