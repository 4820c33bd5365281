"""Find a corpus's files, and decide how to read each before any is scanned, so that a bad call fails at once."""

import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePath

from inspector.datasets.choosing import USUAL_NAMES, NoObviousColumn, Preview, choose_columns
from inspector.datasets.columns import Columns
from inspector.datasets.documents import Row
from inspector.datasets.file_kinds import file_kind, no_columns
from inspector.datasets.framing import find_framing
from inspector.datasets.paths import folded, leads_into
from inspector.datasets.reading import UNREADABLE, Reader, Shard
from inspector.datasets.rows import json_events
from inspector.model.errors import InspectorError, NeedsOption, encodable
from inspector.model.limits import PEEKED_ROWS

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
    needs_text: bool = False  # whether checking the labels of rows of ids is not enough
    rows: Iterable[object] | None = None  # in memory, in place of files
    by: str | None = None  # the column that a count groups by


def survey(corpus: Corpus) -> Iterator[Shard]:
    """Each file once, as one shard."""
    return (_shard(name, path, corpus, in_folder=in_folder) for name, path, in_folder in _find(corpus))


def column_names(corpus: Corpus) -> list[str]:
    """The columns of the first table."""
    for name, path, in_folder in islice(_find(corpus), PEEKED_ROWS):
        if (shard := _unframed(name, path, corpus, in_folder=in_folder)).form != "text":
            return list(_preview(_framed(shard, corpus)).cells)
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
            found = ((str(PurePath(name, path.relative_to(root))), path) for path in _walk(Path(root), set()))
        elif os.path.isfile(root):  # noqa: PTH113
            found = [(name, Path(root))]
        elif os.path.exists(root):  # noqa: PTH110
            raise InspectorError(f"{name} is a pipe or a device, which can be read only once. Save it as a file.")
        elif os.path.islink(root):  # noqa: PTH114
            raise _broken_link(Path(root))
        else:
            raise InspectorError(f"There is no file or folder {name}. A relative path starts in {Path.cwd()}.")
        for label, path in found:
            if (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                yield encodable(label), real, is_folder


def _walk(folder: Path, walked: set[Path]) -> Iterator[Path]:
    """In order of name, without hidden files. Links are followed, but not back up or to a folder already walked."""
    walked.add(here := folder.resolve())
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InspectorError(f"{folder} can't be listed ({error.strerror}). Check its permissions.") from None
    is_saved_dataset = any(path.suffix == ".arrow" or path.name == "dataset_dict.json" for path in paths)
    for path in paths:
        if path.name.startswith(".") or (is_saved_dataset and path.name in _DATASETS_METADATA):
            continue
        if path.is_file():
            yield path
        elif not path.exists():
            raise _broken_link(path)
        elif path.is_dir() and (real := path.resolve()) not in walked and real not in here.parents:
            yield from _walk(path, walked)


def _broken_link(link: Path) -> InspectorError:
    return InspectorError(f"{link} is a link to {os.path.realpath(link)}, which can't be found. Mend it or remove it.")


def _unframed(name: str, path: str, corpus: Corpus, *, in_folder: bool) -> Shard:
    return Shard(path, name, Path(path).stat().st_size, *file_kind(name, path, in_folder=in_folder), corpus.encoding)


def _shard(name: str, path: str, corpus: Corpus, *, in_folder: bool) -> Shard:
    found = _unframed(name, path, corpus, in_folder=in_folder)
    as_text = replace(found, form="lines" if corpus.lines else "text", columns=Columns((), corpus.ids_column))
    if found.form == "text":
        if not in_folder and (corpus.column or corpus.ids_column or corpus.by):
            raise no_columns(name)
        return as_text

    shard = _framed(found, corpus)
    preview = _preview(replace(shard, columns=Columns(group=corpus.by)))  # which may be a date
    try:
        columns = choose_columns(preview, corpus.column, corpus.ids_column, corpus.by, needs_text=corpus.needs_text)
    except NoObviousColumn:
        if in_folder and found.form == "json" and (shard.form == "wrapped json" or len(preview.objects) == 1):
            return as_text  # such as package.json among source files
        raise
    return replace(shard, columns=columns)


def _preview(shard: Shard) -> Preview:
    first = list(islice(Reader(shard).rows(), PEEKED_ROWS + 1))
    values = [row.value for row in first[:PEEKED_ROWS] if isinstance(row, Row)]
    return Preview(shard.name, values, is_whole=len(first) <= PEEKED_ROWS)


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
    if shard.form == "json" and _wraps_its_rows(head, {*map(folded, wanted)} or USUAL_NAMES):
        return replace(shard, form="wrapped json")
    return replace(shard, form="jsonl" if _has_a_value_a_line(head, named_so=shard.form == "jsonl") else "json")


def _wraps_its_rows(head: str, names: set[str]) -> bool:
    """Whether the file is one object that holds its rows in an array, like {"name": "…", "data": [{"text": "…"}]}.

    If it has other text too, the array may be a mere detail of one row. Then a name that we look for must be in it.
    """
    if not head.lstrip().startswith("{"):
        return False
    path: list[str] = []  # the containers that are open
    has_rows = has_named_rows = has_other_text = False
    for number, (_, event, value) in enumerate(json_events(io.StringIO(head))):
        is_named = event == "map_key" and any(leads_into(name, value) for name in names)
        if (number and not path) or (is_named and "start_array" not in path):
            return False  # the object is a row itself
        if path[1:2] == ["start_array"] and (len(path) > 2 or event != "string"):
            has_rows |= event.startswith("start_")
            has_named_rows |= is_named
        else:
            has_other_text |= event == "string"
        if event.startswith("start_"):
            path.append(event)
        elif event.startswith("end_"):
            path.pop()
    return has_named_rows or (has_rows and not has_other_text)


def _has_a_value_a_line(head: str, *, named_so: bool) -> bool:
    """This goes by content, since JSON and JSON Lines are often saved under each other's name."""
    first, _, rest = head.strip().partition("\n")
    if first.strip() in ("[", "{") or (first.startswith("[") and not rest):
        return False
    try:
        json.loads(first)
    except (ValueError, RecursionError):
        return named_so
    return True
