"""The user's own tokenizer: an object of a known library, any object with `encode`, or a function."""

import importlib
import importlib.util
import inspect
import sys
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from inspector.engines.libraries.adapting import as_ids
from inspector.engines.libraries.base import Engine, Plan
from inspector.engines.libraries.google_sentencepiece import SentencePieceEngine
from inspector.engines.libraries.hf_tokenizers import TokenizersEngine
from inspector.engines.libraries.hf_transformers import TransformersEngine
from inspector.engines.libraries.openai_tiktoken import TiktokenEngine
from inspector.model.encoding import Encoding
from inspector.model.errors import InspectorError, did_you_mean, summary

_ADD_SWITCHES = ("add_special", "add_special_tokens", "bos")


def load(plan: Plan) -> Engine:
    plan.only()
    place, _, name = plan.source.rpartition(":")
    try:
        module = _import(place)
    except BaseException as error:  # sys.exit included
        raise InspectorError(f"Importing {Path(place).name} raised {summary(error)}. Fix that first.") from None
    try:
        found = reduce(getattr, name.split("."), module)
    except AttributeError:
        hint = did_you_mean(name, dir(module)) or " Name a tokenizer or a function in it."
        raise InspectorError(f"{Path(place).name} defines no {name}.{hint}") from None
    return adopt(found)


def _import(place: str) -> ModuleType:
    """Import as `python` would: a file sees its neighbours, and a module may be in the current folder."""
    path = Path(place)
    sys.path.insert(0, str(path.parent if path.is_absolute() else Path.cwd()))
    if not path.is_absolute():
        return importlib.import_module(place)
    # Its own name could shadow a module that is already loaded, such as token.py.
    spec = importlib.util.spec_from_file_location("__inspected__", path)
    if not spec or not spec.loader:
        raise ImportError("not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def adopt(tokenizer: Any) -> Engine:
    """Put a live object behind the engine that can show the most of it."""
    if isinstance(tokenizer, type):
        raise InspectorError(f"{tokenizer.__name__} is a class. Give an instance of it.")
    # By name, so that no library is imported just to ask.
    ancestry = {(base.__module__.partition(".")[0], base.__name__) for base in type(tokenizer).__mro__}
    if ("transformers", "PreTrainedTokenizerBase") in ancestry:
        return TransformersEngine(tokenizer)
    if ("tokenizers", "Tokenizer") in ancestry:
        return TokenizersEngine(tokenizer)
    if ("tokenizers", "BaseTokenizer") in ancestry:
        return TokenizersEngine(tokenizer._tokenizer, wrapper=tokenizer)
    if ("tiktoken", "Encoding") in ancestry:
        return TiktokenEngine(tokenizer)
    if ("sentencepiece", "SentencePieceProcessor") in ancestry:
        return SentencePieceEngine(tokenizer, {})
    if isinstance(tokenizer, str) or not callable(getattr(tokenizer, "encode", tokenizer)):
        raise InspectorError(
            f"A {type(tokenizer).__name__} is not a tokenizer. Give an object with encode, or a function of text."
        )
    return PlainEngine(tokenizer)


class PlainEngine(Engine):
    """Gives ids alone. It gets a switch only through a parameter that it names."""

    library = "python"

    def __init__(self, tokenizer: Any) -> None:
        super().__init__()
        self._encode = getattr(tokenizer, "encode", tokenizer)
        self._decode = getattr(tokenizer, "decode", None)
        self.decodes = bool(self._decode)
        try:
            self._parameters = set(inspect.signature(self._encode).parameters)
        except ValueError:  # compiled code may publish no signature
            self._parameters = set()
        if self._parameters.isdisjoint(_ADD_SWITCHES):
            self.unheeded += ("add_special",)
            self.notes.append("No switch for adding special tokens: the code decides.")
        if "parse_special" not in self._parameters:
            self.unheeded += ("parse_special",)
            self.notes.append("No switch for parsing special tokens: the code decides.")

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        switches = dict.fromkeys(_ADD_SWITCHES, add_special) | {"parse_special": parse_special, "eos": False}
        named = {key: value for key, value in switches.items() if key in self._parameters}
        return Encoding(as_ids(self._encode(text, **named)))

    def decode(self, ids: list[int]) -> str | None:
        return str(self._decode(ids)) if self._decode else None
