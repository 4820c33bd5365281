"""Proposals for a model's folder: how it is loaded, and the ids that it declares."""

import re
from collections.abc import Iterator
from typing import Any

from inspector.edits.proposal import Proposal, propose
from inspector.edits.vocabulary import CONFIG, membership_cause
from inspector.engines.base import Engine
from inspector.engines.google_sentencepiece import markers_in
from inspector.engines.hf_transformers import ROLES
from inspector.model.edits import Edit, pointer, setting
from inspector.sources.file_types import is_sentencepiece
from inspector.vocabulary.declared_ids import declared_ids
from inspector.workflows.fix.faults import Faults
from inspector.workflows.fix.originals import Folder, JsonFiles, original_of
from inspector.workflows.fix.roles import TOKEN_MAP, role_proposals
from inspector.workflows.fix.templates import template_proposals

_ADDED_TOKENS = "added_tokens.json"
AS_SAVED = "PreTrainedTokenizerFast"  # the class that runs a tokenizer.json as it is, in every release
# The settings of a config that change tokens, each with the cause that it gives.
_SETTINGS = {
    **dict.fromkeys(("legacy", "add_prefix_space"), "prefix-space"),
    **dict.fromkeys(("add_bos_token", "add_eos_token"), "markers"),
    **dict.fromkeys(("do_lower_case", "strip_accents", "tokenize_chinese_chars"), "normalization"),
    **dict.fromkeys(("split_special_tokens", "additional_special_tokens", "extra_special_tokens"), "special-parsing"),
    "clean_up_tokenization_spaces": "decoding",
    "model_input_names": "segment-ids",
    "tokenizer_class": "loader-override",
}
_NOT_SWITCHES = ("additional_special_tokens", "extra_special_tokens", "model_input_names", "tokenizer_class")
# These are never copied from the reference's config: they are mended by themselves, or name files or code.
_KEPT_KEYS = re.compile(r"(?:bos|eos|pad|unk)_token|chat_template|added_tokens_decoder|auto_map|.*(?:_files?|_path)")


def folder_proposals(folder: Folder, faults: Faults) -> Iterator[Proposal]:
    yield from _settings(folder, faults)
    yield from role_proposals(folder, faults)
    yield from template_proposals(folder, faults)
    yield from propose(_added_tokens_file(folder, faults), is_setting=True)
    if edits := folder.setting(CONFIG, "tokenizer_class", AS_SAVED, "loader-override"):
        yield Proposal([[*_class_defaults(folder, faults), *edits]], is_last_resort=True)


def _class_defaults(folder: Folder, faults: Faults) -> Iterator[Edit]:
    """Write down what only the old class knew, or the copy would lose its roles and its token_type_ids."""
    named = (folder.read(CONFIG) or {}) | (folder.read(TOKEN_MAP) or {})
    for token in faults.side.load().special_tokens:
        for key in (f"{role}_token" for role in ROLES if role in token.flags):
            yield from [] if key in named else folder.setting(CONFIG, key, token.piece, "loader-override")
    pair = faults.side.ask(Engine.encode_pair, "a", "b", True, True)
    if pair and pair.type_ids is not None and "model_input_names" not in named:
        inputs = ["input_ids", "token_type_ids", "attention_mask"]
        yield from folder.setting(CONFIG, "model_input_names", inputs, "loader-override")


def _settings(folder: Folder, faults: Faults) -> Iterator[Proposal]:
    config, other = folder.read(CONFIG) or {}, None
    if (
        faults.reference
        and faults.reference.can_be_mended
        and isinstance(reference := original_of(faults.reference), Folder)
    ):
        other = reference.read(CONFIG) or {}
        yield from _as_in_the_reference(folder, config, other, faults)
    for key, code in _SETTINGS.items():
        if key in _NOT_SWITCHES or (other is not None and other.get(key) != config.get(key)):
            continue
        # A reference with no such setting, as tiktoken has none for markers, can't show that one is wrong.
        can_judge = faults.can_judge_markers or code not in ("markers", "special-parsing")
        if can_judge and (faults.has(code) or (key in config and faults.has("loader-override"))):
            ways = (folder.setting(CONFIG, key, value, code) for value in (False, True))
            yield from propose(*ways, is_guess=True, is_setting=True)


