"""The tables that a report's body adds. The page and every export show the same ones."""

from collections.abc import Sequence
from typing import get_args

from inspector.formats.counts import BRIEF_GROUPS, count_tables
from inspector.formats.table import BAR, Cell, Table
from inspector.model.audit import AuditBody, Coverage, Outcome, ShapeOutcome
from inspector.model.bisect import BisectBody
from inspector.model.chat_report import ChatBody
from inspector.model.count import CountBody
from inspector.model.report import Report
from inspector.model.roles import RoleRow
from inspector.model.scan import CauseCount, Problem, ScanBody, Usage
from inspector.model.text import count, literal, visible
from inspector.model.training import Training
from inspector.model.wording import clipped, letter, listed, token_names

_BRIEF_ROWS, _BRIEF_SHAPES = 3, 4
_MOST_MESSAGES = 60
_LONGEST_CELL = 60
_USAGE_COLUMNS = ["side", "documents", "bytes", "tokens", "bytes per token", "unknown tokens", "note"]
_PROBLEM_TITLES: dict[Problem, str] = {
    "mismatch": "Mismatching documents",
    "join-boundary": "Prompts and completions that don't join up",
    "loss-mask": "Rows with wrong labels",
    "loses-end": "Rows that truncation would spoil",
    "crash": "Rows that got no ids",
    "bad-row": "Bad rows",
}


def tables_of(report: Report) -> list[Table]:
    tables = []
    match report.body:
        case AuditBody() as audit:
            differences: list[list[Cell]] = [
                [", ".join(map(letter, each.sides)), each.message] for each in audit.differences
            ]
            tables = [
                _shapes_table(report, audit.shapes, is_brief=False),
                roles_table(audit.roles),
                Table("Differences in the definitions", ["sides", "difference"], differences),
                Table("Covered", ["what", "texts", "state"], list(map(_coverage_row, audit.coverage))),
                Table("Not covered", ["what"], [[gap] for gap in audit.not_covered]),
            ]
        case ScanBody() as scan:
            # With one writing system, the table by script would only repeat the totals.
            scripts = scan.scripts if len(scan.scripts) > len(scan.totals) else []
            tables = [
                Table("What was not scanned", ["error"], [[literal(scan.error)]] if scan.error else []),
                causes_table(scan),
                *training_tables(scan.training),
                Table("Tokens", _USAGE_COLUMNS, [_usage_row(usage) for usage in scan.totals if usage.documents]),
                Table(
                    "By each document's main script",
                    ["script", *_USAGE_COLUMNS],
                    [[usage.script, *_usage_row(usage)] for usage in scripts],
                ),
                *(problem_table(scan, problem) for problem in _PROBLEM_TITLES),
            ]
        case CountBody() as counted:
            tables = count_tables(report, counted)
        case BisectBody() as bisection:
            trials: list[list[Cell]] = [
                [trial.version, trial.outcome, trial.reason and clipped(trial.reason, 300)]
                for trial in bisection.trials
            ]
            tables = [Table("Releases", ["release", "result", "why it was skipped"], trials)]
        case ChatBody() as body:
            tables = [_messages_table(report), roles_table(body.roles)]
    return [table for table in tables if table.rows]


def brief_tables(report: Report) -> list[Table]:
    """Those that a short report can't do without."""
    if isinstance(scan := report.body, ScanBody):
        has_counts_to_compare = not any(side.related for side in report.sides) and any(
            each.tokens for each in scan.totals
        )
        tables = [
            causes_table(scan) if scan.sampled else None,
            *(
                training_tables(scan.training)
                if scan.training and (scan.training.rows or scan.training.max_length)
                else ()
            ),
            Table("Tokens", _USAGE_COLUMNS, list(map(_usage_row, scan.totals))) if has_counts_to_compare else None,
            *(problem_table(scan, problem, _BRIEF_ROWS) for problem in _PROBLEM_TITLES),
        ]
        return [table for table in tables if table and table.rows]
    if isinstance(report.body, CountBody):
        return count_tables(report, report.body, BRIEF_GROUPS)
    if isinstance(audit := report.body, AuditBody) and len(report.sides) == 1 and audit.shapes:
        return [_shapes_table(report, audit.shapes, is_brief=True)]
    return tables_of(report) if isinstance(report.body, BisectBody) else []


def _shapes_table(report: Report, outcomes: Sequence[ShapeOutcome], *, is_brief: bool) -> Table:
    """A row for each shape, or in brief for each outcome."""
    if is_brief:
        groups = {name: [each.shape for each in outcomes if each.outcome == name] for name in get_args(Outcome)}
        rows: list[list[Cell]] = [
            [name, len(shapes), visible(", ".join(shapes[:_BRIEF_SHAPES])) + ", …" * (len(shapes) > _BRIEF_SHAPES)]
            for name, shapes in groups.items()
            if shapes
        ]
        return Table("Shapes of chat", ["outcome", "shapes", "which"], rows)
    sides = sorted({each.side for each in outcomes})
    found = {(each.shape, each.side): each.outcome for each in outcomes}
    names = dict.fromkeys(each.shape for each in sorted(outcomes, key=lambda each: each.outcome == "kept"))
    rows = [[visible(name), *(found.get((name, side)) for side in sides)] for name in names]
    return Table("Shapes of chat", ["shape", *(map(letter, sides) if len(report.sides) > 1 else ["outcome"])], rows)


