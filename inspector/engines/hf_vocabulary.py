"""What all releases of `tokenizers` have in common: the vocabulary, the model's tables and the decoder."""

import json
from abc import abstractmethod
from array import array
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from inspector.engines.adapting import merge_ids
from inspector.engines.base import Engine
from inspector.engines.hf_pipeline import notation_of, steps
from inspector.model.definition import Model
from inspector.model.edits import Json
from inspector.model.notation import Entry, from_byte_level

ADDED_TOKEN_FLAGS = ("lstrip", "rstrip", "single_word", "normalized")


class VocabularyEngine(Engine):
    library = "tokenizers"
    shows_normalizer = True

    def __init__(self, tokenizer: Any, saved: Json) -> None:
        """`saved` is its tokenizer.json, which may lack the vocabulary and the merges."""
        import tokenizers

        super().__init__()
        self.version, self._tokenizer, self.notation = tokenizers.__version__, tokenizer, notation_of(saved)
        # The ids written in the file may be wrong, since the library renumbers added tokens as it loads.
        self._added = {tokenizer.token_to_id(token["content"]): token for token in saved["added_tokens"]}
        unknown = saved["model"].get("unk_token")
        self._unknown = tokenizer.token_to_id(unknown) if unknown else saved["model"].get("unk_id")
        self._normalizes_to_bytes = any(step["type"] == "ByteLevel" for step in steps(saved["normalizer"]))
        self._model_finds_special = saved["model"].get("type") in ("Unigram", "WordPiece", "WordLevel")

    @abstractmethod
    def _is_in_model(self, piece: str) -> bool: ...

    @abstractmethod
    def _normalized(self, text: str) -> str: ...

    @abstractmethod
    def _serialized(self) -> str: ...

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=False))

    def vocabulary(self) -> Iterable[int]:
        return self._listing[0]

    @cached_property
    def _listing(self) -> tuple[list[int], dict[int, list[str]]]:
        """All ids, and the pieces of those that the model gives to several. The library then keeps one by chance."""
        vocab = self._tokenizer.get_vocab()
        ids = sorted(set(vocab.values()))
        pieces = defaultdict(list)
        for piece in sorted(filter(self._is_in_model, vocab)) if len(ids) < len(vocab) else ():
            pieces[vocab[piece]].append(piece)
        return ids, {token_id: some for token_id, some in pieces.items() if len(some) > 1}

    @property
    def shared_ids(self) -> dict[int, list[str]]:
        return self._listing[1]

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
            in_model = not added["special"] and self._is_in_model(piece)
            text = self.notation.spaced(piece) if in_model else piece
            return Entry(piece, text.encode(), "special" if added["special"] else "added")
        return self.notation.read(piece)

    def flags(self, token_id: int) -> list[str]:
        return [flag for flag in ADDED_TOKEN_FLAGS if self._added.get(token_id, {}).get(flag)]

    def normalize(self, text: str) -> str:
        text = self._normalized(text)
        if self._normalizes_to_bytes:
            text = from_byte_level(text).decode(errors="replace")
        return self.notation.spaced(text)

    def id_of(self, entry: Entry) -> int | None:
        found: int | None = self._tokenizer.token_to_id(entry.piece)
        return found

    def model(self) -> Model:
        model = json.loads(self._serialized())["model"]
        if model.get("type") == "BPE":
            merges = (each.split(" ") if isinstance(each, str) else each for each in model["merges"])
            return Model("merges", merge_ids(merges, model["vocab"]), whole_words=bool(model.get("ignore_merges")))
        if model.get("type") == "Unigram":
            return Model("unigram", scores=array("d", (score for _, score in model["vocab"])))
        return Model("wordpiece" if model.get("type") == "WordPiece" else None)
