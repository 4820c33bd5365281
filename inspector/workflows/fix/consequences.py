"""What a repair means for a trained model, and why some findings are left."""

from collections.abc import Iterator, Sequence

from inspector.comparison.side import Side
from inspector.diagnose.probes import PROBES
from inspector.model.codes import IN_THE_LIBRARY
from inspector.model.edits import Edit
from inspector.model.findings import Finding
from inspector.model.fix import Unmended
from inspector.model.settings import Settings, Witness
from inspector.model.text import count, shared_start
from inspector.model.wording import joined, numbers, quoted
from inspector.runtime.jobs import in_parallel
from inspector.sources.file_types import SENTENCE_CONFIG
from inspector.workflows.fix.faults import Faults
from inspector.workflows.fix.folder import AS_SAVED
from inspector.workflows.fix.kept_tokens import KeptTokens
from inspector.workflows.fix.lengths import cuts_at, declared_length
from inspector.workflows.fix.originals import Folder, Gguf, Original
from inspector.workflows.fix.scope import Scope

_SHOWN_WHOLE = 20  # characters


def unmended(findings: Sequence[Finding], original: Original, faults: Faults, scope: Scope) -> list[Unmended]:
    left = (
        found
        for found in findings
        if (found.severity != "info" and not found.limit) or (found.check == "same-vocabulary" and not found.accepted)
    )
    # A mere warning about the reference is no business of the repair's.
    own = (found for found in left if found.severity == "error" or not faults.reference or found.sides != [0])
    return list(dict.fromkeys(Unmended(found.code, _reason(found, original, faults, scope)) for found in own))


def _reason(finding: Finding, original: Original, faults: Faults, scope: Scope) -> str:
    code, reference = finding.code, faults.reference
    if reason := finding.why_beyond_repair:
        return reason
    if scope.is_the_references(finding):
        if not finding.is_cause:
            return "The reference fails this check itself. Mend it first, by giving it alone."
        return (
            "The reference fails its own check on this point. Give it last to mend it, or accept its fault with "
            "--ignore to have that copied."
        )
    if scope.only and not scope.is_named(finding):
        return "It was not asked for."
    if code == "markers" and not faults.can_judge_markers:
        return "The reference has no setting for the markers around a text, so it can't show that they are wrong."
    if (
        code == "special-parsing"
        and reference
        and "added_tokens" not in reference.setup().as_json
        and not reference.setup().roles
    ):
        return "The reference does not look for that token in a text. Chat templates depend on that, so it was left on."
    if finding.is_extension and not scope.only:
        return "Added words are kept. Accept them with --ignore added-tokens, or remove them with --only added-tokens."
    if code in ("special-parsing", "segmentation") and not scope.only and _has_own_tokens(faults):
        return f"No token is removed, or stops being parsed, unless you ask for that with --only {code}."
    if code in ("decoding", "round-trip") and isinstance(original, Gguf):
        return IN_THE_LIBRARY
    if options := [key for key, _ in original.plan.options if key not in original.replaced_options]:
        return f"No edit that was tried removes it. The spec sets {joined(options)}, which may override the files."
    if faults.to_avoid:
        harms = joined(dict.fromkeys(found.code for found in faults.to_avoid), "or")
        return f"The edits that were tried give the copy a new fault: {harms}. To have them even so, --ignore that."
    return "No edit that was tried removes it."


def _has_own_tokens(faults: Faults) -> bool:
    return (
        faults.reference is not None and KeptTokens(faults.side, None, with_pieces=True).lost_in(faults.reference) > 0
    )


def _other_ids(source: Side, mended: Side, witnesses: Sequence[Witness]) -> Iterator[str]:
    tried = sorted([*witnesses, *(Witness(probe, Settings()) for probe in PROBES)], key=lambda each: len(each.text))
    for text, settings in tried:
        old, new = (side.encode(text, settings).ids for side in (source, mended))
        if old != new:
            at = shared_start(old, new) if len(text) > _SHOWN_WHOLE else 0
            where = f"from token {at:,} on, {quoted(text)}" if at else quoted(text)
            yield (
                f"The copy gives some texts other ids: {where} gave {numbers(old[at:])} and now gives "
                f"{numbers(new[at:])}. It suits weights trained on the new ids. Encode any stored data again."
            )
            return


def warnings(original: Original, mended: Side, edits: Sequence[Edit], witnesses: Sequence[Witness]) -> Iterator[str]:
    """These go by the ids that the library gives before and after, and not by what the edits say."""
    if not edits:
        return
    yield from _other_ids(original.side, mended, witnesses)
    if cuts_at(mended, length := declared_length(original)):
        yield f"The copy cuts a text off at {length} tokens, which is the length that {SENTENCE_CONFIG} declares."
    if swap := next((edit for edit in edits if edit.path == "/tokenizer_class"), None):
        now = "runs the copy's tokenizer.json as it is" if swap.new == AS_SAVED else "loads the copy with another class"
        yield (
            f"AutoTokenizer now {now}, without any methods that are particular to "
            f"{swap.old or 'the old class'}. Code that loads the copy by that class's name still gets the old pipeline."
        )
    old, new = _ids_of_tokens(original.side, mended)
    if lost := [piece for piece in old if piece not in new]:
        yield f"The copy lacks {count(len(lost), 'token')} that the original has, such as {quoted(lost[0])}."
    if moved := [piece for piece in old if new.get(piece, old[piece]) != old[piece]]:
        yield (
            f"The id of {count(len(moved), 'token')} changes, such as {quoted(moved[0])} from {old[moved[0]]} to "
            f"{new[moved[0]]}. That is right for weights that were trained with the new ids. Weights that were trained "
            "with the old ones need their embedding rows moved to match, and data stored as ids must be encoded again."
        )
    rows = original.side.setup().model_size or max(
        original.side.load().vocabulary_size or 0, max(old.values(), default=-1) + 1
    )
    if beyond := [piece for piece, token_id in new.items() if token_id >= rows and old.get(piece) != token_id]:
        yield (
            f"The copy has {count(len(beyond), 'new id')} past the {rows:,} that the model is known to have, such as "
            f"{new[beyond[0]]} for {quoted(beyond[0])}. The weights need {max(new.values()) + 1:,} embedding rows, "
            "and any row that you add is untrained."
        )
    if isinstance(original, Folder) and any(edit.path.startswith("/model/") for edit in edits):
        stale = [name for name in original.contents if name.startswith(("vocab.", "merges."))]
        if stale:
            yield f"The edits are not made to {joined(stale)}, which slow tokenizers read instead of tokenizer.json."


def _ids_of_tokens(source: Side, mended: Side) -> list[dict[str, int]]:
    """Whole vocabularies are slow to list, so with the same model only the added tokens are."""
    if source.setup().has_model_of(mended.setup()):
        return [{token.piece: token.id for token in side.load().special_tokens} for side in (source, mended)]
    definitions = in_parallel(Side.definition, (source, mended))
    return [{entry.piece: at for at, entry in each.entries.items()} if each else {} for each in definitions]
