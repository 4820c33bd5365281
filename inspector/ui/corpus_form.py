"""The Corpus page's form: which files to scan, and which of their columns."""

import shutil
import tempfile
import threading
import weakref
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from inspector.analysis.corpus.files import Corpus, column_names
from inspector.analysis.corpus.report import ScanReport
from inspector.analysis.corpus.scanning import Scan
from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_UPLOADED_BYTES
from inspector.model.text import visible
from inspector.reports.link import link_if_short
from inspector.ui import running
from inspector.ui.shell import app_address
from inspector.ui.workspace import Workspace

_RUN = "scan"
_CONTROLS = {
    "--column": "Column",
    "--ids-column": "Column of ids",
    "--encoding": "Options",
    "--lines": "A line is a document",
}


class _Saved:
    """Uploads on disk, for as long as the page or a scan holds them. Their names never reach the file system."""

    def __init__(self, uploads: list[UploadedFile]) -> None:
        self.ids = [upload.file_id for upload in uploads]
        self.files: dict[str, str] = {}
        self.is_too_large = sum(upload.size for upload in uploads) > MAX_UPLOADED_BYTES
        if not uploads or self.is_too_large:
            return
        folder = Path(tempfile.mkdtemp(prefix="tokinspect-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        for number, upload in enumerate(uploads):
            (folder / str(number)).write_bytes(upload.getbuffer())
            name = f"{number + 1}/{upload.name}" if upload.name in self.files else upload.name
            self.files[name] = str(folder / str(number))


def corpus_form(workspace: Workspace) -> ScanReport | None:
    """The form, then the progress of its scan. Returns the report once there is one."""
    saved, paths = _files(shared=workspace.access.shared)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choices, options, button = (st.container(horizontal=True, width="content") for _ in range(3))
    with options.popover("Options"):
        lines = st.checkbox("A line is a document", help="In a text file. Otherwise the whole file is one.")
        encoding = st.selectbox("Encoding", ["utf-8", "utf-16", "cp1252"], accept_new_options=True)
    corpus = Corpus(saved.files | {path: path for path in paths}, encoding=encoding, lines=lines)
    names: list[str] = []
    with suppress(InspectorError):  # the scan says what is wrong
        names = column_names(corpus)
    if names:
        choose = partial(choices.selectbox, options=names, index=None, format_func=visible, width=220)
        column = choose("Column", placeholder="Automatic", accept_new_options=True)
        corpus = replace(corpus, column=column, ids_column=choose("Column of ids", placeholder="None"))

    has_sides = bool(workspace.tokenizers)
    basis = [lane.key for lane in workspace.tokenizers], replace(workspace.settings, split_at=None)
    is_barred = not has_sides or saved.is_too_large or running.is_running(_RUN)
    if button.button("Scan", type="primary", disabled=is_barred):
        running.start(_RUN, partial(_work, _scan(workspace, corpus), saved), basis)
        st.rerun()
    if _RUN not in st.session_state:
        st.caption(
            f"How much of your data does a difference touch? {'' if has_sides else 'Add two tokenizers above. '}"
            "A scan runs each document through every side, counts those that differ, and names the causes."
        )
    report: ScanReport | None = running.outcome(_RUN, basis)
    return report


def _files(*, shared: bool) -> tuple[_Saved, list[str]]:
    left, right = (st.container(), None) if shared else st.columns(2)
    uploads = left.file_uploader(
        "Text, JSONL, JSON, CSV, TSV or Parquet files, gzipped or not", accept_multiple_files=True
    )
    saved: _Saved | None = st.session_state.get("corpus_files")
    if not saved or saved.ids != [upload.file_id for upload in uploads]:
        saved = st.session_state.corpus_files = _Saved(uploads)
    if saved.is_too_large:
        st.error(f"These files are over {MAX_UPLOADED_BYTES >> 20} MB. Remove some, or use `tokinspect scan`.")
    if not right:
        return saved, []
    typed = right.text_area(
        "Or files and folders on this machine, one to a line",
        placeholder="data/train.jsonl",
        height=68,
        key="paths",
        persist_state="session",
    )
    return saved, [path for line in typed.splitlines() if (path := line.strip().strip('"'))]


def _scan(workspace: Workspace, corpus: Corpus) -> Scan:
    lanes, settings = workspace.tokenizers, replace(workspace.settings, split_at=None)
    jobs = 1 if workspace.access.shared else None  # the other cores are for the other visitors
    return Scan(lanes, corpus, settings, partial(link_if_short, address=app_address()), jobs, apart=True)


def _work(scan: Scan, saved: _Saved, progress: running.Progress, stop: threading.Event) -> ScanReport:
    """Holding `saved` keeps its files."""
    scan.progress, scan.stop = progress, stop
    try:
        return scan.run()
    except InspectorError as error:  # it names the command's options
        message = str(error)
        for flag, control in _CONTROLS.items():
            message = message.replace(f" {flag}", f" “{control}”")
        raise InspectorError(message) from None
