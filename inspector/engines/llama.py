"""llama.cpp, through llama-cpp-python's low-level calls. The high-level ones lose tokens of over 32 bytes."""

import ctypes
import tempfile
from array import array
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from inspector.engines.adapting import added_around, merge_ids
from inspector.engines.base import Engine
from inspector.engines.entry import EngineEntry, Plan
from inspector.engines.llama_renderer import SERVER_VARIABLE, LlamaRenderer, server_program
from inspector.engines.llama_splits import PRE_TOKENIZERS, vocabulary_for
from inspector.engines.scripting import Call, Code
from inspector.engines.servers.llama_chats import llama_dialect
from inspector.model.chat import Chat, Rendering
from inspector.model.definition import Algorithm, Model, Setup, Step
from inspector.model.dialect import Dialect
from inspector.model.encoding import Encoding, TokenizerInfo
from inspector.model.errors import InspectorError
from inspector.model.notation import BERT_WORD, Entry, Kind, Notation, plain_piece
from inspector.model.roles import Claim, Named, Roles
from inspector.model.training import ModelFacts
from inspector.sources.gguf_metadata import read_metadata, strings_of

_WARNING, _ERROR = 3, 4  # ggml_log_level
_MODELS = {1: "SentencePiece BPE", 2: "BPE", 3: "WordPiece", 4: "Unigram"}
_ALGORITHMS: dict[str, Algorithm] = {"SentencePiece BPE": "scores", "WordPiece": "wordpiece", "Unigram": "unigram"}
_ROLE_KEYS = {"bos": "bos", "eos": "eos", "eot": "eos", "eom": "eos", "padding": "pad", "unknown": "unk"}
_TYPES = ("unknown", "unused", "normal", "control", "user-defined", "byte")  # llama_token_attr, bit by bit
_FLAGS = (*_TYPES, "normalized", "lstrip", "rstrip", "single_word")
_KINDS: dict[str, Kind] = {"unknown": "unknown", "control": "special", "user-defined": "added", "byte": "byte"}


def load(plan: Plan) -> Engine:
    return LlamaEngine(plan.source, pre_tokenizer_of(plan))


def pre_tokenizer_of(plan: Plan) -> str | None:
    pre = plan.checked_options("pre").get("pre")
    return None if pre is None else str(pre)


def _library() -> Any:
    try:
        import llama_cpp
    except ModuleNotFoundError:
        raise InspectorError(
            'llama.cpp is an optional extra. In the project\'s folder, run pip install ".[gguf]" (with make run: '
            "make .venv/installed-gguf), which compiles for some minutes. Then try again."
        ) from None
    if not hasattr(llama_cpp, "llama_model_get_vocab"):
        raise InspectorError("This release lacks llama.cpp's vocabulary calls. Choose 0.3.7 or later.")
    return llama_cpp


@cache
def _flags(bits: int) -> list[str]:
    return [flag for bit, flag in enumerate(_FLAGS) if bits >> bit & 1]


@cache
def _kind(bits: int) -> Kind:
    return next((_KINDS[flag] for flag in _flags(bits) if flag in _KINDS), "ordinary")


