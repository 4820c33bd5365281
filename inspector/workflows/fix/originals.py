"""The files of the side to mend, which are only ever read, and what they would hold after some edits."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import gguf

from inspector.comparison.side import Side
from inspector.engines.base import Engine
from inspector.engines.entry import Plan
from inspector.engines.google_sentencepiece import with_pieces_renamed
from inspector.engines.registry import ENGINES
from inspector.model.edits import TOKENIZER_JSON, Edit, setting
from inspector.model.errors import InspectorError
from inspector.runtime.runners import WorkerRunner
from inspector.sources.file_types import TEMPLATES_FOLDER, TOKENIZER_FILES
from inspector.sources.gguf_editing import copy_rest, copy_with, value_of, with_values
from inspector.sources.gguf_metadata import Metadata, read_metadata, without_tensors

# What a folder's copy holds besides its tokenizer, unless the weights are asked for.
_SMALL_FILES = ("*config.json", "*.jinja", "*.py", "*.md", "LICENSE*", f"{TEMPLATES_FOLDER}/*")
Copied = Callable[[int], None]  # told the size of each large block that is written


class Original(ABC):
    """A file or a folder, of one of the kinds that can be mended."""

    replaced_options: tuple[str, ...] = ()  # those options of a spec that the copy is loaded without

    def __init__(self, side: Side, plan: Plan) -> None:
        self.side, self.plan, self.path = side, plan, Path(plan.source)
        self.name = self.path.name

    @abstractmethod
    def files(self, edits: Sequence[Edit], *, is_draft: bool = False) -> dict[str, bytes]:
        """What a library needs to load the copy. A draft is written faster, without the files' layout."""

    def loaded_from(self, folder: Path) -> Path:
        """What to load, once `files` are in that folder."""
        return folder / self.name

    def save(self, edits: Sequence[Edit], target: Path, with_weights: bool, copied: Copied) -> None:
        target.write_bytes(self.files(edits)[self.name])

    def large_bytes(self, with_weights: bool) -> int:
        """How much `save` has to stream."""
        return 0


class JsonFiles(Original):
    """A tokenizer.json by itself. A folder extends this."""

    @property
    def json_name(self) -> str:
        return self.name

    @cached_property
    def contents(self) -> dict[str, bytes]:
        return {self.name: self.path.read_bytes()}

    def read(self, name: str) -> Any:
        """A new copy of a file's contents, parsed if it is JSON. None if there is no such file."""
        if (data := self.data_of(name)) is None:
            return None
        return json.loads(data) if name == self.json_name or name.endswith(".json") else data.decode()

    def data_of(self, name: str) -> bytes | None:
        return self.contents.get(name)

    def setting(self, name: str, key: str, value: Any, code: str) -> list[Edit]:
        """The edit, if one is needed, that gives a value to a key at the top of a JSON file."""
        return setting(name, self.read(name) or {}, [key], value, code)

    def files(self, edits: Sequence[Edit], *, is_draft: bool = False) -> dict[str, bytes]:
        removed = {edit.file for edit in edits if edit.op == "remove" and not edit.path}
        files = {name: data for name, data in self.contents.items() if name not in removed}
        for name, some in groupby((edit for edit in edits if edit.file not in removed), lambda edit: edit.file):
            files[name] = self._edited(name, [edit for edit in some if edit.op != "create"], is_draft)
        return files

    def _edited(self, name: str, edits: list[Edit], is_draft: bool) -> bytes:
        old = self.data_of(name) or b'{\n  "": 0\n}\n'  # the layout of a new file
        if edits and edits[0].path.startswith("/pieces/"):
            return with_pieces_renamed(old, {int(edit.keys[1]): edit.new for edit in edits})
        document = self.read(name) or {}
        for edit in edits:
            document = edit.applied_to(document)
        if isinstance(document, str):
            return document.encode()
        return json.dumps(document).encode() if is_draft else _in_the_layout_of(old, document)


def _in_the_layout_of(old: bytes, document: object) -> bytes:
    """JSON with the old file's indentation, escapes and line ends, so that a diff shows only the edits."""
    indent = re.match(rb'[^{]*\{\r?\n([ \t]*)"', old)
    colon = ": " if re.match(rb'[^{]*\{\s*"[^"]*": ', old) else ":"
    text = json.dumps(
        document,
        indent=indent[1].decode() if indent else None,
        separators=(", " if colon == ": " and not indent else ",", colon),
        ensure_ascii=old.isascii() and bool(re.search(rb"\\u(?!00[01])", old)),
    )
    data = text.encode(errors="backslashreplace")
    return (data.replace(b"\n", b"\r\n") if b"\r\n" in old[:100] else data) + old[len(old.rstrip()) :]


