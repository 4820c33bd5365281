"""Read the pipeline of a `tokenizer.json`: its notation, and each stage's steps."""

import base64
import json
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from inspector.model.definition import Pipeline, Step, for_tokenizers
from inspector.model.edits import Json
from inspector.model.notation import BERT_WORD, Notation

_STAGES = {
    "normalizer": "normalizer",
    "pre_tokenizer": "pre-tokenizer",
    "model": "model",
    "post_processor": "post-processor",
    "decoder": "decoder",
    "truncation": "truncation",
    "padding": "padding",
}
_OMITTED_KEYS = ("type", "vocab", "merges", "trim_offsets", "pair", "special_tokens", "stride")


def steps(stage: Json | None) -> Iterator[Json]:
    """A stage's steps, with sequences flattened."""
    if stage and stage.get("type") == "Sequence":
        for step in next(value for value in stage.values() if isinstance(value, list)):
            yield from steps(step)
    elif stage:
        yield stage


def notation_of(saved: Json) -> Notation:
    model = saved["model"]
    stages = ("normalizer", "piece_normalizer", "pre_tokenizer", "decoder")  # tokenizers 1 added the second
    found = [step for stage in stages for step in steps(saved.get(stage))]
    types = {step["type"] for step in found}
    spaces = [step["replacement"] for step in found if step["type"] == "Metaspace"]
    spaces += ["▁" for step in found if step["type"] == "Replace" and step["content"] == "▁"]
    word = BERT_WORD if types & {"BertPreTokenizer", "Punctuation"} else r"\S+"
    whole_words = model.get("type") in ("WordPiece", "WordLevel")
    return Notation(
        byte_level="ByteLevel" in types or bool(model.get("byte_level")),
        byte_fallback=bool(model.get("byte_fallback")) or "ByteFallback" in types,
        space=spaces[0] if spaces else "",
        continuation=model.get("continuing_subword_prefix") or "",
        word_end=model.get("end_of_word_suffix") or "",
        word_pattern=(r"\w+|[^\w\s]+" if "Whitespace" in types else word) if whole_words else None,
    )


def pipeline_of(saved: Json, keys: Iterable[str] = _STAGES) -> Pipeline:
    return {_STAGES[key]: [found for step in steps(saved[key]) if (found := _step(key, step))] for key in keys}


def without_vocabulary(serialized: str) -> Json:
    """Read what `Tokenizer.to_str` gives, but for the vocabulary and the merges, which are too large to pass around."""
    # A BPE model writes those two last, and parsing them would take a third of the time that loading does.
    bpe = re.search(r'"model":\{"type":"BPE",.*?(?=,"vocab":\{)', serialized)
    saved = json.loads(serialized[: bpe.end()] + "}}" if bpe else serialized)
    options = {key: value for key, value in saved["model"].items() if key not in ("vocab", "merges")}
    return {key: saved[key] for key in (*_STAGES, "added_tokens")} | {"model": options}


def added_token(token_id: int, content: str, *, special: bool, flags: Collection[str] = ()) -> Json:
    """An item of added_tokens. It lacks `normalized`, which only a tokenizer.json has."""
    matching = {flag: flag in flags for flag in ("single_word", "lstrip", "rstrip")}
    return {"id": token_id, "content": content, **matching, "special": special}


def byte_level_json(pattern: str) -> Json:
    """The stages of a tokenizer that splits by one pattern, and merges bytes by their ranks."""
    split = {"type": "Split", "pattern": {"Regex": for_tokenizers(pattern)}, "behavior": "Isolated", "invert": False}
    to_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False}
    return dict.fromkeys(("truncation", "padding", "normalizer")) | {
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, to_bytes]},
        "decoder": to_bytes,
        "model": {"type": "BPE", "dropout": None, "ignore_merges": True},
    }


def sentencepiece_json(proto: Any) -> Json:
    """The stages of a SentencePiece model, which has no pre-tokenizer."""
    spec, trainer = proto.normalizer_spec, proto.trainer_spec

    def replace(kind: str, old: str, new: str) -> Json:
        return {"type": "Replace", "pattern": {kind: old}, "content": new}

    normalizers, decoders = [], [replace("String", "▁", " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    if spec.precompiled_charsmap:
        table = base64.b64encode(spec.precompiled_charsmap).decode()
        normalizers.append({"type": "Precompiled", "precompiled_charsmap": table})
    if spec.remove_extra_whitespaces:
        normalizers.append(replace("Regex", r"\A +| +\z|(?<= ) +", ""))
    if spec.add_dummy_prefix:
        normalizers.append({"type": "Prepend", "prepend": "▁"})
        decoders.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    return dict.fromkeys(("truncation", "padding", "pre_tokenizer")) | {
        "normalizer": {"type": "Sequence", "normalizers": [*normalizers, replace("String", " ", "▁")]},
        "decoder": {"type": "Sequence", "decoders": decoders},
        "model": {"dropout": None, "byte_fallback": trainer.byte_fallback, "fuse_unk": True, "ignore_merges": False},
    }


def _step(stage: str, step: Json) -> Step | None:
    """None for a step that changes neither the ids nor the decoded text."""
    kind = step.get("type", stage)
    if kind == "ByteLevel" and stage == "post_processor":
        return None
    if kind == "ByteLevel" and stage == "pre_tokenizer":
        switches = {"GPT-2's split pattern": step.get("use_regex", True), "add_prefix_space": step["add_prefix_space"]}
        return Step(kind, {key: True for key, is_on in switches.items() if is_on}) if any(switches.values()) else None
    if kind == "ByteLevel":
        return Step(kind)
    if kind == "Split" and "Regex" in step["pattern"] and (step["behavior"] == "Isolated" or step["invert"]):
        return Step(kind, pattern=step["pattern"]["Regex"])
    if kind == "TemplateProcessing":
        parts = [part["SpecialToken"]["id"] if "SpecialToken" in part else "TEXT" for part in step["single"]]
        return Step("Template", {"single": " ".join(parts)}) if len(parts) > 1 else None
    if kind == "Precompiled":
        return Step(kind, {"table": f"{zlib.crc32(step['precompiled_charsmap'].encode()):08x}"})
    settings = {
        key: value
        for key, value in step.items()
        if key not in _OMITTED_KEYS and (value or (key == "strip_accents" and value is False))
    }
    return Step(kind, settings)


def declared_in(path: Path) -> list[tuple[str, int, str]]:
    """The ids that a tokenizer.json gives to its added tokens. The rest of the file is long, and is not parsed."""
    text = path.read_text("utf-8-sig")
    found = re.search(r'(?<!\\)"added_tokens"\s*:\s*(?=\[)', text)
    listed = json.JSONDecoder().raw_decode(text, found.end())[0] if found else ()
    return [(token["content"], token["id"], path.name) for token in listed]
