"""From a spec to a plan: where the source is, whether it may be used, and which engine runs it."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from inspector.engines.file_types import FILE_TYPES, file_type
from inspector.engines.libraries.base import Plan
from inspector.engines.libraries.openai_tiktoken import encoding_name, known_names
from inspector.engines.trust import Access
from inspector.model.errors import InspectorError, did_you_mean
from inspector.model.hub_source import HubSource, parse_hub_source
from inspector.model.spec import SIDE_OPTIONS, Spec, without_secrets

SAMPLES = Path(__file__).with_name("samples")

# Where each engine looks in a folder. Content has the last word.
CANDIDATES = {
    "tokenizers": ("tokenizer.json",),
    "sentencepiece": ("tokenizer.model", "*.model", "*.model.v*", "*.spm"),
    "tiktoken": ("tekken.json", "vocab.json", "*.tiktoken", "*.model"),
    "llama.cpp": ("*.gguf",),
}


@dataclass(frozen=True)
class Resolved:
    spec: Spec  # with its engine named
    plan: Plan
    commit: str | None = None


def resolve(spec: Spec, access: Access) -> Resolved:
    """Check, fetch and identify a source. This is the only way to a plan, so no side skips the trust rules."""
    on_hub = parse_hub_source(spec.source)
    written = str(replace(spec, source="") if on_hub else spec)  # the Hub's own addresses end in ?download=true
    if without_secrets(written) != written:
        raise InspectorError(
            "A spec travels in links, so it takes no password, key or query. "
            "Use hf auth login for the Hub, and TOKINSPECT_API_KEY for a server."
        )
    if spec.option("revision") is not None:
        raise InspectorError("A revision goes after the source, as in owner/repo@REVISION.")
    if not spec.engine and not on_hub and re.match("https?://", spec.source):
        spec = replace(spec, engine="server")
    if spec.engine in ("server", "python"):
        access.check(spec, reads_path=False)
        return _resolved(spec, _server_address(spec.source) if spec.engine == "server" else _code_place(spec.source))
    if spec.source.startswith(("sample:", "upload:")):
        access.check(spec, reads_path=False)
        return _from_files(spec, _provided(spec.source, access))

    # A shared app doesn't even look, so that visitors can't learn which paths exist.
    is_path = not on_hub or (not access.shared and os.path.exists(spec.source))  # noqa: PTH110 (it never raises)
    access.check(spec, reads_path=is_path)
    if is_path or not on_hub:
        return _from_path(spec)
    if "/" not in on_hub.repo and (named := _from_tiktoken_name(spec)):
        return named
    return _from_hub(replace(spec, source=str(on_hub)), on_hub)


def engine_for_uploads(folder: Path) -> str:
    """Files that came together: transformers if they hold its config, else the engine of the one it can find."""
    if (folder / "tokenizer_config.json").exists() or (folder / "config.json").exists():
        return "transformers"
    if engine := next((engine for engine in CANDIDATES if _file_for(engine, folder)), None):
        return engine
    raise InspectorError(
        "These files don't make one tokenizer. Upload one at a time, and keep names such as vocab.json and merges.txt."
    )


def _resolved(spec: Spec, source: str, commit: str | None = None) -> Resolved:
    options = tuple((key, value) for key, value in spec.options if key not in SIDE_OPTIONS)
    return Resolved(spec, Plan(str(spec.engine), source, spec.version, options), commit)


def _server_address(source: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+[^\s?#]*", source):
        raise InspectorError(f"{source} is not a server's address. Write it like server:http://localhost:8080.")
    return source


def _code_place(source: str) -> str:
    place, _, name = source.rpartition(":")
    if not place or not name:
        raise InspectorError("Name the file and the object in it, as in python:port.py:tokenizer.")
    return f"{_existing(place)}:{name}" if place.endswith(".py") else source


def _existing(source: str) -> Path:
    path = os.path.expanduser(source)  # noqa: PTH111 (Path's version raises on an unknown user)
    if not os.path.isfile(path) and not os.path.isdir(path):  # noqa: PTH112, PTH113
        raise InspectorError(f"There is no file or folder {source}. A relative path starts where the tool was started.")
    return Path(path).absolute()


def _provided(source: str, access: Access) -> Path:
    scheme, _, name = source.partition(":")
    if scheme == "upload":
        if name not in access.uploads:
            raise InspectorError("Its files were uploaded elsewhere, or before a reload. Upload them to run it.")
        return access.uploads[name]
    samples = {path.stem: path for path in SAMPLES.glob("*.json")}
    if name not in samples:
        raise InspectorError(f"There is no sample {name}. The samples are {', '.join(sorted(samples))}.")
    return samples[name]


def _from_path(spec: Spec) -> Resolved:
    path = _existing(spec.source)
    if not spec.source.startswith((".", "/", "~")):  # so that nobody's replay takes it for a Hub id
        spec = replace(spec, source=f"./{spec.source}")
    return _from_files(spec, path)


def _from_tiktoken_name(spec: Spec) -> Resolved | None:
    if spec.engine != "tiktoken" and (spec.engine or spec.source == "gpt2"):
        return None
    name = spec.source.lower()
    if encoding_name(name):
        return _resolved(replace(spec, engine="tiktoken", source=name), name)
    if spec.engine:
        hint = did_you_mean(name, known_names()) or " Try o200k_base, a Hub id or a file."
        raise InspectorError(f"tiktoken has no encoding or model named {spec.source}.{hint}")
    return None


def _from_hub(spec: Spec, source: HubSource) -> Resolved:
    from inspector.engines import hub  # slow to import, and local files don't need it

    try:
        if spec.engine == "llama.cpp" or source.path.lower().endswith(".gguf"):
            return _from_files(spec, *hub.fetch_gguf(source))
        subfolder, with_code = str(spec.option("subfolder") or ""), bool(spec.option("trust_remote_code"))
        return _from_files(spec, *hub.fetch(source, subfolder=subfolder, with_code=with_code))
    except InspectorError as error:
        if "/" in source.repo or not (hint := did_you_mean(source.repo, set(known_names()) - {source.repo})):
            raise
        raise InspectorError(f"{error}{hint}") from None


def _from_files(spec: Spec, path: Path, commit: str | None = None) -> Resolved:
    if path.is_dir():
        engine = spec.engine or "transformers"
        found = path if engine == "transformers" else _file_for(engine, path, strict=True)
        if not found:
            needs = " or ".join(name for owner, name in FILE_TYPES.values() if owner == engine)
            raise InspectorError(f"{engine} needs {needs}, and {spec.source} has none. Try another engine.")
        return _resolved(replace(spec, engine=engine), str(found), commit)
    engine, description = FILE_TYPES[file_type(path)]
    if spec.engine not in (None, engine):
        other = ", or give its folder" if spec.engine == "transformers" else ""
        raise InspectorError(f"{spec.source} is {description}, which {spec.engine} can't load. Use {engine}:{other}.")
    return _resolved(replace(spec, engine=engine), str(path), commit)


def _file_for(engine: str, folder: Path, *, strict: bool = False) -> Path | None:
    """The file in a folder that an engine loads. With `strict`, a damaged one is an error rather than absent."""
    problem = None
    for path in (path for pattern in CANDIDATES[engine] for path in sorted(folder.glob(pattern))):
        try:
            if FILE_TYPES[file_type(path)][0] == engine:
                return path
        except InspectorError as error:
            problem = problem or error
    if problem and strict:
        raise problem
    return None
