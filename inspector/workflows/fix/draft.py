"""A copy of the side in a temporary folder, loaded by the real library with one set of edits after another."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from inspector.comparison.side import Side
from inspector.model.edits import Edit
from inspector.model.errors import InspectorError
from inspector.runtime.runners import PrivateRunner
from inspector.workflows.fix.originals import Original, write_files


class Draft:
    def __init__(self, original: Original, folder: Path, source: str) -> None:
        """`source` is where reports should say that the copy is."""
        assert original.side.spec
        self._original, self._folder = original, folder
        options = tuple(each for each in original.side.spec.options if each[0] not in original.replaced_options)
        self._spec = replace(original.side.spec, source=source, options=options)
        loaded = str(original.loaded_from(folder))
        self.runner = PrivateRunner(
            replace(original.plan, source=loaded, options=self._spec.loader_options, origin=None)
        )

    def with_edits(self, edits: Sequence[Edit]) -> Side:
        """A side that it gave earlier must not be used after this."""
        shutil.rmtree(self._folder, ignore_errors=True)
        write_files(self._original.files(edits, is_draft=True), self._folder)
        self.runner.reload()
        return Side(str(self._spec), self._spec, self._original.side.access, self.runner)


@contextmanager
def draft_of(original: Original, source: str) -> Iterator[Draft]:
    with tempfile.TemporaryDirectory(prefix="tokinspect-") as parent:
        draft = Draft(original, Path(parent, "copy"), source)
        try:
            with closing(draft.runner):
                yield draft
        except OSError as error:
            raise InspectorError(
                f"A trial copy could not be made ({error.strerror}). Check that the tokenizer's files can be read, "
                f"and that there is room in {tempfile.gettempdir()}."
            ) from None
