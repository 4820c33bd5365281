"""The tab that lists each stage's settings on every side, as loaded and as saved."""

import streamlit as st

from inspector.model.definition import Setup, Step
from inspector.model.text import visible
from inspector.model.wording import letter
from inspector.ui.vocabulary_tables import Sides


def pipeline_panel(sides: Sides) -> None:
    with st.spinner("Reading the settings"):
        setups = {letter(index): side.setup() for index, side in sides.items()}
    for stage in dict.fromkeys(stage for setup in setups.values() for stage in setup.loaded):
        _stage(stage, {name: setup for name, setup in setups.items() if stage in setup.loaded})
    st.caption(
        "A side is listed under the stages that it can show, and as saved where a loader stands between it and its "
        "files. Libraries can word one step differently: Audit tells whether a difference changes any ids."
    )


def _stage(stage: str, setups: dict[str, Setup]) -> None:
    if not any(setup.loaded[stage] or (setup.saved or {}).get(stage) for setup in setups.values()):
        return
    first, lines, badges = next(iter(setups)), [], []
    for name, setup in setups.items():
        loaded, saved = setup.loaded[stage], (setup.saved or {}).get(stage)
        if loaded != setups[first].loaded[stage]:
            badges.append(f":gray-badge[{name} differs from {first}]")
        if saved in (None, loaded):
            lines.append(_line(name if saved is None else f"{name}, as saved", loaded))
        else:
            badges.append(f":orange-badge[The loader changed {name}]")
            lines += [_line(f"{name}, as saved", saved or []), _line(f"{name}, as loaded", loaded)]
    title, settings = st.columns([1, 4])
    title.markdown(f"**{stage.capitalize()}**  \n{' '.join(badges)}")
    settings.code("\n".join(lines), language=None, wrap_lines=True)


def _line(name: str, steps: list[Step]) -> str:
    return f"{name:14}{visible(', then '.join(map(str, steps))) or 'none'}"
