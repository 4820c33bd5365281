"""One worker for each side. A scan has a crew for each core."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from inspector.analysis.alignment import Pair
from inspector.engines.runners import PrivateRunner, Runner, WorkerRunner
from inspector.model.chat import Chat
from inspector.model.errors import Crashed, InspectorError
from inspector.model.limits import STOPPING_SECONDS, encode_seconds

Ids = bytes | Crashed  # packed as 64-bit integers, which compare and travel quickly


@dataclass(frozen=True)
class Seat:
    """How one side is run."""

    switches: tuple[bool, bool]
    bare_switches: tuple[bool, bool]  # for a text that has its markers, or is only a part


@dataclass(frozen=True)
class Roster:
    """The sides that loaded, by their index among all sides."""

    seats: dict[int, Seat]
    ids_side: int | None  # the column of ids, which comes last and has no seat
    families: dict[int, int]  # for each side, the first that it should match, which may be itself
    unknown_ids: dict[int, list[int]]

    def pairs(self, sides: Iterable[int]) -> list[Pair]:
        """Each side against the first of its family, and the first of each family against the reference."""
        reference, *others = sorted(sides)
        heads, pairs = {self.families[reference]: reference}, []
        for side in others:
            head = heads.setdefault(self.families[side], side)
            pairs.append(Pair(reference, side, False) if head == side else Pair(head, side, True))
        return pairs


class Crew:
    def __init__(self, roster: Roster, runners: Mapping[int, Runner]) -> None:
        self.roster, self.runners = roster, runners
        self._busy: Runner | None = None
        self._closed = False

    def twin(self) -> "Crew":
        """The same sides in workers of their own. A live object can't be copied, so it is shared."""
        runners = {
            side: PrivateRunner(runner.plan) if isinstance(runner, WorkerRunner) else runner
            for side, runner in self.runners.items()
        }
        return Crew(self.roster, runners)

    def load(self) -> None:
        for runner in self.runners.values():
            runner.load(lambda stage: None)

    def close(self) -> None:
        """Stop its own workers. One that it borrowed is left running, unless it hangs on our batch."""
        self._closed = True
        for runner in self.runners.values():
            if isinstance(runner, PrivateRunner):
                runner.close()
            elif isinstance(runner, WorkerRunner) and runner is self._busy:
                runner.interrupt(STOPPING_SECONDS)

    def encode(self, side: int, texts: list[str], *, bare: bool) -> list[Ids]:
        seat = self.roster.seats[side]
        switches = seat.bare_switches if bare else seat.switches
        return self._each(side, "encode_each", texts, switches, sum(map(len, texts)))

    def render(self, side: int, chats: list[Chat], size: int) -> list[str | Crashed | None]:
        return self._each(side, "render_each", chats, (), size)

    def _each(self, side: int, method: str, items: list[Any], arguments: tuple[object, ...], size: int) -> list[Any]:
        """If the batch kills its worker, go on one by one. Halving would kill it, and reload it, many times over."""

        def call(some: list[Any]) -> list[Any]:
            try:
                runner = self._busy = self.runners[side]
                if self._closed:
                    raise InspectorError("The scan has ended.")
                return list(runner.call(method, some, *arguments, seconds=encode_seconds(size)))
            except Crashed as error:
                return [Crashed(str(error))] if len(some) == 1 else [call([item])[0] for item in some]
            finally:
                self._busy = None

        return call(items) if items else []
