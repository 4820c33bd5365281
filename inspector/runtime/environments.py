"""Environments for `ENGINE==VERSION`, built by uv and kept in the cache."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

from inspector.engines.registry import ENGINES
from inspector.model.errors import InspectorError
from inspector.model.limits import INSTALL_SECONDS
from inspector.runtime.process import Process
from inspector.sources.cache import cache_folder

_WHEELS_ONLY = ["--only-binary=tokenizers,tiktoken,sentencepiece"]  # building these needs Rust or C++


def python_for(engine: str, version: str, progress: Callable[[str], object]) -> str:
    """The interpreter of an environment with that release. `4.57` means the latest 4.57.x when first asked for."""
    package, *companions = ENGINES[engine].packages
    folder = cache_folder("environments") / f"{package}-{version}-{sys.implementation.cache_tag}"
    python, finished = folder / "bin" / "python", folder / "finished"
    if not (finished.exists() and python.exists()):
        progress(f"Installing {package} {version}")
        with FileLock(f"{folder}.lock"):
            if not (finished.exists() and python.exists()):
                is_series = version.count(".") < 2 and version.replace(".", "").isdigit()
                _install(folder, [f"{package}=={version}{'.*' if is_series else ''}", *companions])
                finished.touch()
    return str(python)


def _install(folder: Path, requirements: list[str]) -> None:
    # Old releases have no wheels for Python 3.13 and later, so on those, uv tries again with its own Python 3.12.
    for python in [sys.executable, *(["3.12"] if sys.version_info >= (3, 13) else [])]:
        shutil.rmtree(folder, ignore_errors=True)
        install = ["pip", "install", "--python", str(folder / "bin" / "python"), *_WHEELS_ONLY, "--", *requirements]
        problem = _uv(["venv", "--no-project", "--python", python, str(folder)]) or _uv(install)
        if not problem:
            return
    shutil.rmtree(folder, ignore_errors=True)
    raise InspectorError(f"Could not install {requirements[0]}. Check the release number and the network. {problem}")


def _uv(arguments: list[str]) -> str | None:
    """Run uv in the cache, where no project's settings can redirect it. Returns what went wrong."""
    process = Process([find_uv_bin(), "--quiet", *arguments], cwd=str(cache_folder("environments")))
    with process.deadline(INSTALL_SECONDS):
        failed = process.wait()
    problem = "It took too long." if process.timed_out else f"uv said: {process.last_output()}"
    process.stop()
    return problem if failed else None
