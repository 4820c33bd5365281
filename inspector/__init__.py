"""Tokenizer Inspector: see where two tokenizers disagree. docs/api.md describes all that is public."""

from typing import TYPE_CHECKING

from inspector.model.errors import InspectorError

if TYPE_CHECKING:
    from inspector.api import compare

__all__ = ["InspectorError", "compare"]


def __getattr__(name: str) -> object:
    # Workers import this package in environments that lack its dependencies.
    if name == "compare":
        from inspector.api import compare

        return compare
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
