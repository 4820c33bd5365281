"""Tokenizer Inspector: see where two tokenizers disagree, and why. docs/api.md describes all that is public."""

from importlib import import_module
from typing import TYPE_CHECKING

from inspector.model.errors import InspectorError

if TYPE_CHECKING:
    from inspector.api.auditing import assert_same, audit
    from inspector.api.comparing import compare
    from inspector.api.scanning import scan

__all__ = ["InspectorError", "assert_same", "audit", "compare", "scan"]

_MODULES = {"assert_same": "auditing", "audit": "auditing", "compare": "comparing", "scan": "scanning"}


def __getattr__(name: str) -> object:
    # Workers import this package in environments that lack its dependencies.
    if name in _MODULES:
        return getattr(import_module(f"inspector.api.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
