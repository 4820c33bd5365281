"""A whole scan, from sides and files to the report."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial

from inspector.analysis.comparison import Comparison
from inspector.analysis.corpus import summary
from inspector.analysis.corpus.causes import Cause, Examiner, countdown, find_causes
from inspector.analysis.corpus.cores import core_count, scan_here
from inspector.analysis.corpus.crew import Crew, Roster, Seat
from inspector.analysis.corpus.files import Corpus, survey
from inspector.analysis.corpus.journal import Journal
from inspector.analysis.corpus.reading import Shard
from inspector.analysis.corpus.report import ScanReport
from inspector.analysis.corpus.tally import Tally
from inspector.analysis.lane import Lane
from inspector.engines.runners import LiveRunner
from inspector.model.errors import InspectorError
from inspector.model.findings import worst_first
from inspector.model.limits import MAX_JOBS, MAX_SIDES, STOPPING_SECONDS, VARIED_BYTES
from inspector.model.report import Report, Settings, Side, letter
from inspector.model.text import count

# A side that lists no vocabulary is known by its ids for this.
_PROBE = "The first of the 12 people in the world to say that it is not what you have, and was with them."


@dataclass
class Scan:
    lanes: list[Lane]
    corpus: Corpus
    settings: Settings
    write_link: Callable[[Report], str | None]
    jobs: int | None = None  # by default, one for each core
    scheduler: str | None = None
    apart: bool = False  # leave the sides' own workers free, since others use them
    progress: Callable[[float, str], None] = lambda share, line: None
    stop: threading.Event = field(default_factory=threading.Event)
    failure: str | None = field(default=None, init=False)

    def run(self) -> ScanReport:
        self._check_call()
        shards = self._survey()
        opening = Comparison.of(self.lanes).await_report(_PROBE, self.settings, partial(self.progress, 0), self.stop)
        tally, journal, ending = Tally(), Journal(), None
        crew = self._crew(opening.sides)
        # With one side left of several there is nothing to compare, and a long scan would only delay the error.
        is_idle = len(crew.roster.families) < 2 and len(crew.runners) < len(self.lanes)
        if self.stop.is_set():
            ending = "stopped"
        elif not is_idle:
            ending = self._count(shards, self._tallies(shards, crew, opening.sides), tally, journal)
        return self._report(opening, shards, crew.roster, tally, journal, ending)

    def _check_call(self) -> None:
        if self.jobs is not None and not 1 <= self.jobs <= MAX_JOBS:
            raise InspectorError(f"--jobs is {self.jobs}. Give a number from 1 to {MAX_JOBS}.")
        if not self.lanes or not self.corpus.files:
            raise InspectorError("A scan needs at least one tokenizer, and a file or folder.")
        if self.corpus.ids_column and len(self.lanes) == MAX_SIDES:
            raise InspectorError(f"The column of ids is a side too, and the limit is {MAX_SIDES}. Remove a tokenizer.")
        for index, lane in enumerate(self.lanes):
            if lane.is_pasted:
                raise InspectorError(f"{letter(index)} is the ids of one text. Remove it, and name a column of ids.")

    def _survey(self) -> list[Shard]:
        shards = []
        for shard in survey(self.corpus):
            shards.append(shard)
            self.progress(0, f"Found {count(len(shards), 'file')}")
            if self.stop.is_set():
                break
        return shards

    def _crew(self, sides: list[Side]) -> Crew:
        loaded = {index: self.lanes[index] for index, side in enumerate(sides) if side.status in ("ran", "crashed")}
        bare = replace(self.settings, add_special=False)
        seats = {index: Seat(lane.switches(self.settings), lane.switches(bare)) for index, lane in loaded.items()}
        families: dict[int, int] = {}
        unknown_ids = {}
        for index in loaded:
            # A side that crashed on the probe has not shown itself unrelated.
            kin = [
                other for other in families if other in sides[index].related or sides[index].error or sides[other].error
            ]
            families[index] = families[kin[0]] if kin else index
            unknown_ids[index] = [token.id for token in sides[index].special_tokens if "unknown" in token.flags]
        ids_side = len(self.lanes) if self.corpus.ids_column and loaded else None
        if ids_side is not None:
            families[ids_side], unknown_ids[ids_side] = min(loaded), unknown_ids[min(loaded)]
        runners = {index: lane.runner for index, lane in loaded.items() if lane.runner}
        return Crew(Roster(seats, ids_side, families, unknown_ids), runners)

    def _tallies(self, shards: list[Shard], crew: Crew, sides: list[Side]) -> Generator[Tally | None]:
        if self.scheduler:
            from inspector.analysis.corpus.cluster import scan_on_cluster

            return scan_on_cluster(shards, crew, sides, self.scheduler)
        are_live = all(isinstance(runner, LiveRunner) for runner in crew.runners.values())
        return scan_here(shards, crew.twin() if self.apart else crew, 1 if are_live else self.jobs or core_count())

    def _count(self, shards: list[Shard], parts: Generator[Tally | None], tally: Tally, journal: Journal) -> str | None:
        """Add up the parts. Returns why it ended early, if it did."""
        size, start = max(sum(shard.size for shard in shards), 1), time.monotonic()
        self.progress(0, "Scanning")
        try:
            with closing(parts):
                for part in parts:
                    if part:
                        journal.extend(part.incidents)
                        tally.add(replace(part, incidents=[]))
                        speed = tally.read / 1e6 / (time.monotonic() - start)
                        line = f"{count(tally.documents, 'document')}, {tally.mismatched:,} differ, {speed:.1f} MB/s"
                        self.progress(tally.read / size, line)
                    if self.stop.is_set():
                        return f"stopped at {min(100 * tally.read // size, 99)}% of the data"
        except InspectorError as error:
            if not tally.documents:
                raise
            self.failure = str(error)
            return f"cut short by an error at {min(100 * tally.read // size, 99)}% of the data"
        if bad := not tally.documents and journal.first.get("bad-row"):
            raise InspectorError(f"No row could be scanned. The first is {bad[0].place}: {bad[0].detail}")
        if not tally.documents:
            raise InspectorError("There are no documents in these files. Check that they are the ones you meant.")
        return None

    def _report(
        self, opening: Report, shards: list[Shard], roster: Roster, tally: Tally, journal: Journal, ending: str | None
    ) -> ScanReport:
        examiner = Examiner(self.lanes, self.settings, self.corpus.ids_column)
        seconds_left = countdown(self.stop.is_set, STOPPING_SECONDS)
        causes, examined, drawn = find_causes(tally, examiner, lambda line: self.progress(1, line), seconds_left)
        sampled = len(examined) < tally.problems["mismatch"]
        findings = [summary.finding_of(cause, len(examined) if sampled else None, self.write_link) for cause in causes]
        findings += summary.unrelated(roster) if tally.documents else []
        shown = _most_telling(causes, tally, examiner, opening)
        totals, scripts = summary.usage(tally, roster)
        verdict = summary.verdict(tally, roster, opening.sides)
        return ScanReport(
            shown.text,
            shown.settings,
            f"Partial, {ending}: {verdict}" if ending else verdict,
            shown.sides,
            shown.divergences,
            worst_first(findings),
            documents=tally.documents,
            mismatched=tally.mismatched,
            crashed=tally.problems["crash"],
            unjoined=tally.problems["join-boundary"],
            bad_rows=tally.problems["bad-row"],
            partial=bool(ending),
            error=self.failure,
            files=len(shards),
            columns=sorted({name for shard in shards for name in shard.columns.text}),
            examined=len(examined),
            sampled=sampled,
            totals=totals,
            scripts=scripts,
            causes=summary.cause_counts(causes, tally.problems["mismatch"], drawn, sampled=sampled),
            examples=summary.examples(examined, tally, examiner, [side.spec for side in opening.sides]),
            journal=journal,
        )


def _most_telling(causes: list[Cause], tally: Tally, examiner: Examiner, opening: Report) -> Report:
    """The witness of the commonest error, else of any cause, else a short document."""
    for cause in sorted(causes, key=lambda each: each.finding.severity != "error"):
        if cause.report:
            return cause.report
    for document in (kept.document for kept in tally.typical.kept):
        if document.size <= VARIED_BYTES and not tally.problems["crash"]:
            return examiner.report(document, document.text, examiner.settings_for(document))[1]
    return opening
