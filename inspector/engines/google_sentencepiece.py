"""`sentencepiece`: a model file, run by the library that trained it."""

from array import array
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from inspector.engines.adapting import as_ids, flat
from inspector.engines.base import Engine
from inspector.engines.entry import EngineEntry, Plan
from inspector.engines.hf_pipeline import sentencepiece_json
from inspector.engines.scripting import Call, Code, arguments
from inspector.model.definition import Model, Setup, Step
from inspector.model.encoding import Encoding
from inspector.model.errors import InspectorError
from inspector.model.notation import Entry, Notation

_UNIGRAM, _BPE = 1, 2  # TrainerSpec.ModelType


def load(plan: Plan) -> Engine:
    import sentencepiece

    options = plan.checked_options("add_bos", "add_eos")
    processor = sentencepiece.SentencePieceProcessor(model_file=plan.source)
    for key, marker in (("add_bos", processor.bos_id()), ("add_eos", processor.eos_id())):
        if options.get(key) and marker < 0:
            raise InspectorError(f"This model has no such marker. Remove {key}.")
    return SentencePieceEngine(processor, {key: bool(value) for key, value in options.items()})


class SentencePieceEngine(Engine):
    library = "sentencepiece"
    notation = Notation(space="▁")

    def __init__(self, processor: Any, markers: dict[str, bool]) -> None:
        import sentencepiece

        super().__init__()
        self.version = sentencepiece.__version__
        self._processor, self._markers = processor, markers
        self._size: int = processor.get_piece_size()
        self._controls = set(filter(processor.is_control, range(self._size)))
        self._proto = _proto(processor)
        pieces = self._proto.pieces if self._proto else ()
        self._user_defined = {index for index, piece in enumerate(pieces) if piece.type == piece.USER_DEFINED}
        self.shows_normalizer = hasattr(processor, "normalize")
        self._has_offsets = hasattr(processor, "encode_as_offset_mapping")
        self.notes.append("No special-token switches: it never parses them, and adds them by add_bos= and add_eos=.")
        if not self._has_offsets:
            self.notes.append("This release gives no offset mapping.")
        if not self.shows_normalizer:
            self.notes.append("This release can't show its normaliser, so spans rest on a guess at it.")

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        ids = as_ids(self._processor.encode(text, **self._markers))
        # Control pieces are never matched in text.
        inserted = bytes(map(self._controls.__contains__, ids))
        if not self._has_offsets:
            return Encoding(ids, inserted=inserted)
        # The library raises if asked for both offsets and markers, so offsets take a second call, to its own class.
        library = next(base for base in type(self._processor).__mro__ if base.__module__ == "sentencepiece")
        plain = library.encode(self._processor, text, add_bos=False, add_eos=False, return_type="offset_mapping")  # type: ignore[attr-defined]
        if plain["ids"] != [each for each, marker in zip(ids, inserted, strict=True) if not marker]:
            return Encoding(ids, inserted=inserted)
        offsets = iter(plain["offsets"])
        return Encoding(ids, flat((-1, -1) if marker else next(offsets) for marker in inserted), inserted)

    def encode_many(self, texts: list[str], add_special: bool, parse_special: bool) -> list[list[int]]:
        return [as_ids(self._processor.encode(text, **self._markers)) for text in texts]

    def decode(self, ids: list[int]) -> str:
        # The library has no way to keep control pieces, so we have it decode the runs between them.
        return "".join(
            "".join(map(self._processor.id_to_piece, run)) if control else self._processor.decode(list(run))
            for control, run in groupby(ids, self._controls.__contains__)
        )

    def vocabulary(self) -> Iterable[int]:
        return range(self._size)

    def entry(self, token_id: int) -> Entry | None:
        if not 0 <= token_id < self._size:
            return None
        piece = self._processor.id_to_piece(token_id)
        if self._processor.is_byte(token_id):
            return Notation(byte_fallback=True).read(piece)
        if self._processor.is_unknown(token_id):
            return Entry(piece, piece.encode(), "unknown")
        if token_id in self._controls:
            return Entry(piece, piece.encode(), "special")
        return Entry(
            piece, self.notation.spaced(piece).encode(), "added" if token_id in self._user_defined else "ordinary"
        )

    def flags(self, token_id: int) -> list[str]:
        return [role for role in ("bos", "eos", "pad") if getattr(self._processor, f"{role}_id")() == token_id]

    def normalize(self, text: str) -> str:
        return self.notation.spaced(self._processor.normalize(text))

    def id_of(self, entry: Entry) -> int | None:
        found: int = self._processor.piece_to_id(entry.piece)
        return found

    def model(self) -> Model:
        kind = self._proto and self._proto.trainer_spec.model_type
        scores = array("d", map(self._processor.get_score, range(self._size)))
        return Model("unigram" if kind == _UNIGRAM else "scores" if kind == _BPE else None, scores=scores)

    def setup(self) -> Setup:
        loaded = {"pre-tokenizer": [], "post-processor": [Step(key) for key, is_on in self._markers.items() if is_on]}
        if spec := self._proto and self._proto.normalizer_spec:
            rule = [Step(f"the rule {spec.name}")] if spec.precompiled_charsmap else []
            switches = [Step(name) for name in ("add_dummy_prefix", "remove_extra_whitespaces") if getattr(spec, name)]
            loaded["normalizer"] = rule + switches
        return Setup(loaded, sentencepiece_json(self._proto) if self._proto else {}, declared=[])

    def chunk_starts(self, text: str, add_special: bool, parse_special: bool) -> bytes:
        """The whole text is one chunk."""
        return bytes(len(self.encode_many([text], add_special, parse_special)[0]))


