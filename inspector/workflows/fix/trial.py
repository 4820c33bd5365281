"""A quick count of a draft's faults, by which one set of edits is compared with another. An audit has the last word."""

import random
import sys
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from inspector.comparison.running import run_sides
from inspector.comparison.side import Side
from inspector.diagnose.explanation import quick_findings
from inspector.diagnose.probes import PLAIN_TEXT, PROBES
from inspector.engines.base import Engine
from inspector.model.checks import Checklist
from inspector.model.errors import InspectorError
from inspector.model.findings import Finding
from inspector.model.settings import Settings, Witness
from inspector.workflows.audit import texts
from inspector.workflows.audit.chats import WholeModel
from inspector.workflows.audit.definitions import study
from inspector.workflows.audit.plan import distinct_settings, special_texts
from inspector.workflows.fix.faults import Faults

_RELATED = Settings(related=True)
_FILE_CHECKS = ("declared-id", "loader-override")
_SPECIAL_IN_DEPTH = 50
_RANDOM_TEXTS = 2_000


class Score(NamedTuple):
    """Lower is better. Agreeing with the reference matters more than the side's own checks."""

    differences: int
    failed_checks: int


PERFECT, BROKEN = Score(0, 0), Score(sys.maxsize, 0)


def witnesses_of(findings: Sequence[Finding]) -> list[Witness]:
    """That of a crash is left out, since it may hang."""
    return list(dict.fromkeys(filter(None, (found.shown_by for found in findings if not found.is_crash))))


class Trial:
    def __init__(self, faults: Faults, excused: set[str], accepted: Sequence[Finding]) -> None:
        """`excused` are the codes that don't count: the user accepts them, or the reference fails them too."""
        self._faults, self._excused = faults, excused
        # What the user accepts must stay as it is.
        kept = witnesses_of([found for found in accepted if found.is_cause])
        self._kept = [(each, faults.side.encode(*each).ids) for each in kept]
        self._batches: list[tuple[Settings, list[str], list[bytes]]] = []
        self._decoded: tuple[list[list[int]], list[str | None]] | None = None
        if reference := faults.reference:
            for settings, some in self._texts(reference):
                results = reference.call(Engine.encode_each, some, *reference.switches(settings))
                known = {text: ids for text, ids in zip(some, results, strict=True) if isinstance(ids, bytes)}
                self._batches.append((settings, list(known), list(known.values())))
            if faults.has("decoding", "round-trip") and "decoding" not in excused and reference.has_decoder:
                lists = reference.encode_many([*PROBES, *(text for text, _ in witnesses_of(faults.findings))], _RELATED)
                self._decoded = lists, reference.call(Engine.decode_each, lists)

    def _texts(self, reference: Side) -> Iterator[tuple[Settings, list[str]]]:
        sides = [reference, self._faults.side]
        special, witnesses = special_texts(sides), [text for text, _ in witnesses_of(self._faults.findings)]
        likely = [*witnesses, *PROBES, *texts.around_special(special[:_SPECIAL_IN_DEPTH])]
        likely += texts.among_text(special[_SPECIAL_IN_DEPTH:])
        usual, *others = distinct_settings(sides, _RELATED)
        yield from (
            (settings, likely) for settings in others if not settings.add_special or self._faults.can_judge_markers
        )
        varied = [*texts.runs()[::3], *texts.every_byte()[::2], *texts.by_category()[::4], *texts.normal_forms()[::6]]
        varied += texts.fuzzed(random.Random(0), PLAIN_TEXT.split(), special, _RANDOM_TEXTS)
        yield usual, [*likely, *chain.from_iterable(study(sides, 0, 1).batches), *varied, *texts.long_texts()[:-1]]

    def score(self, side: Side) -> Score:
        try:
            side.load()
            if any(side.encode(*witness).ids != ids for witness, ids in self._kept):
                return BROKEN
            findings = [
                found for found in self._findings(side) if found.severity != "info" and found.code not in self._excused
            ]
            causes = sum(found.is_cause for found in findings)
            failed = sum(not found.is_cause and bool(self._faults.reference) in found.sides for found in findings)
            return Score(self._other_ids(side) + self._other_decodings(side) + causes, failed)
        except InspectorError:  # the library refuses the edited files, or crashes on them
            return BROKEN

    def _other_ids(self, side: Side) -> int:
        return sum(
            array("q", ids).tobytes() != wanted
            for settings, some, results in self._batches
            for ids, wanted in zip(side.encode_many(some, settings), results, strict=True)
        )

    def _other_decodings(self, side: Side) -> int:
        """Only on texts with the right ids, since some libraries abort on an id that they lack."""
        if not self._decoded or not side.has_decoder:
            return 0
        lists, wanted = self._decoded
        own = side.encode_many([*PROBES, *(text for text, _ in witnesses_of(self._faults.findings))], _RELATED)
        rows = [row for row, ids in enumerate(lists) if own[row] == ids]
        decoded = side.call(Engine.decode_each, [lists[row] for row in rows])
        return len(lists) - sum(text == wanted[row] for row, text in zip(rows, decoded, strict=True))

    def _findings(self, side: Side) -> Iterator[Finding]:
        faults = self._faults
        sides, pairs = ([faults.reference, side], [(0, 1)]) if faults.reference else ([side], [])
        opening = run_sides(sides, PLAIN_TEXT, _RELATED)
        model = WholeModel(sides, pairs, opening, Checklist())
        yield from model.roles()
        yield from (found for found in quick_findings(sides, opening, _FILE_CHECKS) if found.code in _FILE_CHECKS)
        for check in (found for found in faults.findings if not found.is_cause):
            for text, settings in witnesses_of([check]):
                again = quick_findings(sides, run_sides(sides, text, settings), [check.code])
                yield from (found for found in again if found.code == check.code)
        if faults.has("template", "stop-token"):
            on_chats = chain.from_iterable(model.chats())
            yield from (
                found for found in on_chats if found.code in ("template", "stop-token") and found.kind != "renderer"
            )
        if faults.has("segment-ids", "markers"):
            yield from chain.from_iterable(model.pairs_of_texts())
