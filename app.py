"""The app's entry point: `streamlit run app.py`."""

import streamlit as st

from inspector.ui.warm_up import warm_up

# Streamlit shades a focused link as it does the current page's.
_FOCUS_RING = "<style>header a:focus-visible { outline: 2px solid !important; outline-offset: -2px }</style>"


def main() -> None:
    from inspector.ui.shell import PAGES  # by now, warm_up has imported it

    st.set_page_config(page_title="Tokenizer Inspector", page_icon="🔍", layout="wide")
    pages = [st.Page(f"pages/{name}.py", title=name.title(), default=name == "compare") for name in PAGES]
    st.html(_FOCUS_RING)
    st.navigation(pages, position="top").run()


warm_up()
# With a plain script, a deep link into a fresh server would skip this file for the one in pages/.
app = st.App(main)
