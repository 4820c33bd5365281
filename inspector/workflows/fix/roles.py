"""Proposals for the tokens that a model's folder names for each special role, and for the ids that it stops on."""

from collections.abc import Iterator, Sequence

from inspector.comparison.side import Side
from inspector.diagnose.causes.roles import configured_differences, role_differences
from inspector.diagnose.checks.stopping import DoesNotStop
from inspector.edits.proposal import Proposal, propose
from inspector.edits.vocabulary import CONFIG
from inspector.model.edits import Edit, setting
from inspector.model.roles import MODEL_CONFIGS, Named
from inspector.workflows.fix.faults import Faults
from inspector.workflows.fix.originals import Folder

TOKEN_MAP = "special_tokens_map.json"


def role_proposals(folder: Folder, faults: Faults) -> Iterator[Proposal]:
    yield from _as_in_the_reference(folder, faults)
    yield from _stopping(folder, faults)
    yield from _padding(folder, faults)


def renumbered_roles(folder: Folder, model: Side | None) -> Iterator[Edit]:
    """The ids in the model's configs, once the tokens have the ids that they have in `model`.

    A config that doesn't fit the tokenizer as it is now is left alone, since it may hold the right ids already.
    """
    if not model or not (roles := folder.side.setup().roles):
        return
    wanted: dict[str | None, int] = {token.piece: token.id for token in model.load().special_tokens}
    for source, role, tokens in roles.claims:
        ids = [wanted.get(token.piece, token.id) for token in tokens]
        if source in MODEL_CONFIGS and roles.tokens.get(role) in tokens and ids != [token.id for token in tokens]:
            yield from _id_edits(folder, source, role, ids, "id-mismatch")


def _id_edits(folder: Folder, name: str, role: str, ids: Sequence[int | None], code: str) -> list[Edit]:
    """A model for text and images keeps its ids in a part of its config."""
    key, config, value = f"{role}_token_id", folder.read(name) or {}, ids[0] if len(ids) == 1 else list(ids)
    if config.get(key) is None and key in (config.get("text_config") or {}):
        return setting(name, config["text_config"], ["text_config", key], value, code)
    return setting(name, config, [key], value, code)


def _role_edits(folder: Folder, role: str, token: Named, code: str) -> Iterator[Edit]:
    """Name a token for a role, in every file that names that role. The end token's ids are set apart from this."""
    key = f"{role}_token"
    for name in (CONFIG, TOKEN_MAP):
        saved = folder.read(name) or {}
        if isinstance(saved.get(key), dict):
            yield from setting(name, saved[key], [key, "content"], token.piece, code)
        elif name == CONFIG or key in saved:
            yield from setting(name, saved, [key], token.piece, code)
    for name in MODEL_CONFIGS if role != "eos" else ():
        if (folder.read(name) or {}).get(f"{key}_id") is not None:
            yield from folder.setting(name, f"{key}_id", token.id, code)


def _stop_edits(folder: Folder, ids: list[int | None], code: str) -> list[Edit]:
    """generate() reads config.json only where there is no generation config."""
    name = next((name for name in MODEL_CONFIGS if name in folder.contents), None)
    return _id_edits(folder, name, "eos", ids, code) if name and ids else []


def _as_in_the_reference(folder: Folder, faults: Faults) -> Iterator[Proposal]:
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
        yield from propose(edits, is_setting=True)
    for configured in configured_differences(wanted, own):
        ids = [token.id for token in configured.one]
        yield from propose(_id_edits(folder, configured.source, configured.role, ids, "special-role"), is_setting=True)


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
