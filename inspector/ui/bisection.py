"""The offer to find the release that made two sides differ, and its result."""

from functools import partial
from itertools import combinations

import streamlit as st

from inspector.comparison.side import Side, new_side
from inspector.formats.tables import tables_of
from inspector.model.report import Case
from inspector.model.settings import Settings
from inspector.model.text import count, megabytes, visible
from inspector.model.wording import letter
from inspector.runtime.environments import clear_environments, environment_sizes
from inspector.ui import results
from inspector.ui.long_run import LongRun
from inspector.ui.shell import open_in_compare
from inspector.ui.workspace import Workspace
from inspector.workflows.bisect import BisectRequest, bisect


def _differ_only_in_release(one: Side, other: Side) -> bool:
    if not (one.spec and other.spec and one.info and other.info and one.info.version != other.info.version):
        return False
    first, second = (
        (side.spec.engine, side.spec.source, side.spec.loader_options) for side in (one, other) if side.spec
    )
    return first == second and bool(one.spec.version or other.spec.version)


def bisection_panel(workspace: Workspace, text: str | None) -> None:
    """`text` is the one to bisect on. With none, an audit finds one."""
    numbered = combinations(enumerate(workspace.sides), 2)
    pair = next((pair for pair in numbered if _differ_only_in_release(pair[0][1], pair[1][1])), None)
    if not pair and not workspace.bisection:
        return
    with st.container(border=True, key="bisection"):
        if pair:
            _offer(workspace, *pair, text)
        if run := workspace.bisection:
            results.panel_title("Bisection", partial(_close, workspace))
            changes = run.changes(run.among(workspace.sides), {} if text is None else {"text": text})
            if report := results.outcome(run, "bisection", changes, {}):
                for finding in (found for found in report.findings if found.severity != "info"):
                    st.text(visible(finding.message))
                if report.body.first_bad:
                    st.button("Compare those two releases", on_click=open_in_compare, args=[Case.of(report)])
                results.tables(tables_of(report))


def _offer(workspace: Workspace, good: tuple[int, Side], bad: tuple[int, Side], text: str | None) -> None:
    is_running = bool(workspace.bisection and not workspace.bisection.job.done())
    first, second = (str(side.load().version) for _, side in (good, bad))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(
            visible(f"{letter(good[0])} and {letter(bad[0])} differ only in release: {first} and {second}."),
            width="stretch",
        )
        # The click is the consent to install them, also where the side came from a link.
        hint = "Installs releases in between, and names the first that gives another result."
        start = partial(_start, workspace, good[1], bad[1], text)
        st.button("Find the release that changed it", help=hint, on_click=start)
        if (disk := st.popover("Installed releases", key="environments", on_change="rerun")).open:
            with disk:
                sizes = environment_sizes()
                st.text(f"{count(len(sizes), 'environment')}, {megabytes(sum(sizes.values()))} on disk.")
                st.button("Delete them", on_click=clear_environments, disabled=is_running or not sizes)


def _start(workspace: Workspace, good: Side, bad: Side, text: str | None) -> None:
    if workspace.bisection and not workspace.bisection.job.done():
        return
    first, second = str(good.load().version), str(bad.load().version)
    settings = Settings(workspace.settings.add_special, workspace.settings.parse_special, related=True)
    request = BisectRequest([new_side(good.full_spec, workspace.access)], first, second, text, settings)
    inputs: dict[str, object] = {} if text is None else {"text": text}
    with workspace.changing():
        origin = f"the releases from {first} to {second}"
        workspace.put_run(
            "bisection", LongRun(lambda _, progress: bisect(request, progress), [good, bad], inputs, origin)
        )


def _close(workspace: Workspace) -> None:
    with workspace.changing():
        workspace.put_run("bisection", None)
