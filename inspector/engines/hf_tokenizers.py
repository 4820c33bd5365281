"""Hugging Face `tokenizers`: a `tokenizer.json`, run exactly as saved."""

import codecs
import hashlib
import operator
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from inspector.engines.adapting import accepted, as_ids, flat
from inspector.engines.base import Engine
from inspector.engines.entry import EngineEntry, Plan
from inspector.engines.hf_compiled import CompiledEngine
from inspector.engines.hf_editing import Editor
from inspector.engines.hf_pipeline import declared_in, pipeline_of, without_vocabulary
from inspector.engines.hf_vocabulary import VocabularyEngine
from inspector.engines.scripting import Call, Code
from inspector.model.definition import Setup
from inspector.model.edits import Edit, Json
from inspector.model.encoding import Encoding, TrialToken
from inspector.model.errors import InspectorError


def load(plan: Plan) -> Engine:
    import tokenizers

    plan.checked_options()
    return (CompiledEngine if hasattr(tokenizers, "CompiledTokenizer") else from_file)(Path(plan.source))


def from_file(path: Path) -> "TokenizersEngine":
    import tokenizers

    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    try:
        engine = TokenizersEngine(tokenizers.Tokenizer.from_buffer(data))
    except ValueError:
        if not re.search(rb'"version":\s*"2\.[0-9]+"', data):
            raise
        raise InspectorError(
            f"It was saved by tokenizers 1, in a format that {tokenizers.__version__} can't read. "
            "Write the side as tokenizers==1.0:SOURCE."
        ) from None
    engine.file = path
    return engine


class TokenizersEngine(VocabularyEngine):
    file: Path | None = None

    def __init__(self, tokenizer: Any, wrapper: Any = None) -> None:
        import tokenizers

        saved = without_vocabulary(serialized := tokenizer.to_str())
        super().__init__(tokenizer, saved)
        self._encode = (wrapper or tokenizer).encode
        self._is_stock = not wrapper and type(tokenizer) is tokenizers.Tokenizer
        written_model = serialized.partition(',"model":{')[2].partition('"vocab":')[2].encode()
        self._digest = f"{self.version} {hashlib.sha1(written_model).hexdigest()}" if written_model else None
        added_tokens = [token | {"id": token_id} for token_id, token in self._added.items()]
        self._pipeline, self._as_json = pipeline_of(saved), saved | {"added_tokens": added_tokens}
        self._editor = Editor(tokenizer, self._as_json)
        self._can_spell_special = hasattr(tokenizer, "encode_special_tokens")
        if not self._can_spell_special:
            self.notes.append("This release always parses special tokens.")

    @contextmanager
    def _parsing(self, parse_special: bool) -> Iterator[None]:
        if not self._can_spell_special:
            yield
            return
        before = self._tokenizer.encode_special_tokens
        self._tokenizer.encode_special_tokens = not parse_special
        try:
            yield
        finally:  # restore it, since the object may belong to the caller
            self._tokenizer.encode_special_tokens = before

    def _result(self, text: str, add_special: bool, parse_special: bool) -> Any:
        with self._parsing(parse_special):
            return self._encode(text, **accepted(self._encode, add_special_tokens=add_special))

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        result = self._result(text, add_special, parse_special)
        if not hasattr(result, "offsets"):  # a user's subclass may return only the ids
            return Encoding(as_ids(result))
        # Despite its name, the mask marks only the tokens that the post-processor and padding added.
        offsets, inserted = result.offsets, bytes(result.special_tokens_mask)
        cut = self._tokenizer.truncation
        keeps_end = cut and cut.get("direction") == "left" and sum(result.attention_mask) >= cut["max_length"]
        cut_before = offsets[inserted.find(0)][0] if keeps_end and 0 in inserted else 0
        return Encoding(result.ids, flat(offsets), inserted, cut_before)

    def encode_pair(self, text: str, pair: str, add_special: bool, parse_special: bool) -> Encoding:
        with self._parsing(parse_special):
            result = self._encode(text, pair, add_special_tokens=add_special)
        return Encoding(result.ids, inserted=bytes(result.special_tokens_mask), type_ids=result.type_ids)

    def encode_many(self, texts: list[str], add_special: bool, parse_special: bool) -> list[list[int]]:
        if not self._is_stock or self._tokenizer.padding:  # a batch would be padded to its longest text
            return super().encode_many(texts, add_special, parse_special)
        batch = getattr(self._tokenizer, "encode_batch_fast", self._tokenizer.encode_batch)
        with self._parsing(parse_special):
            return [each.ids for each in batch(texts, add_special_tokens=add_special)]

    def _is_in_model(self, piece: str) -> bool:
        return self._tokenizer.model.token_to_id(piece) is not None

    def _normalized(self, text: str) -> str:
        normalizer = self._tokenizer.normalizer
        return text if normalizer is None else str(normalizer.normalize_str(text))

    def _serialized(self) -> str:
        return str(self._tokenizer.to_str())

    def setup(self) -> Setup:
        declared = declared_in(self.file) if self.file else None
        return Setup(
            self._pipeline,
            self._as_json,
            has_json=True,
            runs_as_saved=self._is_stock,
            declared=declared,
            shared_ids=self.shared_ids,
            model_digest=self._digest if self._is_stock else None,
            pad_id=(self._tokenizer.padding or {}).get("pad_id"),
            model_finds_special=self._model_finds_special,
        )

    def tokenizer_json(self) -> str | None:
        return str(self._tokenizer.to_str(pretty=True))

    def chunk_starts(self, text: str, add_special: bool, parse_special: bool) -> bytes | None:
        return word_starts(self._result(text, add_special, parse_special))

    def word_spans(self, texts: list[str]) -> list[list[tuple[int, int]]] | None:
        if not (pre_tokenizer := self._tokenizer.pre_tokenizer):
            return None
        return [[span for _, span in pre_tokenizer.pre_tokenize_str(text)] for text in texts]

    def run_model(self, chunks: list[bytes]) -> list[list[int]] | None:
        model = self._tokenizer.model
        return [[token.id for token in model.tokenize(self.notation.write(chunk))] for chunk in chunks]

    def run_edited(
        self, edits: list[Edit], texts: list[str], add_special: bool, parse_special: bool
    ) -> list[tuple[list[int], str]]:
        try:
            copy = self._editor.copy_with(edits)
            copy.encode_special_tokens = not parse_special
            lists = [copy.encode(text, add_special_tokens=add_special).ids for text in texts]
            return [(ids, copy.decode(ids, skip_special_tokens=False)) for ids in lists]
        except Exception:  # the library refuses the edits, and raises no narrower type
            return []

    def run_with(self, parts: Json, text: str, add_special: bool, parse_special: bool) -> list[TrialToken] | None:
        try:
            copy = self._editor.with_parts(parts)
            copy.encode_special_tokens = not parse_special
            found = copy.encode(text, add_special_tokens=add_special)
        except Exception:  # as above
            return None
        # A marker's id may come from the other side, and the name of an unknown token is the text under it.
        return [
            TrialToken(name if is_inserted else copy.id_to_token(token_id), token_id, start, end, bool(is_inserted))
            for name, token_id, (start, end), is_inserted in zip(
                found.tokens, found.ids, found.offsets, found.special_tokens_mask, strict=True
            )
        ]

    def unlimited(self) -> "TokenizersEngine":
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        return self


