"""The panel with a repair's diff and its download."""

import io
import re
import shlex
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from inspector.formats.diff import diff_lines, repair_notes
from inspector.model.edits import Edit
from inspector.model.limits import MAX_TOKENIZER_BYTES
from inspector.model.text import visible
from inspector.model.wording import joined, letter
from inspector.ui import results
from inspector.ui.workspace import Repair, Workspace
from inspector.workflows.fix.originals import Folder, Gguf, Original, original_of


def repair_panel(workspace: Workspace) -> None:
    if not (repair := workspace.repair):
        return
    with workspace.lock:
        on_page = repair.run.among(workspace.sides)
        changes, places = repair.run.changes(on_page, {}), [workspace.sides.index(side) for side in on_page]
    with st.container(border=True, key="repair"):
        results.panel_title("Repair", partial(_close, workspace, repair))
        with st.container():
            if not changes:
                _whose(workspace, repair, places)
        report = results.outcome(repair.run, "repair", changes, {"markdown": "Markdown, for a pull request"})
        if not report or changes:  # its copy is of a tokenizer that is no longer here
            return
        if edits := report.body.edits:
            st.code("\n".join(diff_lines(edits)), "diff", wrap_lines=True)
        for note in repair_notes(report.body):
            st.text(visible(note))
        if edits and not report.body.partial:
            _download(repair, edits)


def _whose(workspace: Workspace, repair: Repair, places: list[int]) -> None:
    """`places` are those of its sides on the page. Its report has only its own, so their letters can differ."""
    if repair.is_either_wrong:
        reference, mended = letter(places[0]), letter(places[-1])
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Either side could be the wrong one. This makes the page's {mended} match its {reference}.")
            if repair.swap:
                st.button(f"Mend {reference} instead", key="swap", on_click=_swap, args=[workspace, repair.swap])
    if moved := [f"{letter(own)} is the page's {letter(place)}" for own, place in enumerate(places) if own != place]:
        st.caption(f"In this panel, {joined(moved)}.")


def _swap(workspace: Workspace, swap: Callable[[], None]) -> None:
    with workspace.changing():
        swap()


def _close(workspace: Workspace, repair: Repair) -> None:
    with workspace.changing():
        repair.run.progress.stop.set()
        workspace.repair = None


def _file_name(original: Original) -> str:
    """An upload's folder has a temporary name, so a folder is named as its side is."""
    if not isinstance(original, Folder):
        return f"mended-{original.name}"
    spec = original.side.spec
    name = str(spec.option("name") or "tokenizer") if spec and spec.source.startswith("upload:") else original.name
    return f"mended-{re.sub(r'[^A-Za-z0-9._-]+', '-', name)}.zip"


def _download(repair: Repair, edits: list[Edit]) -> None:
    original = original_of(repair.run.sides[-1])
    if isinstance(original, Gguf) and (original.plan.origin or original.large_bytes(True) > MAX_TOKENIZER_BYTES):
        st.caption("Its weights are too large for a browser. With the GGUF on your disk, this writes the copy:")
        words = [word for side in repair.run.sides for word in ("-t", side.full_spec)]
        st.code(visible(shlex.join(["tokinspect", "fix", *words, "--save", "mended.gguf"])), "sh", wrap_lines=True)
        return
    # A callable would get a new address at each rerun, so a click during one could find nothing.
    repair.copy = repair.copy or _copy(original, edits)
    st.download_button("Download the copy", repair.copy, _file_name(original), on_click="ignore", type="primary")


def _copy(original: Original, edits: list[Edit]) -> bytes:
    if isinstance(original, Folder):
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in original.files(edits).items():
                archive.writestr(name, data)
        return packed.getvalue()
    with tempfile.TemporaryDirectory(prefix="tokinspect-") as folder:
        original.save(edits, path := Path(folder, "copy"), True, lambda size: None)
        return path.read_bytes()