class LlamaEngine(Engine):
    library = "llama-cpp-python"
    cleans_up = True

    def __init__(self, path: str, pre: str | None) -> None:
        super().__init__()
        llama = self._llama = _library()
        self.version = llama.__version__
        with Path(path).open("rb") as file:
            self._file = read_metadata(file)  # this checks the header, since llama.cpp allocates whatever it claims
        self._log: list[tuple[int, str]] = []
        self._callback = llama.llama_log_callback(self._record_log)  # must stay referenced
        llama.llama_log_set(self._callback, None)
        self._renderer: LlamaRenderer | None = None
        self._model = self._open(path, pre)
        self._vocab = llama.llama_model_get_vocab(self._model)
        self._size: int = llama.llama_vocab_n_tokens(self._vocab)
        self._attributes = [llama.llama_vocab_get_attr(self._vocab, each) for each in range(self._size)]
        self._buffer = ctypes.create_string_buffer(256)
        roles = ("bos", "eos", "eot", "sep", "pad")
        self._roles = {role: getattr(llama, f"llama_vocab_{role}")(self._vocab) for role in roles}
        self._kind = _MODELS.get(llama.llama_vocab_type(self._vocab), "Another model")
        self._wordpiece = self._kind == "WordPiece"
        self.notation = Notation(word_pattern=BERT_WORD if self._wordpiece else None)
        # BERT files type their unknown token as a control token, and llama.cpp's default for it is 100.
        self._unknown = int(self._metadata("tokenizer.ggml.unknown_token_id") or 100) if self._wordpiece else None
        in_file = self._metadata("tokenizer.ggml.pre") or "none"
        self._pre = pre or self._metadata("tokenizer.ggml.pre") or "default"
        self.notes.append(f"{self._kind}, pre-tokenizer {f'{pre} (the file names {in_file})' if pre else in_file}.")

    def _record_log(self, level: int, message: bytes, _: object) -> None:
        if level in (_WARNING, _ERROR):
            self._log.append((level, " ".join(plain_piece(message).split())))

    def _take_log(self, *levels: int) -> list[str]:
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
            cause = next(iter(self._take_log(_ERROR)), "no reason given")
            remedy = "Check the file." if "pre-tokenizer" not in cause else "Try pre=default, gpt-2 or llama-bpe."
            raise InspectorError(f"llama.cpp can't load it: {cause}. {remedy}")
        return model

    def _metadata(self, key: str) -> str:
        length = self._llama.llama_model_meta_val_str(self._model, key.encode(), self._buffer, len(self._buffer))
        return plain_piece(self._buffer.value) if length > 0 else ""

    def info(self) -> TokenizerInfo:
        types = Counter(flag for bits in self._attributes for flag in _flags(bits) if flag in _TYPES)
        self.notes.append(f"Token types: {', '.join(f'{number:,} {name}' for name, number in types.most_common())}.")
        self.notes += [f"llama.cpp warns: {line}" for line in self._take_log(_WARNING)[:5]]
        return super().info()

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        data = text.encode()
        ids = self._tokenize(data, add_special, parse_special)
        inserted = added_around(ids, self._tokenize(data, False, parse_special) if add_special else ids)
        return Encoding(ids, inserted=inserted, notes=[f"llama.cpp warns: {line}" for line in self._take_log(_WARNING)])

    def encode_many(self, texts: list[str], add_special: bool, parse_special: bool) -> list[list[int]]:
        results = [self._tokenize(text.encode(), add_special, parse_special) for text in texts]
        self._log.clear()
        return results

    def _tokenize(self, data: bytes, add_special: bool, parse_special: bool, vocab: Any = None) -> list[int]:
        length = -(len(data) + 8)
        while length < 0:  # a negative result is the buffer size that it needs
            room = (self._llama.llama_token * -length)()
            length = self._llama.llama_tokenize(
                vocab or self._vocab, data, len(data), room, len(room), add_special, parse_special
            )
        return list(room[:length])

    def decode(self, ids: list[int]) -> str | None:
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
        # In WordPiece, the leading space only marks the start of a word, and stands for no byte of the text.
        return Entry(piece, data.removeprefix(b" ") if self._wordpiece else data, kind)

    def flags(self, token_id: int) -> list[str]:
        roles = [role for role, role_id in self._roles.items() if role_id == token_id]
        return roles + [flag for flag in _flags(self._attributes[token_id]) if flag != "unknown"]

    def own_template(self, chat: Chat) -> str | None:
        key = b"tokenizer.chat_template"
        value = (chat.tools and self._file.get(key + b".tool_use")) or self._file.get(key)
        return value[12:].decode() if value else None  # after its type and length

    def prepare_to_render(self, chat: Chat) -> None:
        if chat.template or not self.own_template(chat) or not (program := server_program()):
            super().prepare_to_render(chat)
        elif not (self._renderer and self._renderer.is_running):
            self._renderer = LlamaRenderer(program, self._file, self._size)

    def render(self, chat: Chat) -> Rendering | None:
        if self._renderer and not chat.template:
            return Rendering(
                self._renderer.render(chat), adds_markers=True, notes=["Rendered by llama.cpp's own engine."]
            )
        if rendering := super().render(chat):
            remedy = "" if chat.template else f" For that, put llama-server on PATH or in {SERVER_VARIABLE}."
            rendering.notes.append(f"Rendered by the Jinja of transformers, not by llama.cpp's own engine.{remedy}")
        return rendering

    def dialect(self) -> Dialect | None:
        sources = [self.own_template(each) or "" for each in (Chat([]), Chat([], [{}]))]
        return llama_dialect("".join(sources), continues_replies=False) if any(sources) and server_program() else None

    def _special_roles(self) -> Roles:
        def named(token_id: int) -> Named:
            return Named(token_id, (entry := self.entry(token_id)) and entry.piece)

        keys = {f"tokenizer.ggml.{name}_token_id": role for name, role in _ROLE_KEYS.items()}
        claims = [Claim(key, role, [named(int(value))]) for key, role in keys.items() if (value := self._metadata(key))]
        stops = [named(each) for each in range(self._size) if self._llama.llama_vocab_is_eog(self._vocab, each)]
        return Roles({claim.role: claim.tokens[0] for claim in reversed(claims)}, claims, {"llama.cpp": stops})

    def model(self) -> Model:
        if self._kind != "BPE":
            scores = array("d", (self._llama.llama_vocab_get_score(self._vocab, each) for each in range(self._size)))
            return Model(_ALGORITHMS.get(self._kind), scores=() if self._wordpiece else scores)
        ids = {piece: each for each, piece in enumerate(strings_of(self._file[b"tokenizer.ggml.tokens"]))}
        merges = (each.partition(b" ")[::2] for each in strings_of(self._file.get(b"tokenizer.ggml.merges", b"")))
        return Model("merges", merge_ids(merges, ids), whole_words=None)  # llama.cpp decides that from `pre`

    def setup(self) -> Setup:
        longest = self._metadata(f"{self._metadata('general.architecture')}.context_length")
        return Setup(
            {"pre-tokenizer": [Step(f"pre={self._pre}")] if self._kind == "BPE" else []},
            model=ModelFacts(longest=int(longest) if longest.isdigit() else None),
            roles=self._special_roles(),
        )

    def chunk_starts(self, text: str, add_special: bool, parse_special: bool) -> bytes | None:
        if self._kind not in _ALGORITHMS:
            return None
        ids = self._tokenize(text.encode(), add_special, parse_special)
        pieces = (self._llama.llama_vocab_get_text(self._vocab, each) for each in ids)
        return bytes(self._wordpiece and piece.startswith("▁".encode()) for piece in pieces)

    def variants(self, texts: list[str], parse_special: bool) -> dict[str, list[list[int]]]:
        if self._metadata("tokenizer.ggml.model") != "gpt2":
            return {}
        small, ids = vocabulary_for(self._file, "".join(texts).encode())
        results = {}
        with tempfile.NamedTemporaryFile(suffix=".gguf", buffering=0) as file:
            file.write(small)
            for pre in PRE_TOKENIZERS:
                with suppress(InspectorError):
                    model = self._open(file.name, pre)
                    vocab = self._llama.llama_model_get_vocab(model)
                    found = (self._tokenize(text.encode(), False, parse_special, vocab) for text in texts)
                    results[f"pre={pre}"] = [[ids[each] for each in row] for row in found]
                    self._llama.llama_model_free(model)
        self._log.clear()
        return results


