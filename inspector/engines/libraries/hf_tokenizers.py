"""Hugging Face `tokenizers`: a `tokenizer.json`, run exactly as saved."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from inspector.engines.libraries.base import Engine, Plan, accepted, as_ids, flat
from inspector.model.encoding import Encoding
from inspector.model.notation import BERT_WORD, Entry, Notation, from_byte_level

ADDED_TOKEN_FLAGS = ("lstrip", "rstrip", "single_word", "normalized")


def load(plan: Plan) -> Engine:
    import tokenizers

    plan.only()
    return TokenizersEngine(tokenizers.Tokenizer.from_str(Path(plan.source).read_text("utf-8-sig")))


class TokenizersEngine(Engine):
    library = "tokenizers"
    normalizes = True

    def __init__(self, tokenizer: Any, wrapper: Any = None) -> None:
        import tokenizers

        super().__init__()
        self.version = tokenizers.__version__
        self._tokenizer = tokenizer
        self._encode = (wrapper or tokenizer).encode
        saved = json.loads(tokenizer.to_str())
        model = saved["model"]
        # A file's own added ids are not to be trusted: the library renumbers them as it loads.
        self._added = {tokenizer.token_to_id(token["content"]): token for token in saved["added_tokens"]}
        unknown = model.get("unk_token")
        self._unknown = tokenizer.token_to_id(unknown) if unknown else model.get("unk_id")
        self.notation = _notation(saved)
        self._normalizes_to_bytes = any(step["type"] == "ByteLevel" for step in _steps(saved["normalizer"]))
        self._can_spell_special = hasattr(tokenizer, "encode_special_tokens")
        if not self._can_spell_special:
            self.notes.append("This release always parses special tokens.")

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        if not self._can_spell_special:
            return self._encoding(text, add_special)
        before = self._tokenizer.encode_special_tokens
        self._tokenizer.encode_special_tokens = not parse_special
        try:
            return self._encoding(text, add_special)
        finally:  # it may be a live object of the caller's
            self._tokenizer.encode_special_tokens = before

    def _encoding(self, text: str, add_special: bool) -> Encoding:
        result = self._encode(text, **accepted(self._encode, add_special_tokens=add_special))
        if not hasattr(result, "offsets"):  # a subclass returns bare ids
            return Encoding(as_ids(result))
        # Despite its name, the mask marks just what the post-processor and padding put in.
        return Encoding(result.ids, flat(result.offsets), bytes(result.special_tokens_mask))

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
            # A converted SentencePiece model lists pieces such as "▁▁" both ways.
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


def _steps(stage: Any) -> Iterator[dict[str, Any]]:
    """A stage's steps, with sequences flattened."""
    if stage:
        yield stage
        for key in ("normalizers", "pretokenizers", "decoders"):
            for step in stage.get(key, ()):
                yield from _steps(step)


def _notation(saved: dict[str, Any]) -> Notation:
    model = saved["model"]
    steps = [step for stage in ("normalizer", "pre_tokenizer", "decoder") for step in _steps(saved[stage])]
    types = {step["type"] for step in steps}
    spaces = [step["replacement"] for step in steps if step["type"] == "Metaspace"]
    spaces += ["▁" for step in steps if step["type"] == "Replace" and step["content"] == "▁"]
    word = BERT_WORD if types & {"BertPreTokenizer", "Punctuation"} else r"\S+"
    whole_words = model.get("type") in ("WordPiece", "WordLevel")
    return Notation(
        byte_level="ByteLevel" in types,
        byte_fallback=bool(model.get("byte_fallback")) or "ByteFallback" in types,
        space=spaces[0] if spaces else "",
        continuation=model.get("continuing_subword_prefix") or "",
        word_end=model.get("end_of_word_suffix") or "",
        word_pattern=(r"\w+|[^\w\s]+" if "Whitespace" in types else word) if whole_words else None,
    )
