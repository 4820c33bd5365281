"""The Corpus page's form: which files to scan, and which of their columns."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import streamlit as st

from inspector.comparison.side import Side
from inspector.datasets.files import Corpus, column_names
from inspector.model.errors import InspectorError, NeedsOption
from inspector.model.report import Report
from inspector.model.scan import ScanBody
from inspector.model.settings import Settings
from inspector.model.text import visible
from inspector.model.wording import clipped
from inspector.runtime.jobs import Progress
from inspector.sources.uploads import SavedFile
from inspector.ui import results
from inspector.ui.forms import is_pressed, kept, kept_files, kept_typing
from inspector.ui.long_run import LongRun
from inspector.ui.workspace import Workspace
from inspector.workflows.scan import ScanRequest, scan

_CONTROLS = {
    "--column": "Column",
    "--ids-column": "Column of ids",
    "--encoding": "Options",
    "--delimiter": "Separator",
}


def corpus_form(workspace: Workspace) -> Report[ScanBody] | None:
    """The form, then the progress of its scan. Returns the report once there is one."""
    settings, (uploads, paths) = _switches(workspace), _files(workspace)
    files = {upload.name: str(upload.path) for upload in uploads} | {path: path for path in paths}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choices, options, button = (st.container(horizontal=True, width="content") for _ in range(3))
    with options.popover("Options"):
        corpus, scheduler = _with_options(Corpus(files), workspace)
        hint = "Counts the rows that truncation to this length would leave with no end marker."
        length = st.number_input("Training length", 1, value=None, help=hint, **kept(workspace, "length", None))
    with choices:
        corpus = _with_columns(corpus, workspace)

    sides = workspace.tokenizers
    inputs = {
        "switches": settings,
        "files": (uploads, paths),  # which also keeps the uploads on disk for as long as their result is shown
        "column": (corpus.column, corpus.ids_column),
        "options": (corpus.lines, corpus.encoding, corpus.delimiter, length),
    }
    is_running = bool(workspace.scan and not workspace.scan.job.done())
    with button:
        is_clicked = is_pressed("Scan", type="primary", disabled=not sides or not files)
    if is_clicked and not is_running:
        jobs = 1 if workspace.access.shared else None  # the other cores are for the other visitors
        request = ScanRequest(sides, corpus, settings, jobs, scheduler, max_length=length)
        origin = clipped(", ".join(files), 200) + (f"; the column {corpus.column}" if corpus.column else "")
        with workspace.changing():
            origin += f"; {' '.join(settings.flags)}" if settings.flags else ""
            workspace.put_run("scan", LongRun(partial(_work, request), sides, inputs, origin))
    if run := workspace.scan:
        with st.container():
            return results.outcome(run, "scan", run.changes(sides, inputs), {"csv": "CSV, of every mismatching row"})
    st.caption(
        f"How much of your data does a difference touch? {'' if sides else 'Add two tokenizers above. '}"
        "A scan runs each document through every side, counts those that differ, and names the causes."
    )
    return None


def _switches(workspace: Workspace) -> Settings:
    """A scan has its own, since opening a finding sets those of Compare."""
    with st.container(horizontal=True, gap="medium"):
        add_special = st.checkbox("Add special tokens", **kept(workspace, "scan add_special", False))
        parse_special = st.checkbox("Parse special tokens", **kept(workspace, "scan parse_special", True))
        related = st.checkbox("Always compare ids", **kept(workspace, "scan related", False))
    return Settings(add_special, parse_special, related)


def _files(workspace: Workspace) -> tuple[list[SavedFile], list[str]]:
    left, right = (st.container(), None) if workspace.access.shared else st.columns(2)
    with left:
        label = "Text, JSONL, JSON, CSV, TSV, Parquet or Arrow files, compressed or not"
        uploads = kept_files(workspace, "corpus", label, several=True)
    if not right:
        return uploads, []
    label, example = "Or files and folders on this machine, one to a line", "data/train.jsonl"
    typed = right.text_area(label, placeholder=example, height=68, **kept_typing(workspace, "paths", "")) or ""
    return uploads, [path for line in typed.splitlines() if (path := line.strip().strip('"'))]


def _with_options(corpus: Corpus, workspace: Workspace) -> tuple[Corpus, str | None]:
    """Also returns the address of a Dask scheduler, if one is given."""
    hint, encodings = "In a text file. Otherwise the whole file is one.", ["utf-8", "utf-16", "cp1252"]
    lines = st.checkbox("A line is a document", help=hint, **kept(workspace, "lines", False))
    encoding = st.selectbox("Encoding", encodings, accept_new_options=True, **kept(workspace, "encoding", "utf-8"))
    delimiter = st.selectbox(
        "Separator",
        list(",;\t|"),
        None,
        format_func=visible,
        placeholder="Automatic",
        **kept(workspace, "delimiter", None),
    )
    scheduler = None
    if not workspace.access.shared:
        scheduler = st.text_input(
            "Dask scheduler", placeholder="tcp://host:8786", **kept_typing(workspace, "scheduler", "")
        )
    return replace(corpus, lines=lines, encoding=encoding, delimiter=delimiter), (scheduler or "").strip() or None


def _with_columns(corpus: Corpus, workspace: Workspace) -> Corpus:
    names: list[str] = []
    with suppress(InspectorError):  # the scan says what is wrong
        names = column_names(corpus)
    if not names:
        return corpus
    choose = partial(st.selectbox, options=names, index=None, format_func=visible, width=220, accept_new_options=True)
    column = choose("Column", placeholder="Automatic", **kept(workspace, "column", None))
    ids_column = choose("Column of ids", placeholder="None", **kept(workspace, "ids column", None))
    return replace(corpus, column=column, ids_column=ids_column)


def _work(request: ScanRequest, sides: list[Side], progress: Progress) -> Report[ScanBody]:
    try:
        return scan(replace(request, sides=sides), progress)
    except NeedsOption as error:
        raise InspectorError(error.naming(f"“{_CONTROLS[error.flag]}”")) from None
