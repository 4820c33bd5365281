"""Proposals for a model's folder: how it is loaded, its roles, its chat template and the ids that it declares."""

import re
from collections.abc import Iterator
from typing import Any

from inspector.diagnose.causes.roles import role_differences
from inspector.diagnose.checks.stopping import DoesNotStop
from inspector.edits.proposal import Proposal, propose
from inspector.engines.base import Engine
from inspector.engines.google_sentencepiece import markers_in
from inspector.engines.hf_transformers import ROLES
from inspector.model.edits import Edit, pointer, setting
from inspector.model.roles import Named
from inspector.sources.file_types import is_sentencepiece
from inspector.vocabulary.declared_ids import declared_ids
from inspector.workflows.audit.chats import sample_chats
from inspector.workflows.fix.faults import Faults
from inspector.workflows.fix.originals import Folder, JsonFiles, can_mend, original_of

_CONFIG, _MAP = "tokenizer_config.json", "special_tokens_map.json"
_GENERATION, _TEMPLATE = "generation_config.json", "chat_template.jinja"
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
    yield from _roles(folder, faults)
    yield from _stopping(folder, faults)
    yield from _padding(folder, faults)
    yield from _template(folder, faults)
    if edits := _set(folder, _CONFIG, "tokenizer_class", AS_SAVED, "loader-override"):
        yield Proposal([[*_class_defaults(folder, faults), *edits]], is_last_resort=True)


def _class_defaults(folder: Folder, faults: Faults) -> Iterator[Edit]:
    """Write down what only the old class knew, or the copy would lose its roles and its token_type_ids."""
    named = (folder.read(_CONFIG) or {}) | (folder.read(_MAP) or {})
    for token in faults.side.load().special_tokens:
        for key in (f"{role}_token" for role in ROLES if role in token.flags):
            yield from [] if key in named else _set(folder, _CONFIG, key, token.piece, "loader-override")
    pair = faults.side.ask(Engine.encode_pair, "a", "b", True, True)
    if pair and pair.type_ids is not None and "model_input_names" not in named:
        inputs = ["input_ids", "token_type_ids", "attention_mask"]
        yield from _set(folder, _CONFIG, "model_input_names", inputs, "loader-override")


def _set(folder: JsonFiles, name: str, key: str, value: Any, code: str) -> list[Edit]:
    return setting(name, folder.read(name) or {}, [key], value, code)


def _settings(folder: Folder, faults: Faults) -> Iterator[Proposal]:
    config, other = folder.read(_CONFIG) or {}, None
    if (
        faults.reference
        and can_mend(faults.reference)
        and isinstance(reference := original_of(faults.reference), Folder)
    ):
        other = reference.read(_CONFIG) or {}
        yield from _as_in_the_reference(folder, config, other, faults)
    for key, code in _SETTINGS.items():
        if key in _NOT_SWITCHES or (other is not None and other.get(key) != config.get(key)):
            continue
        # A reference with no such setting, as tiktoken has none for markers, can't show that one is wrong.
        can_judge = faults.can_judge_markers or code not in ("markers", "special-parsing")
        if can_judge and (faults.has(code) or (key in config and faults.has("loader-override"))):
            ways = (_set(folder, _CONFIG, key, value, code) for value in (False, True))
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
            edits = [Edit(_CONFIG, pointer(key), config[key], None, code, "remove")]
        else:
            edits = _set(folder, _CONFIG, key, other[key], code)
            edits += _set(folder, _MAP, key, other[key], code) if key in (folder.read(_MAP) or {}) else []
        yield from propose(edits, is_setting=True)