def word_starts(result: Any) -> bytes | None:
    """Which tokens start a chunk. The library calls chunks words, and gives each token its word's number."""
    words = getattr(result, "word_ids", None)
    return None if words is None else bytes(map(operator.ne, words, [-1, *words]))


SCRIPT_SHOWS = {
    "decoded": "tokenizer.decode(ids, skip_special_tokens=False)",
    "pieces": "[tokenizer.id_to_token(each) for each in ids]",
}


def script(call: Call) -> Code:
    lines = ["from tokenizers import Tokenizer", "tokenizer = Tokenizer.from_str(path.read_text('utf-8-sig'))"]
    shows, adding = {"token_type_ids": "encoding.type_ids"}, f"add_special_tokens={call.add_special}"
    if (call.result.version or call.spec.version or "0").startswith("0"):
        lines += [] if call.parse_special else ["tokenizer.encode_special_tokens = True"]
        lines.append(f"encoding = tokenizer.encode({call.argument}, {adding})")
        shows["offsets"] = "encoding.offsets"
    else:
        given = call.argument if call.argument.isidentifier() else f"({call.argument})"
        lines.append("tokenizer = tokenizer.compile()")
        lines.append(f"encoding = tokenizer.encode({given}, {adding}, encode_special_tokens={not call.parse_special})")
    lines.append("ids = encoding.ids")
    return call.code_on_file(ENTRY.file_names, lines, SCRIPT_SHOWS | shows)


ENTRY = EngineEntry(
    "tokenizers",
    load,
    risk=None,
    packages=("tokenizers",),
    script=script,
    file_types=("tokenizer",),
    file_names=("tokenizer.json",),
)
