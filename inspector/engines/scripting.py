"""What an engine needs to write its lines of a repro script, which make the same calls as the engine itself.

The report may be a stranger's. So writing a script reads no file and uses no network, and every value from the report
enters the script through `ascii`.
"""

import keyword
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from inspector.model.errors import InspectorError
from inspector.model.spec import Spec
from inspector.sources import ollama
from inspector.sources.hub_source import HubSource, parse_hub_source

if TYPE_CHECKING:
    from inspector.model.report import SideResult

_FILE_ENDINGS = (".json", ".model", ".spm", ".tiktoken", ".gguf")
# If the file is missing, one library would crash and another would look for it on the Hub.
_MUST_EXIST = ["if not path.exists():", '    raise SystemExit(f"This needs {path}. Put it there, or change the path.")']


@dataclass(frozen=True)
class Code:
    """`lines` turn the variable `text` into the variable `ids`."""

    lines: list[str]
    shows: dict[str, str] = field(default_factory=dict)  # expressions for: decoded, pieces, offsets and so on
    packages: tuple[str, ...] = ()  # what the lines import, besides the engine's own packages


@dataclass(frozen=True)
class Call:
    """The run that a script should repeat."""

    spec: Spec
    result: "SideResult"
    text: str
    add_special: bool
    parse_special: bool
    needs_decoded: bool
    is_pair: bool  # if so, the variable `text` holds two texts

    @property
    def argument(self) -> str:
        return "*text" if self.is_pair else "text"

    @property
    def hub_source(self) -> HubSource | None:
        """The source at the commit that ran, if it came from the Hub."""
        source = parse_hub_source(self.spec.source) if self.result.commit else None
        return source and HubSource(source.repo, source.path, self.result.commit)

    @property
    def file_name(self) -> str | None:
        """None if the source may be a folder."""
        name = PurePosixPath(self.hub_source.path if self.hub_source else self.spec.source).name
        return name if name.lower().endswith(_FILE_ENDINGS) else None

    def code_on_file(self, names: Sequence[str], lines: list[str], shows: dict[str, str]) -> Code:
        """Code whose lines start with `path` set to the side's file. In a folder, that has one of these names."""
        if self.spec.source.startswith("sample:"):
            inside = f"engines/samples/{self.spec.source.removeprefix('sample:')}.json"
            found = f"path = Path(find_spec('inspector').origin).parent / {inside!a}  # ships with tokenizer-inspector"
            return Code(["from importlib.util import find_spec", found, *lines], shows)
        if self.spec.source.startswith("ollama:"):
            return Code([*_find_in_ollama(self.spec.source.removeprefix("ollama:")), *lines], shows)
        source = self.hub_source
        finding = _download(source, self.file_name, names) if source else find_local(self.spec.source)
        if not self.file_name:
            search = f"next(file for name in {list(names)!a} for file in sorted(path.glob(name)))"
            finding += ["if path.is_dir():", f"    path = {search}"]
        return Code([*finding, *lines], shows, ("huggingface_hub",) if source else ())


def _download(source: HubSource, file_name: str | None, names: Sequence[str]) -> list[str]:
    folder = PurePosixPath(source.path).parent if file_name else PurePosixPath(source.path)
    wanted = [file_name] if file_name else list(names)
    if "vocab.json" in wanted:
        wanted.append("merges.txt")
    keywords = {"revision": source.revision, "allow_patterns": [str(folder / name) for name in wanted]}
    return [
        "from huggingface_hub import snapshot_download",
        f"path = Path(snapshot_download({source.repo!a}{arguments(keywords)}), {source.path!a})",
    ]


def _find_in_ollama(name: str) -> list[str]:
    try:
        manifest = str(ollama.manifest_of(name))
    except InspectorError as error:
        return [f"raise SystemExit({str(error)!a})"]
    return [
        "import json, os",
        f"stores = [Path(each).expanduser() for each in (os.environ.get('OLLAMA_MODELS'), *{ollama.STORES!a}) if each]",
        f"store = next(store for store in stores if (store / {manifest!a}).exists())",
        f"layers = json.loads((store / {manifest!a}).read_bytes())['layers']",
        f"digest = next(layer['digest'] for layer in layers if layer['mediaType'] == {ollama.MODEL_LAYER!a})",
        "path = store / 'blobs' / digest.replace(':', '-')",
    ]


def find_local(source: str) -> list[str]:
    """Lines that set `path` to a local file or folder."""
    if not source.startswith("upload:"):
        return [f"path = Path({source!a}){'.expanduser()' if source.startswith('~') else ''}", *_MUST_EXIST]
    name, _, others = PurePosixPath(source).name.partition("+")
    if others:
        return [f"# Put the uploaded files, {name!a} among them, in the current folder.", "path = Path.cwd()"]
    return ["# Put the uploaded file in the current folder, under this name.", f"path = Path({name!a})", *_MUST_EXIST]


def arguments(keywords: Mapping[str, object]) -> str:
    """Keyword arguments to follow a first argument.

    >>> arguments({"legacy": True, "from": "x"})
    ", legacy=True, **{'from': 'x'}"
    """
    return "".join(
        f", {key}={value!a}" if key.isidentifier() and not keyword.iskeyword(key) else f", **{ {key: value}!a}"
        for key, value in keywords.items()
    )
