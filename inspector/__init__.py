"""Tokenizer Inspector: see where two tokenizers disagree, and why. docs/api.md describes all that is public."""

from importlib import import_module
from typing import TYPE_CHECKING

from inspector.model.errors import InspectorError

if TYPE_CHECKING:
    from inspector.api import assert_same, audit, bisect, chat, check_trainer, compare, count, fix, scan

__all__ = [
    "InspectorError",
    "assert_same",
    "audit",
    "bisect",
    "chat",
    "check_trainer",
    "compare",
    "count",
    "fix",
    "scan",
]


def __getattr__(name: str) -> object:
    # The API is imported on first use, since workers import this package where its dependencies are missing.
    if name in __all__:
        return getattr(import_module("inspector.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
