"""Environments for `ENGINE==VERSION`, built by uv and kept in the cache."""

import ast
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

from inspector.engines.registry import ENGINES
from inspector.model.errors import InspectorError
from inspector.model.limits import INSTALL_SECONDS
from inspector.runtime.process import Process, program
from inspector.sources.cache import cache_folder

_UV_VARIABLES = {
    "index-url": "UV_DEFAULT_INDEX",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
}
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


def _folders() -> list[Path]:
    return sorted(folder for folder in cache_folder("environments").iterdir() if folder.is_dir())


def environment_sizes() -> dict[str, int]:
    """Each environment's bytes. Where several share a file, as uv arranges, it counts for the first alone."""
    sizes, seen = {}, set[int]()
    for folder in _folders():
        stats = (os.lstat(Path(parent, name)) for parent, _, names in os.walk(folder) for name in names)
        files = {stat.st_ino: stat.st_size for stat in stats if stat.st_ino not in seen}
        sizes[folder.name] = sum(files.values())
        seen.update(files)
    return sizes


def clear_environments() -> None:
    for folder in _folders():
        with FileLock(f"{folder}.lock"):
            (folder / "finished").unlink(missing_ok=True)  # so that half of one is never used
            shutil.rmtree(folder, ignore_errors=True)


def ask_pip(*arguments: str) -> str:
    """What pip prints, even if the user has set it to be quiet."""
    command, loud = [sys.executable, "-P", "-m", "pip", *arguments], os.environ | {"PIP_QUIET": "0"}
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, env=loud
    ).stdout


def pip_settings() -> dict[str, str]:
    """What the user's pip is set to, in its files and its environment variables. The later of two values wins."""
    rows = [line.partition("=")[::2] for line in ask_pip("config", "list").splitlines()]
    settings = {
        key.partition(".")[2]: str(ast.literal_eval(value))
        for section in ("global.", "install.")
        for key, value in rows
        if key.startswith(section)
    }
    return settings | {
        key[4:].lower().replace("_", "-"): value for key, value in os.environ.items() if key[:4] == "PIP_"
    }


def _index_variables() -> dict[str, str]:
    """uv doesn't read pip's settings, so they are passed on, unless the user has set uv's own."""
    if os.environ.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX"}:
        return {}
    settings = pip_settings()
    variables = {name: " ".join(settings[key].split()) for key, name in _UV_VARIABLES.items() if settings.get(key)}
    if links := [link for link in settings.get("find-links", "").split() if "://" in link or Path(link).exists()]:
        variables["UV_FIND_LINKS"] = ",".join(links)
    if "UV_EXTRA_INDEX_URL" in variables:
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # as pip, which looks in every index
    return {name: value for name, value in variables.items() if name not in os.environ}


def _uv(arguments: list[str]) -> str | None:
    """Run uv in the cache, where no project's settings can redirect it. Returns what went wrong."""
    command = [find_uv_bin(), "--quiet", *arguments]
    process = Process(
        program(command, cwd=str(cache_folder("environments")), environment=os.environ | _index_variables())
    )
    with process.deadline(INSTALL_SECONDS):
        failed = process.wait()
    problem = "It took too long." if process.timed_out else f"uv said: {process.last_output()}"
    process.stop()
    return problem if failed else None
