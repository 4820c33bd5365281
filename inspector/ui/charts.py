"""Charts of a report, and the look that all charts share."""

import html

import numpy as np
import plotly.graph_objects as go

from inspector.model.report import Report
from inspector.model.text import to_characters, visible
from inspector.model.wording import letter

CALM, WARM = "#5b8def", "#f27a1a"
NO_TOOLBAR = {"displayModeBar": False}

_MOST_POINTS = 3_000
_LAYOUT = {"height": 300, "margin": {"l": 0, "r": 10, "t": 30, "b": 0}}


def side_label(index: int, name: str) -> str:
    """Escaped, since Plotly reads tags in labels."""
    return f"{letter(index)}  {html.escape(visible(name[:28]), quote=False)}"


def token_counts(report: Report) -> go.Figure:
    sides = {index: side for index, side in enumerate(report.sides) if side.has_tokens}
    names = [side_label(index, side.name) for index, side in sides.items()]
    counts = [len(side.tokens) for side in sides.values()]
    lossy = [index in report.lossy_sides for index in sides]
    labels = [f"{number:,}{', but loses text' if loses else ''}" for number, loses in zip(counts, lossy, strict=True)]
    colours = [WARM if loses else CALM for loses in lossy]
    bars = go.Bar(x=counts, y=names, text=labels, orientation="h", marker_color=colours, hoverinfo="skip")
    return go.Figure(bars, _LAYOUT | {"xaxis": {"title": "tokens"}, "yaxis": {"autorange": "reversed"}})


def offsets(report: Report, index: int) -> go.Figure:
    """Each edge that the library reports, against the true one. Right offsets lie on the diagonal."""
    tokens = report.sides[index].tokens
    claimed = ~tokens.inserted & (tokens.reported_or_none[:, 0] >= 0)
    true = to_characters(report.text.encode(), tokens.starts, tokens.ends)[claimed].ravel()
    reported, numbers = tokens.reported_or_none[claimed].ravel(), np.repeat(np.flatnonzero(claimed), 2)
    axes = {"xaxis": {"title": "true offset, in characters"}, "yaxis": {"title": "reported offset"}}
    figure = go.Figure(layout=_LAYOUT | axes | {"legend": {"orientation": "h", "y": 1.15}, "showlegend": True})
    for name, chosen, marker in (
        ("edges match", np.flatnonzero(true == reported), {"color": CALM, "size": 6}),
        ("edges differ", np.flatnonzero(true != reported), {"color": WARM, "size": 9, "symbol": "x"}),
    ):
        shown = chosen[:: len(chosen) // _MOST_POINTS + 1]
        figure.add_scatter(
            x=true[shown],
            y=reported[shown],
            customdata=numbers[shown],
            name=f"{len(chosen):,} {name}" + (" (a sample is drawn)" if len(shown) < len(chosen) else ""),
            mode="markers",
            marker=marker,
            hovertemplate="token %{customdata}: true %{x}, reported %{y}<extra></extra>",
        )
    return figure
