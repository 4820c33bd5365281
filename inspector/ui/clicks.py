"""Buttons and tabs that don't lose a click.

Streamlit sends all that happens in one moment as one message, and then runs only the first fragment that it names. So a
click is lost if it falls together with a request from our component, which sends many while a side loads. Callbacks
always run, so these use one to run the whole page.
"""

from collections.abc import Sequence
from typing import Any

import streamlit as st
from streamlit.elements.lib.mutable_tab_container import TabContainer


def is_pressed(label: str, key: str, **options: Any) -> bool:
    """Draw a button. This is true once for each click, as `st.button` is."""

    def remember() -> None:
        st.session_state.pressed = key
        st.rerun()

    st.button(label, key=key, on_click=remember, **options)
    return st.session_state.get("pressed") == key and bool(st.session_state.pop("pressed"))


def lazy_tabs(labels: Sequence[str], key: str) -> Sequence[TabContainer]:
    """Tabs that know which of them is `open`, so that only that one needs to be built."""
    return st.tabs(labels, key=key, on_change=st.rerun)
