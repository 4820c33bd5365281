"""The title, with the menus that open files and export reports."""

import io
import time
from functools import partial

import streamlit as st

from inspector.model.errors import InspectorError
from inspector.model.report import Report
from inspector.model.text import read_text
from inspector.ui.exports import export_menu
from inspector.ui.messages import Page
from inspector.ui.workspace import Workspace

_TICK_SECONDS = 0.05
_ENCODINGS = ["utf-8", "utf-16", "cp1252", "latin-1", "shift_jis", "gb18030"]


def header(page: Page, workspace: Workspace, address: str) -> None:
    """In a wide window this sits beside the navigation. A narrow one folds that away, so there it names the page."""
    has_editor = page in ("compare", "chat")
    with st.container(horizontal=True, vertical_alignment="center", key="title"):
        st.markdown(f"**Tokenizer Inspector** :gray[· {page.title()}]", width="content")
        if has_editor:
            with st.popover("Open", icon=":material/folder_open:"):
                if page == "compare":
                    _text_file(workspace)
                _report_file(workspace)
        if page != "examples":
            _upload_menu(workspace)
        if has_editor:
            is_barred = bool(workspace.editor(page).problem)
            export_menu(partial(_finished_report, workspace, page), address, is_barred=is_barred)


def _finished_report(workspace: Workspace, page: Page) -> Report:
    """It waits for the sides, for as long as the tab is there."""
    while workspace.wake:
        if report := workspace.finished_report(page):
            return report
        time.sleep(_TICK_SECONDS)
    raise InspectorError("The page has lost its connection, so the app may not have all that was typed.")


def _upload_menu(workspace: Workspace) -> None:
    # A new key closes the menu. Setting its state instead can be undone by a request already on its way.
    menu = f"upload{st.session_state.setdefault('uploads_made', 0)}"
    with st.container(key=menu, width="content"), st.popover("Upload a tokenizer", icon=":material/upload:"):
        _tokenizer_files(workspace)


def _text_file(workspace: Workspace) -> None:
    def read() -> None:
        with workspace.changing():
            if file := st.session_state.get("text_file"):
                text = read_text(io.BytesIO(file.getvalue()), st.session_state.encoding, chooser="Open, then Encoding")
                workspace.replace_text(text, "The file replaced your text.")

    st.file_uploader("A text file", key="text_file", on_change=read, max_upload_size=8)
    st.selectbox("Encoding", _ENCODINGS, key="encoding", accept_new_options=True, on_change=read)


def _report_file(workspace: Workspace) -> None:
    def read() -> None:
        if file := st.session_state.get("report_file"):  # first, since a newer run can end a callback at this call
            from inspector.formats.json_report import read_report  # imported late, so that the first lanes come sooner

            with workspace.changing():
                workspace.open_report(read_report(io.BytesIO(file.getvalue())), "compare")

    st.file_uploader("A saved JSON report", key="report_file", on_change=read)


def _tokenizer_files(workspace: Workspace) -> None:
    def add() -> None:
        st.session_state.uploads_made += 1
        with workspace.changing():
            if files := st.session_state.tokenizer_files:
                workspace.upload([(file.name, file.getvalue()) for file in files])

    with st.form("tokenizer", clear_on_submit=True, border=False):
        st.file_uploader("One tokenizer's files", key="tokenizer_files", accept_multiple_files=True)
        st.caption(
            "A tokenizer.json, SentencePiece model, rank file, tekken.json or small GGUF; "
            "vocab.json with merges.txt; or all of a folder's files, together or as a zip.",
            width=380,
        )
        st.form_submit_button("Add as a side", type="primary", on_click=add)
