"""The Export menu of every page."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from inspector.formats import Format
from inspector.model.report import Report

_FILES: dict[Format, tuple[str, str, str]] = {
    "markdown": ("Markdown, for an issue", "md", "text/markdown"),
    "html": ("HTML, with the lanes", "html", "text/html"),
    "json": ("JSON, to open again", "json", "application/json"),
    "csv": ("CSV, of the divergences", "csv", "text/csv"),
}


def export_menu(
    report: Callable[[], Report],
    address: str,
    file_name: str = "tokenizer-report",
    labels: dict[Format, str] | None = None,
    *,
    is_barred: bool = False,
) -> None:
    """`labels` replace the usual ones. A file is built on the click, since typing doesn't rerun this menu."""

    def build(form: Format) -> str:
        from inspector.formats.export import export  # imported late, so that the first lanes come sooner

        return export(report(), form, address)

    with st.popover("Export", key=f"export {file_name}", icon=":material/download:", disabled=is_barred):
        for form, (label, suffix, mime) in _FILES.items():
            label, name = (labels or {}).get(form, label), f"{file_name}.{suffix}"
            st.download_button(
                label, partial(build, form), name, mime, f"{file_name} {form}", on_click="ignore", width="stretch"
            )
