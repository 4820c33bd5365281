"""A sample to count in one click. A language model wrote it, and no native speaker has checked its translations."""

from importlib.resources import files

from inspector.model.report import Case
from inspector.sources.uploads import save_files
from inspector.ui.suggestions import COUNTED_SPECS
from inspector.ui.workspace import Workspace

_NAME = "model-written-sample.jsonl"


def take_sample(workspace: Workspace) -> None:
    """It fills in the form as an upload would. The opening example's sides are one tokenizer, so they give way."""
    with workspace.changing():
        workspace.files["corpus"] = save_files([(_NAME, (files("inspector.ui") / _NAME).read_bytes())], [])
        workspace.fields |= {"column": None, "by": "language", "encoding": "utf-8"}
        if workspace.is_on_example:
            workspace.open_case(Case(workspace.text.text, COUNTED_SPECS), "The sample replaced the example's sides.")
