"""`tokenizers` 1, where a tokenizer is compiled before it runs. It gives no offsets, and no stage runs by itself."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

from inspector.engines.adapting import added_around
from inspector.engines.hf_pipeline import declared_in, pipeline_of
from inspector.engines.hf_vocabulary import VocabularyEngine
from inspector.model.definition import Setup
from inspector.model.encoding import Encoding
from inspector.model.notation import Notation


class CompiledEngine(VocabularyEngine):
    def __init__(self, path: Path) -> None:
        from tokenizers import Tokenizer

        self._source, self._file = Tokenizer.from_str(path.read_text("utf-8-sig")), path
        saved = json.loads(self._source.to_str())
        super().__init__(self._source.compile(), saved)
        self._limits = pipeline_of(saved, ("truncation", "padding"))
        self.notes.append("This release gives no offsets.")

    def _result(self, given: str | tuple[str, str], add_special: bool, parse_special: bool, **options: None) -> Any:
        switches = {"add_special_tokens": add_special, "encode_special_tokens": not parse_special}
        return self._tokenizer.encode(given, **switches, **options)

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        result = self._result(text, add_special, parse_special)
        if not add_special:
            return Encoding(result.ids, inserted=bytes(not is_kept for is_kept in result.attention_mask))
        # Truncation keeps the markers, so they are found on the whole text.
        whole, plain = (self._result(text, add, parse_special, padding=None, truncation=None) for add in (True, False))
        if (added := added_around(whole.ids, plain.ids)) is None:
            return Encoding(result.ids)
        before, size = len(added) - len(added.lstrip(b"\1")), sum(result.attention_mask)
        flags = iter(added[:before] + added[len(added) - size + before :])
        return Encoding(result.ids, inserted=bytes(next(flags) if is_kept else 1 for is_kept in result.attention_mask))

    def encode_pair(self, text: str, pair: str, add_special: bool, parse_special: bool) -> Encoding:
        result = self._result((text, pair), add_special, parse_special)
        return Encoding(result.ids, type_ids=result.type_ids)

    def encode_many(self, texts: list[str], add_special: bool, parse_special: bool) -> list[list[int]]:
        return [self._result(text, add_special, parse_special).ids for text in texts]

    def setup(self) -> Setup:
        """The other stages are left out. It rewrites them as it loads, so they compare with no other side's."""
        padding = self._source.padding
        return Setup(
            self._limits,
            declared=declared_in(self._file),
            shared_ids=self.shared_ids,
            pad_id=padding.pad_id if padding else None,
            model_finds_special=self._model_finds_special,
        )

    @cached_property
    def _model_pieces(self) -> dict[str, int]:
        return dict(self._tokenizer.get_vocab(with_added_tokens=False))

    def _is_in_model(self, piece: str) -> bool:
        return piece in self._model_pieces

    @cached_property
    def _to_bytes(self) -> Any:
        """Its normaliser, before a model whose ids are the text's bytes."""
        from tokenizers import Tokenizer, models

        pieces = {Notation(byte_level=True).write(bytes([byte])): byte for byte in range(256)}
        tokenizer = Tokenizer(models.BPE(pieces, [], byte_level=True))
        tokenizer.normalizer = self._source.normalizer
        return tokenizer.compile()

    def _normalized(self, text: str) -> str:
        return text if self._source.normalizer is None else bytes(self._to_bytes.encode(text).ids).decode()

    def word_spans(self, texts: list[str]) -> list[list[tuple[int, int]]] | None:
        """Its pre-tokenizer runs before a model that spells each word out, and marks its first character."""
        from tokenizers import Tokenizer, models

        if self._source.pre_tokenizer is None or not self.notation.word_pattern:
            return None
        pieces = [prefix + character for character in {*"".join(texts)} for prefix in ("", "##")]
        vocabulary = {piece: at for at, piece in enumerate([*pieces, "[UNK]"])}
        speller = Tokenizer(models.WordPiece(vocabulary, max_input_chars_per_word=max(map(len, [" ", *texts]))))
        speller.pre_tokenizer = self._source.pre_tokenizer
        compiled = speller.compile()
        return [_spans(text, compiled.tokenize(text)) for text in texts]

    def chunk_starts(self, text: str, add_special: bool, parse_special: bool) -> bytes | None:
        if not (prefix := self.notation.continuation):
            return None
        pieces = self._tokenizer.decode_tokens(self._result(text, add_special, parse_special))
        return bytes(not piece.startswith(prefix) for piece in pieces)

    def _serialized(self) -> str:
        return str(self._source.to_str())


def _spans(text: str, spelled: list[str]) -> list[tuple[int, int]]:
    """
    >>> _spans("ab c", ["a", "##b", "c"])
    [(0, 2), (3, 4)]
    """
    spans, end = list[tuple[int, int]](), 0
    for piece in spelled:
        end = text.find(piece[-1], end) + 1
        spans.append((spans.pop()[0] if len(piece) > 1 else end - 1, end))
    return spans
