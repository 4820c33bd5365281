"""Run all sides on one text, in parallel."""

from collections.abc import Sequence

from inspector.comparison.recording import recordings_of, reproduction, stand_in
from inspector.comparison.relatedness import with_related_sides
from inspector.comparison.side import Side
from inspector.comparison.tokenizing import text_of_pasted_ids, tokenize
from inspector.comparison.verdict import assemble
from inspector.model.errors import InspectorError
from inspector.model.report import Case, Report, SideResult
from inspector.model.settings import Settings
from inspector.model.text import check_text
from inspector.model.wording import letter
from inspector.runtime.jobs import LatestJob, LatestJobs, Progress


class Comparer:
    """Keeps its last results, so that a caller can ask again and again until the slow sides are done."""

    def __init__(self) -> None:
        self._decoding: LatestJob[str] = LatestJob()
        self._tokenizing: LatestJobs[Side, SideResult] = LatestJobs()
        self._latest: tuple[object, Report] | None = None

    def report(
        self, sides: Sequence[Side], text: str, settings: Settings, case: Case | None, patience: float | None
    ) -> Report:
        """A side that takes over `patience` seconds is left pending. `case` is the link or report that was opened."""
        sides = tuple(sides)
        _check(text, settings)
        if not text and (pasted := next((side for side in sides if not side.can_encode), None)):
            decoded = self._decoding.result(sides, lambda: text_of_pasted_ids(pasted, sides), patience)
            if decoded is None:
                return assemble(text, settings, [side.result("pending") for side in sides])
            check_text(text := decoded)

        request = text, settings, sides
        done = self._tokenizing.finished(sides, request, lambda side: tokenize(side, text, settings, sides), patience)
        state = request, [None if side in done else side.activity for side in sides]
        if not self._latest or self._latest[0] != state:
            recordings = recordings_of(sides, case, text, settings)
            results = [done.get(side) or side.result("pending") for side in sides]
            results = with_related_sides(list(map(stand_in, results, recordings)), settings, recordings)
            self._latest = state, assemble(text, settings, results, reproduction(results, recordings))
        return self._latest[1]


def _check(text: str, settings: Settings) -> None:
    check_text(text)
    if settings.split_at is not None and text and not 0 <= settings.split_at <= len(text):
        raise InspectorError(f"The prompt can't end at {settings.split_at:,}. Give 0 to {len(text):,}, in code points.")


def run_sides(
    sides: Sequence[Side], text: str, settings: Settings, case: Case | None = None, progress: Progress | None = None
) -> Report:
    """The sides' tokens and divergences, with no explanation yet. After a stop, some sides may still be pending."""
    comparer = Comparer()
    while True:
        report = comparer.report(sides, text, settings, case, 0.1 if progress else None)
        waiting = [index for index, result in enumerate(report.sides) if result.status == "pending"]
        if not waiting or not progress or progress.stop.is_set():
            return report
        progress.update(0, "  ".join(f"{letter(index)}: {sides[index].activity}" for index in waiting))