def _role_edits(folder: Folder, role: str, token: Named, code: str) -> Iterator[Edit]:
    """Name a token for a role, in every file that names that role. The end token's ids are set apart from this."""
    key = f"{role}_token"
    for name in (_CONFIG, _MAP):
        saved = folder.read(name) or {}
        if isinstance(saved.get(key), dict):
            yield from setting(name, saved[key], [key, "content"], token.piece, code)
        elif name == _CONFIG or key in saved:
            yield from setting(name, saved, [key], token.piece, code)
    for name in (_GENERATION, "config.json") if role != "eos" else ():
        if (folder.read(name) or {}).get(f"{key}_id") is not None:
            yield from _set(folder, name, f"{key}_id", token.id, code)


def _stop_edits(folder: Folder, ids: list[int | None], code: str) -> list[Edit]:
    """generate() reads config.json only where there is no generation config."""
    name = next((name for name in (_GENERATION, "config.json") if name in folder.contents), None)
    return _set(folder, name, "eos_token_id", ids[0] if len(ids) == 1 else ids, code) if name and ids else []


def _roles(folder: Folder, faults: Faults) -> Iterator[Proposal]:
    wanted, own = faults.reference and faults.reference.setup().roles, faults.side.setup().roles
    if not wanted or not own:
        return
    for difference in role_differences(wanted, own):
        role, edits = difference.role, list[Edit]()
        if role != "stop":
            edits += _role_edits(folder, role, difference.one[0], "special-role")
        if role in ("eos", "stop"):
            stops = wanted.stops.get("transformers") or difference.one
            edits += _stop_edits(folder, [token.id for token in stops], "special-role")
            claimed = {claim.source: claim.tokens for claim in wanted.claims if claim.role == "eos"}
            if (ids := [token.id for token in claimed.get("config.json", ())]) and "config.json" in folder.contents:
                edits += _set(folder, "config.json", "eos_token_id", ids[0] if len(ids) == 1 else ids, "special-role")
        yield from propose(edits, is_setting=True)


def _stopping(folder: Folder, faults: Faults) -> Iterator[Proposal]:
    facts = next((found.facts for found in faults.findings if isinstance(found.facts, DoesNotStop)), None)
    roles = faults.side.setup().roles
    if not facts or not facts.ending or not roles or (faults.reference and faults.reference.setup().roles):
        return
    marker = facts.ending[0]
    stops = dict.fromkeys([*(token.id for token in roles.stops.get("transformers", ())), marker.id])
    yield from propose(_stop_edits(folder, list(stops), "stop-token"), is_setting=True)
    yield from propose(_role_edits(folder, "eos", marker, "stop-token"), is_setting=True)


def _padding(folder: Folder, faults: Faults) -> Iterator[Proposal]:
    """Pad with a token that was set aside for that or for nothing, or else with the unknown or the end token."""
    setup = faults.side.setup()
    if not faults.has("pad-token") or not setup.roles:
        return
    spare = [
        Named(token.id, token.piece)
        for word in ("pad", "reserved", "unused")
        for token in faults.side.load().special_tokens
        if word in token.piece.lower() and token.id < (setup.model_size or token.id + 1)
    ]
    tokens = [*spare[:1], *(setup.roles.tokens[role] for role in ("unk", "eos") if role in setup.roles.tokens)]
    yield from propose(*(_role_edits(folder, "pad", token, "pad-token") for token in tokens), is_setting=True)


def wanted_template(faults: Faults) -> str | None:
    return faults.reference.ask(Engine.own_template, sample_chats()[0]) if faults.reference else None


def _template(folder: Folder, faults: Faults) -> Iterator[Proposal]:
    if (wanted := wanted_template(faults)) is None:
        return
    if (written := folder.read(_TEMPLATE)) is not None:  # the library prefers this file to the config
        yield from propose(
            [Edit(_TEMPLATE, "", written, wanted, "template")] if written != wanted else [], is_setting=True
        )
    elif not isinstance((folder.read(_CONFIG) or {}).get("chat_template"), list):  # several templates, by name
        yield from propose(_set(folder, _CONFIG, "chat_template", wanted, "template"), is_setting=True)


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
