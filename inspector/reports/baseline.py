"""Read the ids that an earlier audit's JSON report recorded."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, BinaryIO

from pydantic import BaseModel, FailFast, TypeAdapter
from pydantic_core import from_json

from inspector.analysis.audit import Request
from inspector.model.baseline import Recording, inflate
from inspector.model.errors import InspectorError
from inspector.model.text import check_text
from inspector.reports.first_fault import StopsAtFirstFault
from inspector.reports.json_report import read_document
from inspector.reports.saved import Number, reading

_REMEDY = "Record one with tokinspect audit --format json -o FILE."


class _Audit(BaseModel):
    baseline: str | None = None


class _Recording(StopsAtFirstFault):
    add_special: bool
    parse_special: bool
    texts: list[str]
    ids: list[list[Number]]


_RECORDINGS = TypeAdapter(Annotated[list[_Recording], FailFast()])


def request_of(
    seconds: float, seed: int, related: bool, ignore: Iterable[str], baseline: str | os.PathLike[str] | None
) -> Request:
    """An audit's options as the command and the API take them."""
    codes = [code.strip().lower() for each in ignore for code in each.split(",")]
    if baseline is None:
        return Request(seconds, seed, related, codes)
    if not Path(baseline).exists():
        raise InspectorError(f"There is no baseline {baseline}. {_REMEDY}")
    with Path(baseline).open("rb") as file:
        return Request(seconds, seed, related, codes, read_baseline(file))


def read_baseline(file: BinaryIO) -> list[Recording]:
    with reading("baseline", _REMEDY):
        packed = _Audit.model_validate_json(read_document(file)).baseline
        saved = _RECORDINGS.validate_python(from_json(inflate(packed))) if packed else []
        recordings = [Recording(**vars(each)) for each in saved]
        for each in recordings:
            check_text("".join(each.texts))
            if len(each.texts) != len(each.ids):
                raise ValueError("its texts and ids differ in number")
    if not recordings:
        raise InspectorError(f"That report is not a finished audit's, so it holds no ids to check. {_REMEDY}")
    return recordings
