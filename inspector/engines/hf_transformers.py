"""`transformers`, which rebuilds a tokenizer's pipeline as it loads and so can differ from its own files."""

import inspect
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from inspector.engines.adapting import accepted, added_around, as_ids, flat
from inspector.engines.base import Engine
from inspector.engines.hf_pipeline import declared_in
from inspector.engines.hf_roles import read_json, roles_of
from inspector.engines.hf_tokenizers import TokenizersEngine, from_file, word_starts
from inspector.engines.hf_vocabulary import ADDED_TOKEN_FLAGS
from inspector.model.chat import Chat, Rendering
from inspector.model.definition import Model, Pipeline, Setup
from inspector.model.edits import UNLIMITED, Edit, Json
from inspector.model.encoding import Encoding, TrialToken
from inspector.model.notation import Entry, Notation
from inspector.model.training import ModelFacts

ROLES = ("bos", "eos", "unk", "pad", "cls", "sep", "mask")
_GENERIC_CLASSES = ("TokenizersBackend", "PreTrainedTokenizerFast")  # any other may rebuild the pipeline
LOADER_OPTIONS = {"trust_remote_code", "subfolder", "cache_dir", "local_files_only", "tokenizer_type", "gguf_file"}


class TransformersEngine(Engine):
    library = "transformers"

    def __init__(self, tokenizer: Any) -> None:
        import tokenizers
        import transformers

        super().__init__()
        self.version = transformers.__version__
        self._tokenizer = tokenizer
        self.folder: Path | None = None
        self.options: list[str] = []
        self._overridden = not _is_stock(type(tokenizer).encode)
        self._backend = TokenizersEngine(tokenizer.backend_tokenizer) if tokenizer.is_fast else None
        self._added = getattr(tokenizer, "added_tokens_decoder", {})
        self._roles = {role: getattr(tokenizer, f"{role}_token_id", None) for role in ROLES}
        if self._backend:
            self.notation, self.shows_normalizer = self._backend.notation, True
            self.backend_version = tokenizers.__version__
            self.notes.append(f"{type(tokenizer).__name__} on tokenizers {tokenizers.__version__}.")
        else:
            self._pieces = {token_id: piece for piece, token_id in tokenizer.get_vocab().items()}
            self._special = set(tokenizer.all_special_ids)
            self.notation = Notation.guess(set(self._pieces.values()))
            self.notes.append(f"{type(tokenizer).__name__}, a slow tokenizer: it gives no offsets.")
        self._can_spell_special = hasattr(tokenizer, "split_special_tokens")
        if not self._can_spell_special:
            self.notes.append("This release always parses special tokens.")

    def _switches(self, add_special: bool, parse_special: bool) -> dict[str, bool]:
        spells = not parse_special and self._can_spell_special
        return {"add_special_tokens": add_special} | ({"split_special_tokens": True} if spells else {})

    def _call(self, text: str | list[str], **switches: bool) -> Any:
        return self._tokenizer(text, **accepted(self._tokenizer.__call__, **switches))

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        switches = self._switches(add_special, parse_special)
        if self._backend and not self._overridden:
            result = self._call(text, **switches, return_offsets_mapping=True)
            ids = as_ids(result)
            if len(result.get("offset_mapping", ())) != len(ids) or not getattr(result, "encodings", None):
                return Encoding(ids)  # a subclass changed the result
            return Encoding(ids, flat(result["offset_mapping"]), bytes(result.encodings[0].special_tokens_mask))
        ids = self._ids(text, switches)
        plain = self._ids(text, switches | {"add_special_tokens": False}) if add_special else ids
        return Encoding(ids, inserted=None if self._overridden else added_around(ids, plain))

    def encode_pair(self, text: str, pair: str, add_special: bool, parse_special: bool) -> Encoding:
        result = self._tokenizer(text, pair, **self._switches(add_special, parse_special))
        inner = result.encodings[0] if getattr(result, "encodings", None) else None
        inserted = bytes(inner.special_tokens_mask) if inner else None
        return Encoding(as_ids(result), inserted=inserted, type_ids=result.get("token_type_ids"))

    def encode_many(self, texts: list[str], add_special: bool, parse_special: bool) -> list[list[int]]:
        if not texts or self._overridden or not _is_stock(type(self._tokenizer).__call__):
            return super().encode_many(texts, add_special, parse_special)
        switches = self._switches(add_special, parse_special)
        if len(texts) > 1 and self._backend and _only_calls_backend(self._tokenizer):
            # One ordinary call configures the backend. The backend's batch call, with no offsets, is a fifth quicker.
            self._call("", **switches)
            encodings = self._tokenizer.backend_tokenizer.encode_batch_fast(texts, add_special_tokens=add_special)
            return [each.ids for each in encodings]
        return list(
            self._call(texts, **switches, return_attention_mask=False, return_token_type_ids=False)["input_ids"]
        )

    def _ids(self, text: str, switches: dict[str, bool]) -> list[int]:
        return as_ids(self._tokenizer.encode(text, **accepted(self._tokenizer.encode, **switches)))

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids))

    def vocabulary(self) -> Iterable[int]:
        return self._backend.vocabulary() if self._backend else sorted(self._pieces)

    def entry(self, token_id: int) -> Entry | None:
        if self._backend:
            return self._backend.entry(token_id)
        piece = self._pieces.get(token_id)
        if piece is None:
            return None
        if piece == getattr(self._tokenizer, "word_delimiter_token", None):  # how speech models write a space
            return Entry(piece, b" ")
        if token_id == self._roles["unk"] and not self.notation.byte_level:
            return Entry(piece, piece.encode(), "unknown")
        if token_id in self._special or getattr(self._added.get(token_id), "special", False):
            return Entry(piece, piece.encode(), "special")
        return Entry(piece, piece.encode(), "added") if token_id in self._added else self.notation.read(piece)

    def flags(self, token_id: int) -> list[str]:
        roles = [role for role, role_id in self._roles.items() if role_id == token_id]
        return roles + [flag for flag in ADDED_TOKEN_FLAGS if getattr(self._added.get(token_id), flag, False)]

    def normalize(self, text: str) -> str:
        return self._backend.normalize(text) if self._backend else text

    def own_template(self, chat: Chat) -> str | None:
        templates = getattr(self._tokenizer, "chat_template", None)
        if isinstance(templates, dict):
            return (chat.tools is not None and templates.get("tool_use")) or templates.get("default")
        return templates or (self._has_processor and self._processor_template) or None

    @cached_property
    def _processor_template(self) -> str | None:
        try:
            template = (read_json(self.folder, "chat_template.json") or {}).get("chat_template")
        except (ValueError, TypeError):
            return ""
        return template if isinstance(template, str) else None

    @cached_property
    def _has_processor(self) -> bool:
        """A model for images or sounds is run through its processor, which may hold its only template."""
        return not {"vision_config", "audio_config"}.isdisjoint(read_json(self.folder, "config.json") or ())

    def render(self, chat: Chat) -> Rendering | None:
        if chat.template or getattr(self._tokenizer, "chat_template", None):
            return Rendering(self._apply_template(chat, tokenize=False))
        if not self.own_template(chat):
            return None
        note = "The tokenizer has no template, so this is its processor's, from chat_template.json."
        return Rendering(self._apply_template(chat, tokenize=False), notes=[note])

    def add_chat_ids(self, chat: Chat, rendering: Rendering) -> None:
        """The library's own call only encodes the text. It is made again where it can tell more than that."""
        is_plain = self._tokenizer.apply_chat_template.__module__.startswith("transformers.tokenization_utils")
        has_tag = "endgeneration" in (chat.template or self.own_template(chat) or "")
        if is_plain and not self._overridden and not has_tag:
            return
        ids = as_ids(self._apply_template(chat, tokenize=True))
        if ids != self.encode_many([rendering.text], False, True)[0]:
            rendering.encoding = self.read_ids(Encoding(ids))
        with suppress(Exception):  # slow tokenizers and old releases give no mask
            masked = self._apply_template(chat, tokenize=True, return_dict=True, return_assistant_tokens_mask=True)
            rendering.mask = list(masked["assistant_masks"]) if has_tag and as_ids(masked) == ids else None

    def _apply_template(self, chat: Chat, **switches: bool) -> Any:
        apply = self._tokenizer.apply_chat_template
        # Template variables are passed as keywords, so drop any that would set one of the library's own parameters.
        variables = {
            key: each for key, each in chat.variables.items() if key not in inspect.signature(apply).parameters
        }
        template = chat.template or (
            None if getattr(self._tokenizer, "chat_template", None) else self.own_template(chat)
        )
        given: dict[str, Any] = {"tools": chat.tools, "chat_template": template} | chat.options
        return apply(chat.messages, add_generation_prompt=chat.add_generation_prompt, **given, **switches, **variables)

    def id_of(self, entry: Entry) -> int | None:
        found: int | None = self._tokenizer.convert_tokens_to_ids(entry.piece)
        return found

    def model(self) -> Model:
        return self._backend.model() if self._backend else Model()

    def setup(self) -> Setup:
        # Each call sets truncation and padding afresh, so what the files say of them has no effect.
        def pipeline(engine: Engine) -> Pipeline:
            return engine.setup().loaded | {"truncation": [], "padding": []}

        declared, model_size = _declarations(self.folder) if self.folder else (None, None)
        is_direct = self._backend and not self._overridden and _only_calls_backend(self._tokenizer)
        loader_options = [key for key in self.options if key not in {"use_fast", "class", *LOADER_OPTIONS}]
        config = read_json(self.folder or _loaded_from(self._tokenizer), "config.json") or {}
        return Setup(
            loaded=pipeline(self._backend) if self._backend else {},
            as_json=self._backend.setup().as_json | {"truncation": None, "padding": None} if self._backend else {},
            has_json=bool(self._backend),
            runs_as_saved=type(self._tokenizer).__name__ in _GENERIC_CLASSES and not loader_options,
            has_loader=True,
            saved=pipeline(self._as_saved) if self._as_saved else None,
            loader_options=loader_options,
            spells_special=bool(getattr(self._tokenizer, "split_special_tokens", False)),
            declared=declared,
            shared_ids=source.shared_ids if (source := self._as_saved or self._backend) else {},
            model_size=model_size,
            model=ModelFacts.of(config, getattr(self._tokenizer, "model_max_length", None)),
            processor_template=self._processor_template,
            model_digest=self._backend.setup().model_digest if self._backend and is_direct else None,
            roles=roles_of(self._tokenizer, self.folder, lambda each: (entry := self.entry(each)) and entry.piece),
            model_finds_special=bool(self._backend and self._backend.setup().model_finds_special),
        )

    def tokenizer_json(self) -> str | None:
        return self._backend.tokenizer_json() if self._backend else None

    @cached_property
    def _as_saved(self) -> TokenizersEngine | None:
        path = self.folder and self.folder / "tokenizer.json"
        return from_file(path).unlimited() if path and path.is_file() else None

    def encode_as_saved(self, texts: list[str], add_special: bool, parse_special: bool) -> list[list[int]] | None:
        return self._as_saved.encode_many(texts, add_special, parse_special) if self._as_saved else None

    def run_with(self, parts: Json, text: str, add_special: bool, parse_special: bool) -> list[TrialToken] | None:
        unlimited = {"truncation": None, "padding": None} | parts
        return self._backend.run_with(unlimited, text, add_special, parse_special) if self._backend else None

    def run_edited(
        self, edits: list[Edit], texts: list[str], add_special: bool, parse_special: bool
    ) -> list[tuple[list[int], str]]:
        # Each call switches truncation and padding off, whatever the file says.
        return (
            self._backend.run_edited([*edits, *UNLIMITED], texts, add_special, parse_special) if self._backend else []
        )

    def chunk_starts(self, text: str, add_special: bool, parse_special: bool) -> bytes | None:
        if not self._backend or self._overridden:
            return None
        encodings = getattr(self._call(text, **self._switches(add_special, parse_special)), "encodings", None)
        return word_starts(encodings[0]) if encodings else None

    def word_spans(self, texts: list[str]) -> list[list[tuple[int, int]]] | None:
        return self._backend.word_spans(texts) if self._backend else None

    def run_model(self, chunks: list[bytes]) -> list[list[int]] | None:
        return self._backend.run_model(chunks) if self._backend else None


