"""What each tab below the lanes shows."""

import numpy as np
import pandas as pd
import streamlit as st

from inspector.formats.csv_report import divergence_records
from inspector.formats.script import write_script
from inspector.model.notation import KINDS
from inspector.model.report import Report, label
from inspector.model.text import Column, Mask, literal, shared_start
from inspector.model.tokens import TOKEN_FAULTS
from inspector.model.wording import letter
from inspector.ui import charts

_MOST_DIVERGENCES = 5_000
_MOST_CHARACTERS = 20_000  # in a block of code


def _chosen_side(report: Report, title: str = "Side") -> int:
    labels = {label(index, report.sides[index]): index for index in report.divergences.token_ranges}
    return labels[st.selectbox(title, list(labels), key="side", width=420)]


def show_divergences(report: Report) -> None:
    if not report.divergences:
        st.caption("There are none on this text.")
        return
    st.dataframe(pd.DataFrame(divergence_records(report, _MOST_DIVERGENCES)).drop(columns="spec"), hide_index=True)
    if len(report.divergences) > _MOST_DIVERGENCES:
        st.caption(f"The first {_MOST_DIVERGENCES:,} of {len(report.divergences):,}. The CSV export has them all.")


def show_tokens(report: Report) -> None:
    st.dataframe(token_table(report, _chosen_side(report)), placeholder="")


def token_table(report: Report, index: int) -> pd.DataFrame:
    tokens = report.sides[index].tokens
    ids, reported = pd.Series(tokens.ids), tokens.reported_or_none
    divergence = report.divergences.of_tokens(index, len(tokens))

    def numbers(values: Column, absent: Mask) -> pd.arrays.IntegerArray:
        return pd.arrays.IntegerArray(np.ascontiguousarray(values), absent)

    return pd.DataFrame(
        {
            "id": ids,
            "piece": ids.map({token_id: literal(entry.piece) for token_id, entry in tokens.entries.items()}),
            "bytes": ids.map({token_id: entry.data.hex(" ") for token_id, entry in tokens.entries.items()}),
            "kind": np.array(KINDS)[tokens.kinds],
            "start byte": numbers(tokens.starts, tokens.inserted),
            "end byte": numbers(tokens.ends, tokens.inserted),
            "exact": tokens.exact,
            "reported start character": numbers(reported[:, 0], reported[:, 0] < 0),
            "reported end character": numbers(reported[:, 1], reported[:, 0] < 0),
            "divergence": numbers(divergence + 1, divergence < 0),
            "fault": np.array([fault or "" for fault in TOKEN_FAULTS])[tokens.faults],
        }
    )


def show_special_tokens(report: Report) -> None:
    side = report.sides[_chosen_side(report)]
    rows = [(token.id, literal(token.piece), ", ".join(token.flags)) for token in side.special_tokens]
    if rows:
        st.dataframe(pd.DataFrame(rows, columns=["id", "piece", "flags"]), hide_index=True)
    else:
        st.caption("This side lists none.")


def show_decoded(report: Report) -> None:
    for index in report.divergences.token_ranges:
        decoded = report.sides[index].decoded
        if decoded is None:
            st.text(f"{label(index, report.sides[index])} has no decoder.")
            continue
        same = shared_start(decoded, report.text)
        outcome = "gives the text back" if decoded == report.text else f"departs from the text at character {same:,}"
        st.text(f"{label(index, report.sides[index])} {outcome}.")
        start = max(same - 100, 0) if same >= _MOST_CHARACTERS and decoded != report.text else 0
        st.code(literal(decoded[start : start + _MOST_CHARACTERS]), language=None, wrap_lines=True)
        if len(decoded) > _MOST_CHARACTERS:
            st.caption(f"{_MOST_CHARACTERS:,} characters from {start:,} on. The JSON export has it all.")


def show_ids(report: Report) -> None:
    for index in report.divergences.token_ranges:
        ids = str(report.sides[index].ids)
        st.text(label(index, report.sides[index]))
        if len(ids) <= 10 * _MOST_CHARACTERS:
            st.code(ids, language=None, wrap_lines=True, height=150 if len(ids) > 1000 else "content")
        else:
            st.download_button(
                "Download the ids", ids, f"ids-{letter(index)}.json", key=f"ids{index}", on_click="ignore"
            )


def show_script(report: Report) -> None:
    script = write_script(report)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.download_button("Download the script", script, "repro.py", "text/x-python", on_click="ignore")
        st.caption("It needs only the tokenizers' own libraries, so a maintainer can run it as it is.")
    if len(script) <= _MOST_CHARACTERS:
        st.code(script, language="python", wrap_lines=True)
    else:
        st.caption("It is too long to show here. Shrink a finding for a short one.")


def show_charts(report: Report) -> None:
    counts, offsets = st.columns(2, gap="large")
    with counts:
        st.text("Token counts")
        st.plotly_chart(charts.token_counts(report), config={"displayModeBar": False})
    with offsets:
        index = _chosen_side(report, "Reported against true offsets")
        if report.sides[index].tokens.reported is None:
            st.caption("This side reports no offsets.")
        else:
            st.plotly_chart(charts.offsets(report, index), config={"displaylogo": False})
            st.caption("Some libraries leave a token's leading space out of its offset by design.")


IN_ORDER = [show_divergences, show_tokens, show_special_tokens, show_decoded, show_ids, show_charts, show_script]
