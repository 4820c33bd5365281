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
from inspector.workflows.fix.kept_tokens import KeptTokens
from inspector.workflows.fix.scope import Scope

_RELATED = Settings(related=True)
_FILE_CHECKS = ("declared-id", "loader-override")
_SPECIAL_IN_DEPTH = 50
_RANDOM_TEXTS = 2_000


class Score(NamedTuple):
    """Lower is better. Harm outweighs all, and agreeing with the reference outweighs the side's own checks."""

    harm: int
    differences: int
    failed_checks: int


PERFECT, BROKEN = Score(0, 0, 0), Score(sys.maxsize, 0, 0)


def witnesses_of(findings: Sequence[Finding]) -> list[Witness]:
    """That of a crash is left out, since it may hang."""
    return list(dict.fromkeys(filter(None, (found.shown_by for found in findings if not found.is_crash))))


class Trial:
    def __init__(self, faults: Faults, scope: Scope) -> None:
        self._faults, self._scope = faults, scope
        # llama.cpp decodes by the pre-tokenizer's name, and another model's name must not win for that reason.
        self._counts_decoding = faults.side.setup().has_json
        self._tokens = (
            None
            if faults.may_remove_tokens
            else KeptTokens(faults.side, faults.reference, with_pieces=bool(faults.reference))
        )
        self._batches: list[tuple[Settings, list[str], list[bytes]]] = []
        self._decoded: tuple[list[list[int]], list[str | None]] | None = None
        self._kept: list[tuple[Witness, Sequence[int]]] = []
        if not (reference := faults.reference):
            return
        on_texts = witnesses_of([found for found in faults.to_keep if found.check == "same-ids"])
        self._kept = [(each, reference.encode(*each).ids) for each in on_texts]
        if not faults.is_narrow or any(found.check == "same-ids" for found in faults.findings):
            for settings, some in self._texts(reference):
                results = reference.call(Engine.encode_each, some, *reference.switches(settings))
                known = {text: ids for text, ids in zip(some, results, strict=True) if isinstance(ids, bytes)}
                self._batches.append((settings, list(known), list(known.values())))
        if faults.has("decoding", "round-trip") and self._counts_decoding and reference.has_decoder:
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
            found = list(self._findings(side))
            harm = len(self._scope.harms(found)) + sum(side.encode(*each).ids == ids for each, ids in self._kept)
            harm += self._tokens.lost_in(side) if self._tokens else 0
            left = [each for each in found if self._scope.is_to_mend(each)]
            causes = sum(each.is_cause for each in left)
            return Score(harm, self._other_ids(side) + self._other_decodings(side) + causes, len(left) - causes)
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
        checks = [found for found in (*faults.findings, *faults.to_avoid) if not found.is_cause]
        checks = [found for found in checks if found.check != "decodes" or self._counts_decoding]
        for check in checks:
            for text, settings in witnesses_of([check]):
                again = quick_findings(sides, run_sides(sides, text, settings), [check.code])
                yield from (found for found in again if found.code == check.code)
        on_chats = {found.code for found in faults.to_avoid if not found.shown_by}
        if faults.has("template", "stop-token") or on_chats:
            codes = {"template", "stop-token", *on_chats}
            yield from (
                found
                for found in chain.from_iterable(model.chats())
                if found.code in codes and found.kind != "renderer"
            )
        if faults.has("segment-ids", "markers"):
            yield from chain.from_iterable(model.pairs_of_texts())