def training_tables(training: Training | None) -> list[Table]:
    if not training:
        return []
    roles: list[list[Cell]] = [
        [each.role, each.tokens, each.trained, f"{each.trained / each.tokens:.0%}"] for each in training.roles
    ]
    most = max(training.lengths.values())
    lengths: list[list[Cell]] = [
        [length, rows, "█" * -(-BAR * rows // most)] for length, rows in training.lengths.items()
    ]
    cut = f": {count(training.cut, 'row')} would be cut at {training.max_length:,}" if training.max_length else ""
    return [
        Table("Trained tokens, with each turn's header", ["role", "tokens", "trained", "share"], roles),
        Table(f"Lengths{cut}", ["tokens, at most", "rows", "chart"], lengths),
    ]


def checks_table(report: Report) -> Table:
    rows: list[list[Cell]] = [
        [each.question.title, each.state.replace("-", " "), visible(each.detail)] for each in report.checks
    ]
    return Table("Checks", ["check", "result", "detail"], rows)


def roles_table(rows: Sequence[RoleRow]) -> Table:
    """Sources that agree share a row."""
    sources: dict[tuple[int, str, str], list[str]] = {}
    for row in rows:
        sources.setdefault((row.side, row.role, token_names(row.tokens)), []).append(row.source)
    cells: list[list[Cell]] = [
        [letter(side), role, tokens, "; ".join(names)] for (side, role, tokens), names in sources.items()
    ]
    return Table("Special roles", ["side", "role", "token", "according to"], cells)


def _coverage_row(part: Coverage) -> list[Cell]:
    return [
        part.what,
        part.texts,
        ("all" if part.texts else "not needed") if part.done else "in part" if part.texts else "not reached",
    ]


def _messages_table(report: Report) -> Table:
    rows: list[list[Cell]] = []
    for index, side in enumerate(report.sides):
        for turn in side.turns:
            first, last = turn.tokens
            masked = None if side.assistant_mask is None else sum(side.assistant_mask[first:last])
            rows.append([turn.message + 1, _excerpt(turn.role), letter(index), first, last - first, masked])
    rows.sort(key=lambda row: row[0] or 0)
    title = f"Messages (the first {_MOST_MESSAGES} of {len(rows):,} rows)" if len(rows) > _MOST_MESSAGES else "Messages"
    columns = ["message", "role", "side", "first token", "tokens", "in the assistant mask"]
    return Table(title, columns, rows[:_MOST_MESSAGES])


def causes_table(scan: ScanBody) -> Table:
    rows: list[list[Cell]] = [
        [cause.code, listed(cause.sides), *_counts(cause, scan), _excerpt(cause.example), literal(str(cause.place))]
        for cause in scan.causes
    ]
    if not scan.sampled:
        return Table("Causes", ["cause", "sides", "documents", "example", "from"], rows)
    title = f"Causes, from a sample of {scan.examined:,} mismatching documents"
    return Table(title, ["cause", "sides", "documents", "in all", "example", "from"], rows)


def _counts(cause: CauseCount, scan: ScanBody) -> list[Cell]:
    if cause.sampled:
        return [f"{cause.documents:,} of the sample", "rare" if cause.estimate is None else f"about {cause.estimate:,}"]
    return [cause.documents, cause.documents] if scan.sampled else [cause.documents]


def problem_table(scan: ScanBody, problem: Problem, most: int | None = None) -> Table:
    title, rows = _PROBLEM_TITLES[problem], [row for row in scan.first_rows if row.problem == problem][:most]
    if len(rows) < (total := scan.row_counts.get(problem, 0)):
        title += f": the first {len(rows)} of {total:,}. The CSV export has them all"
    if problem == "bad-row":
        return Table(title, ["row", "reason"], [[literal(str(row.place)), literal(row.detail)] for row in rows])
    column, shown = ("error", literal) if problem in ("crash", "loss-mask", "loses-end") else ("begins", _excerpt)
    cells: list[list[Cell]] = [[literal(str(row.place)), listed(row.sides), shown(row.detail)] for row in rows]
    return Table(title, ["row", "sides", column], cells)


def _usage_row(usage: Usage) -> list[Cell]:
    numbers = usage.documents, usage.bytes, usage.tokens, usage.bytes_per_token, usage.unknown
    return [letter(usage.side), *numbers, "loses text" if usage.unknown else None]


def _excerpt(text: str | None) -> str | None:
    return None if text is None else literal(clipped(text, _LONGEST_CELL))