def _as_in_the_reference(
    folder: Folder, config: dict[str, Any], other: dict[str, Any], faults: Faults
) -> Iterator[Proposal]:
    """A class may have settings of its own, such as Whisper's language, so every key that differs is tried."""
    for key in config | other:
        if other.get(key) == config.get(key) or _KEPT_KEYS.fullmatch(key):
            continue
        code = _SETTINGS.get(key, faults.findings[0].code)
        if key not in other:
            edits = [Edit(CONFIG, pointer(key), config[key], None, code, "remove")]
        else:
            edits = folder.setting(CONFIG, key, other[key], code)
            edits += folder.setting(TOKEN_MAP, key, other[key], code) if key in (folder.read(TOKEN_MAP) or {}) else []
        yield from propose(edits, is_setting=True)


def _added_tokens_file(folder: Folder, faults: Faults) -> Iterator[Edit]:
    """Older releases list the added tokens in a file of their own, which the loader still reads."""
    listed = folder.read(_ADDED_TOKENS) or {}
    if not listed or not faults.reference or not (wanted := faults.reference.definition()):
        return
    ids = {entry.piece: token_id for token_id, entry in wanted.entries.items()}
    for text in listed:
        if text in ids:
            yield from setting(_ADDED_TOKENS, listed, [text], ids[text], "id-mismatch")
        else:
            yield Edit(
                _ADDED_TOKENS,
                pointer(text),
                listed[text],
                None,
                membership_cause({"content": text}, is_extra=True),
                "remove",
            )


def declared_id_proposals(files: JsonFiles, faults: Faults) -> list[Proposal]:
    """Give each token the id that the files declare, since the model was trained with that one."""
    if not faults.has("declared-id"):
        return []
    wanted = {token_id: text for text, (token_id, _) in declared_ids(faults.side).moved.items()}
    edits = []
    for name, data in files.contents.items():
        if is_sentencepiece(data):
            renamed = {at: piece for at, piece in markers_in(data).items() if at in wanted}
            edits += [
                Edit(name, pointer("pieces", at, "piece"), renamed[at], wanted[at], "declared-id") for at in renamed
            ]
    if files.json_name in files.contents:
        edits += _placed_in_json(files.json_name, files.read(files.json_name), wanted)
    return propose(edits, is_setting=True)


def _placed_in_json(name: str, written: dict[str, Any], wanted: dict[int, str]) -> Iterator[Edit]:
    """A token takes its id only where that is free, or held by another added token. An ordinary piece keeps its own."""
    code, vocab, listed = "declared-id", written["model"]["vocab"], written.get("added_tokens") or []
    holders = (
        {each: piece for piece, each in vocab.items()}
        if isinstance(vocab, dict)
        else dict(enumerate(row[0] for row in vocab))
    )
    places = {token["content"]: index for index, token in enumerate(listed)}
    for token_id, text in wanted.items():
        holder = holders.get(token_id)
        if holder == text or (holder is not None and holder not in places):
            continue
        if isinstance(vocab, dict):
            yield from setting(name, vocab, ["model", "vocab", text], token_id, code)
            if holder is not None and holder not in wanted.values():
                yield Edit(name, pointer("model", "vocab", holder), token_id, None, code, "remove")
        elif holder is not None:
            yield Edit(name, pointer("model", "vocab", token_id, 0), holder, text, code)
        if text in places:
            yield from setting(name, listed[places[text]], ["added_tokens", places[text], "id"], token_id, code)
        if holder is not None and holder not in wanted.values():
            yield Edit(name, pointer("added_tokens", places[holder]), listed[places[holder]], None, code, "remove")
