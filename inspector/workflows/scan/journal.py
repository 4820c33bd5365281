"""Every row with a problem. They are kept on disk, so that memory use doesn't grow with their number."""

import json
import os
import tempfile
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from inspector.model.errors import InspectorError, remedy_for
from inspector.model.limits import LISTED_ROWS
from inspector.model.scan import Place, Problem, ProblemRow


class Journal:
    def __init__(self) -> None:
        # It has no name, so it goes however the process ends.
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (lives as long as the journal)
        weakref.finalize(self, self._file.close)
        self._ends = [0]  # of each batch of rows in the file
        self.first: dict[Problem, list[ProblemRow]] = defaultdict(list)
        self.counts: Counter[Problem] = Counter()

    def extend(self, rows: list[ProblemRow]) -> None:
        for row in rows:
            self.counts[row.problem] += 1
            if len(listed := self.first[row.problem]) < LISTED_ROWS:
                listed.append(row)
        if rows:
            self._append(json.dumps(rows).encode())

    def _append(self, data: bytes) -> None:
        try:
            with open(self._file.fileno(), "ab", closefd=False) as file:  # buffered, so it writes all or raises
                file.write(data)
        except OSError as error:
            problem = f"The rows with a problem can't be kept in {tempfile.gettempdir()} ({error.strerror})."
            raise InspectorError(f"{problem} {remedy_for(error)} TMPDIR names that folder.") from None
        self._ends.append(self._ends[-1] + len(data))

    def __iter__(self) -> Iterator[ProblemRow]:
        for start, end in pairwise(self._ends):
            batch = json.loads(os.pread(self._file.fileno(), end - start, start))
            yield from (ProblemRow(Place(*place), *rest) for place, *rest in batch)
