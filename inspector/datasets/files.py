"""Find a corpus's files, and decide how to read each before any is scanned, so that a bad call fails at once."""

import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePath

from inspector.datasets.columns import USUAL_NAMES, Columns, NoObviousColumn, choose_columns, folded
from inspector.datasets.documents import Row
from inspector.datasets.framing import find_framing
from inspector.datasets.reading import COMPRESSIONS, UNREADABLE, Form, Reader, Shard
from inspector.datasets.rows import json_events
from inspector.model.errors import InspectorError, NeedsOption
from inspector.model.limits import PEEKED_ROWS

_FORMS: dict[str, Form] = {
    **dict.fromkeys([".jsonl", ".ndjson", ".jsonlines", ".json"], "json"),
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".arrow", ".feather"], "arrow"),
}
_UNREAD_TABLES = (
    ".xlsx",
    ".xls",
    ".ods",
    ".zip",
    ".tar",
    ".tgz",
    ".7z",
    ".npy",
    ".npz",
    ".pkl",
    ".h5",
    ".orc",
    ".avro",
)
_DATASETS_METADATA = ("dataset_info.json", "state.json", "dataset_dict.json")  # as `save_to_disk` writes them
_HEAD_CHARACTERS = 1 << 18


@dataclass(frozen=True)
class Corpus:
    files: Mapping[str, str]  # each file or folder's path, by the name that the report gives it
    column: str | None = None
    ids_column: str | None = None
    encoding: str = "utf-8"
    lines: bool = False  # whether each line of a text file is a document
    delimiter: str | None = None  # of CSV and TSV files; by default it is detected


def survey(corpus: Corpus) -> Iterator[Shard]:
    """Each file once, as one shard."""
    return (_shard(name, path, corpus, in_folder=in_folder) for name, path, in_folder in _find(corpus))


def column_names(corpus: Corpus) -> list[str]:
    """The columns of the first table."""
    for name, path, _ in islice(_find(corpus), PEEKED_ROWS):
        if form := _FORMS.get(_suffix(name)):
            shard = _framed(Shard(path, name, 0, form, corpus.encoding), corpus)
            values = [row.value for row in islice(Reader(shard).rows(), PEEKED_ROWS) if isinstance(row, Row)]
            return list({key: None for value in values if isinstance(value, dict) for key in value})
    return []


