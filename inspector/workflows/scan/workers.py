"""The workers that a scan runs its sides in. A scan has one pool for each core."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from inspector.comparison.relatedness import Pair, pairs_among
from inspector.comparison.side import Side
from inspector.diagnose.labels import LabelRules
from inspector.diagnose.windows import Frame
from inspector.engines.base import Engine
from inspector.model.chat import Chat, Rendering
from inspector.model.errors import Crashed, InspectorError
from inspector.model.limits import STOPPING_SECONDS
from inspector.model.settings import Settings
from inspector.runtime.runners import PrivateRunner, Runner, WorkerRunner

Item = TypeVar("Item")
Result = TypeVar("Result")
Ids = bytes | Crashed  # packed as 64-bit integers, which are quick to compare and to send


@dataclass(frozen=True)
class ScanSides:
    """What a scan needs to know of the sides that loaded, as plain data that can be sent to a cluster."""

    switches: dict[int, dict[bool, tuple[bool, bool]]]  # each side's, when asked to add special tokens or not to
    add_special: bool  # to a plain text
    # A count needs none of the rest.
    related: dict[int, list[int]] = field(default_factory=dict)
    unknown_ids: dict[int, list[int]] = field(default_factory=dict)
    ids_side: int | None = None  # the index of the column of ids, which comes last and has no worker
    rules: LabelRules = field(default_factory=LabelRules)  # those of the first side
    markers: re.Pattern[str] = re.compile("(?!)")  # finds the text of any side's special tokens
    max_length: int | None = None
    frame: Frame = field(default_factory=Frame)  # of a window over a plain text, for the first side

    def pairs(self, among: Iterable[int] | None = None) -> list[Pair]:
        return pairs_among(self.related if among is None else {side: self.related[side] for side in among})


def switches_of(sides: Mapping[int, Side], settings: Settings) -> dict[int, dict[bool, tuple[bool, bool]]]:
    return {
        index: {add: side.switches(replace(settings, add_special=add)) for add in (False, True)}
        for index, side in sides.items()
    }


class WorkerPool:
    """One worker for each side."""

    def __init__(self, sides: ScanSides, runners: Mapping[int, Runner], *, is_copy: bool = False) -> None:
        self.sides, self.runners, self._is_copy = sides, runners, is_copy
        self._busy: Runner | None = None
        self._closed = False

    def copy(self) -> "WorkerPool":
        """The same sides in new workers."""
        return WorkerPool(self.sides, {side: runner.isolated() for side, runner in self.runners.items()}, is_copy=True)

    def load(self) -> None:
        for runner in self.runners.values():
            runner.load()

    def close(self) -> None:
        """Stop a copy's workers. The sides' own are left running, unless one is stuck on this scan's batch."""
        self._closed = True
        for runner in self.runners.values():
            if self._is_copy and isinstance(runner, PrivateRunner):
                runner.close()
            elif isinstance(runner, WorkerRunner) and runner is self._busy:
                runner.interrupt(STOPPING_SECONDS)

    def encode(self, side: int, texts: list[str], add_special: bool) -> list[Ids]:
        switches = self.sides.switches[side][add_special]
        return self._batch(side, texts, lambda runner, some: runner.call(Engine.encode_each, some, *switches))

    def render(self, side: int, chats: list[Chat]) -> list[Rendering | Crashed | None]:
        return self._batch(side, chats, lambda runner, some: runner.call(Engine.run_chats, some))

    def are_spelled(self, side: int, encoded: list[tuple[str, bytes]], minds_whitespace: bool) -> list[bool | Crashed]:
        return self._batch(side, encoded, lambda runner, some: runner.call(Engine.are_spelled, some, minds_whitespace))

    def traits_of(self, side: int, encoded: list[tuple[str, bytes]]) -> list[tuple[bool, ...] | Crashed]:
        return self._batch(side, encoded, lambda runner, some: runner.call(Engine.traits_of, some))

    def _batch(
        self, side: int, items: list[Item], call: Callable[[Runner, list[Item]], Sequence[Result]]
    ) -> list[Result | Crashed]:
        """If the batch kills its worker, go on one item at a time. Halving would kill and reload it many times."""
        try:
            self._busy = self.runners[side]
            if self._closed:
                raise InspectorError("The scan has ended.")
            return list(call(self.runners[side], items)) if items else []
        except Crashed as error:
            if len(items) == 1:
                return [error.with_traceback(None)]
        finally:
            self._busy = None
        return [result for item in items for result in self._batch(side, [item], call)]
