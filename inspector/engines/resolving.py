"""From a spec to a plan: where the source is, whether it may be used, and which engine runs it."""

import os
import re
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from inspector.engines.entry import Plan
from inspector.engines.openai_tiktoken import encoding_name, known_names
from inspector.engines.registry import ENGINES
from inspector.model.errors import InspectorError, did_you_mean
from inspector.model.spec import Spec, without_secrets
from inspector.sources import ollama
from inspector.sources.file_types import FILE_TYPES, existing_path, file_type
from inspector.sources.hub_source import HubSource, is_on_hub_site, parse_hub_source
from inspector.sources.trust import Access

SAMPLES = Path(__file__).with_name("samples")  # saved repro scripts look for this folder, so it must not move
# The first engine that reads each type of file. It is chosen when a spec names none.
_READER_OF = {kind: entry.name for entry in reversed(ENGINES.values()) for kind in entry.file_types}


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
    if is_on_hub_site(spec.source) and (not on_hub or spec.engine == "server"):
        raise InspectorError("That address is a page of the Hub, not a server. Name a model, as in owner/repo.")
    if not spec.engine and not on_hub and re.match("https?://", spec.source):
        spec = replace(spec, engine="server")
    if spec.engine and not ENGINES[spec.engine].reads_files:
        access.check(risks_of(spec))
        return _resolved(spec, ENGINES[spec.engine].locate(spec.source))
    if spec.source.startswith(("sample:", "upload:")):
        access.check(risks_of(spec))
        return _from_files(spec, _provided(spec.source, access))
    if spec.source.startswith("ollama:"):
        access.check(risks_of(spec, reads_path=True))
        return _from_files(spec, ollama.read_model(ollama.manifest_file(spec.source.removeprefix("ollama:"))).gguf)

    # A shared app never looks at the disk, so that visitors can't learn which paths exist.
    is_path = not on_hub or (not access.shared and os.path.exists(spec.source))  # noqa: PTH110 (it never raises)
    access.check(risks_of(spec, reads_path=is_path))
    if is_path or not on_hub:
        return _from_path(spec)
    if "/" not in on_hub.repo and (named := _from_tiktoken_name(spec)):
        return named
    return _from_hub(replace(spec, source=str(on_hub)), on_hub)


def risks_of(spec: Spec, *, reads_path: bool = False) -> list[str]:
    """What loading the spec would do that needs trust. An engine refuses another engine's options by itself."""
    risks = ["read a local path"] if reads_path else []
    if spec.engine and (risk := ENGINES[spec.engine].risk):
        risks.append(risk)
    if spec.version:
        risks.append("install a package")
    for key, value in spec.loader_options:
        if key == "trust_remote_code":
            if value:
                risks.append("run the model's own code")
        elif not any(key in entry.harmless_options for entry in ENGINES.values()):
            risks.append(f"pass {key} to the loader")
    return risks


def spec_of_upload(name: str, path: Path) -> str:
    """Several files go to transformers if its config is among them, and else to the first engine that can read one."""
    if path.is_file():
        return f"upload:{name}"
    if (path / "tokenizer_config.json").exists() or (path / "config.json").exists():
        return f"transformers:upload:{name}"
    if engine := next((engine for engine in ENGINES if _file_for(engine, path)), None):
        return f"{engine}:upload:{name}"
    raise InspectorError(
        "These files don't make one tokenizer. Upload one at a time, and keep names such as vocab.json and merges.txt."
    )


def _resolved(spec: Spec, source: str, commit: str | None = None) -> Resolved:
    return Resolved(spec, Plan(str(spec.engine), source, spec.version, spec.loader_options), commit)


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
    path = existing_path(spec.source)
    if not spec.source.startswith((".", "/", "~")):  # so that a replay elsewhere doesn't take it for a Hub id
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
    from inspector.sources import hub  # slow to import, and local files don't need it

    try:
        if spec.engine == "llama.cpp" or source.quantization or source.path.lower().endswith(".gguf"):
            path, commit, named = hub.fetch_gguf(source)
            spec = replace(spec, source=str(named)) if source.quantization else spec
        else:
            subfolder, with_code = str(spec.option("subfolder") or ""), bool(spec.option("trust_remote_code"))
            path, commit = hub.fetch(source, subfolder=subfolder, with_code=with_code)
        resolved = _from_files(spec, path, commit)
        return replace(resolved, plan=replace(resolved.plan, origin=replace(source, revision=commit)))
    except InspectorError as error:
        if "/" in source.repo or not (hint := did_you_mean(source.repo, set(known_names()) - {source.repo})):
            raise
        raise InspectorError(f"{error}{hint}") from None


def _from_files(spec: Spec, path: Path, commit: str | None = None) -> Resolved:
    if path.is_dir():
        engine = spec.engine or _engine_for_folder(path)
        found = path if ENGINES[engine].reads_folder else _file_for(engine, path, strict=True)
        if not found:
            needs = " or ".join(FILE_TYPES[kind] for kind in ENGINES[engine].file_types)
            raise InspectorError(f"{engine} needs {needs}, and {spec.source} has none. Try another engine.")
        return _resolved(replace(spec, engine=engine), str(found), commit)
    kind = file_type(path)
    if spec.engine and kind not in ENGINES[spec.engine].file_types:
        other = ", or give its folder" if ENGINES[spec.engine].reads_folder else ""
        raise InspectorError(
            f"{spec.source} is {FILE_TYPES[kind]}, which {spec.engine} can't load. Use {_READER_OF[kind]}:{other}."
        )
    return _resolved(replace(spec, engine=spec.engine or _READER_OF[kind]), str(path), commit)


def _engine_for_folder(folder: Path) -> str:
    """transformers, unless the folder holds only Mistral's format, which that library can't read by itself."""
    if not (folder / "tekken.json").is_file() or (folder / "tokenizer.json").is_file():
        return "transformers"
    return "mistral-common" if find_spec("mistral_common") else "tiktoken"


def _file_for(engine: str, folder: Path, *, strict: bool = False) -> Path | None:
    """The file in a folder that an engine loads. With `strict`, a damaged one is an error rather than absent."""
    problem = None
    for path in (path for pattern in ENGINES[engine].file_names for path in sorted(folder.glob(pattern))):
        try:
            if file_type(path) in ENGINES[engine].file_types:
                return path
        except InspectorError as error:
            problem = problem or error
    if problem and strict:
        raise problem
    return None
