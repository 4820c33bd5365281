"""llama.cpp, through llama-cpp-python's low-level calls. The high-level ones lose tokens of over 32 bytes."""

import ctypes
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

from inspector.engines.libraries.base import Engine, Plan, added_around
from inspector.model.encoding import Encoding, Info
from inspector.model.errors import InspectorError
from inspector.model.notation import BERT_WORD, Entry, Kind, Notation, plain_piece

_WARNING, _ERROR = 3, 4  # ggml_log_level
_MODELS = {1: "SentencePiece BPE", 2: "BPE", 3: "WordPiece", 4: "Unigram"}
_TYPES = ("unknown", "unused", "normal", "control", "user-defined", "byte")  # llama_token_attr, bit by bit
_FLAGS = (*_TYPES, "normalized", "lstrip", "rstrip", "single_word")
_KINDS: dict[str, Kind] = {"unknown": "unknown", "control": "special", "user-defined": "added", "byte": "byte"}


def load(plan: Plan) -> Engine:
    pre = plan.only("pre").get("pre")
    try:
        import llama_cpp
    except ModuleNotFoundError:
        raise InspectorError(
            'llama.cpp is an optional extra. In the project\'s folder, run pip install ".[gguf]" (with make run: '
            "make .venv/installed-gguf), which compiles for some minutes. Then try again."
        ) from None
    if not hasattr(llama_cpp, "llama_model_get_vocab"):
        raise InspectorError("This release lacks llama.cpp's vocabulary calls. Choose 0.3.7 or later.")
    return LlamaEngine(llama_cpp, plan.source, None if pre is None else str(pre))


@cache
def _flags(bits: int) -> list[str]:
    return [flag for bit, flag in enumerate(_FLAGS) if bits >> bit & 1]


@cache
def _kind(bits: int) -> Kind:
    return next((_KINDS[flag] for flag in _flags(bits) if flag in _KINDS), "ordinary")


class LlamaEngine(Engine):
    library = "llama-cpp-python"

    def __init__(self, llama: Any, path: str, pre: str | None) -> None:
        super().__init__()
        self.version = llama.__version__
        self._llama = llama
        self._log: list[tuple[int, str]] = []
        self._callback = llama.llama_log_callback(self._hear)  # must stay referenced
        llama.llama_log_set(self._callback, None)
        self._model = self._open(path, pre)
        self._vocab = llama.llama_model_get_vocab(self._model)
        self._size: int = llama.llama_vocab_n_tokens(self._vocab)
        self._attributes = [llama.llama_vocab_get_attr(self._vocab, each) for each in range(self._size)]
        self._buffer = ctypes.create_string_buffer(256)
        roles = ("bos", "eos", "eot", "sep", "pad")
        self._roles = {role: getattr(llama, f"llama_vocab_{role}")(self._vocab) for role in roles}
        model = _MODELS.get(llama.llama_vocab_type(self._vocab), "Another model")
        self._wordpiece = model == "WordPiece"
        self.notation = Notation(word_pattern=BERT_WORD if self._wordpiece else None)
        # BERT files type their unknown token as a control token, and llama.cpp's default for it is 100.
        self._unknown = int(self._metadata("tokenizer.ggml.unknown_token_id") or 100) if self._wordpiece else None
        in_file = self._metadata("tokenizer.ggml.pre") or "none"
        self.notes.append(f"{model}, pre-tokenizer {f'{pre} (the file names {in_file})' if pre else in_file}.")

    def _hear(self, level: int, message: bytes, _: object) -> None:
        if level in (_WARNING, _ERROR):
            self._log.append((level, " ".join(plain_piece(message).split())))

    def _heard(self, *levels: int) -> list[str]:
        """The log since the last call, without function names, banners or repeats."""
        lines = [line.partition(": ")[2] for level, line in self._log if level in levels]
        self._log.clear()
        return list(dict.fromkeys(line for line in lines if line.strip("* ")))

    def _open(self, path: str, pre: str | None) -> Any:
        parameters = self._llama.llama_model_default_params()
        parameters.vocab_only = True
        overrides = (self._llama.llama_model_kv_override * 2)()  # an empty key ends the list
        if pre is not None:
            overrides[0].tag, overrides[0].key = self._llama.LLAMA_KV_OVERRIDE_TYPE_STR, b"tokenizer.ggml.pre"
            overrides[0].value.val_str = pre.encode()[:127]
            parameters.kv_overrides = overrides
        model = self._llama.llama_model_load_from_file(path.encode(), parameters)
        if not model:
            cause = next(iter(self._heard(_ERROR)), "no reason given")
            remedy = "Check the file." if "pre-tokenizer" not in cause else "Try pre=default, gpt-2 or llama-bpe."
            raise InspectorError(f"llama.cpp can't load it: {cause}. {remedy}")
        return model

    def _metadata(self, key: str) -> str:
        length = self._llama.llama_model_meta_val_str(self._model, key.encode(), self._buffer, len(self._buffer))
        return plain_piece(self._buffer.value) if length > 0 else ""

    def info(self) -> Info:
        types = Counter(flag for bits in self._attributes for flag in _flags(bits) if flag in _TYPES)
        self.notes.append(f"Token types: {', '.join(f'{number:,} {name}' for name, number in types.most_common())}.")
        self.notes += [f"llama.cpp warns: {line}" for line in self._heard(_WARNING)[:5]]
        return super().info()

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        data = text.encode()
        ids = self._tokenize(data, add_special, parse_special)
        inserted = added_around(ids, self._tokenize(data, False, parse_special) if add_special else ids)
        return Encoding(ids, inserted=inserted, notes=[f"llama.cpp warns: {line}" for line in self._heard(_WARNING)])

    def _tokenize(self, data: bytes, add_special: bool, parse_special: bool) -> list[int]:
        length = -(len(data) + 8)
        while length < 0:  # a negative answer is the room that it needs
            room = (self._llama.llama_token * -length)()
            length = self._llama.llama_tokenize(
                self._vocab, data, len(data), room, len(room), add_special, parse_special
            )
        return list(room[:length])

    def decode(self, ids: list[int]) -> str:
        tokens = (self._llama.llama_token * len(ids))(*ids)
        length = -(8 * len(ids) + 8)
        while length < 0:
            room = ctypes.create_string_buffer(-length)
            length = self._llama.llama_detokenize(self._vocab, tokens, len(ids), room, len(room), False, True)
        return room.raw[:length].decode(errors="replace")

    def vocabulary(self) -> Iterable[int]:
        return range(self._size)

    def entry(self, token_id: int) -> Entry | None:
        if not 0 <= token_id < self._size:  # the library would abort
            return None
        piece = plain_piece(self._llama.llama_vocab_get_text(self._vocab, token_id))
        kind = "unknown" if token_id == self._unknown else _kind(self._attributes[token_id])
        while (
            length := self._llama.llama_token_to_piece(self._vocab, token_id, self._buffer, len(self._buffer), 0, True)
        ) < 0:
            self._buffer = ctypes.create_string_buffer(-length)
        data = self._buffer.raw[:length]
        # In WordPiece the mark says that a word starts, not that a space was there.
        return Entry(piece, data.removeprefix(b" ") if self._wordpiece else data, kind)

    def flags(self, token_id: int) -> list[str]:
        roles = [role for role, role_id in self._roles.items() if role_id == token_id]
        return roles + [flag for flag in _flags(self._attributes[token_id]) if flag != "unknown"]
