"""The tab that sets a vocabulary against its own files, and against another: a summary, a map and tables."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from inspector.comparison.relatedness import vocabularies_related
from inspector.comparison.side import Side
from inspector.model.differences import Differences, SpecialDifference
from inspector.model.report import Case
from inspector.model.text import count
from inspector.model.wording import joined, letter
from inspector.ui.charts import NO_TOOLBAR, WARM
from inspector.ui.forms import kept_choice, kept_typing
from inspector.ui.shell import open_in_compare
from inspector.ui.vocabulary_tables import (
    MOST_ROWS,
    Group,
    Sides,
    declared_table,
    difference_groups,
    side_label,
    with_vocabulary,
)
from inspector.ui.workspace import Workspace
from inspector.vocabulary.differences import compare_definitions, compare_special_tokens
from inspector.workflows.audit.definitions import text_showing

_BINS = 240
_ALGORITHMS = {"merges": "BPE", "ranks": "BPE", "scores": "BPE", "unigram": "Unigram", "wordpiece": "WordPiece"}


def differences_panel(workspace: Workspace, sides: Sides) -> None:
    listing = with_vocabulary(sides)
    _against_their_files(listing)
    _against_each_other(workspace, listing)


def _against_their_files(sides: Sides) -> None:
    with st.spinner("Reading the declared ids"):
        table = declared_table(sides)
    if not table.empty:
        names = joined(table.side.unique())
        st.markdown(f"**In {names}, the files declare other ids than the tokenizer gives.**")
        st.dataframe(table, hide_index=True, placeholder="–")


def _against_each_other(workspace: Workspace, sides: Sides) -> None:
    first, *others = sides
    if not others:
        st.caption("Add a second tokenizer with a vocabulary, such as a conversion of this one, to see what differs.")
        return
    labels = {side_label(side, sides[side]): side for side in others}
    second = others[0]
    if len(others) > 1:
        choice = kept_choice(workspace, "against", list(labels))
        second = labels[st.selectbox(f"Compare {letter(first)} with", list(labels), width=420, **choice)]
    with st.spinner("Comparing the definitions"):
        one, other = sides[first].definition(), sides[second].definition()
        assert one and other
        # Kept for the latest pair alone, since between unrelated vocabularies it is large.
        kept = st.session_state.get("differences")
        if not kept or kept[0] is not one or kept[1] is not other:
            kept = st.session_state.differences = one, other, compare_definitions(one, other)
    info, other_info = sides[first].load(), sides[second].load()
    special = compare_special_tokens(info.special_tokens, other_info.special_tokens)
    groups = difference_groups(kept[2], special, letter(first), letter(second))
    related = vocabularies_related(info.fingerprint, other_info.fingerprint)
    st.markdown(" ".join(_summary(kept[2], letter(first), letter(second), related=related, differ=bool(groups))))
    if groups:
        st.plotly_chart(id_map(groups, max(*one.entries, *other.entries)), config=NO_TOOLBAR)
        _tables(workspace, groups, [sides[first], sides[second]])


def _summary(found: Differences, one: str, other: str, *, related: bool, differ: bool) -> list[str]:
    shared, names = count(found.shared, "piece"), [_ALGORITHMS.get(str(each)) for each in found.algorithms]
    sentences = [
        f"**{one} and {other} {'share' if differ else 'have the same'} {shared}{'' if differ else ' and ids'}.**"
    ]
    if not related:
        sentences.append("They are different tokenizers, so they are not meant to match.")
    if found.shift is not None:
        sentences.append(
            f"Most renumbered pieces have ids shifted by {found.shift:+,} in {other}, "
            f"with {count(len(found.exceptions), 'exception')}."
        )
    if None in names:
        sentences.append("A side doesn't show its model, so merges and scores were not compared.")
    elif names[0] != names[1]:
        sentences.append(f"{one} cuts text by {names[0]}, and {other} by {names[1]}.")
    elif not differ and names[0] != "WordPiece":
        sentences.append(f"Their {'merges' if names[0] == 'BPE' else 'scores'} agree too.")
    if found.whole_words and names == ["BPE", "BPE"]:
        sentences.append(
            f"Only {one if found.whole_words[0] else other} looks whole words up before it merges, "
            "which matters only for a piece that merging can't reach."
        )
    return sentences if differ else [*sentences, "They can still split or normalise text differently: see Pipeline."]


def id_map(groups: list[Group], last_id: int) -> go.Figure:
    """A row for each kind of difference, with a mark for each stretch of ids that has any, however few."""
    width = last_id // _BINS + 1
    axes = {
        "xaxis": {"title": "id", "range": [-width, last_id + width], "showgrid": True, "zeroline": False},
        "yaxis": {"range": [len(groups) - 0.5, -0.5], "fixedrange": True},
    }
    sizes = {"height": 70 + 30 * len(groups), "margin": {"l": 0, "r": 10, "t": 0, "b": 0}}
    figure = go.Figure(layout=axes | sizes | {"showlegend": False})
    for group in groups:
        ids = np.sort(group.ids)
        _, firsts, counts = np.unique(ids // width, return_index=True, return_counts=True)
        figure.add_scatter(
            x=ids[firsts],
            y=[group.title] * len(firsts),
            customdata=np.column_stack([counts, ids[firsts + counts - 1]]),
            mode="markers",
            marker={
                "symbol": "line-ns",
                "size": 14,
                "line": {"color": WARM, "width": 2 + 4 * np.minimum(counts / width, 1)},
            },
            hovertemplate="%{customdata[0]:,} from id %{x:d} to %{customdata[1]:d}<extra></extra>",
        )
    return figure


def _tables(workspace: Workspace, groups: list[Group], pair: list[Side]) -> None:
    titles = {f"{group.title} ({len(group.rows):,})": group for group in groups}
    choice = kept_choice(workspace, "kind of difference", list(titles))
    group = titles[st.pills("Kind of difference", list(titles), required=True, **choice)]
    first_id = 0
    if len(group.rows) > MOST_ROWS:
        place = kept_typing(workspace, "first id", 0)
        first_id = st.number_input(f"Show {MOST_ROWS:,} from id", min_value=0, step=MOST_ROWS, width=200, **place)
    rows = group.rows_from(first_id)

    def show_a_text() -> None:
        row = rows[st.session_state.shown_difference.row]
        found = text_showing(pair, row.piece.encode() if isinstance(row, SpecialDifference) else row.entry.data)
        st.session_state.is_unshown = not found
        if found:
            open_in_compare(Case(found[0], [side.full_spec for side in workspace.sides], found[1]))

    shower = st.column_config.ButtonColumn("", key="shown_difference", width=110, pinned=True, on_click=show_a_text)
    table = group.table(rows)
    table.insert(0, "show", "Show a text")
    st.dataframe(table, hide_index=True, placeholder="–", column_config={"show": shower})
    if st.session_state.pop("is_unshown", False):
        st.info(
            "The two give the same ids on every text that we tried with that piece, so this difference may be harmless."
        )
