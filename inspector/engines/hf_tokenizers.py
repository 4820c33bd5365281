"""Hugging Face `tokenizers`: a `tokenizer.json`, run exactly as saved."""

import codecs
import hashlib
import json
import operator
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from inspector.engines.adapting import accepted, as_ids, flat, merge_ids
from inspector.engines.base import Engine
from inspector.engines.entry import EngineEntry, Plan
from inspector.engines.hf_editing import Editor
from inspector.engines.hf_pipeline import declared_in, notation_of, pipeline_of, steps, without_vocabulary
from inspector.engines.scripting import Call, Code
from inspector.model.definition import Model, Setup
from inspector.model.edits import Edit, Json
from inspector.model.encoding import Encoding, TrialToken
from inspector.model.notation import Entry, from_byte_level

ADDED_TOKEN_FLAGS = ("lstrip", "rstrip", "single_word", "normalized")


def load(plan: Plan) -> Engine:
    plan.checked_options()
    return from_file(Path(plan.source))


def from_file(path: Path) -> "TokenizersEngine":
    import tokenizers

    engine = TokenizersEngine(tokenizers.Tokenizer.from_buffer(path.read_bytes().removeprefix(codecs.BOM_UTF8)))
    engine.file = path
    return engine


class TokenizersEngine(Engine):
    library = "tokenizers"
    shows_normalizer = True
    file: Path | None = None

    def __init__(self, tokenizer: Any, wrapper: Any = None) -> None:
        import tokenizers

        super().__init__()
        self.version = tokenizers.__version__
        self._tokenizer = tokenizer
        self._encode = (wrapper or tokenizer).encode
        self._is_stock = not wrapper and type(tokenizer) is tokenizers.Tokenizer
        saved = without_vocabulary(serialized := tokenizer.to_str())
        written_model = serialized.partition(',"model":{')[2].partition('"vocab":')[2].encode()
        self._digest = f"{self.version} {hashlib.sha1(written_model).hexdigest()}" if written_model else None
        model = saved["model"]
        # The ids written in the file may be wrong, since the library renumbers added tokens as it loads.
        self._added = {tokenizer.token_to_id(token["content"]): token for token in saved["added_tokens"]}
        unknown = model.get("unk_token")
        self._unknown = tokenizer.token_to_id(unknown) if unknown else model.get("unk_id")
        self.notation = notation_of(saved)
        added_tokens = [token | {"id": token_id} for token_id, token in self._added.items()]
        self._pipeline, self._as_json = pipeline_of(saved), saved | {"added_tokens": added_tokens}
        self._editor = Editor(tokenizer, self._as_json)
        self._normalizes_to_bytes = any(step["type"] == "ByteLevel" for step in steps(saved["normalizer"]))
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
        return Encoding(result.ids, flat(result.offsets), bytes(result.special_tokens_mask))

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

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=False))

    def vocabulary(self) -> Iterable[int]:
        return sorted(set(self._tokenizer.get_vocab().values()))

    def entry(self, token_id: int) -> Entry | None:
        piece = self._tokenizer.id_to_token(token_id) if 0 <= token_id < 1 << 32 else None
        added = self._added.get(token_id)
        if piece is None:
            return None
        if added:
            piece = added["content"]
        if token_id == self._unknown:
            return Entry(piece, piece.encode(), "unknown")
        if added:
            # A converted SentencePiece model lists pieces such as "▁▁" both in the model and as added tokens.
            in_model = not added["special"] and self._tokenizer.model.token_to_id(piece) is not None
            text = self.notation.spaced(piece) if in_model else piece
            return Entry(piece, text.encode(), "special" if added["special"] else "added")
        return self.notation.read(piece)

    def flags(self, token_id: int) -> list[str]:
        return [flag for flag in ADDED_TOKEN_FLAGS if self._added.get(token_id, {}).get(flag)]

    def normalize(self, text: str) -> str:
        if self._tokenizer.normalizer is not None:
            text = self._tokenizer.normalizer.normalize_str(text)
        if self._normalizes_to_bytes:
            text = from_byte_level(text).decode(errors="replace")
        return self.notation.spaced(text)

    def id_of(self, entry: Entry) -> int | None:
        found: int | None = self._tokenizer.token_to_id(entry.piece)
        return found

    def model(self) -> Model:
        model = json.loads(self._tokenizer.to_str())["model"]
        if model.get("type") == "BPE":
            merges = (each.split(" ") if isinstance(each, str) else each for each in model["merges"])
            return Model("merges", merge_ids(merges, model["vocab"]), whole_words=bool(model.get("ignore_merges")))
        if model.get("type") == "Unigram":
            return Model("unigram", scores=array("d", (score for _, score in model["vocab"])))
        return Model("wordpiece" if model.get("type") == "WordPiece" else None)

    def setup(self) -> Setup:
        declared = declared_in(self.file) if self.file else None
        return Setup(
            self._pipeline,
            self._as_json,
            has_json=True,
            runs_as_saved=self._is_stock,
            declared=declared,
            model_digest=self._digest if self._is_stock else None,
            pad_id=(self._tokenizer.padding or {}).get("pad_id"),
            model_finds_special=self._pipeline["model"][0].name in ("Unigram", "WordPiece", "WordLevel"),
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
    lines = [
        "from tokenizers import Tokenizer",
        "tokenizer = Tokenizer.from_str(path.read_text('utf-8-sig'))",
        *([] if call.parse_special else ["tokenizer.encode_special_tokens = True"]),
        f"encoding = tokenizer.encode({call.argument}, add_special_tokens={call.add_special})",
        "ids = encoding.ids",
    ]
    shows = {"offsets": "encoding.offsets", "token_type_ids": "encoding.type_ids"}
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
