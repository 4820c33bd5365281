"""A finding's example: the comparison that shows it."""

from dataclasses import replace

import numpy as np

from inspector.model.findings import Finding
from inspector.model.report import Report
from inspector.model.settings import Witness
from inspector.model.wording import letter

_CONTEXT_BYTES, _MOST_TOKENS = 8, 10


def with_example(finding: Finding, example: Report) -> Finding:
    """The example's text becomes the finding's witness."""
    lanes = finding.lanes or lanes_at(finding, example)
    return replace(finding, shown_by=Witness(example.text, example.settings), example=example, lanes=lanes)


def lanes_at(finding: Finding, report: Report) -> dict[str, list[str]]:
    """Each of its sides' tokens around its place. They get their ids if the pieces alone are alike."""
    sides = [side for side in finding.sides if side < len(report.sides) and report.sides[side].has_tokens]
    if not finding.span or not sides:
        return {}
    edges, (start, end) = report.divergences.boundaries, finding.span
    start = min(start, edges[min(int(np.searchsorted(edges, start - _CONTEXT_BYTES)), len(edges) - 1)])
    end = max(end, edges[max(int(np.searchsorted(edges, end + _CONTEXT_BYTES, "right")) - 1, 0)])
    lanes: dict[str, list[tuple[str, int]]] = {}
    for side in sides:
        tokens = report.sides[side].tokens
        near = np.flatnonzero((tokens.starts >= start) & (tokens.ends <= end))[:_MOST_TOKENS].tolist()
        lanes[letter(side)] = [(tokens.label(at), int(tokens.ids[at])) for at in near]
    labels = {name: [label for label, _ in lane] for name, lane in lanes.items()}
    if len(lanes) > 1 and len({tuple(lane) for lane in labels.values()}) < len(
        {tuple(lane) for lane in lanes.values()}
    ):
        return {name: [f"{label} {token_id}" for label, token_id in lane] for name, lane in lanes.items()}
    return labels
