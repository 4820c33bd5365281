"""The trust gate. A link is someone else's input, and so is all that a shared app's visitors type."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from inspector.model.errors import InspectorError, NeedsTrust


@dataclass(frozen=True)
class Access:
    trusted: bool = True  # whether this user wrote the spec, or allowed it
    shared: bool = False
    uploads: Mapping[str, Path] = field(default_factory=dict)  # only this user's

    def check(self, risks: list[str]) -> None:
        """Raise unless a side with these risks may load. Nothing is read, fetched or started before this passes."""
        if risks and self.shared:
            raise InspectorError(
                f"{warning(risks)}, which a shared app refuses. "
                "Use a Hub id or an upload, or run the app on your own machine."
            )
        if risks and not self.trusted:
            raise NeedsTrust(f"{warning(risks)}. Allow it only if you trust the sender.")


def warning(risks: list[str]) -> str:
    return f"This side would {' and '.join(risks)}"
