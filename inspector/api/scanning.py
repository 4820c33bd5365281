"""`inspector.scan`."""

import os
from collections.abc import Iterable

from inspector.analysis.corpus.files import Corpus
from inspector.analysis.corpus.report import ScanReport
from inspector.analysis.corpus.scanning import Scan
from inspector.analysis.interrupts import stopping_on_interrupt
from inspector.api.common import Result, comparison_of
from inspector.model.errors import InspectorError
from inspector.model.report import Settings
from inspector.reports.link import link_if_short

File = str | os.PathLike[str]


class ScanResult(Result, ScanReport):
    """A scan's report that can be saved, sent and shown."""


def scan(
    sides: Iterable[object],
    files: File | Iterable[File],
    *,
    column: str | None = None,
    ids_column: str | None = None,
    lines: bool = False,
    encoding: str = "utf-8",
    jobs: int | None = None,
    scheduler: str | None = None,
    add_special: bool = False,
    parse_special: bool = True,
    related: bool = False,
) -> ScanResult:
    """Count the documents in files and folders on which the sides differ, and find out why.

    A side is a spec or a live tokenizer. An interrupt returns what has been scanned, with `partial` set.
    """
    lanes = comparison_of(sides).lanes
    try:
        paths = [os.fsdecode(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    except TypeError:
        raise InspectorError('Give the paths of files or folders, such as ["train.jsonl"].') from None
    corpus = Corpus({path: path for path in paths}, column, ids_column, encoding, lines)
    work = Scan(lanes, corpus, Settings(add_special, parse_special, related), link_if_short, jobs, scheduler)
    with stopping_on_interrupt(work.stop):
        return ScanResult(**vars(work.run()))
