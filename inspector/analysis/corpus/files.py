"""Find a corpus's files, and settle how each is read before any is scanned, so that a bad call fails at once."""

import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path, PurePath

from inspector.analysis.corpus.columns import Columns, NoPlainColumn, choose_columns
from inspector.analysis.corpus.documents import BadRow, Row
from inspector.analysis.corpus.framing import find_framing
from inspector.analysis.corpus.reading import COMPRESSIONS, UNREADABLE, Form, Reader, Shard
from inspector.model.errors import InspectorError
from inspector.model.limits import PEEKED_ROWS

_FORMS: dict[str, Form] = {
    **dict.fromkeys([".jsonl", ".ndjson", ".jsonlines", ".json"], "json"),
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
}
_OTHER_TABLES = (".xlsx", ".xls", ".ods", ".arrow", ".feather", ".zip", ".tar", ".tgz", ".xz")
_HEAD_CHARACTERS = 1 << 18


@dataclass(frozen=True)
class Corpus:
    files: Mapping[str, str]  # each file or folder's path, by the name that the report gives it
    column: str | None = None
    ids_column: str | None = None
    encoding: str = "utf-8"
    lines: bool = False  # each line of a text file is a document


def survey(corpus: Corpus) -> Iterator[Shard]:
    """Each file once, as one shard."""
    return (_shard(name, path, corpus, in_folder=in_folder) for name, path, in_folder in _find(corpus))


def column_names(corpus: Corpus) -> list[str]:
    """Those of the first table, to choose from."""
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
    for path in paths:
        if path.name.startswith("."):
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
        if not in_folder and (corpus.column or corpus.ids_column or suffix in _OTHER_TABLES):
            raise InspectorError(
                f"{name} has no columns to read. A table's name ends in .jsonl, .json, .csv, .tsv or .parquet."
            )
        return as_text

    shard = _framed(replace(as_text, form=_FORMS[suffix]), corpus)
    first = list(islice(Reader(shard).rows(), PEEKED_ROWS))
    try:
        good = [row for row in first if isinstance(row, Row)]
        return replace(shard, columns=choose_columns(name, good, corpus.column, corpus.ids_column))
    except NoPlainColumn:
        if in_folder and suffix == ".json" and len(first) == 1 and not isinstance(first[0], BadRow):
            return as_text  # such as package.json among source files
        raise


def _framed(shard: Shard, corpus: Corpus) -> Shard:
    if shard.form == "parquet":
        return shard
    head = ""
    with suppress(*UNREADABLE), ExitStack() as opened:  # the scan meets the damage again, and reports it
        text = Reader(shard).text(opened)
        for _ in range(_HEAD_CHARACTERS >> 12):
            head += text.read(1 << 12)
    if "\0" in head[:4] or head.startswith(("\udcff\udcfe", "\udcfe\udcff")):
        raise InspectorError(
            f"{shard.name} is not {shard.encoding}. Name its encoding with --encoding, such as utf-16."
        )
    if not head.strip():
        return replace(shard, form="jsonl")
    if shard.form == "json":
        return replace(shard, form="jsonl") if _has_a_value_a_line(head, _suffix(shard.name)) else shard
    wanted = [corpus.column, *corpus.column.split(",")] if corpus.column else []
    return replace(
        shard, framing=find_framing(head, shard.name, "\t" if _suffix(shard.name) == ".tsv" else ",", wanted)
    )


def _has_a_value_a_line(head: str, suffix: str) -> bool:
    """By content, since each of the two forms is often saved under the other's name."""
    first, _, rest = head.strip().partition("\n")
    if first.strip() in ("[", "{") or (first.startswith("[") and not rest):
        return False
    try:
        json.loads(first)
    except (ValueError, RecursionError):
        return suffix != ".json"
    return True
