"""The app's entry point: `streamlit run app.py`."""

import streamlit as st


def main() -> None:
    st.set_page_config(page_title="Tokenizer Inspector", page_icon="🔍", layout="wide")
    st.navigation([st.Page("pages/compare.py", title="Compare", default=True)], position="top").run()


# With a plain script, a deep link into a fresh server would skip this file for the one in pages/.
app = st.App(main)
