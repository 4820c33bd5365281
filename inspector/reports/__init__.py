"""Reports as people take them away: files, links and terminal output."""

from typing import Literal

Format = Literal["text", "json", "markdown", "html", "csv"]
