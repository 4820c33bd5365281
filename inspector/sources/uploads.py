"""Files that one visitor has uploaded. They are deleted along with that visitor's workspace."""

import hashlib
import io
import re
import shutil
import tempfile
import weakref
import zipfile
import zlib
from pathlib import Path

from inspector.model.errors import InspectorError
from inspector.model.limits import MAX_TOKENIZER_BYTES, MAX_UPLOADED_BYTES

_MOST_ZIPPED_FILES = 100


class SavedFile:
    """An uploaded file of data, on disk for as long as anything holds it. Its name never reaches the file system."""

    def __init__(self, name: str, data: bytes) -> None:
        folder = Path(tempfile.mkdtemp(prefix="tokinspect-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.name, self.size, self.key, self.path = name, len(data), folder.name, folder / "data"
        self.path.write_bytes(data)


def save_files(new: list[tuple[str, bytes]], old: list[SavedFile]) -> list[SavedFile]:
    """The old files and the new ones. A new one replaces an old one of its name."""
    files = [file for file in old if file.name not in dict(new)]
    if sum(file.size for file in files) + sum(len(data) for _, data in new) > MAX_UPLOADED_BYTES:
        raise InspectorError(f"These files are over {MAX_UPLOADED_BYTES >> 20} MB. Remove some, or use the command.")
    for number, (name, data) in enumerate(new, 1):
        files.append(SavedFile(f"{number}/{name}" if any(file.name == name for file in files) else name, data))
    return files


class Uploads:
    """Tokenizers' files, by the names that their specs have."""

    def __init__(self) -> None:
        self.paths: dict[str, Path] = {}
        self._bytes = 0

    def add(self, files: list[tuple[str, bytes]]) -> str:
        """Save one tokenizer's files, and return the name that follows `upload:` in its spec."""
        if len(files) == 1 and files[0][0].lower().endswith(".zip"):
            files = _unzipped(files[0][1])
        size = sum(len(data) for _, data in files)
        if size > MAX_TOKENIZER_BYTES:
            raise InspectorError(f"These files are over {MAX_TOKENIZER_BYTES >> 20} MB. Leave out the model's weights.")
        named = {_file_name(name): data for name, data in files}
        if len(named) < len(files):
            raise InspectorError("Two of these files have the same name. Upload one tokenizer at a time.")
        # The name is a hash of the contents, so a link's side loads once its reader uploads the same files.
        listing = [(name, hashlib.sha256(data).hexdigest()) for name, data in sorted(named.items())]
        digest = hashlib.sha256(str(listing).encode()).hexdigest()[:10]
        largest = max(sorted(named), key=lambda each: len(named[each]))
        name = f"{digest}/{largest}{f'+{len(named) - 1}' if len(named) > 1 else ''}"
        if name not in self.paths:
            self.paths[name] = self._save(named, size)
        return name

    def _save(self, files: dict[str, bytes], size: int) -> Path:
        if self._bytes + size > MAX_UPLOADED_BYTES:
            raise InspectorError(f"This page holds {MAX_UPLOADED_BYTES >> 20} MB of uploads at most. Open a new tab.")
        self._bytes += size
        folder = Path(tempfile.mkdtemp(prefix="tokinspect-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        for name, data in files.items():
            (folder / name).write_bytes(data)
        return folder / next(iter(files)) if len(files) == 1 else folder


def _unzipped(data: bytes) -> list[tuple[str, bytes]]:
    """The files of a zipped folder, such as a repair's download, without those in its subfolders."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [each for each in archive.infolist() if not each.is_dir()]
            depth = min((each.filename.count("/") for each in members), default=0)
            members = [each for each in members if each.filename.count("/") == depth]
            # Other methods can't be stopped at the size that a member declares.
            is_plain = all(each.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members)
            if not (is_plain and 0 < len(members) <= _MOST_ZIPPED_FILES):
                raise zipfile.BadZipFile
            if sum(each.file_size for each in members) > MAX_TOKENIZER_BYTES:
                raise InspectorError(f"The zip holds over {MAX_TOKENIZER_BYTES >> 20} MB. Leave out the weights.")
            return [(each.filename, archive.open(each).read(each.file_size)) for each in members]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
        raise InspectorError("That zip can't be read as one tokenizer. Unpack it, and upload its files.") from None


def _file_name(uploaded: str) -> str:
    """A bare, harmless name, without the " (1)" that a browser gives a second download."""
    bare = re.sub(r" ?\([0-9]+\)(?=\.\w+$)", "", re.split(r"[/\\]", uploaded)[-1])
    return re.sub(r"[^a-z0-9._-]", "_", bare.lower())[-100:].lstrip(".") or "file"
