"""The part of a scan that touches every document: batches of them, compared and counted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from inspector.analysis.corpus.crew import Crew, Roster
from inspector.analysis.corpus.documents import BadRow, Document
from inspector.analysis.corpus.encoding import Encoded, encode_all
from inspector.analysis.corpus.reading import Reader, Shard
from inspector.analysis.corpus.scripts import main_script
from inspector.analysis.corpus.tally import Incident, Kept, Problem, Sample, Tally, scrambled
from inspector.model.limits import BATCH_CHARACTERS, BATCH_DOCUMENTS, VARIED_BYTES

_ID_BYTES = 8
_EXCERPT = 80
_TYPICAL_BYTES = 60
_NO_TEMPLATE = (
    "It holds messages, and no side renders them. Add files with a chat template, or choose another --column."
)


@dataclass
class Batch:
    rows: list[Document | BadRow] = field(default_factory=list)
    read: int = 0  # bytes of the files


def batches(shards: Iterable[Shard]) -> Iterator[Batch]:
    batch, size = Batch(), 0
    for shard in shards:
        reader, counted = Reader(shard), 0
        for row in reader.documents():
            batch.rows.append(row)
            size += row.size if isinstance(row, Document) else 0
            if size >= BATCH_CHARACTERS or len(batch.rows) >= BATCH_DOCUMENTS:
                position = reader.bytes_read
                batch.read, counted = batch.read + position - counted, position
                yield batch
                batch, size = Batch(), 0
        batch.read += shard.size - counted
    yield batch


def check(batch: Batch, crew: Crew) -> Tally:
    results = encode_all([row for row in batch.rows if isinstance(row, Document)], crew)
    tally, remaining = Tally(batch.read), iter(results)
    by_script = defaultdict(list)
    for row in batch.rows:
        if isinstance(row, BadRow) or not (result := next(remaining)).ids:
            reason = row.reason if isinstance(row, BadRow) else _NO_TEMPLATE
            tally.problems["bad-row"] += 1
            tally.incidents.append(Incident(row.place, "bad-row", [], None, reason))
            continue
        if crew.roster.ids_side is not None:
            result.ids[crew.roster.ids_side] = row.ids or b""
        by_script[main_script(row.text)].append(result)
        _judge(result, crew.roster, tally)
    for script, group in by_script.items():
        _count_usage(group, script, crew.roster, tally)
    return tally


def _judge(result: Encoded, roster: Roster, tally: Tally) -> None:
    document = result.document
    tally.documents += 1
    tally.typical.offer(abs(document.size - _TYPICAL_BYTES), Kept(document))
    ids = {side: each for side, each in result.ids.items() if isinstance(each, bytes)}

    def note(problem: Problem, sides: list[int], token: int | None, detail: str | None = None) -> Kept:
        incident = Incident(document.place, problem, sides, token, detail or document.opening[:_EXCERPT])
        tally.incidents.append(incident)
        return Kept(document, incident, result.texts)

    def blame(problem: Problem, side: int, token: int | None, detail: str | None = None) -> None:
        tally.faults[problem, side] += 1
        tally.shortest.setdefault((problem, side), Sample(1)).offer(document.size, note(problem, [side], token, detail))

    if len(ids) < len(result.ids):
        tally.problems["crash"] += 1
        for side in sorted(result.ids.keys() - ids.keys()):
            blame("crash", side, None, str(result.ids[side]))
    if result.parts:
        tally.problems["join-boundary"] += 1
        for side, parts in result.parts.items():
            blame("join-boundary", side, _first_difference(*parts))
    if len(set(ids.values())) < 2:
        return

    tally.mismatched += 1
    differing = [pair for pair in roster.pairs(ids) if ids[pair.first] != ids[pair.second]]
    for pair in differing:
        tally.faults["mismatch" if pair.related else "different-vocabulary", pair.second] += 1
    strays = [pair for pair in differing if pair.related]
    problem: Problem = "mismatch" if strays else "different-vocabulary"
    tally.problems[problem] += 1
    first, second, _ = (strays or differing)[0]
    token = _first_difference(ids[first], ids[second])
    kept = note(problem, sorted({side for pair in strays or differing for side in pair[:2]}), token)
    if strays:
        kept = kept._replace(strays=strays)
        tally.random.offer(scrambled(document.place), kept)
        if document.size <= VARIED_BYTES:
            here = slice(token * _ID_BYTES, (token + 1) * _ID_BYTES)
            tally.varied.offer(scrambled((second, ids[first][here], ids[second][here])), kept)


def _first_difference(one: bytes, other: bytes) -> int:
    shared = min(len(one), len(other)) // _ID_BYTES
    differs = np.frombuffer(one, np.int64, shared) != np.frombuffer(other, np.int64, shared)
    return int(differs.argmax()) if differs.any() else shared


def _count_usage(results: list[Encoded], script: str, roster: Roster, tally: Tally) -> None:
    for side, unknown_ids in roster.unknown_ids.items():
        ran = [(each.document.size, ids) for each in results if isinstance(ids := each.ids.get(side), bytes)]
        flat = np.frombuffer(b"".join(ids for _, ids in ran), np.int64)
        tally.usage["documents", side, script] += len(ran)
        tally.usage["bytes", side, script] += sum(size for size, _ in ran)
        tally.usage["tokens", side, script] += len(flat)
        tally.usage["unknown", side, script] += sum(int(np.count_nonzero(flat == each)) for each in unknown_ids)
