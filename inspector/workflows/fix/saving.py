"""Write the mended copy, whole or not at all."""

import os
from collections.abc import Sequence
from pathlib import Path

from inspector.model.edits import Edit
from inspector.model.errors import InspectorError, remedy_for
from inspector.model.text import megabytes
from inspector.runtime.jobs import Progress
from inspector.sources.writing import appearing_whole, check_writable
from inspector.workflows.fix.originals import Folder, Gguf, Original


class Stopped(Exception):
    """The user asked to stop."""


def check_free(target: Path) -> None:
    if os.path.lexists(target):
        raise InspectorError(f"{target} exists, and is never overwritten. Choose a new path.")
    check_writable(target)


def check_can_save(original: Original, target: Path, with_weights: bool) -> None:
    if isinstance(original, Folder) and target.resolve().is_relative_to(original.path.resolve()):
        raise InspectorError(f"{target} is inside the folder to mend, which is never changed. Choose a path beside it.")
    if original.plan.origin and (with_weights or isinstance(original, Gguf)):
        raise InspectorError("Its weights are on the Hub. Download the model with hf download, and mend that copy.")
    original.large_bytes(with_weights)  # which raises for a broken link, before any work is done


def save(original: Original, edits: Sequence[Edit], target: Path, with_weights: bool, progress: Progress) -> None:
    """Raises Stopped."""
    total, done = original.large_bytes(with_weights), 0

    def copied(size: int) -> None:
        nonlocal done
        done += size
        progress.update(done / max(total, 1), f"Copying the weights: {megabytes(done)} of {megabytes(total)}")
        if progress.stop.is_set():
            raise Stopped

    try:
        with appearing_whole(target) as draft:
            original.save(edits, draft, with_weights, copied)
            check_free(target)
    except OSError as error:
        raise InspectorError(
            f"{target} could not be written ({error.strerror}), and nothing was left there. {remedy_for(error)}"
        ) from None