def _find(corpus: Corpus) -> Iterator[tuple[str, str, bool]]:
    """Each file's name and path, and whether it was found in a folder."""
    try:
        io.TextIOWrapper(io.BytesIO(), corpus.encoding)
    except LookupError:
        raise InspectorError(f"There is no encoding named {corpus.encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    if corpus.delimiter is not None and (len(corpus.delimiter) != 1 or corpus.delimiter in '"\r\n'):
        raise NeedsOption("Give", "--delimiter", " one character, such as ; or |.")
    seen = set()
    for name, written in corpus.files.items():
        root = os.path.expanduser(written)  # noqa: PTH111 (Path's version raises on an unknown user)
        found: Iterable[tuple[str, Path]]
        if is_folder := os.path.isdir(root):  # noqa: PTH112 (it never raises)
            found = ((str(PurePath(name, path.relative_to(root))), path) for path in _walk(Path(root)))
        elif os.path.isfile(root):  # noqa: PTH113
            found = [(name, Path(root))]
        elif os.path.exists(root):  # noqa: PTH110
            raise InspectorError(f"{name} is a pipe or a device, which can be read only once. Save it as a file.")
        else:
            raise InspectorError(f"There is no file or folder {name}. A relative path starts in {Path.cwd()}.")
        for label, path in found:
            if (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                yield label.encode(errors="backslashreplace").decode(), real, is_folder


def _walk(folder: Path) -> Iterator[Path]:
    """In order of name, without hidden files or links to folders. A broken link is kept, to be reported."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InspectorError(f"{folder} can't be listed ({error.strerror}). Check its permissions.") from None
    is_saved_dataset = any(path.suffix == ".arrow" or path.name == "dataset_dict.json" for path in paths)
    for path in paths:
        if path.name.startswith(".") or (is_saved_dataset and path.name in _DATASETS_METADATA):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _walk(path)
        elif path.is_file() or not path.exists():
            yield path


def _suffix(name: str) -> str:
    path = PurePath(name.lower())
    return (path.with_suffix("") if path.suffix in COMPRESSIONS else path).suffix


def _shard(name: str, path: str, corpus: Corpus, *, in_folder: bool) -> Shard:
    size = Path(path).stat().st_size if Path(path).exists() else 0
    as_text = Shard(
        path, name, size, "lines" if corpus.lines else "text", corpus.encoding, Columns((), corpus.ids_column)
    )
    suffix = _suffix(name)
    if suffix not in _FORMS:
        if suffix in _UNREAD_TABLES or (not in_folder and (corpus.column or corpus.ids_column)):
            raise InspectorError(
                f"{name} has no columns to read. A table's name ends in .jsonl, .json, .csv, .tsv, .parquet or .arrow."
            )
        return as_text

    shard = _framed(replace(as_text, form=_FORMS[suffix]), corpus)
    is_one_object = shard.form == "wrapped json"
    first = list(islice(Reader(shard).rows(), PEEKED_ROWS))
    try:
        good = [row for row in first if isinstance(row, Row)]
        return replace(shard, columns=choose_columns(name, good, corpus.column, corpus.ids_column))
    except NoObviousColumn:
        if in_folder and suffix == ".json" and (is_one_object or (len(first) == 1 and isinstance(first[0], Row))):
            return as_text  # such as package.json among source files
        raise


def _framed(shard: Shard, corpus: Corpus) -> Shard:
    if shard.form in ("parquet", "arrow"):
        return shard
    head = ""
    with suppress(*UNREADABLE), ExitStack() as opened:  # the scan meets the damage again, and reports it
        text = Reader(shard).text(opened)
        for _ in range(_HEAD_CHARACTERS >> 12):
            head += text.read(1 << 12)
    if "\0" in head[:4] or head.startswith(("\udcff\udcfe", "\udcfe\udcff")):
        raise NeedsOption(
            f"{shard.name} is not {shard.encoding}. Name its encoding with", "--encoding", ", such as utf-16."
        )
    if not head.strip():
        return replace(shard, form="jsonl")
    wanted = [corpus.column, *corpus.column.split(",")] if corpus.column else []
    if shard.form == "csv":
        return replace(shard, framing=find_framing(head, shard.name, corpus.delimiter, wanted))
    if _wraps_its_rows(head, {*map(folded, wanted)} or USUAL_NAMES, _suffix(shard.name)):
        return replace(shard, form="wrapped json")
    return replace(shard, form="jsonl") if _has_a_value_a_line(head, _suffix(shard.name)) else shard


def _wraps_its_rows(head: str, names: set[str], suffix: str) -> bool:
    """Whether the file is one object that holds its rows in an array, like {"name": "…", "data": [{"text": "…"}]}."""
    if not head.lstrip().startswith("{") or (suffix != ".json" and head.strip().count("\n")):
        return False
    depth, previous, has_array = 0, "", False
    for _, event, value in json_events(io.StringIO(head)):
        if (depth == 1 and event == "map_key" and folded(value) in names) or (not depth and previous):
            return False  # the object is a row itself
        has_array |= depth == 2 and previous == "start_array" and event in ("start_map", "start_array", "string")
        depth += event.startswith("start_") - event.startswith("end_")
        previous = event
    return has_array and (suffix == ".json" or not depth)


def _has_a_value_a_line(head: str, suffix: str) -> bool:
    """This goes by content, since JSON and JSON Lines are often saved under each other's name."""
    first, _, rest = head.strip().partition("\n")
    if first.strip() in ("[", "{") or (first.startswith("[") and not rest):
        return False
    try:
        json.loads(first)
    except (ValueError, RecursionError):
        return suffix != ".json"
    return True
