"""The part of a count that touches every document."""

from dataclasses import dataclass

from inspector.comparison.side import Side
from inspector.datasets.documents import BadRow, Document
from inspector.model.errors import Crashed
from inspector.model.settings import Settings
from inspector.model.wording import letter
from inspector.sources.trust import Access
from inspector.workflows.count.loss import Loss, loss_in
from inspector.workflows.scan.batches import ID_BYTES, NO_TEMPLATE, Batch
from inspector.workflows.scan.encoding import Encoded, encode_whole
from inspector.workflows.scan.tally import Tally
from inspector.workflows.scan.workers import WorkerPool


@dataclass(frozen=True)
class Counting:
    measured: dict[int, bool]  # the sides whose loss can be measured, and whether each minds whitespace
    is_by_column: bool
    only_group: str | None  # for files that are too many to have one each

    def tally(self, batch: Batch, pool: WorkerPool) -> Tally:
        results = encode_whole([row for row in batch.rows if isinstance(row, Document)], pool)
        losses = {side: self._losses(side, results, pool) for side in self.measured}
        tally, remaining = Tally(batch.read), enumerate(results)
        for row in batch.rows:
            if isinstance(row, BadRow):
                tally.note_bad(row)
                continue
            number, result = next(remaining)
            if reason := _why_uncounted(result):
                tally.note_bad(BadRow(row.place, reason))
                continue
            self._add(result, {side: found[number] for side, found in losses.items() if number in found}, tally)
        return tally

    def _losses(self, side: int, results: list[Encoded], pool: WorkerPool) -> dict[int, Loss]:
        """By the document's number. Most are spelled out by their tokens, and only the others get a closer look."""
        encoded = {
            number: (_text(result, side), ids)
            for number, result in enumerate(results)
            if isinstance(ids := result.ids.get(side), bytes)
        }
        answers = pool.are_spelled(side, list(encoded.values()), self.measured[side])
        asked, losses = Side("", None, Access(), pool.runners[side]), {}
        for number in (number for number, answer in zip(encoded, answers, strict=True) if answer is not True):
            adds_markers = pool.sides.add_special and not results[number].document.chat
            (text, ids), settings = encoded[number], Settings(*pool.sides.switches[side][adds_markers])
            try:
                if loss := loss_in(text, len(ids) // ID_BYTES, asked, settings):
                    losses[number] = loss
            except Crashed as error:
                results[number].ids[side] = error
        return losses

    def _add(self, result: Encoded, losses: dict[int, Loss], tally: Tally) -> None:
        document, usage = result.document, tally.usage
        group = document.group if self.is_by_column else self.only_group or document.place.file
        tally.note_read(document)
        tally.groups[group] = None
        size, words = document.size, len(document.text.split())
        for side, ids in result.ids.items():
            assert isinstance(ids, bytes)
            if result.texts:
                size, words = len(result.texts[side].encode()), len(result.texts[side].split())
            usage["documents", side, group] += 1
            usage["bytes", side, group] += size
            usage["words", side, group] += words
            usage["tokens", side, group] += len(ids) // ID_BYTES
        for side, loss in losses.items():
            usage["lost", side, group] += loss.size
            usage["lossy documents", side, group] += 1
            if side not in tally.first_loss:
                tally.first_loss[side] = document.place, loss.first()


def _text(result: Encoded, side: int) -> str:
    return result.texts[side] if result.texts else result.document.text


def _why_uncounted(result: Encoded) -> str | None:
    """A document counts on every side or on none, so that the sides' numbers can be compared."""
    for side, ids in result.ids.items():
        if isinstance(ids, Crashed):
            return f"{letter(side)} failed on it, so no side counts it. {ids}"
    return None if result.ids else NO_TEMPLATE