class Folder(JsonFiles):
    """A model's folder, as transformers loads it."""

    replaced_options = ("subfolder",)

    def __init__(self, side: Side, plan: Plan) -> None:
        super().__init__(side, plan)
        self.path /= str(side.option("subfolder") or "")
        self.name = plan.origin.repo.rpartition("/")[2] if plan.origin else self.path.resolve().name

    @property
    def json_name(self) -> str:
        return TOKENIZER_JSON

    @cached_property
    def contents(self) -> dict[str, bytes]:
        paths = (path for pattern in (*TOKENIZER_FILES, *_SMALL_FILES) for path in sorted(self.path.glob(pattern)))
        return {str(path.relative_to(self.path)): path.read_bytes() for path in paths if path.is_file()}

    def data_of(self, name: str) -> bytes | None:
        """A folder that lacks a tokenizer.json is mended by adding one, which starts as the loader builds it."""
        if name == TOKENIZER_JSON and name not in self.contents:
            built = self.side.cached("tokenizer.json", lambda: self.side.call(Engine.tokenizer_json))
            return built.encode() if built else None
        return self.contents.get(name)

    def loaded_from(self, folder: Path) -> Path:
        return folder

    def _others(self) -> list[Path]:
        """The weights, and all else but hidden folders such as .git."""
        paths = []
        for parent, folders, names in os.walk(self.path, followlinks=True):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for path in (Path(parent, name) for name in (*folders, *names)):
                is_loop = path.is_dir() and Path(parent).resolve().is_relative_to(path.resolve())
                if is_loop or not path.exists():
                    fault = "links to a folder that holds it" if is_loop else "is a link to nothing"
                    raise InspectorError(f"{path} {fault}, so the copy would not be whole. Mend or remove that link.")
            paths += [Path(parent, name).relative_to(self.path) for name in names]
        return [path for path in paths if str(path) not in self.contents and (self.path / path).is_file()]

    def large_bytes(self, with_weights: bool) -> int:
        return sum((self.path / path).stat().st_size for path in self._others()) if with_weights else 0

    def save(self, edits: Sequence[Edit], target: Path, with_weights: bool, copied: Copied) -> None:
        write_files(self.files(edits), target)
        for path in self._others() if with_weights else ():
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            with (self.path / path).open("rb") as file, (target / path).open("wb") as copy:
                copy_rest(file, copy, copied)


class Gguf(Original):
    replaced_options = ("pre",)

    def __init__(self, side: Side, plan: Plan) -> None:
        super().__init__(side, plan)
        self.name = self.name if self.name.lower().endswith(".gguf") else "model.gguf"

    @cached_property
    def metadata(self) -> Metadata:
        with self.path.open("rb") as file:
            return read_metadata(file)

    def _edited(self, edits: Sequence[Edit]) -> Metadata:
        values = {edit.path: edit.new for edit in edits}
        if types := values.get(key := gguf.Keys.Tokenizer.TOKEN_TYPE):  # that edit lists only the tokens that change
            old = enumerate(value_of(self.metadata, key))
            values[key] = [int(gguf.TokenType[types[str(at)]]) if str(at) in types else kind for at, kind in old]
        return with_values(self.metadata, values)

    def files(self, edits: Sequence[Edit], *, is_draft: bool = False) -> dict[str, bytes]:
        return {self.name: without_tensors(self._edited(edits))}

    def large_bytes(self, with_weights: bool) -> int:
        return self.path.stat().st_size

    def save(self, edits: Sequence[Edit], target: Path, with_weights: bool, copied: Copied) -> None:
        with target.open("wb") as file:
            copy_with(self.path, self._edited(edits), file, copied)


def write_files(files: dict[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def original_of(side: Side) -> Original:
    if not side.can_be_mended:
        raise InspectorError(
            "Only a tokenizer.json, a model's folder or a GGUF can be mended. "
            "Put that side last, after the one that it should match."
        )
    assert isinstance(side.runner, WorkerRunner)
    plan = side.runner.plan
    entry = ENGINES[plan.engine]
    return (Folder if entry.reads_folder else Gguf if "gguf" in entry.file_types else JsonFiles)(side, plan)
