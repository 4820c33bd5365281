"""Proposals for a GGUF's metadata."""

import operator
from collections.abc import Iterator
from typing import Any

from gguf import Keys, TokenType

from inspector.diagnose.causes.roles import role_differences
from inspector.diagnose.causes.variants import TELLING_TEXTS
from inspector.diagnose.checks.stopping import DoesNotStop
from inspector.edits.proposal import Proposal, propose
from inspector.engines.base import Engine
from inspector.model.edits import Edit
from inspector.model.settings import Settings
from inspector.sources.gguf_editing import value_of
from inspector.workflows.fix.faults import Faults
from inspector.workflows.fix.originals import Gguf, original_of
from inspector.workflows.fix.templates import wanted_templates

_KEYS = Keys.Tokenizer
_ROLE_KEYS = {"bos": _KEYS.BOS_ID, "eos": _KEYS.EOS_ID, "pad": _KEYS.PAD_ID, "unk": _KEYS.UNK_ID}
_SWITCHES = {_KEYS.ADD_BOS: "markers", _KEYS.ADD_EOS: "markers", _KEYS.ADD_PREFIX: "prefix-space"}
_TYPES = {"ordinary": TokenType.NORMAL, "special": TokenType.CONTROL, "added": TokenType.USER_DEFINED}
_MOST_SPLITS = 4  # pre-tokenizers that get a whole trial
_LONGEST_WITNESS = 200


def gguf_proposals(file: Gguf, faults: Faults) -> Iterator[Proposal]:
    def to(key: str, value: Any, code: str) -> list[Edit]:
        old = value_of(file.metadata, key)
        return (
            []
            if value in (old, None)
            else [Edit(file.name, key, old, value, code, "add" if old is None else "replace")]
        )

    for facts in (found.facts for found in faults.findings):
        if isinstance(facts, DoesNotStop) and facts.ending:
            yield from propose(to(_KEYS.EOT_ID, facts.ending[0].id, "stop-token"))
    if not (reference := faults.reference):
        return
    yield from propose(*(to(_KEYS.PRE, name, "pre-tokenization") for name in _likely_splits(file, faults)))
    yield from propose(_token_types(file, faults))
    yield from propose(to(_KEYS.CHAT_TEMPLATE, wanted_templates(faults).get("default"), "template"))
    for key, code in _SWITCHES.items():
        if faults.has(code) and (code != "markers" or faults.can_judge_markers):
            yield from propose(*(to(key, value, code) for value in (True, False)), is_guess=True)

    wanted, own = reference.setup().roles, faults.side.setup().roles
    if wanted and own:
        for role, token in wanted.tokens.items():
            yield from propose(to(_ROLE_KEYS[role], token.id, "special-role"))
        if faults.has("special-role") or any(role_differences(wanted, own)):
            stops = [
                token.id
                for tokens in wanted.stops.values()
                for token in tokens
                if token.id in wanted.stop_ids - own.stop_ids
            ]
            for key, token_id in zip((_KEYS.EOT_ID, _KEYS.EOM_ID), dict.fromkeys(stops), strict=False):
                yield from propose(to(key, token_id, "special-role"), is_guess=True)
    if faults.has("markers") and faults.can_judge_markers and (ids := reference.encode_many([""], Settings(True))[0]):
        # The markers around an empty text show the roles, also where the reference names none.
        for key, token_id in ((_KEYS.BOS_ID, ids[0]), (_KEYS.EOS_ID, ids[-1]), (_KEYS.SEP_ID, ids[-1])):
            yield from propose(to(key, token_id, "markers"), is_guess=True)


def _likely_splits(file: Gguf, faults: Faults) -> list[str]:
    """The reference's own pre-tokenizer, or else those of llama.cpp that agree with it best on a few texts."""
    assert faults.reference
    if faults.reference.can_be_mended and isinstance(other := original_of(faults.reference), Gguf):
        return [str(faults.reference.option("pre") or value_of(other.metadata, _KEYS.PRE) or "default")]
    witnesses = (found.witness for found in faults.findings if found.witness)
    texts = [*TELLING_TEXTS, *(text for text in witnesses if len(text) <= _LONGEST_WITNESS)]
    wanted = faults.reference.ask(Engine.encode_many, texts, False, False) or []
    variants = faults.side.ask(Engine.variants, texts, False) or {}
    best_first = sorted(variants, key=lambda name: -sum(map(operator.eq, variants[name], wanted)))
    return [name.removeprefix("pre=") for name in best_first[:_MOST_SPLITS]]


def _token_types(file: Gguf, faults: Faults) -> list[Edit]:
    """One edit, whose values are the types of the tokens that change, by id."""
    wanted, own = faults.reference and faults.reference.definition(), faults.side.definition()
    if not wanted or not own or not (types := value_of(file.metadata, _KEYS.TOKEN_TYPE)):
        return []
    new = {
        token_id: kind
        for token_id, entry in own.entries.items()
        if (other := wanted.entries.get(token_id)) and other.kind != entry.kind and entry.kind != "unknown"
        if (other.piece == entry.piece or other.data == entry.data)
        and (kind := _TYPES.get(other.kind))
        and kind != types[token_id]
    }
    old = {str(token_id): TokenType(types[token_id]).name for token_id in new}
    names = {str(token_id): kind.name for token_id, kind in new.items()}
    return [Edit(file.name, _KEYS.TOKEN_TYPE, old, names, "special-parsing")] if new else []
