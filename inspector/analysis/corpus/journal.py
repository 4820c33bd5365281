"""Every incident of a scan. They wait on disk, so that memory stays level however many there are."""

import json
import os
import tempfile
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from inspector.analysis.corpus.documents import Place
from inspector.analysis.corpus.tally import Incident, Problem
from inspector.model.limits import LISTED_ROWS


class Journal:
    def __init__(self) -> None:
        handle, name = tempfile.mkstemp(prefix="tokinspect-")
        os.close(handle)
        self._path = Path(name)
        weakref.finalize(self, self._path.unlink, missing_ok=True)
        self.first: dict[Problem, list[Incident]] = defaultdict(list)
        self.counts: Counter[Problem] = Counter()

    def extend(self, incidents: list[Incident]) -> None:
        for incident in incidents:
            self.counts[incident.problem] += 1
            if len(listed := self.first[incident.problem]) < LISTED_ROWS:
                listed.append(incident)
        if incidents:
            with self._path.open("a") as file:
                file.write(json.dumps(incidents) + "\n")

    def __iter__(self) -> Iterator[Incident]:
        with self._path.open() as file:
            for line in file:
                yield from (Incident(Place(*place), *rest) for place, *rest in json.loads(line))
