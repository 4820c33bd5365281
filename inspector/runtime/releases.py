"""The releases of a package, from whatever index the user's pip is set to."""

import re
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from inspector.model.errors import InspectorError
from inspector.runtime.environments import ask_pip


@dataclass(frozen=True)
class Releases:
    available: list[str]
    yanked: list[str]


def releases_of(package: str) -> Releases:
    """Pre-releases are left out. pip lists no yanked release, but its log names each file that it skips as such."""
    log = ask_pip("index", "versions", "-vv", "--ignore-requires-python", package)
    if not (listed := re.search(r"(?m)^Available versions: (.*)", log)):
        raise InspectorError(f"pip could not list the releases of {package}. Check the network and pip's index.")
    available = listed[1].split(", ")
    yanked = re.findall(r"Skipping link: yanked.*?/\w[\w-]*?-([0-9]\w*(?:\.\w+)*?)(?:-\S*\.whl|\.tar\.gz)", log, re.S)
    return Releases(_final(available), _final([each for each in dict.fromkeys(yanked) if each not in available]))


def _final(versions: list[str]) -> list[str]:
    return [version for version in versions if _is_final(version)]


def _is_final(version: str) -> bool:
    try:
        return not Version(version).is_prerelease
    except InvalidVersion:
        return False
