"""The Vocabulary page's tabs. A piece could be any text, so they appear only in tables, code and plain text."""

from collections.abc import Callable
from contextlib import suppress
from typing import get_args

import pandas as pd
import streamlit as st

from inspector.comparison.side import Side
from inspector.formats.tables import roles_table
from inspector.model.errors import InspectorError
from inspector.model.roles import Roles, role_rows
from inspector.model.text import literal, visible
from inspector.model.wording import letter
from inspector.runtime.jobs import in_parallel
from inspector.ui.forms import kept, kept_tabs, kept_typing
from inspector.ui.vocabulary_differences import differences_panel
from inspector.ui.vocabulary_pipeline import pipeline_panel
from inspector.ui.vocabulary_tables import MOST_ROWS, Sides, match_table, side_label, with_vocabulary
from inspector.ui.workspace import Workspace
from inspector.vocabulary.search import Index, Mode, search
from inspector.vocabulary.word_forms import word_forms

_TYPING_PAUSE = "30ms"
_HINTS: dict[Mode, str] = {
    "text": "Part of a piece, such as ing, Ġthe or <|",
    "id": "Ids or ranges, such as 13, 198 or 100-200",
    "bytes": "Hex bytes, such as 0a or e2 96 81",
    "regex": r"An RE2 pattern, such as ^\s+$ or \p{Han}{3}",
}


def vocabulary(workspace: Workspace) -> None:
    sides = {index: side for index, side in enumerate(workspace.sides) if side.info and side.can_encode}
    if not sides:
        waiting = "The tokenizers are loading." if workspace.is_loading else "Add a tokenizer above."
        st.info(
            f"{waiting} Then search its pieces, list a word's ids for a stop list, "
            "or add a second one to see where their vocabularies differ."
        )
        return
    if rows := [row for index, side in sides.items() for row in role_rows(index, _roles(side))]:
        with st.expander("Start, end, padding and stop tokens", expanded=True):
            table = roles_table(rows)
            st.dataframe(
                pd.DataFrame(table.rows, columns=table.columns),
                hide_index=True,
                height="content" if len(table.rows) < 7 else 245,
            )
    panels: dict[str, Callable[[Workspace, Sides], None]] = {
        "Search": _search,
        "Word forms": _word_forms,
        "Differences": differences_panel,
        "Pipeline": lambda _, shown: pipeline_panel(shown),
    }
    for tab, panel in zip(kept_tabs(workspace, "vocabulary tab", list(panels)), panels.values(), strict=True):
        if tab.open:
            with tab:
                try:
                    panel(workspace, sides)
                except InspectorError as error:
                    _problem(str(error))


def _roles(side: Side) -> Roles | None:
    with suppress(InspectorError):
        return side.setup().roles
    return None


def _problem(message: str) -> None:
    with st.container(border=True, horizontal=True):
        st.markdown(":red[:material/error:]", width="content")
        st.text(visible(message))


def _index(side: Side) -> Index:
    definition = side.definition()
    assert definition
    return side.cached("index", lambda: Index(definition))


def _search(workspace: Workspace, sides: Sides) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        mode: Mode = st.segmented_control("Search by", get_args(Mode), required=True, **kept(workspace, "mode", "text"))
        query = (
            st.text_input("Search", placeholder=_HINTS[mode], live=_TYPING_PAUSE, **kept_typing(workspace, "query", ""))
            or ""
        )
        match_case = st.checkbox("Match case", disabled=mode in ("id", "bytes"), **kept(workspace, "match case", False))
    with st.spinner("Reading the vocabularies"):
        listing = with_vocabulary(sides)
        indexes = dict(zip(listing, in_parallel(_index, listing.values()), strict=True))
        matches = search(indexes, query, mode, match_case=match_case, most=MOST_ROWS)
    if not matches.best:
        st.caption("No piece matches. A word that takes several tokens is under Word forms.")
        return
    counts = ", ".join(f"{number:,} in {letter(side)}" for side, number in matches.counts.items())
    shortened = f" The table has the first {MOST_ROWS:,}." if len(matches.best) == MOST_ROWS else ""
    st.caption(f"{'Matching pieces' if query else 'Pieces'}: {counts}.{shortened}")
    st.dataframe(match_table(matches.best, indexes), hide_index=True, placeholder="–", height="auto")


def _word_forms(workspace: Workspace, sides: Sides) -> None:
    word = st.text_input(
        "A word or a special token",
        placeholder="Such as hello, or <|endoftext|>",
        live=_TYPING_PAUSE,
        width=420,
        **kept_typing(workspace, "word", ""),
    )
    hint = "Such as <pad> for pad. Banning one can keep a model from stopping."
    with_special = st.checkbox(
        "Also the special token of that name", help=hint, **kept(workspace, "with special", False)
    )
    if not word:
        st.caption("A word has other ids after a space or with a capital. A stop list or a ban list needs them all.")
        return
    for index, side in sides.items():
        st.text(side_label(index, side))
        try:
            _forms_of(side, word, with_special=with_special)
        except InspectorError as error:
            _problem(str(error))


def _forms_of(side: Side, word: str, *, with_special: bool) -> None:
    found, definition = word_forms(side, word, with_special=with_special), side.definition()
    entries = definition.entries if definition else {}
    rows = [
        (
            literal(form.text),
            form.how if form.is_faithful else "unknown, so left out",
            ", ".join(map(str, form.ids)),
            " ".join(literal(entries[each].piece) for each in form.ids if each in entries),
        )
        for form in found.forms
    ]
    table, lists = st.columns([3, 2])
    table.dataframe(pd.DataFrame(rows, columns=["form", "how", "ids", "pieces"]), hide_index=True)
    lists.caption("Forms that are one token, for `stop_token_ids` or `logit_bias`")
    lists.code(str(found.single_ids), language=None, wrap_lines=True)
    lists.caption("Every form, for `bad_words_ids`")
    lists.code(str(found.sequences), language=None, wrap_lines=True)
