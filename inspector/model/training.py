"""What a model's config says of its training, and what a scan has counted in training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Architecture = Literal["causal", "seq2seq", "encoder"]
Style = Literal[
    "everything", "replies", "last reply", "some replies", "completion", "targets", "masked words", "classes"
]
STYLES: dict[Style, str] = {
    "everything": "everything",
    "replies": "the replies only",
    "last reply": "the last reply only",
    "some replies": "some of the replies",
    "completion": "the completion only",
    "targets": "a target text",
    "masked words": "masked words",
    "classes": "a class for each token",
}
_PLACEHOLDER_KEYS = [f"{medium}_token_{end}" for medium in ("image", "video", "audio") for end in ("id", "index")]
_NO_LIMIT = 10**9  # transformers writes 1e30 for none
_LENGTH_KEYS = ("max_position_embeddings", "n_positions", "max_target_positions")


@dataclass(frozen=True)
class ModelFacts:
    architecture: Architecture | None = None
    placeholders: tuple[int, ...] = ()  # the ids that stand for an image or a sound
    longest: int | None = None  # in tokens
    vocab_size: int | None = None
    stops: tuple[int, ...] = ()

    @classmethod
    def of(cls, config: Mapping[str, Any], model_max_length: int | None = None) -> "ModelFacts":
        """From a config.json, and the length that the tokenizer names."""
        config = {
            **(config.get("text_config") or {}),
            **{key: each for key, each in config.items() if each is not None},
        }
        heads = " ".join(map(str, config.get("architectures") or ()))
        architecture: Architecture | None = None
        if config.get("is_encoder_decoder"):
            architecture = "seq2seq"
        elif "ForMaskedLM" in heads or "ForTokenClassification" in heads:
            architecture = "encoder"
        elif "ForCausalLM" in heads or "LMHeadModel" in heads:
            architecture = "causal"
        placeholders, lengths = (
            [config[key] for key in keys if type(config.get(key)) is int] for keys in (_PLACEHOLDER_KEYS, _LENGTH_KEYS)
        )
        # Relative positions, as in T5, set no limit.
        longest = None if "relative_attention_num_buckets" in config else next(iter(lengths), None)
        # That of the tokenizer is often stale, but it knows of the two positions that RoBERTa can't use.
        if model_max_length and (not config or model_max_length + 2 == longest):
            longest = model_max_length if model_max_length < _NO_LIMIT else None
        size, ends = config.get("vocab_size"), config.get("eos_token_id")
        stops = tuple(each for each in (ends if isinstance(ends, list) else [ends]) if type(each) is int)
        return cls(architecture, tuple(placeholders), longest, size if type(size) is int else None, stops)


@dataclass(frozen=True)
class RoleShare:
    role: str
    tokens: int
    trained: int


@dataclass(frozen=True)
class Training:
    """Padding is not counted."""

    rows: int
    tokens: int
    trained: int
    styles: dict[Style, int]  # sequences with sound labels
    is_wrapped: bool
    roles: list[RoleShare]
    lengths: dict[int, int] = field(default_factory=dict)  # rows, by the power of two that their length is at most
    max_length: int | None = None
    cut: int = 0  # rows that are longer than that
