"""Mount one of the components that web/app/index.js lists. All that they show comes over the tab's socket."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import streamlit as st

from inspector.web import asset


@cache
def _component() -> Callable[..., Any]:
    return st.components.v2.component("inspector", js=asset("bundles/app.js"), css=asset("bundles/app.css"))


def mount(name: str, key: str, **data: object) -> None:
    # The data is in a list, since Streamlit would import pandas to look for tables in a dict.
    _component()(key=key, data=[name, data], on_run_change=partial(_note, key))


def _note(key: str) -> None:
    st.session_state.asked_page = st.session_state.get(key, {}).get("run")


def asked_page() -> object:
    """The page that a component has asked Streamlit to run. It is given once."""
    return st.session_state.pop("asked_page", None)
