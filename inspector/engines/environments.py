"""Environments for `ENGINE==VERSION`, built by uv and kept in the cache."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

from inspector.engines.cache import cache_folder
from inspector.engines.process import Process
from inspector.model.errors import InspectorError
from inspector.model.limits import INSTALL_SECONDS

# Each engine's package, then what it needs to load every kind of tokenizer.
_PACKAGES = {
    "transformers": ["transformers", "sentencepiece", "protobuf", "jinja2", "tiktoken"],
    "tokenizers": ["tokenizers"],
    "tiktoken": ["tiktoken"],
    "sentencepiece": ["sentencepiece", "protobuf"],
    "llama.cpp": ["llama-cpp-python"],
}


def python_for(engine: str, version: str, progress: Callable[[str], None]) -> str:
    """The interpreter of an environment with that release. `4.57` means the latest 4.57.x when first asked for."""
    package, *companions = _PACKAGES[engine]
    folder = cache_folder("environments") / f"{package}-{version}-{sys.implementation.cache_tag}"
    python, finished = folder / "bin" / "python", folder / "finished"
    if not (finished.exists() and python.exists()):
        progress(f"Installing {package} {version}")
        with FileLock(f"{folder}.lock"):
            if not (finished.exists() and python.exists()):
                shutil.rmtree(folder, ignore_errors=True)
                is_series = version.count(".") < 2 and version.replace(".", "").isdigit()
                _install(folder, [f"{package}=={version}{'.*' if is_series else ''}", *companions])
                finished.touch()
    return str(python)


def _install(folder: Path, requirements: list[str]) -> None:
    # Old releases have no wheels for later Pythons.
    python = sys.executable if sys.version_info < (3, 13) else "3.12"
    for arguments in (
        ["venv", "--no-project", "--python", python, str(folder)],
        ["pip", "install", "--python", str(folder / "bin" / "python"), "--", *requirements],
    ):
        # Run in the cache, where no project's settings can redirect the installer.
        process = Process([find_uv_bin(), "--quiet", *arguments], cwd=str(folder.parent))
        with process.deadline(INSTALL_SECONDS):
            failed = process.wait()
        said = "it took too long" if process.timed_out else process.last_words()
        process.stop()
        if failed:
            shutil.rmtree(folder, ignore_errors=True)
            raise InspectorError(f"Could not install {requirements[0]}. Check the release number. uv said: {said}")