def _loaded_from(tokenizer: Any) -> Path | None:
    """The folder of a live tokenizer, if it names one."""
    name = getattr(tokenizer, "name_or_path", "")
    return Path(name) if name and Path(name).is_dir() else None


def _only_calls_backend(tokenizer: Any) -> bool:
    """Whether a call goes straight to the backend, with no method overridden by a model's or a user's class."""
    names = "__call__", "_call_one", "batch_encode_plus", "_batch_encode_plus", "_encode_plus", "_convert_encoding"
    methods = [getattr(tokenizer, name) for name in names if hasattr(tokenizer, name)]
    is_generic = all(str(each.__module__).startswith("transformers.tokenization_utils") for each in methods)
    return is_generic and hasattr(tokenizer.backend_tokenizer, "encode_batch_fast")


def _is_stock(method: Any) -> bool:
    """Whether a method is the library's, and not a user's override."""
    return bool(method.__module__.partition(".")[0] == "transformers")


def _declarations(folder: Path) -> tuple[list[tuple[str, int, str]], int | None]:
    """The ids that a folder's files give to added tokens, and the model's vocab_size."""

    def read(name: str) -> dict[str, Any]:
        return read_json(folder, name) or {}

    added = read("tokenizer_config.json").get("added_tokens_decoder") or {}
    declared = [(token["content"], int(each), "tokenizer_config.json") for each, token in added.items()]
    declared += [(text, each, "added_tokens.json") for text, each in read("added_tokens.json").items()]
    declared += declared_in(folder / "tokenizer.json") if (folder / "tokenizer.json").is_file() else []
    config = read("config.json")
    size = (config.get("text_config") or {}).get("vocab_size") or config.get("vocab_size")
    return declared, size if isinstance(size, int) else None
