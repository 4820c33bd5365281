"""The Corpus page's form: which files to scan or count, and which of their columns."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations

import streamlit as st

from inspector.comparison.relatedness import vocabularies_related
from inspector.comparison.side import Side
from inspector.datasets.files import Corpus, column_names
from inspector.formats import Format
from inspector.model.count import CountBody
from inspector.model.errors import InspectorError, NeedsOption
from inspector.model.limits import MAX_PRICE
from inspector.model.report import Report
from inspector.model.scan import ScanBody
from inspector.model.settings import Settings
from inspector.model.text import visible
from inspector.model.wording import clipped, letter
from inspector.runtime.jobs import Progress
from inspector.sources.uploads import SavedFile
from inspector.ui import results
from inspector.ui.count_sample import take_sample
from inspector.ui.forms import is_pressed, kept, kept_files, kept_typing, press
from inspector.ui.long_run import LongRun
from inspector.ui.workspace import Workspace
from inspector.workflows.count import CountRequest, count
from inspector.workflows.scan import ScanRequest, scan
from inspector.workflows.scan.sweep import CorpusRequest

_CONTROLS = {
    "--column": "Column",
    "--ids-column": "Column of ids",
    "--encoding": "Options",
    "--delimiter": "Separator",
    "--by": "Count by",
}
_PURPOSES = (
    "**Scan** tells how much of your data a difference between related tokenizers touches, and names the causes. "
    "**Count** tells which tokenizer is cheapest for your text, and what each one loses."
)
_SCAN_FILES: dict[Format, str] = {"csv": "CSV, of every mismatching row"}
_COUNT_FILES: dict[Format, str] = {
    "csv": "CSV, of every group",
    "html": "HTML, with the chart",
    "markdown": "Markdown",
    "json": "JSON",
}


def corpus_form(workspace: Workspace) -> Report[ScanBody | CountBody] | None:
    """The form, then the progress of its scan or count. Returns the report once there is one."""
    settings, (uploads, paths) = _switches(workspace), _files(workspace)
    files = {upload.name: str(upload.path) for upload in uploads} | {path: path for path in paths}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choices, options, buttons = (st.container(horizontal=True, width="content") for _ in range(3))
    sides = workspace.tokenizers
    with options.popover("Options"):
        corpus, scheduler = _with_options(Corpus(files), workspace)
        hint = "Counts the rows that truncation to this length would leave with no end marker."
        length = st.number_input("Training length", 1, value=None, help=hint, **kept(workspace, "length", None))
    with options.popover("Prices", disabled=not sides):
        prices = _prices(sides, workspace)
    with choices:
        corpus = _with_columns(corpus, workspace)

    read = {
        "files": (uploads, paths),  # which also keeps the uploads on disk for as long as their result is shown
        "column": corpus.column,
        "options": (corpus.lines, corpus.encoding, corpus.delimiter),
        "switches": (settings.add_special, settings.parse_special),
    }
    inputs: dict[str, dict[str, object]] = {
        "Scan": {"column of ids": corpus.ids_column, "training length": length, "comparison": settings.related, **read},
        "Count": {"grouping": corpus.by, "prices": prices, **read},
    }
    usual = "Scan" if settings.related or corpus.ids_column or length or not _are_unrelated(sides) else "Count"
    with buttons:
        pressed = [
            name
            for name in inputs
            if is_pressed(
                name, key=name, type="primary" if name == usual else "secondary", disabled=not sides or not files
            )
        ]
    if pressed and sides and files and not (workspace.scan and not workspace.scan.job.done()):
        jobs = 1 if workspace.access.shared else None  # the other cores are for the other visitors
        request = (
            ScanRequest(sides, replace(corpus, by=None), settings, jobs, scheduler, max_length=length)
            if pressed[0] == "Scan"
            else CountRequest(sides, replace(corpus, ids_column=None), settings, jobs, scheduler, prices=prices)
        )
        with workspace.changing():
            workspace.put_run("scan", LongRun(partial(_work, request), sides, inputs[pressed[0]], _origin(request)))
    report = None
    if run := workspace.scan:
        with st.container():
            labels = _COUNT_FILES if run.report and run.report.kind == "count" else _SCAN_FILES
            report = results.outcome(run, "scan", run.changes(sides, inputs["Scan"] | inputs["Count"]), labels)
    elif not files:
        _invitation(workspace)
    else:
        st.caption(_PURPOSES)
    return report


def _invitation(workspace: Workspace) -> None:
    def count_sample() -> None:
        take_sample(workspace)
        press("Count")

    st.caption(_PURPOSES if workspace.tokenizers else f"Add tokenizers above. {_PURPOSES}")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Count a sample", icon=":material/translate:", on_click=count_sample, disabled=not workspace.tokenizers
        )
        st.caption("One short passage in 21 languages, and some code. It is model-written.")


def _are_unrelated(sides: list[Side]) -> bool:
    """Then there are no ids to compare, and counting is what is left to do."""
    fingerprints = [side.info.fingerprint if side.info else None for side in sides]
    pairs = combinations(fingerprints, 2)
    return len(sides) > 1 and all(fingerprints) and not any(vocabularies_related(*pair) for pair in pairs)


def _origin(request: CorpusRequest) -> str:
    corpus, flags = request.corpus, " ".join(request.settings.flags)
    columns = corpus.column and f"the column {corpus.column}", corpus.by and f"grouped by {corpus.by}"
    return "; ".join(filter(None, (clipped(", ".join(corpus.files), 200), *columns, flags)))


def _prices(sides: list[Side], workspace: Workspace) -> dict[int, float]:
    """A price stays with its tokenizer, wherever that moves."""
    st.caption("For a count, in dollars for a million tokens.")
    typed = [
        st.number_input(
            f"Price of {letter(index)}",
            0.0,
            float(MAX_PRICE),
            None,
            format="%g",
            **kept(workspace, f"price {side.key}", None),
        )
        for index, side in enumerate(sides)
    ]
    return {index: price for index, price in enumerate(typed) if price is not None}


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
    choose = partial(st.selectbox, options=names, index=None, format_func=visible, width=200, accept_new_options=True)
    column = choose("Column", placeholder="Automatic", **kept(workspace, "column", None))
    ids_column = choose("Column of ids", placeholder="None", **kept(workspace, "ids column", None))
    by = choose("Count by", placeholder="File", **kept(workspace, "by", None))
    return replace(corpus, column=column, ids_column=ids_column, by=by)


def _work(request: ScanRequest | CountRequest, sides: list[Side], progress: Progress) -> Report[ScanBody | CountBody]:
    try:
        if isinstance(request, CountRequest):
            return count(replace(request, sides=sides), progress)
        return scan(replace(request, sides=sides), progress)
    except NeedsOption as error:
        raise InspectorError(error.naming(f"“{_CONTROLS[error.flag]}”")) from None
