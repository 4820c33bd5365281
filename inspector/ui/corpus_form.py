"""The Corpus page's form: which files to scan, and which of their columns."""

import shutil
import tempfile
import weakref
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from inspector.datasets.files import Corpus, column_names
from inspector.model.errors import InspectorError, NeedsOption
from inspector.model.limits import MAX_UPLOADED_BYTES
from inspector.model.report import Report
from inspector.model.scan import ScanBody
from inspector.model.text import visible
from inspector.runtime.jobs import Progress
from inspector.ui.running import LongRun
from inspector.ui.workspace import Workspace
from inspector.workflows.scan import ScanRequest, scan

_CONTROLS = {
    "--column": "Column",
    "--ids-column": "Column of ids",
    "--encoding": "Options",
    "--delimiter": "Separator",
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


def corpus_form(workspace: Workspace) -> Report[ScanBody] | None:
    """The form, then the progress of its scan. Returns the report once there is one."""
    saved, paths = _files(workspace)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choices, options, button = (st.container(horizontal=True, width="content") for _ in range(3))
    with options.popover("Options"):
        lines = st.checkbox("A line is a document", help="In a text file. Otherwise the whole file is one.")
        encoding = st.selectbox("Encoding", ["utf-8", "utf-16", "cp1252"], accept_new_options=True)
        delimiter = st.selectbox("Separator", [",", ";", "\t", "|"], None, format_func=visible, placeholder="Automatic")
    files = saved.files | {path: path for path in paths}
    corpus = Corpus(files, encoding=encoding, lines=lines, delimiter=delimiter)
    names: list[str] = []
    with suppress(InspectorError):  # the scan says what is wrong
        names = column_names(corpus)
    if names:
        choose = partial(choices.selectbox, options=names, index=None, format_func=visible, width=220)
        column = choose("Column", placeholder="Automatic", accept_new_options=True)
        corpus = replace(corpus, column=column, ids_column=choose("Column of ids", placeholder="None"))

    sides, settings = workspace.tokenizers, replace(workspace.settings, split_at=None)
    run: LongRun[ScanBody] | None = st.session_state.get("scan")
    is_barred = not sides or saved.is_too_large or bool(run and not run.job.done())
    if button.button("Scan", type="primary", disabled=is_barred) and not is_barred:
        jobs = 1 if workspace.access.shared else None  # the other cores are for the other visitors
        request = ScanRequest(sides, corpus, settings, jobs, in_own_workers=True)
        st.session_state.scan = LongRun(partial(_work, request, saved), (sides, settings))
        st.rerun()
    if not run:
        st.caption(
            f"How much of your data does a difference touch? {'' if sides else 'Add two tokenizers above. '}"
            "A scan runs each document through every side, counts those that differ, and names the causes."
        )
    return run.show((sides, settings)) if run else None


def _files(workspace: Workspace) -> tuple[_Saved, list[str]]:
    left, right = (st.container(), None) if workspace.access.shared else st.columns(2)
    uploads = left.file_uploader(
        "Text, JSONL, JSON, CSV, TSV, Parquet or Arrow files, compressed or not", accept_multiple_files=True
    )
    saved: _Saved | None = st.session_state.get("corpus_files")
    if not saved or saved.ids != [upload.file_id for upload in uploads]:
        saved = st.session_state.corpus_files = _Saved(uploads)
    if saved.is_too_large:
        st.error(f"These files are over {MAX_UPLOADED_BYTES >> 20} MB. Remove some, or use `tokinspect scan`.")
    if not right:
        return saved, []
    label, example = "Or files and folders on this machine, one to a line", "data/train.jsonl"
    typed = workspace.paths = right.text_area(label, workspace.paths, placeholder=example, height=68, key="paths")
    return saved, [path for line in typed.splitlines() if (path := line.strip().strip('"'))]


def _work(request: ScanRequest, saved: _Saved, progress: Progress) -> Report[ScanBody]:
    """It takes `saved` only to keep the uploaded files on disk until the scan ends."""
    try:
        return scan(request, progress)
    except NeedsOption as error:
        raise InspectorError(error.naming(f"“{_CONTROLS[error.flag]}”")) from None
