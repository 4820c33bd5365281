"""A place on the Hugging Face Hub."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

_NAME = r"\w[\w.-]*"
_SOURCE = re.compile(rf"({_NAME}(?:/{_NAME})?)(?:(?::({_NAME}))|((?:/{_NAME})*)/?)(?:@({_NAME}(?:/{_NAME})*))?", re.A)
_SITE = r"(?i:(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co\.?(?::[0-9]+)?)"
_REPO = r"(?!(?:datasets|spaces|collections|docs|api)/)([^/?#@]++(?:/[^/?#@]++)?)"
_ADDRESS = re.compile(
    rf"{_SITE}/{_REPO}(?:/(?:blob|blame|resolve|raw|tree|commit)/([^/?#]++)([^?#]*+)|/(?:discussions|commits)[^?#]*+)?"
    r"/?(?:[?#].*)?"
)
_URI = re.compile(rf"hf://(?:models/)?{_REPO}(?:@(refs/pr/[0-9]+|[^/]++))?(.*)")  # as HfFileSystem spells a file


@dataclass(frozen=True)
class HubSource:
    repo: str
    path: str  # of a file or folder inside the repository, if any
    revision: str | None
    quantization: str | None = None  # picks a GGUF file by a part of its name, as llama.cpp's -hf does

    def __str__(self) -> str:
        place = f"{self.repo}:{self.quantization}" if self.quantization else f"{self.repo}/{self.path}".rstrip("/")
        return place + (f"@{self.revision}" if self.revision else "")


def parse_hub_source(source: str) -> HubSource | None:
    """Read `owner/repo[/path][@revision]`, `owner/repo:QUANTIZATION`, an hf:// URI, or an address on the Hub's site."""
    if address := _ADDRESS.fullmatch(source) or _URI.fullmatch(source):
        revision = unquote(address[2] or "main")
        source = address[1] + unquote(address[3] or "") + ("" if revision == "main" else f"@{revision}")
    found = _SOURCE.fullmatch(source)
    if not found or (found[2] and "/" not in found[1]):
        return None
    return HubSource(found[1], (found[3] or "").lstrip("/"), found[4], found[2])


def is_on_hub_site(source: str) -> bool:
    return bool(re.match(rf"hf://|{_SITE}(?:[/?#]|$)", source))
