"""The part of a scan that touches every document: batches of them, compared and counted."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np

from inspector.datasets.documents import BadRow, Document
from inspector.datasets.reading import Reader, Shard
from inspector.datasets.writing_systems import main_script
from inspector.diagnose.label_faults import RowFault, TooLong
from inspector.diagnose.windows import Frame, window_in
from inspector.model.errors import Crashed
from inspector.model.limits import BATCH_CHARACTERS, BATCH_DOCUMENTS, VARIED_BYTES
from inspector.model.pasted_ids import TrainingRow
from inspector.model.scan import Problem, ProblemRow
from inspector.workflows.scan.chat_checks import has_media, shape_of
from inspector.workflows.scan.encoding import Encoded, encode_all
from inspector.workflows.scan.tally import Kept, Sample, Tally, scrambled
from inspector.workflows.scan.training import problem_rows
from inspector.workflows.scan.workers import ScanSides, WorkerPool

ID_BYTES = 8
_EXCERPT = 80
_TYPICAL_BYTES = 60
NO_TEMPLATE = "It holds messages, and no side renders them. Add files with a chat template, or choose another --column."


@dataclass
class Batch:
    rows: list[Document | BadRow] = field(default_factory=list)
    read: int = 0  # bytes of the files


BatchWork = Callable[[Batch, WorkerPool], Tally]  # it is pickled, to be sent to a cluster


def batches(shards: Iterable[Shard]) -> Iterator[Batch]:
    batch, size = Batch(), 0
    for shard in shards:
        reader, counted = Reader(shard), 0
        for row in _with_repeats(reader.documents()) if shard.columns.ids else reader.documents():
            batch.rows.append(row)
            size += row.size if isinstance(row, Document) else 0
            if size >= BATCH_CHARACTERS or len(batch.rows) >= BATCH_DOCUMENTS:
                position = reader.bytes_read
                batch.read, counted = batch.read + position - counted, position
                yield batch
                batch, size = Batch(), 0
        batch.read += shard.size - counted
    yield batch


def tally_shards(shards: Iterable[Shard], work: BatchWork, pool: WorkerPool) -> Tally:
    tally = Tally()
    for batch in batches(shards):
        tally.add(work(batch, pool))
    return tally


def _with_repeats(rows: Iterable[Document | BadRow]) -> Iterator[Document | BadRow]:
    for row, following in pairwise(chain(rows, [None])):
        if isinstance(row, Document) and isinstance(following, Document) and row.ids != following.ids:
            following.repeats_text = (row.text, row.chat) == (following.text, following.chat)
            row.repeats_text |= following.repeats_text
        yield from [row] if row else []


def tally_batch(batch: Batch, pool: WorkerPool) -> Tally:
    results = encode_all([row for row in batch.rows if isinstance(row, Document) and row.has_text], pool)
    tally, remaining = Tally(batch.read), iter(results)
    by_script = defaultdict(list)
    for row in batch.rows:
        if isinstance(row, Document) and row.row:
            _note_faults(row, tally.training.count_row(row, pool.sides.rules, pool.sides.max_length), pool.sides, tally)
            if not row.has_text:
                tally.files_with_text.add(row.place.file)
                tally.typical.offer(abs(row.size - _TYPICAL_BYTES), Kept(row))
                continue
        if isinstance(row, BadRow) or not (result := next(remaining)).ids:
            tally.note_bad(row if isinstance(row, BadRow) else BadRow(row.place, NO_TEMPLATE))
            continue
        if not row.row and isinstance(ids := next(iter(result.ids.values())), bytes):
            _count_length(row, row.ids or ids, pool.sides, tally)
        if row.chat and any(isinstance(ids, bytes) for ids in result.ids.values()):
            tally.shapes.offer(shape_of(result, pool.sides.markers), row)
        tally.note_read(row)
        if pool.sides.ids_side is not None:
            result.ids[pool.sides.ids_side] = row.ids or b""
        by_script[main_script(row.text)].append(result)
        _count_document(result, pool.sides, tally)
    for script, group in by_script.items():
        _count_usage(group, script, pool.sides, tally)
    return tally


def _count_length(document: Document, ids: bytes, sides: ScanSides, tally: Tally) -> None:
    if (longest := sides.rules.model.longest) and len(ids) > longest * ID_BYTES:
        tally.training.keep(document, [TooLong(longest, len(ids) // ID_BYTES)])
    if document.chat and has_media(document.chat):
        tally.training.unsized += 1
    elif sides.max_length or document.chat:
        row = TrainingRow(array("q", ids))
        faults = tally.training.count_length(document, row, len(row.ids), sides.rules, sides.max_length)
        _note_faults(document, faults, sides, tally)


def _note_faults(document: Document, faults: list[RowFault], sides: ScanSides, tally: Tally) -> None:
    for row in problem_rows(document, faults, min(sides.related)) if faults else ():
        tally.problems[row.problem] += 1
        tally.rows.append(row)


def _count_document(result: Encoded, sides: ScanSides, tally: Tally) -> None:
    document = result.document
    tally.joined += bool(document.prompt) or document.split_at is not None
    tally.typical.offer(abs(document.size - _TYPICAL_BYTES), Kept(document))
    ids = {side: each for side, each in result.ids.items() if isinstance(each, bytes)}

    def note(problem: Problem, concerned: list[int], token: int | None, detail: str | None = None) -> Kept:
        row = ProblemRow(document.place, problem, concerned, token, detail or document.opening[:_EXCERPT])
        tally.rows.append(row)
        return Kept(document, row, result.texts)

    def side_failed(problem: Problem, side: int, token: int | None, detail: str | None = None) -> None:
        tally.faults[problem, side] += 1
        error = result.ids[side]
        kept = note(problem, [side], token, detail)._replace(error=error if isinstance(error, Crashed) else None)
        tally.shortest.setdefault((problem, side), Sample(1)).offer(document.size, kept)

    if len(ids) < len(result.ids):
        tally.problems["crash"] += 1
        for side in sorted(result.ids.keys() - ids.keys()):
            side_failed("crash", side, None, str(result.ids[side]))
    if result.broken_joins:
        tally.problems["join-boundary"] += 1
        for side, token in result.broken_joins.items():
            side_failed("join-boundary", side, token)
    if len(set(ids.values())) > 1 and sides.ids_side in ids and _is_window(document, ids, sides):
        tally.windows += 1
        del ids[sides.ids_side]
    if len(set(ids.values())) < 2:
        return

    tally.mismatched += 1
    differing = [pair for pair in sides.pairs(ids) if ids[pair.first] != ids[pair.second]]
    for pair in differing:
        tally.faults["mismatch" if pair.related else "different-vocabulary", pair.second] += 1
    mismatched = [pair for pair in differing if pair.related]
    problem: Problem = "mismatch" if mismatched else "different-vocabulary"
    tally.problems[problem] += 1
    first, second, _ = (mismatched or differing)[0]
    token = _first_difference(ids[first], ids[second])
    kept = note(problem, sorted({side for pair in mismatched or differing for side in pair[:2]}), token)
    if mismatched:
        kept = kept._replace(mismatched_pairs=mismatched)
        tally.random.offer(scrambled(document.place), kept)
        if document.size <= VARIED_BYTES:
            here = slice(token * ID_BYTES, (token + 1) * ID_BYTES)
            tally.varied.offer(scrambled((second, ids[first][here], ids[second][here])), kept)


def _is_window(document: Document, ids: dict[int, bytes], sides: ScanSides) -> bool:
    whole, part = (np.frombuffer(each, np.int64) for each in (ids[min(ids)], document.ids or b""))
    window = window_in(whole, part, Frame(pad=sides.frame.pad) if document.chat else sides.frame)
    return bool(window and (window.is_inner or document.repeats_text))


def _first_difference(one: bytes, other: bytes) -> int:
    shared = min(len(one), len(other)) // ID_BYTES
    differs = np.frombuffer(one, np.int64, shared) != np.frombuffer(other, np.int64, shared)
    return int(differs.argmax()) if differs.any() else shared


def _count_usage(results: list[Encoded], script: str, sides: ScanSides, tally: Tally) -> None:
    for side, unknown_ids in sides.unknown_ids.items():
        ran = [(each.document.size, ids) for each in results if isinstance(ids := each.ids.get(side), bytes)]
        flat = np.frombuffer(b"".join(ids for _, ids in ran), np.int64)
        tally.usage["documents", side, script] += len(ran)
        tally.usage["bytes", side, script] += sum(size for size, _ in ran)
        tally.usage["tokens", side, script] += len(flat)
        tally.usage["unknown", side, script] += sum(int(np.count_nonzero(flat == each)) for each in unknown_ids)