def _proto(processor: Any) -> Any:
    try:
        from sentencepiece.sentencepiece_model_pb2 import ModelProto
    except (ImportError, TypeError):  # today's protobuf refuses the generated code of old releases
        return None
    return ModelProto.FromString(processor.serialized_model_proto())


def markers_in(model: bytes) -> dict[int, str]:
    """The pieces of a model file that no merge or score makes, and that can therefore be renamed."""
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    pieces = enumerate(ModelProto.FromString(model).pieces)
    return {index: piece.piece for index, piece in pieces if piece.type not in (piece.NORMAL, piece.BYTE)}


def with_pieces_renamed(model: bytes, names: dict[int, str]) -> bytes:
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    proto = ModelProto.FromString(model)
    for index, name in names.items():
        for role in ("bos_piece", "eos_piece", "unk_piece", "pad_piece"):  # the library finds a role by its text
            if getattr(proto.trainer_spec, role) == proto.pieces[index].piece:
                setattr(proto.trainer_spec, role, name)
        proto.pieces[index].piece = name
    return bytes(proto.SerializeToString())


SCRIPT_SHOWS = {"decoded": "tokenizer.decode(ids)", "pieces": "[tokenizer.id_to_piece(each) for each in ids]"}


def script(call: Call) -> Code:
    markers = {key: bool(value) for key, value in call.spec.options if key in ("add_bos", "add_eos")}
    lines = [
        "from sentencepiece import SentencePieceProcessor",
        "tokenizer = SentencePieceProcessor(model_file=str(path))",
        f"ids = tokenizer.encode(text{arguments(markers)})",
    ]
    start_marker = "[(0, 0)] + " if markers.get("add_bos") else ""
    offsets = start_marker + "list(tokenizer.encode(text, return_type='offset_mapping')['offsets'])"
    return call.code_on_file(ENTRY.file_names, lines, SCRIPT_SHOWS | {"offsets": offsets})


ENTRY = EngineEntry(
    "sentencepiece",
    load,
    risk=None,
    harmless_options=("add_bos", "add_eos"),
    packages=("sentencepiece", "protobuf"),
    script=script,
    file_types=("sentencepiece",),
    file_names=("tokenizer.model", "*.model", "*.model.v*", "*.spm"),
)
