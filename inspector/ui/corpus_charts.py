"""Charts of a scan."""

import plotly.graph_objects as go

from inspector.model.report import Report
from inspector.model.scan import ScanBody
from inspector.model.wording import listed
from inspector.ui.charts import CALM, WARM, side_label

_MOST_BARS = 10
_SIDE_COLOURS = [CALM, WARM, "#2fa57f", "#b36ae2", "#d9558a", "#8a8f9c"]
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


def efficiency(report: Report[ScanBody]) -> go.Figure:
    legend = {"showlegend": True, "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"}}
    figure = go.Figure(layout=_LAYOUT | legend | {"colorway": _SIDE_COLOURS, "yaxis": {"title": "bytes per token"}})
    for total in report.body.totals:
        rows = [each for each in report.body.scripts if each.side == total.side][:_MOST_BARS]
        name = report.sides[total.side].name if total.side < len(report.sides) else "ids"
        figure.add_bar(
            x=[each.script for each in rows],
            y=[each.bytes_per_token for each in rows],
            customdata=[(each.documents, each.tokens, each.unknown) for each in rows],
            name=side_label(total.side, name),
            hovertemplate="%{y} bytes per token<br>%{customdata[1]:,} tokens in %{customdata[0]:,} documents<br>"
            "%{customdata[2]:,} unknown",
        )
    return figure
