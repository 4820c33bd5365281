"""A place on the Hugging Face Hub."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

_NAME = r"\w[\w.-]*"
_SOURCE = re.compile(rf"({_NAME}(?:/{_NAME})?)((?:/{_NAME})*)/?(?:@({_NAME}(?:/{_NAME})*))?", re.A)
_ADDRESS = re.compile(
    r"(?:https?://)?(?:www\.)?(?:huggingface|hf)\.co/([^/?#]++(?:/[^/?#]++)?)"
    r"(?:/(?:blob|resolve|raw|tree)/([^/?#]++)([^?#]*+))?/?(?:[?#].*)?"
)


@dataclass(frozen=True)
class HubSource:
    repo: str
    path: str  # of a file or folder inside the repository, if any
    revision: str | None

    def __str__(self) -> str:
        return f"{self.repo}/{self.path}".rstrip("/") + (f"@{self.revision}" if self.revision else "")


def parse_hub_source(source: str) -> HubSource | None:
    """Read `owner/repo[/path][@revision]`, or an address from the Hub's site."""
    if address := _ADDRESS.fullmatch(source):
        revision = unquote(address[2] or "main")
        source = address[1] + unquote(address[3] or "") + ("" if revision == "main" else f"@{revision}")
    found = _SOURCE.fullmatch(source)
    return HubSource(found[1], found[2].lstrip("/"), found[3]) if found else None
