"""The user's own tokenizer: an object of a known library, any object with `encode`, or a function."""

import importlib
import importlib.util
import inspect
import sys
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from inspector.engines import google_sentencepiece, hf_loading, hf_tokenizers, tiktoken_script
from inspector.engines.adapting import as_ids
from inspector.engines.base import Engine
from inspector.engines.entry import EngineEntry, Plan
from inspector.engines.google_sentencepiece import SentencePieceEngine
from inspector.engines.hf_tokenizers import TokenizersEngine
from inspector.engines.mistral import MistralEngine
from inspector.engines.openai_tiktoken import TiktokenEngine
from inspector.engines.scripting import Call, Code, find_local
from inspector.model.encoding import Encoding
from inspector.model.errors import InspectorError, did_you_mean, summary
from inspector.sources.file_types import existing_path

_ADD_SWITCHES = ("add_special", "add_special_tokens", "bos")


def load(plan: Plan) -> Engine:
    plan.checked_options()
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
    """Wrap a live object in the engine of its library, or else in one that gives only ids."""
    if isinstance(tokenizer, type):
        raise InspectorError(f"{tokenizer.__name__} is a class. Give an instance of it.")
    # Classes are compared by name, so that no library is imported only for this check.
    ancestry = {(base.__module__.partition(".")[0], base.__name__) for base in type(tokenizer).__mro__}
    if ("transformers", "PreTrainedTokenizerBase") in ancestry:
        return hf_loading.engine_for(tokenizer)
    if ("mistral_common", "MistralTokenizer") in ancestry:
        return MistralEngine(tokenizer)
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
    """A function or object that gives only ids. It is passed a switch only if it has a parameter of that name."""

    library = "python"

    def __init__(self, tokenizer: Any) -> None:
        super().__init__()
        self._encode = getattr(tokenizer, "encode", tokenizer)
        self._decode = getattr(tokenizer, "decode", None)
        self.has_decoder = bool(self._decode)
        try:
            self._parameters = set(inspect.signature(self._encode).parameters)
        except ValueError:  # compiled code may publish no signature
            self._parameters = set()
        if self._parameters.isdisjoint(_ADD_SWITCHES):
            self.ignored_switches += ("add_special",)
            self.notes.append("No switch for adding special tokens: the code decides.")
        if "parse_special" not in self._parameters:
            self.ignored_switches += ("parse_special",)
            self.notes.append("No switch for parsing special tokens: the code decides.")

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        switches = dict.fromkeys(_ADD_SWITCHES, add_special) | {"parse_special": parse_special, "eos": False}
        named = {key: value for key, value in switches.items() if key in self._parameters}
        return Encoding(as_ids(self._encode(text, **named)))

    def decode(self, ids: list[int]) -> str | None:
        return str(self._decode(ids)) if self._decode else None


def locate(source: str) -> str:
    place, _, name = source.rpartition(":")
    if not place or not name:
        raise InspectorError("Name the file and the object in it, as in python:port.py:tokenizer.")
    return f"{existing_path(place)}:{name}" if place.endswith(".py") else source


def script(call: Call) -> Code | None:
    place, _, name = call.spec.source.rpartition(":")
    if not place or place.startswith("<live "):
        return None
    lines = ["import importlib.util, inspect, operator, sys"]
    if place.endswith(".py"):
        lines += [
            *find_local(place),
            "sys.path.insert(0, str(path.parent))",
            "found = importlib.util.spec_from_file_location('own_code', path)",
            "module = sys.modules['own_code'] = importlib.util.module_from_spec(found)",
            "found.loader.exec_module(module)",
        ]
    else:
        lines += ["sys.path.insert(0, '')", f"module = importlib.import_module({place!a})"]
    lines += [f"tokenizer = operator.attrgetter({name!a})(module)", "encode = getattr(tokenizer, 'encode', tokenizer)"]

    add, parse = call.add_special, call.parse_special
    takes_any = " or any(each.kind is each.VAR_KEYWORD for each in named.values())"
    match call.result.library:
        case "transformers":
            offsets = "tokenizer(text, **switches, return_offsets_mapping=True)['offset_mapping']"
            switches, shows = hf_loading.script_switches(call), hf_loading.SCRIPT_SHOWS | {"offsets": offsets}
            shows["token_type_ids"] = "tokenizer(*text, **switches).get('token_type_ids')"
        case "tokenizers":
            switches, shows = f"add_special_tokens={add}", hf_tokenizers.SCRIPT_SHOWS | {"offsets": "result.offsets"}
            shows["token_type_ids"] = "result.type_ids"
            lines.append(f"getattr(tokenizer, '_tokenizer', tokenizer).encode_special_tokens = {not parse}")
        case "tiktoken":
            switches, shows = tiktoken_script.switches(call), tiktoken_script.SHOWS
        case "sentencepiece":
            switches, shows = "", google_sentencepiece.SCRIPT_SHOWS
        case _:
            switches = f"add_special={add}, add_special_tokens={add}, bos={add}, eos=False, parse_special={parse}"
            shows, takes_any = {"decoded": "tokenizer.decode(ids) if hasattr(tokenizer, 'decode') else None"}, ""
    lines += [
        f"switches, named = dict({switches}), inspect.signature(encode).parameters",
        f"result = encode({call.argument}, **{{key: switches[key] for key in switches if key in named{takes_any}}})",
        "ids = result['input_ids'] if hasattr(result, 'keys') else getattr(result, 'ids', result)",
        "ids = ids.tolist() if hasattr(ids, 'tolist') else list(ids)",
        "ids = [int(each) for each in (ids[0] if ids and isinstance(ids[0], list) else ids)]",
    ]
    return Code(lines, shows)


ENTRY = EngineEntry(
    "python",
    load,
    risk="run Python code",
    runs_users_code=True,
    script=script,
    locate=locate,
    watched_path=lambda source: source.rpartition(":")[0],
)
