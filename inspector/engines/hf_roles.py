"""The special roles that a model folder's files name, and what each runtime makes of them."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from inspector.model.roles import CONVERTED, ROLE_NAMES, Claim, Named, Roles

# llama.cpp ends generation on these by their text, besides the end token: see special_eog_ids in its llama-vocab.cpp.
_LLAMA_CPP_STOPS = (
    *("<|eot_id|>", "<|eot|>", "<|eom_id|>", "<|im_end|>", "<|ifm|im_end|>", "<|end|>", "<|endoftext|>", "</s>"),
    *("<|end_of_text|>", "<end_of_turn>", "<end_of_utterance>", "<eos>", "<turn|>", "<|tool_response>", "[e~["),
    *("<|return|>", "<|call|>", "<|calls|>", "<|flush|>", "<EOT>", "_<EOT>", "[EOT]", "[EOS]", "<｜end▁of▁sentence｜>"),
)
# It also stops on one token of each of these kinds, which fill in the middle of code.
_FILL_IN_STOPS = (
    ("<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]"),
    ("<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"),
    ("<|file_sep|>", "<|plamo:file_separator|>"),
)
# And it goes on past these, in a vocabulary that has one of the sets beside them.
_NOT_BESIDE = {
    "<|end|>": [{one, other} for one in ("<|call|>", "<|calls|>") for other in ("<|return|>", "<|flush|>")],
    "</s>": [{"<|tool_response>"}, {"<|plamo:eos|>"}],
}


def llama_cpp_stops(has: Callable[[str], bool], end: str | None) -> list[str]:
    """A forecast of the texts that llama.cpp would stop on, in a vocabulary with that end token."""
    found = [*filter(None, [end]), *filter(has, _LLAMA_CPP_STOPS)]
    found += [piece for kind in _FILL_IN_STOPS for piece in list(filter(has, kind))[:1]]
    return [each for each in dict.fromkeys(found) if not any(some <= {*found} for some in _NOT_BESIDE.get(each, ()))]


def read_json(folder: Path | None, name: str) -> dict[str, Any] | None:
    return dict(json.loads((folder / name).read_bytes())) if folder and (folder / name).is_file() else None


def roles_of(tokenizer: Any, folder: Path | None, piece_of: Callable[[int], str | None]) -> Roles:
    def by_text(value: Any) -> Named:
        text = str(value["content"] if isinstance(value, dict) else value)
        token_id = tokenizer.convert_tokens_to_ids(text)  # which gives the unknown token's for a text that it lacks
        is_found = isinstance(token_id, int) and piece_of(token_id) == text
        return Named(token_id if is_found else None, text)

    def by_ids(value: Any) -> list[Named]:
        return [
            Named(each, piece_of(each)) for each in (value if isinstance(value, list) else [value]) if type(each) is int
        ]

    claims = []
    for name in ("tokenizer_config.json", "special_tokens_map.json"):
        saved = read_json(folder, name) or {}
        named = {role: saved[f"{role}_token"] for role in ROLE_NAMES if f"{role}_token" in saved}
        claims += [Claim(name, role, [by_text(value)] if value else []) for role, value in named.items()]
    generation, config = read_json(folder, "generation_config.json"), read_json(folder, "config.json")
    if config:  # a model for text and images keeps its ids in a part of its config
        config = (config.get("text_config") or {}) | {key: value for key, value in config.items() if value is not None}
    for name, saved in (("generation_config.json", generation or {}), ("config.json", config or {})):
        claims += [Claim(name, role, found) for role in ROLE_NAMES if (found := by_ids(saved.get(f"{role}_token_id")))]
    tokens = {role: by_text(value) for role in ROLE_NAMES if (value := getattr(tokenizer, f"{role}_token", None))}

    # generate() reads the generation config, or else the model's config, and never the tokenizer. vLLM reads both.
    # A config with no such key leaves it to the model's class, whose default we don't know.
    source = config if generation is None else generation
    configured, end = by_ids((source or {}).get("eos_token_id")), [tokens["eos"]] if "eos" in tokens else []
    stops = {"transformers": configured} if configured or generation is not None else {}
    stops["vLLM"] = list(dict.fromkeys(end + configured))
    forecast = llama_cpp_stops(lambda piece: by_text(piece).id is not None, end[0].piece if end else None)
    stops[CONVERTED] = list(map(by_text, forecast))
    stop_file = None if source is None else "config.json" if generation is None else "generation_config.json"
    return Roles(tokens, claims, stops, stop_file)
