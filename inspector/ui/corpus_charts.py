"""Charts of a scan."""

import plotly.graph_objects as go

from inspector.model.scan import ScanBody
from inspector.model.training import Training
from inspector.model.wording import listed
from inspector.ui.charts import WARM

_MOST_BARS = 10
_LAYOUT = {"height": 260, "margin": {"l": 0, "r": 10, "t": 10, "b": 0}}


def causes(scan: ScanBody) -> go.Figure:
    shown = scan.causes[:_MOST_BARS]
    counts = [each.estimate or each.documents for each in shown]
    labels = [
        f"{'about ' if each.estimate else 'at least ' if each.sampled else ''}{number:,}"
        for each, number in zip(shown, counts, strict=True)
    ]
    bars = go.Bar(x=counts, text=labels, orientation="h", width=0.5, marker_color=WARM, hoverinfo="skip")
    # By position, since two faults may share a code.
    names = {"tickvals": list(range(len(shown))), "ticktext": [f"{each.code} ({listed(each.sides)})" for each in shown]}
    rows = {"range": [max(len(shown), 3) - 0.5, -0.5], "zeroline": False, "showgrid": False}
    return go.Figure(bars, _LAYOUT | {"xaxis": {"title": "documents"}, "yaxis": names | rows})


def lengths(training: Training) -> go.Figure:
    bars = go.Bar(x=[f"≤ {length:,}" for length in training.lengths], y=[*training.lengths.values()], marker_color=WARM)
    axes = {"xaxis": {"type": "category", "title": "tokens"}, "yaxis": {"title": "rows"}}
    return go.Figure(bars.update(texttemplate="%{y:,}", hoverinfo="skip"), _LAYOUT | axes)
