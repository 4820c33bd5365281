"""Fetch a tokenizer's files, and never its weights, from the Hugging Face Hub."""

import hashlib
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from glob import escape
from pathlib import Path, PurePosixPath
from typing import Any

import huggingface_hub as hub
from filelock import FileLock
from huggingface_hub import errors
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, tqdm  # type: ignore[attr-defined]

from inspector.model.errors import HubUnreachable, InspectorError, summary
from inspector.model.limits import HUB_SECONDS, MAX_TOKENIZER_BYTES
from inspector.sources.cache import cache_folder
from inspector.sources.file_types import TEMPLATES_FOLDER, TOKENIZER_FILES
from inspector.sources.gguf_metadata import read_metadata, without_tensors
from inspector.sources.hub_source import HubSource

_RANGE_BYTES = 4 << 20
# The files that llama.cpp's -hf skips: projectors, importance matrices, draft models, and all parts but the first.
_NOT_A_MODEL = re.compile(r"mmproj|imatrix|(?:mtp|eagle3|dflash|dspark)-|-(?!00001)[0-9]{5}-of-")


def fetch(source: HubSource, *, subfolder: str = "", with_code: bool = False) -> tuple[Path, str]:
    """The local copy of a source, and its commit. With no network, the cache answers."""
    folder = PurePosixPath(source.path, subfolder)
    names = (*TOKENIZER_FILES, f"{TEMPLATES_FOLDER}/*.jinja", *(["*.py"] if with_code else []))
    patterns = [escape(source.path), *(str(PurePosixPath(escape(str(folder)), name)) for name in names)]
    if PurePosixPath(source.path).name == "vocab.json":
        patterns.append(str(PurePosixPath(source.path).with_name("merges.txt")))
    with _explained(source) as list_files:
        listing, is_current = list_files(), False
        if listing:
            sizes = {each.rfilename: each.size or 0 for each in listing.siblings or ()}
            wanted = [name for name in sizes if _matches(name, patterns)]
            if sum(sizes[name] for name in wanted) > MAX_TOKENIZER_BYTES:
                raise InspectorError(f"The files of {source} are over {MAX_TOKENIZER_BYTES >> 20} MB. Name one.")
            is_current = bool(wanted) and all(_is_cached(source, name, listing.sha) for name in wanted)
            patterns = [escape(name) for name in wanted] or patterns[:1]
        else:  # an earlier release fetched fewer files, so any copy of the usual ones will do
            patterns = [pattern for pattern in patterns if not pattern.endswith(("generation_config.json", ".jinja"))]
        snapshot = hub.snapshot_download(
            source.repo,
            revision=source.revision,
            allow_patterns=patterns,
            # A * in a pattern also matches slashes, so subfolders, which hold other tokenizers, are excluded by name.
            ignore_patterns=None if listing else [str(PurePosixPath(escape(str(folder)), "*", "*"))],
            local_files_only=is_current or not listing,  # saves a second request to the Hub
            tqdm_class=_Silent,
        )
    path = Path(str(snapshot), source.path)
    if not path.exists():
        raise InspectorError(f"{source.repo} has no {source.path or 'tokenizer files'}. Check its files on the Hub.")
    return path, Path(str(snapshot)).name


def fetch_gguf(source: HubSource) -> tuple[Path, str | None, HubSource]:
    """A local GGUF that holds a remote one's metadata alone, its commit, and the source with its file named."""
    folder = cache_folder("gguf") / hashlib.sha256(str(source).encode()).hexdigest()[:24]
    with _explained(source) as list_files:
        listing = list_files()
        if not listing:
            if not (copies := sorted(folder.glob("*.gguf"), key=lambda path: path.stat().st_mtime)):
                raise errors.LocalEntryNotFoundError(str(source))
            return copies[-1], copies[-1].stem, source
        source = with_gguf_named(source, [each.rfilename for each in listing.siblings or ()])
        copy = folder / f"{listing.sha}.gguf"
        with FileLock(folder.with_suffix(".lock")):
            if not copy.exists():
                remote = _RangeReader(hub.hf_hub_url(source.repo, source.path, revision=listing.sha))
                metadata = without_tensors(read_metadata(io.BufferedReader(remote, _RANGE_BYTES)))
                folder.mkdir(exist_ok=True)
                copy.with_suffix(".part").write_bytes(metadata)
                copy.with_suffix(".part").replace(copy)
    return copy, listing.sha, source


