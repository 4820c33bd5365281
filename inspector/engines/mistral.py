"""Mistral's own library, mistral-common. It never parses special tokens, and builds a chat's ids with no template."""

from collections.abc import Iterable
from importlib.metadata import version
from itertools import groupby
from typing import Any

from inspector.engines.adapting import added_around, as_ids
from inspector.engines.base import Engine
from inspector.engines.entry import EngineEntry, Plan
from inspector.engines.google_sentencepiece import SentencePieceEngine
from inspector.engines.openai_tiktoken import TiktokenEngine
from inspector.engines.scripting import Call, Code
from inspector.model.chat import Chat, Rendering
from inspector.model.definition import Model, Setup
from inspector.model.encoding import Encoding
from inspector.model.errors import InspectorError
from inspector.model.notation import Entry

# It needs an older NumPy than the app does, so it runs best in an environment of its own.
HOW_TO_RUN = "Write the side as mistral-common==1.13:SOURCE, which installs that library in an environment of its own."


def load(plan: Plan) -> Engine:
    plan.checked_options()
    try:
        from mistral_common.protocol.instruct.validator import ValidationMode
        from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
    except ModuleNotFoundError:
        raise InspectorError(f"mistral-common is not installed. {HOW_TO_RUN}") from None
    modes = ValidationMode.test, ValidationMode.finetuning
    return MistralEngine(*(MistralTokenizer.from_file(plan.source, mode) for mode in modes))


class MistralEngine(Engine):
    library = "mistral-common"
    renders_chats = True

    def __init__(self, tokenizer: Any, for_replies: Any = None, wrapper: Any = None) -> None:
        """`for_replies` takes chats that end with a reply. `wrapper` is transformers' class around the tokenizer."""
        from mistral_common.tokens.tokenizers.base import SpecialTokenPolicy

        super().__init__()
        self.version, self._keep = version("mistral-common"), SpecialTokenPolicy.KEEP
        self._tokenizer, self._for_replies, self._wrapper = tokenizer, for_replies or tokenizer, wrapper
        self._raw = tokenizer.instruct_tokenizer.tokenizer
        # Inside is a SentencePiece model, or a tiktoken encoding whose ids follow those of the special tokens.
        is_tekken = hasattr(self._raw, "id_to_byte_piece")
        self._inner = TiktokenEngine(self._raw._model) if is_tekken else SentencePieceEngine(self._raw._model, {})
        self._shift: int = self._raw.num_special_tokens if is_tekken else 0
        self.notation, self.shows_normalizer = self._inner.notation, self._inner.shows_normalizer
        self.notes.append("No switch for parsing special tokens: it never parses them.")

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        def ids(add: bool) -> list[int]:
            wrapper = self._wrapper
            return as_ids(
                wrapper.encode(text, add_special_tokens=add) if wrapper else self._raw.encode(text, add, False)
            )

        whole = ids(add_special)
        return Encoding(whole, inserted=added_around(whole, ids(False) if add_special else whole))

    def decode(self, ids: list[int]) -> str:
        if self._shift:
            return str(self._raw.decode(ids, self._keep))
        # For SentencePiece, keeping special tokens gives pieces instead of text. So the runs between them are decoded.
        runs = groupby(ids, lambda token_id: bool((entry := self.entry(token_id)) and entry.kind == "special"))
        return "".join(
            self._raw.decode(list(run), self._keep) if is_special else self._raw.decode(list(run))
            for is_special, run in runs
        )

    def vocabulary(self) -> Iterable[int]:
        return range(self._raw.n_words)

    def entry(self, token_id: int) -> Entry | None:
        if 0 <= token_id < self._shift:
            return Entry(piece := self._raw.id_to_piece(token_id), piece.encode(), "special")
        return self._inner.entry(token_id - self._shift)

    def flags(self, token_id: int) -> list[str]:
        return [role for role in ("bos", "eos", "pad") if getattr(self._raw, f"{role}_id") == token_id]

    def normalize(self, text: str) -> str:
        return self._inner.normalize(text)

    def setup(self) -> Setup:
        return Setup({stage: steps for stage, steps in self._inner.setup().loaded.items() if stage != "post-processor"})

    def model(self) -> Model:
        return self._inner.model()

    def chunk_starts(self, text: str, add_special: bool, parse_special: bool) -> bytes | None:
        starts = self._inner.chunk_starts(text, False, False)
        return starts and b"\1" * add_special + starts

    def run_model(self, chunks: list[bytes]) -> list[list[int]] | None:
        found = self._inner.run_model(chunks)
        return found and [[token_id + self._shift for token_id in ids] for ids in found]

    def render(self, chat: Chat) -> Rendering | None:
        from mistral_common.protocol.instruct.request import ChatCompletionRequest

        if chat.template:
            return super().render(chat)
        continuing = {key: value for key, value in chat.options.items() if key == "continue_final_message"}
        is_whole = chat.messages[-1]["role"] == "assistant" and not (continuing or chat.messages[-1].get("prefix"))
        request = ChatCompletionRequest.from_openai(chat.messages, chat.tools, **continuing)
        ids = (self._for_replies if is_whole else self._tokenizer).encode_chat_completion(request).tokens
        encoding = self.read_ids(Encoding(ids, inserted=bytes(len(ids))))
        text = b"".join((encoding.entries or {})[token_id].data for token_id in ids).decode(errors="replace")
        return Rendering(text, encoding=encoding)


def script(call: Call) -> Code:
    lines = [
        "from mistral_common.tokens.tokenizers.mistral import MistralTokenizer",
        "tokenizer = MistralTokenizer.from_file(str(path)).instruct_tokenizer.tokenizer",
        f"ids = tokenizer.encode(text, bos={call.add_special}, eos=False)",
    ]
    return call.code_on_file(ENTRY.file_names, lines, {"decoded": "tokenizer.decode(ids)"})


ENTRY = EngineEntry(
    "mistral-common",
    load,
    risk=None,
    packages=("mistral-common", "sentencepiece", "protobuf", "jinja2", "regex"),
    script=script,
    file_types=("tekken", "sentencepiece"),
    file_names=("tekken.json", "*.model.v*"),
)
