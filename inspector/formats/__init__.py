"""Write a report as a file, a link or terminal output, and read it back."""

from typing import Literal

Format = Literal["text", "json", "markdown", "html", "csv"]