def with_gguf_named(source: HubSource, names: list[str]) -> HubSource:
    files = [name for name in names if name.lower().endswith(".gguf")]
    models = [name for name in files if not _NOT_A_MODEL.search(PurePosixPath(name).name)]
    wanted = rf"(?i)(?:^|[-./_]){re.escape(source.quantization)}[-.]" if source.quantization else ""
    fitting = [name for name in models if re.search(wanted, name)]
    if not source.path and fitting and (source.quantization or len(fitting) == 1):
        return HubSource(source.repo, min(fitting, key=len), source.revision)
    if source.path not in files:
        choice = f"Name one, such as {source.repo}/{models[0]}." if models else "Choose a repository of GGUF files."
        raise InspectorError(f"{source} is not one GGUF file. {choice}")
    return source


def _is_cached(source: HubSource, name: str, commit: str | None) -> bool:
    path = hub.try_to_load_from_cache(source.repo, name, revision=source.revision)
    return isinstance(path, str) and commit in Path(path).parts


def _matches(name: str, patterns: list[str]) -> bool:
    """A * doesn't match a slash here, since subfolders hold other tokenizers."""
    return any(fnmatch(name, pattern) and name.count("/") == pattern.count("/") for pattern in patterns)


@contextmanager
def _explained(source: HubSource) -> Iterator[Callable[[], hub.ModelInfo | None]]:
    """Turn the library's errors into advice. Yields a function that lists the files, or gives None if the Hub fails."""
    login, statuses = "run hf auth login or set HF_TOKEN", []

    def list_files() -> hub.ModelInfo | None:
        try:  # unlike a download, this call has a time-out
            return hub.model_info(source.repo, revision=source.revision, timeout=HUB_SECONDS, files_metadata=True)
        except errors.HfHubHTTPError as error:
            if error.response.status_code < 429:
                raise
            statuses.append(error.response.status_code)
        except (errors.HTTPError, errors.OfflineModeIsEnabled):  # type: ignore[attr-defined]
            pass
        return None

    def trouble(status: int) -> HubUnreachable:
        if status == 429:
            return HubUnreachable(f"The Hub is limiting your requests (429). Wait a few minutes, or {login} for more.")
        return HubUnreachable(f"The Hub has trouble of its own ({status}). Try again later, or use a local path.")

    try:
        yield list_files
    except errors.GatedRepoError:
        raise InspectorError(f"{source.repo} is gated. Accept its terms on huggingface.co, then {login}.") from None
    except errors.RevisionNotFoundError:
        raise InspectorError(f"{source.repo} has no revision {source.revision}. Check the part after @.") from None
    except (errors.HfHubHTTPError, errors.HFValidationError) as error:
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code >= 429:
            raise trouble(error.response.status_code) from None
        raise InspectorError(
            f"No file or public Hub model is named {source}. Check the spelling; for a private or gated one, {login}."
        ) from None
    except (errors.LocalEntryNotFoundError, errors.IncompleteSnapshotError) as error:
        if isinstance(cause := error.__cause__, errors.HfHubHTTPError) and cause.response.status_code >= 429:
            statuses.append(cause.response.status_code)
        if statuses:
            raise trouble(statuses[-1]) from None
        raise HubUnreachable(
            f"The Hub can't be reached, and {source} is not in the cache. Check the network, or use a local path."
        ) from None
    except errors.HTTPError as error:  # type: ignore[attr-defined]
        raise HubUnreachable(f"The download broke off ({summary(error)}). Try again.") from None


class _Silent(tqdm):
    """A hidden progress bar. The library's own switch is global, so it would hide the caller's bars too."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords | {"disable": True})  # type: ignore[no-untyped-call]


class _RangeReader(io.RawIOBase):
    def __init__(self, address: str) -> None:
        self._address, self._position = address, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        wanted = {"Range": f"bytes={self._position}-{self._position + len(buffer) - 1}", "Accept-Encoding": "identity"}
        headers = build_hf_headers() | wanted
        with hub.get_session().stream(
            "GET", self._address, headers=headers, follow_redirects=True, timeout=HUB_SECONDS
        ) as response:
            if response.status_code == 416:  # past the end
                return 0
            hf_raise_for_status(response)
            if response.status_code != 206:
                raise InspectorError("This Hub mirror ignores range requests. Download the file and give its path.")
            data = response.read()
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
