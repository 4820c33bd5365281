"""What a scan has checked, and its answer in one sentence."""

from collections.abc import Sequence
from pathlib import PurePath

from inspector.comparison.verdict import answer_loading
from inspector.datasets.reading import Shard
from inspector.model.checks import Checklist
from inspector.model.errors import Unanswered
from inspector.model.findings import Finding
from inspector.model.report import SideResult, called
from inspector.model.scan import ScanBody
from inspector.model.text import count, literal
from inspector.model.wording import clipped, joined, letter, listed, no_saving, percent, sentences
from inspector.workflows.scan.tally import Tally
from inspector.workflows.scan.training import training_headline
from inspector.workflows.scan.workers import ScanSides

_LONGEST_NAME = 80
_MOST_COLUMNS = 4


def answer_scan(
    checklist: Checklist,
    results: Sequence[SideResult],
    sides: ScanSides,
    tally: Tally,
    body: ScanBody,
    findings: Sequence[Finding],
) -> None:
    documents = count(tally.documents, "document")
    answer_loading(checklist, results)
    if tally.documents:
        checklist.saw("runs", f"on {documents}")
        _answer_pairs(checklist, sides, tally, body, findings)
    if body.crashed:
        question = "same-ids" if "same-ids" in checklist else "runs"
        checklist.leave(question, f"{count(body.crashed, 'document')} got no ids from some side.")
        for kept in (each.kept[0] for each in tally.shortest.values() if isinstance(each.kept[0].error, Unanswered)):
            checklist.leave(question, str(kept.error))
    if sides.rules.model.longest and (tally.documents or tally.training.rows):
        checklist.saw("fits", f"of {count(sides.rules.model.longest, 'token')}")
    if tally.joined:
        checklist.saw("joins", f"in {count(tally.joined, 'document')}")
    if tally.training.rows:
        by_turn = ", turn by turn" if tally.training.tokens["assistant"] else ""
        checklist.saw("labels", f"in {count(tally.training.rows, 'row')}{by_turn}")
    if sides.max_length and (unsized := tally.training.unsized):
        why = "Their images or sounds will expand into placeholders, so scan the rows that the processor gives."
        checklist.leave("labels", f"The length of {count(unsized, 'chat')} can't be known. {why}")


def _answer_pairs(
    checklist: Checklist, sides: ScanSides, tally: Tally, body: ScanBody, findings: Sequence[Finding]
) -> None:
    for first, second, related in sides.pairs():
        both, differing = (
            listed([first, second]),
            tally.faults["mismatch" if related else "different-vocabulary", second],
        )
        causes = [found for found in findings if found.is_cause and {first, second} <= {*found.sides}]
        if not differing or (related and any(found.accepted for found in causes)):
            checklist.saw("same-ids", f"{both} on {count(tally.documents, 'document')}")
        elif related:
            checklist.fail("same-ids", f"{both} differ on {count(differing, 'document')}.")
        elif any(found.accepted for found in causes):
            checklist.excuse("same-ids", f"{both} are unrelated")
        else:
            checklist.fail("same-vocabulary", f"{both} are unrelated, so only their token counts are compared.")
    if body.sampled and any(found.accepted and found.is_cause for found in findings):
        checklist.leave(
            "same-ids", f"Only {body.examined:,} mismatches were explained. The rest could have other causes."
        )


def headline(
    results: Sequence[SideResult], sides: ScanSides, tally: Tally, shards: Sequence[Shard], body: ScanBody
) -> str:
    documents, clauses = count(tally.documents, "document"), []
    pairs = sides.pairs() if tally.documents else []
    for (problem, side), number in sorted(tally.faults.items()):
        if problem == "crash":
            clauses.append(f"{called(side, results)} failed on {number:,} of {documents}")
    for head in sorted({pair.first for pair in pairs if pair.related}):
        family = [pair.second for pair in pairs if pair.related and pair.first == head]
        same = [
            side for side in (head, *family) if tally.total("documents", side) and not tally.faults["mismatch", side]
        ]
        if len(same) > 1:
            has_crashed = any(tally.faults["crash", side] for side in same)
            clauses.append(f"{listed(same)} agree on {'the rest' if has_crashed else documents}")
        for side in family:
            if differing := tally.faults["mismatch", side]:
                share = percent(differing / tally.documents)
                clauses.append(
                    f"{listed([head, side])} should match but differ on {differing:,} of {documents} ({share})"
                )
    for first, second, related in pairs:
        if not related:
            ours, theirs = (count(tally.total("tokens", side), "token") for side in (second, first))
            clauses.append(
                f"{letter(second)} is unrelated to {letter(first)}, with {ours} to its {theirs} in {documents}"
            )
    if tally.documents and not pairs and tally.total("documents", side := min(sides.related)):
        done = count(tally.total("documents", side), "document")
        clauses.append(f"{called(side, results)} turns {done} into {count(tally.total('tokens', side), 'token')}")
    if tally.windows:
        clauses.append(f"the stored ids are a window over their text in {count(tally.windows, 'row')}")
    if body.unjoined:
        clauses.append(f"prompt and completion don't join up in {count(body.unjoined, 'document')}")
    if cut := tally.training.faults["loss-mask", "truncated"]:
        clauses.append(f"{count(cut, 'row')} would lose the end of a reply at {sides.max_length:,} tokens")
    trains = body.training and tally.training.rows and training_headline(tally.training, body.training)
    if not (clauses or trains):
        return ""
    is_in_memory = shards[0].form == "memory"
    are_unrelated = not all(pair.related for pair in pairs)
    return sentences(
        trains or None,
        bool(clauses) and f"{'; '.join(clauses)}.",
        are_unrelated and no_saving([usage.side for usage in body.totals if usage.unknown]),
        are_unrelated and "Use count to see which is cheaper, and how much text each loses.",
        not is_in_memory and f"It read {data_read(shards)}.",
    )


def data_read(shards: Sequence[Shard]) -> str:
    files = (
        literal(clipped(PurePath(shards[0].name).name, _LONGEST_NAME))
        if len(shards) == 1
        else count(len(shards), "file")
    )
    names = list(
        dict.fromkeys(
            name
            for shard in shards
            for name in (*shard.columns.text, shard.columns.rejected, shard.columns.ids, *shard.columns.training)
            if name
        )
    )
    shown = [literal(clipped(name, _LONGEST_NAME)) for name in names[:_MOST_COLUMNS]]
    shown += [f"{len(names) - _MOST_COLUMNS:,} more"] if len(names) > _MOST_COLUMNS else []
    return f"the column{'s' if len(names) > 1 else ''} {joined(shown)} of {files}" if names else files