def script(call: Call) -> Code:
    lines = ["# From the Hub, that downloads the weights too."] if call.hub_source else []
    lines += [
        "import ctypes, llama_cpp as llama",
        "parameters = llama.llama_model_default_params()",
        "parameters.vocab_only = True",
    ]
    if (pre := call.spec.option("pre")) is not None:
        lines += [
            "overrides = parameters.kv_overrides = (llama.llama_model_kv_override * 2)()",
            "overrides[0].tag, overrides[0].key = llama.LLAMA_KV_OVERRIDE_TYPE_STR, b'tokenizer.ggml.pre'",
            f"overrides[0].value.val_str = {str(pre).encode()[:127]!a}",
        ]
    lines += [
        "vocab = llama.llama_model_get_vocab(llama.llama_model_load_from_file(bytes(path), parameters))",
        "data = text.encode()",
        f"add_special, parse_special = {call.add_special}, {call.parse_special}",
        "size = -llama.llama_tokenize(vocab, data, len(data), None, 0, add_special, parse_special)",
        "tokens = (llama.llama_token * size)()",
        "llama.llama_tokenize(vocab, data, len(data), tokens, size, add_special, parse_special)",
        "ids = list(tokens)",
    ]
    if call.needs_decoded:
        lines += [
            "room = ctypes.create_string_buffer(4 * len(data) + 256 * size)",
            "length = llama.llama_detokenize(vocab, tokens, size, room, len(room), False, True)",
        ]
    return call.code_on_file(ENTRY.file_names, lines, {"decoded": "room.raw[:length].decode(errors='replace')"})


ENTRY = EngineEntry(
    "llama.cpp",
    load,
    risk=None,
    harmless_options=("pre",),
    packages=("llama-cpp-python",),
    script=script,
    file_types=("gguf",),
    file_names=("*.gguf",),
)
