"""Write a file so that it appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from inspector.model.errors import InspectorError, remedy_for


def check_writable(path: Path) -> None:
    """Call this before long work, so that a mistake in the path doesn't cost that work."""
    real = Path(os.path.realpath(path))
    is_replaced = real.is_file() or not path.exists()  # a device or a pipe is written to directly
    places = [*([path] if path.exists() else []), *([real.parent] if is_replaced else [])]
    if (
        path.is_dir()
        or (is_replaced and not real.parent.is_dir())
        or not all(os.access(each, os.W_OK) for each in places)
    ):
        raise InspectorError(f"Nothing can be written to {path}. Check the path and its permissions.")


@contextmanager
def appearing_whole(path: Path) -> Iterator[Path]:
    """Yields a path at which to build a file or folder. That replaces `path` if the block ends well."""
    real = Path(os.path.realpath(path))
    with tempfile.TemporaryDirectory(prefix=".tokinspect-", dir=real.parent) as folder:
        yield (draft := Path(folder, real.name))
        if real.is_file():
            shutil.copymode(real, draft)
        draft.replace(real)


def write_whole(path: Path, data: bytes) -> None:
    is_device = path.exists() and (not path.is_file() or path.is_relative_to("/dev"))
    try:
        with nullcontext(path) if is_device else appearing_whole(path) as draft:
            draft.write_bytes(data)
    except OSError as error:
        state = "" if is_device else ", and is unchanged"
        raise InspectorError(f"{path} could not be written ({error.strerror}){state}. {remedy_for(error)}") from None
