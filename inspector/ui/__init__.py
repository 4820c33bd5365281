"""The Streamlit page: the only part that imports Streamlit."""
