"""Check that a text fits into the model."""

from collections.abc import Iterator

from inspector.diagnose.checks.detector import Detector
from inspector.diagnose.checks.loss_mask import reading_of
from inspector.diagnose.label_faults import TooLong
from inspector.diagnose.side_run import SideRun
from inspector.model.findings import Finding


def too_long(run: SideRun) -> Iterator[Finding]:
    longest, row = _longest(run), run.side.training_row
    length = reading_of(run).longest_sequence if row and run.reader else len(run.tokens)
    if longest and length > longest:
        yield TooLong(longest, length).finding([run.index], span=run.span_of(min(longest, len(run.tokens) - 1)))


def _longest(run: SideRun) -> int | None:
    """Pasted ids are for the model of the side that reads them."""
    return run.reader.setup().model.longest if run.side.training_row and run.reader else run.setup.model.longest


DETECTORS = [Detector("too-long", too_long, lambda run: bool(_longest(run)), takes_pairs=True)]
