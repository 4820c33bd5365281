"""A finding's Fix button: the repair behind it, and the panel with its diff and its download."""

import io
import shlex
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

from inspector.comparison.side import Side
from inspector.formats.diff import diff_lines, repair_notes
from inspector.model.edits import Edit
from inspector.model.findings import Finding
from inspector.model.fix import FixBody
from inspector.model.limits import MAX_TOKENIZER_BYTES
from inspector.model.report import Report
from inspector.model.settings import Witness
from inspector.model.spec import parse_spec
from inspector.model.text import visible
from inspector.model.wording import joined, letter
from inspector.runtime.jobs import Progress
from inspector.ui.long_run import LongRun
from inspector.ui.workspace import Repair, Workspace
from inspector.workflows.fix import FixRequest, fix
from inspector.workflows.fix.originals import Folder, Gguf, Original, original_of

_LONGEST_WITNESS = 20_000


def sides_to_mend(sides: Sequence[Side], finding: Finding) -> list[Side] | None:
    """The reference, if the finding has one, and the side to mend. None if it gets no Fix button."""
    if finding.severity == "info" or finding.why_beyond_repair or not finding.sides or max(finding.sides) >= len(sides):
        return None
    first, last = sides[finding.sides[0]], sides[finding.sides[-1]]
    chosen = [first, last] if finding.is_cause and first is not last else [last]
    return chosen if last.can_be_mended and all(side.can_encode and side.info for side in chosen) else None


def start_repair(workspace: Workspace, all_sides: Sequence[Side], report: Report, finding: Finding) -> None:
    if not (sides := sides_to_mend(all_sides, finding)) or workspace.is_fixing:
        return
    if finding.witness is None and len(report.text) <= _LONGEST_WITNESS:
        finding = replace(
            finding, shown_by=Witness(report.text, replace(report.settings, split_at=report.settings.pair_at))
        )
    known = [replace(finding, sides=list(range(len(sides))))]

    def work(own: list[Side], progress: Progress) -> Report[FixBody]:
        return fix(FixRequest(own, related=report.settings.related, known=known), progress)

    workspace.repair = Repair(LongRun(work, sides, {}, "an audit of the copy"))


def repair_panel(workspace: Workspace) -> None:
    from inspector.ui import results  # pandas takes longer to import than the first lanes to paint

    if not (repair := workspace.repair):
        return
    with st.container(border=True, key="repair"):
        results.panel_title("Repair", partial(_close, workspace, repair))
        if note := _own_letters(repair.run.sides, workspace.sides):
            st.caption(note)
        if not (
            report := results.outcome(repair.run, {}, "tokenizer-repair", {"markdown": "Markdown, for a pull request"})
        ):
            return
        edits = report.body.edits
        if edits:
            st.code("\n".join(diff_lines(edits)), "diff", wrap_lines=True)
        for note in repair_notes(report.body):
            st.text(visible(note))
        if edits and not report.body.partial:
            if not repair.has_lane:
                repair.has_lane = True
                with workspace.noticing():
                    _add_lane(workspace, report, original_of(repair.run.sides[-1]))
                st.rerun()
            _download(repair, edits)


def _own_letters(sides: Sequence[Side], on_page: Sequence[Side]) -> str | None:
    """A repair's report has only its own sides, so their letters can differ from those on the page."""
    moved = [
        f"{letter(index)} is the page's {letter(on_page.index(side))}"
        for index, side in enumerate(sides)
        if side in on_page and on_page.index(side) != index
    ]
    return f"In this panel, {joined(moved)}." if moved else None


def _close(workspace: Workspace, repair: Repair) -> None:
    repair.run.progress.stop.set()
    workspace.repair = None


def _add_lane(workspace: Workspace, report: Report[FixBody], original: Original) -> None:
    files = [(name, data) for name, data in original.files(report.body.edits).items() if "/" not in name]
    spec = parse_spec(report.sides[-1].spec)
    options = (*(option for option in spec.options if option[0] != "name"), ("name", "mended"))
    workspace.add(str(replace(spec, source=f"upload:{workspace.uploads.add(files)}", options=options)))


def _download(repair: Repair, edits: list[Edit]) -> None:
    original = original_of(repair.run.sides[-1])
    if isinstance(original, Gguf) and (original.plan.origin or original.large_bytes(True) > MAX_TOKENIZER_BYTES):
        st.caption("Its weights are too large for a browser. With the GGUF on your disk, this writes the copy:")
        words = [word for side in repair.run.sides for word in ("-t", side.full_spec)]
        st.code(visible(shlex.join(["tokinspect", "fix", *words, "--save", "mended.gguf"])), "sh", wrap_lines=True)
        return
    name = f"mended-{original.name}" + (".zip" if isinstance(original, Folder) else "")
    # A callable would get a new address at each rerun, so a click during one could find nothing.
    repair.copy = repair.copy or _copy(original, edits)
    st.download_button("Download the copy", repair.copy, name, on_click="ignore", type="primary")


def _copy(original: Original, edits: list[Edit]) -> bytes:
    if isinstance(original, Folder):
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in original.files(edits).items():
                archive.writestr(name, data)
        return packed.getvalue()
    with tempfile.TemporaryDirectory(prefix="tokinspect-") as folder:
        original.save(edits, path := Path(folder, "copy"), True, lambda size: None)
        return path.read_bytes()
