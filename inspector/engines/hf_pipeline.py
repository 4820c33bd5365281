"""Read the pipeline of a `tokenizer.json`: its notation, and each stage's steps."""

import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from inspector.model.definition import Pipeline, Step
from inspector.model.notation import BERT_WORD, Notation

Json = dict[str, Any]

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
    found = [step for stage in ("normalizer", "pre_tokenizer", "decoder") for step in steps(saved[stage])]
    types = {step["type"] for step in found}
    spaces = [step["replacement"] for step in found if step["type"] == "Metaspace"]
    spaces += ["▁" for step in found if step["type"] == "Replace" and step["content"] == "▁"]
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


def pipeline_of(saved: Json) -> Pipeline:
    return {name: [found for step in steps(saved[key]) if (found := _step(key, step))] for key, name in _STAGES.items()}


def stages_of(saved: Json) -> dict[str, Json | None]:
    """The stages as the file holds them. The model is too large to pass around."""
    return {name: saved[key] for key, name in _STAGES.items() if key != "model"}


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
