"""What a repair means for a trained model, and why some findings are left."""

from collections.abc import Iterator, Sequence

from inspector.comparison.side import Side
from inspector.model.codes import IN_THE_LIBRARY
from inspector.model.edits import Edit
from inspector.model.findings import Finding
from inspector.model.fix import Unmended
from inspector.model.text import count
from inspector.model.wording import joined, quoted
from inspector.workflows.fix.faults import Faults
from inspector.workflows.fix.folder import AS_SAVED
from inspector.workflows.fix.originals import Folder, Gguf, Original


def unmended(findings: Sequence[Finding], original: Original, faults: Faults) -> list[Unmended]:
    left = (
        found
        for found in findings
        if found.severity != "info" or (found.check == "same-vocabulary" and not found.accepted)
    )
    # A mere warning about the reference is no business of the repair's.
    own = (found for found in left if found.severity == "error" or not faults.reference or found.sides != [0])
    return list(dict.fromkeys(Unmended(found.code, _reason(found, original, faults)) for found in own))


def _reason(finding: Finding, original: Original, faults: Faults) -> str:
    code, reference = finding.code, faults.reference
    if reason := finding.why_beyond_repair:
        return reason
    if reference and not finding.is_cause and 0 in finding.sides:
        return "The reference fails this check itself. Mend it first, by giving it alone."
    if code == "markers" and not faults.can_judge_markers:
        return "The reference has no setting for the markers around a text, so it can't show that they are wrong."
    if (
        code == "special-parsing"
        and reference
        and "added_tokens" not in reference.setup().as_json
        and not reference.setup().roles
    ):
        return "The reference does not look for that token in a text. Chat templates depend on that, so it was left on."
    if code in ("decoding", "round-trip") and isinstance(original, Gguf):
        return IN_THE_LIBRARY
    if options := [key for key, _ in original.plan.options if key not in original.replaced_options]:
        return f"No edit that was tried removes it. The spec sets {joined(options)}, which may override the files."
    return "No edit that was tried removes it."


def warnings(original: Original, mended: Side, edits: Sequence[Edit]) -> Iterator[str]:
    """These go by the ids that the library gives before and after, and not by what the edits say."""
    before, after = original.side.definition(), mended.definition()
    if not edits or not before or not after:
        return
    if swap := next((edit for edit in edits if edit.path == "/tokenizer_class"), None):
        now = "runs the copy's tokenizer.json as it is" if swap.new == AS_SAVED else "loads the copy with another class"
        yield (
            f"AutoTokenizer now {now}, without any methods that are particular to "
            f"{swap.old or 'the old class'}. Code that loads the copy by that class's name still gets the old pipeline."
        )
    old, new = ({entry.piece: token_id for token_id, entry in each.entries.items()} for each in (before, after))
    if moved := [piece for piece in old if new.get(piece, old[piece]) != old[piece]]:
        yield (
            f"The id of {count(len(moved), 'token')} changes, such as {quoted(moved[0])} from {old[moved[0]]} to "
            f"{new[moved[0]]}. That is right for weights that were trained with the new ids. Weights that were trained "
            "with the old ones need their embedding rows moved to match, and data stored as ids must be encoded again."
        )
    rows = original.side.setup().model_size or max(old.values()) + 1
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
