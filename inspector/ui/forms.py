"""Form fields and uploads that live in the workspace, so that they survive a change of page and a reload."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import streamlit as st
from streamlit.elements.lib.mutable_tab_container import TabContainer

from inspector.model.errors import InspectorError
from inspector.model.text import visible
from inspector.sources.uploads import SavedFile, save_files
from inspector.ui.workspace import Workspace

Value = TypeVar("Value")


def kept(workspace: Workspace, name: str, default: Value) -> dict[str, Any]:
    """The keyword arguments that tie a widget to the workspace. Its value is set at every run of the page."""
    arguments = kept_typing(workspace, name, default)
    st.session_state[arguments["key"]] = arguments.pop("value")
    return arguments


def kept_typing(workspace: Workspace, name: str, default: Value) -> dict[str, Any]:
    """The same for a box to type in. It only starts with the kept value, so a run doesn't wipe what is being typed."""
    key = f"{name}-{workspace.id}"

    def remember() -> None:
        workspace.fields[name] = st.session_state[key]

    return {"key": key, "on_change": remember, "value": workspace.fields.get(name, default)}


def kept_choice(workspace: Workspace, name: str, options: Sequence[str]) -> dict[str, Any]:
    """The same for options that can change. It falls back on the first."""
    if workspace.fields.get(name) not in options:
        workspace.fields.pop(name, None)
    return kept(workspace, name, options[0])


def kept_tabs(workspace: Workspace, name: str, labels: Sequence[str]) -> Sequence[TabContainer]:
    """They know which of them is `open`, so that only that one needs to be built."""
    return st.tabs(labels, **kept(workspace, name, labels[0]))


def is_pressed(label: str, **options: Any) -> bool:
    """A form's button. Unlike `st.button`, it stays true until a run gets here, should a newer run cut in first."""
    st.button(label, on_click=press, args=[label], **options)
    return bool(st.session_state.pop(f"pressed {label}", False))


def press(label: str) -> None:
    st.session_state[f"pressed {label}"] = True


def kept_files(workspace: Workspace, name: str, label: str, *, several: bool) -> list[SavedFile]:
    """An uploader, and the files that it has been given. Streamlit's own list of them would be lost with the page."""
    files = workspace.files.setdefault(name, [])
    key = f"{name}{st.session_state.setdefault('files_taken', 0)}"

    def take() -> None:
        given = st.session_state[key]
        st.session_state.files_taken += 1  # a new key empties the uploader
        st.session_state.pop("file_problem", None)
        uploads = [(upload.name, upload.getvalue()) for upload in (given if several else filter(None, [given]))]
        try:
            files[:] = save_files(uploads, files if several else [])
        except InspectorError as error:
            st.session_state.file_problem = name, str(error)

    st.file_uploader(label, key=key, accept_multiple_files=several, on_change=take)
    if (problem := st.session_state.get("file_problem")) and problem[0] == name:
        st.error(problem[1])
    for file in files:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(visible(file.name))
            remove: Callable[..., None] = files.remove
            st.button(
                "Remove",
                key=f"remove-{file.key}",
                icon=":material/close:",
                type="tertiary",
                on_click=remove,
                args=[file],
            )
    return list(files)
