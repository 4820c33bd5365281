"""Every row with a problem. They are kept on disk, so that memory use doesn't grow with their number."""

import json
import os
import tempfile
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from inspector.model.limits import LISTED_ROWS
from inspector.model.scan import Place, Problem, ProblemRow


class Journal:
    def __init__(self) -> None:
        handle, name = tempfile.mkstemp(prefix="tokinspect-")
        os.close(handle)
        self._path = Path(name)
        weakref.finalize(self, self._path.unlink, missing_ok=True)
        self.first: dict[Problem, list[ProblemRow]] = defaultdict(list)
        self.counts: Counter[Problem] = Counter()

    def extend(self, rows: list[ProblemRow]) -> None:
        for row in rows:
            self.counts[row.problem] += 1
            if len(listed := self.first[row.problem]) < LISTED_ROWS:
                listed.append(row)
        if rows:
            with self._path.open("a") as file:
                file.write(json.dumps(rows) + "\n")

    def __iter__(self) -> Iterator[ProblemRow]:
        with self._path.open() as file:
            for line in file:
                yield from (ProblemRow(Place(*place), *rest) for place, *rest in json.loads(line))
