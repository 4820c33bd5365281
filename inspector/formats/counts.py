"""A count's tables and its chart. Wherever a side's numbers stand, so does any text that it loses."""

from collections import defaultdict
from typing import NamedTuple

from jinja2 import Environment

from inspector.formats.table import BAR, Cell, Table, name_cell
from inspector.model.count import Count, CountBody, dollars, named
from inspector.model.report import Report
from inspector.model.text import literal
from inspector.model.wording import joined, letter, percent
from inspector.web import asset

BRIEF_GROUPS, MOST_GROUPS = 30, 200
_CHARTED_GROUPS = 24
_LONGEST_GROUP = 60


class _Bar(NamedTuple):
    side: int
    name: str
    share: float  # of the longest bar
    value: str
    warning: str | None


def count_tables(report: Report, body: CountBody, most_groups: int = MOST_GROUPS) -> list[Table]:
    """The totals, then the groups if there are several, then the rows that were not counted."""
    prices = [f"{dollars(price)} on {letter(side)}" for side, price in enumerate(body.prices) if price is not None]
    costs, priced = (["cost"], f", where a million tokens cost {joined(prices)}") if prices else ([], "")
    columns = ["tokenizer", "tokens", "per word", "per byte", "ratio to A", "text lost", *costs, "rank"]

    def cells(each: Count) -> list[Cell]:
        quotients = each.tokens_per_word, each.tokens_per_byte, each.ratio
        return [
            name_cell(named(each.side, report.sides)),
            each.tokens,
            *(None if value is None else round(value, 3) for value in quotients),
            "unknown" if each.lost_bytes is None else percent(each.lost_share or 0) if each.lost_bytes else "none",
            *([None if each.cost is None else dollars(each.cost)] if costs else []),
            rank(each, body),
        ]

    groups, which = _largest(body, most_groups)
    rows = [[_label(group), *cells(each)] for group, counts in groups.items() for each in counts]
    bad: list[list[Cell]] = [[literal(str(row.place)), literal(row.detail)] for row in body.first_rows]
    first = f": the first {len(bad)} of {body.bad_rows:,}" if len(bad) < body.bad_rows else ""
    tables = [
        Table(f"Totals{priced}", columns, list(map(cells, body.totals))),
        Table("What was not counted", ["error"], [[literal(body.error)]] if body.error else []),
        Table(f"By group{which}", [_grouping(body), *columns], rows if len(groups) > 1 or body.by else []),
        Table(f"Bad rows{first}", ["row", "reason"], bad),
    ]
    return [table for table in tables if table.rows]


def rank(each: Count, body: CountBody) -> str | None:
    if each.is_cheapest:
        return "cheapest" if body.ranked_by_cost else "fewest tokens"
    return "not ranked" if each.lost_bytes != 0 and len(body.totals) > 1 else None


def chart_html(report: Report, body: CountBody) -> str:
    """Plain HTML, which the page and the exported file share."""
    title, groups = _chart(report, body)
    template = Environment(autoescape=True).from_string(asset("count-chart.html"))
    return template.render(title=title, groups=groups, letter=letter) if groups else ""


def chart_tables(report: Report, body: CountBody) -> list[Table]:
    """The same chart in characters."""
    title, groups = _chart(report, body)
    rows: list[list[Cell]] = [
        [
            None if number else label,
            bar.name,
            bar.value,
            f"{('░' if bar.warning else '█') * round(BAR * bar.share)} {bar.warning or ''}",
        ]
        for label, bars in groups
        for number, bar in enumerate(bars)
    ]
    return [Table(title, [_grouping(body), "tokenizer", "per byte", "chart"], rows)] if rows else []


def _chart(report: Report, body: CountBody) -> tuple[str, list[tuple[str, list[_Bar]]]]:
    """Tokens per byte, since groups may differ in size a thousandfold."""
    groups, which = _largest(body, _CHARTED_GROUPS)
    longest = max((each.tokens_per_byte or 0 for counts in groups.values() for each in counts), default=0) or 1

    def bar(each: Count) -> _Bar:
        value, warning = each.tokens_per_byte or 0, "may lose text" if each.lost_bytes is None else None
        warning = f"loses {percent(each.lost_share or 0)}" if each.lost_bytes else warning
        return _Bar(each.side, named(each.side, report.sides), value / longest, f"{value:.3f}", warning)

    bars = [(_label(group), list(map(bar, counts))) for group, counts in groups.items()]
    return f"Tokens per byte{which}", bars


def _largest(body: CountBody, most: int) -> tuple[dict[str, list[Count]], str]:
    """The groups to show, in the corpus's order, and words that say so if they are not all."""
    groups: dict[str, list[Count]] = defaultdict(list)
    for each in body.counts:
        groups[each.group or ""].append(each)
    shown = set(sorted(groups, key=lambda group: -groups[group][0].bytes)[:most])
    which = f": the largest {most} of {len(groups):,}. The CSV export has them all" if len(groups) > most else ""
    return {group: counts for group, counts in groups.items() if group in shown}, which


def _grouping(body: CountBody) -> str:
    return "group" if body.by or not body.files else "file"


def _label(group: str) -> str:
    """A long one loses its middle, since paths differ at their ends."""
    half = _LONGEST_GROUP // 2
    return name_cell(group if len(group) <= _LONGEST_GROUP else f"{group[:half]}…{group[-half:]}") or "(no value)"
