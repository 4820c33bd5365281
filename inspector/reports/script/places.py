"""Lines that find a side's files. Only the spec is known here, so what it leaves open the script decides as it runs."""

from pathlib import PurePosixPath

from inspector.engines.sources import CANDIDATES
from inspector.model.hub_source import HubSource, parse_hub_source
from inspector.model.report import Side
from inspector.model.spec import Spec
from inspector.reports.script.quoting import arguments, comment

_FILE_ENDINGS = (".json", ".model", ".spm", ".tiktoken", ".gguf")
# Given no file, one library crashes and another asks the Hub.
_MUST_EXIST = ["if not path.exists():", '    raise SystemExit(f"This needs {path}. Put it there, or change the path.")']


def on_hub(spec: Spec, side: Side) -> HubSource | None:
    """The source at the very commit that ran."""
    source = parse_hub_source(spec.source) if side.commit else None
    return source and HubSource(source.repo, source.path, side.commit)


def file_name(spec: Spec, side: Side) -> str | None:
    """None for a source that may be a folder."""
    source = on_hub(spec, side)
    name = PurePosixPath(source.path if source else spec.source).name
    return name if name.lower().endswith(_FILE_ENDINGS) else None


def find_file(spec: Spec, side: Side) -> list[str]:
    """Lines that set `path` to the file that the side's library loads."""
    name, candidates = file_name(spec, side), CANDIDATES[str(spec.engine)]
    if spec.source.startswith("sample:"):
        inside = f"engines/samples/{spec.source.removeprefix('sample:')}.json"
        return [
            "from importlib.util import find_spec",
            f"path = Path(find_spec('inspector').origin).parent / {inside!a}  # ships with tokenizer-inspector",
        ]
    if source := on_hub(spec, side):
        only = candidates[0] if len(candidates) == 1 and "*" not in candidates[0] else None
        lines = ["# This downloads the weights too."] if spec.engine == "llama.cpp" else []
        if (name or only) and name != "vocab.json":
            inside = source.path if name else str(PurePosixPath(source.path, only or ""))
            fetch = f"hf_hub_download({source.repo!a}, {inside!a}, revision={source.revision!a})"
            return [*lines, "from huggingface_hub import hf_hub_download", f"path = Path({fetch})"]
        folder = PurePosixPath(source.path).parent if name else PurePosixPath(source.path)
        names = [*([name] if name else candidates), *(["merges.txt"] if spec.engine == "tiktoken" else [])]
        keywords = {"revision": source.revision, "allow_patterns": [str(folder / each) for each in names]}
        inside = f", {source.path!a}" if source.path else ""
        lines += [
            "from huggingface_hub import snapshot_download",
            f"path = Path(snapshot_download({source.repo!a}{arguments(keywords)}){inside})",
        ]
    else:
        lines = find_local(spec)
    search = f"next(file for name in {list(candidates)!a} for file in sorted(path.glob(name)))"
    return lines if name else [*lines, "if path.is_dir():", f"    path = {search}"]


def find_local(spec: Spec) -> list[str]:
    """Lines that set `path` to a file or folder of this machine."""
    if not spec.source.startswith("upload:"):
        return [f"path = Path({spec.source!a}){'.expanduser()' if spec.source.startswith('~') else ''}", *_MUST_EXIST]
    name, _, others = PurePosixPath(spec.source).name.partition("+")
    if others:
        return [*comment(f"Put the uploaded files, {name} among them, in the current folder."), "path = Path.cwd()"]
    return ["# Put the uploaded file in the current folder, under this name.", f"path = Path({name!a})", *_MUST_EXIST]
