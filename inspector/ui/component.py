"""Mount one of the components that web/app/index.js lists. All that they show comes over the tab's socket."""

from collections.abc import Callable
from functools import cache
from typing import Any

import streamlit as st

from inspector.web import asset


@cache
def _component() -> Callable[..., Any]:
    return st.components.v2.component("inspector", js=asset("bundles/app.js"), css=asset("bundles/app.css"))


def mount(name: str, key: str, **data: object) -> object:
    """Returns the page that it has just asked Streamlit to run, if any."""
    # The data is in a list, since Streamlit would import pandas to look for tables in a dict.
    return _component()(key=key, data=[name, data], on_run_change=lambda: None).run
