"""A report as tables, for the page and for CSV. Anyone's text appears in quotes, so no cell reads as a formula."""

import csv
import io

import numpy as np
import pandas as pd

from inspector.model.findings import codes_in
from inspector.model.notation import KINDS
from inspector.model.report import Report, letter
from inspector.model.text import line_and_column, literal, visible
from inspector.model.tokens import FAULTS

_FINDING_COLUMNS = ["finding", "severity", "confidence", "count", "message", "fix", "witness"]


def token_table(report: Report, index: int) -> pd.DataFrame:
    tokens = report.sides[index].tokens
    ids = pd.Series(tokens.ids)
    divergence = report.divergences.of_tokens(index, len(tokens))

    def numbers(values: np.typing.NDArray[np.int64], absent: np.typing.NDArray[np.bool_]) -> pd.arrays.IntegerArray:
        return pd.arrays.IntegerArray(np.ascontiguousarray(values), absent)

    return pd.DataFrame(
        {
            "id": ids,
            "piece": ids.map({each: literal(entry.piece) for each, entry in tokens.entries.items()}),
            "bytes": ids.map({each: entry.data.hex(" ") for each, entry in tokens.entries.items()}),
            "kind": np.array(KINDS)[tokens.kinds],
            "start byte": numbers(tokens.starts, tokens.inserted),
            "end byte": numbers(tokens.ends, tokens.inserted),
            "exact": tokens.exact,
            "reported start character": numbers(tokens.claims[:, 0], tokens.claims[:, 0] < 0),
            "reported end character": numbers(tokens.claims[:, 1], tokens.claims[:, 0] < 0),
            "divergence": numbers(divergence + 1, divergence < 0),
            "fault": np.array([fault or "" for fault in FAULTS])[tokens.faults],
        }
    )


def divergence_table(report: Report, limit: int | None = None) -> pd.DataFrame:
    """A row for each side in each divergence."""
    found, data = report.divergences, report.text.encode()
    spans = np.column_stack([found.starts, found.ends])[:limit].tolist()
    places = line_and_column(data, found.starts[:limit]).tolist()
    texts = [literal(data[start:end].decode(errors="backslashreplace")) for start, end in spans]
    named = {bits: " ".join(codes_in(bits)) for bits in set(found.causes[:limit].tolist())}
    causes = [named[bits] for bits in found.causes[:limit].tolist()]
    rows = []
    for index, ranges in found.token_ranges.items():
        side = report.sides[index]
        pieces = {each: literal(entry.piece) for each, entry in side.tokens.entries.items()}
        ids, spec = side.tokens.ids.tolist(), literal(side.spec[:200])
        for number in np.flatnonzero(found.members[:limit] >> index & 1).tolist():
            here = ids[slice(*ranges[number])]
            written = " ".join(pieces[each] for each in here)
            place = (number + 1, *places[number], *spans[number], texts[number])
            should_match = bool(found.mismatched[number] >> index & 1)
            rows.append((*place, letter(index), spec, str(here), written, should_match, causes[number]))
    columns = ["divergence", "line", "column", "start byte", "end byte", "text"]
    columns += ["side", "spec", "ids", "pieces", "should match", "cause"]
    return pd.DataFrame(rows, columns=columns).sort_values(["divergence", "side"], ignore_index=True)


def write_csv(report: Report) -> str:
    """The divergences, each cause's finding beside its first. Then a row for each other finding, and error."""
    if (own := report.csv_rows()) is not None:
        written = io.StringIO()
        csv.writer(written, lineterminator="\n").writerows(own)
        return written.getvalue()
    table = divergence_table(report).astype(object)
    table.insert(table.columns.tolist().index("cause"), "error", None)  # programs may read the earlier columns by place
    table[_FINDING_COLUMNS] = None
    others = []
    for finding in (each for each in report.findings if each.severity != "info"):
        fix, witness = (text if text is None else literal(text) for text in (finding.fix, finding.witness))
        # A message starts with our own words, so it needs no quotes.
        cells = [
            finding.code,
            finding.severity,
            finding.confidence,
            finding.count,
            visible(finding.message),
            fix,
            witness,
        ]
        is_its = table["cause"].str.contains(finding.code, regex=False) & (table["side"] == letter(finding.sides[-1]))
        if len(rows := table.index[is_its.astype(bool) & table["finding"].isna()]):
            table.loc[rows[0], _FINDING_COLUMNS] = pd.Series(cells, _FINDING_COLUMNS, object)
        else:
            place = dict(zip(("start byte", "end byte"), finding.span or (), strict=False))
            others.append(
                {
                    "side": " ".join(map(letter, finding.sides)),
                    **place,
                    **dict(zip(_FINDING_COLUMNS, cells, strict=True)),
                }
            )
    for index, side in enumerate(report.sides):
        if side.error:
            others.append({"side": letter(index), "spec": literal(side.spec[:200]), "error": literal(side.error)})
    return pd.concat([table, pd.DataFrame(others, dtype=object)]).to_csv(index=False, lineterminator="\n")
