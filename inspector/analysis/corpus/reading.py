"""Read a file, or a shard of one, as a stream of documents."""

import codecs
import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePath
from typing import Any, BinaryIO, Literal, TextIO

import pyarrow as pa

from inspector.analysis.corpus import rows
from inspector.analysis.corpus.columns import Columns
from inspector.analysis.corpus.documents import BadRow, Document, Place, Row
from inspector.analysis.corpus.framing import Framing
from inspector.model.errors import summary
from inspector.model.limits import MAX_DOCUMENT_CHARACTERS

Form = Literal["text", "lines", "jsonl", "json", "csv", "parquet"]

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
UNREADABLE = (OSError, UnicodeError, pa.ArrowException)

_PARQUET_ROWS = 256


@dataclass(frozen=True)
class Shard:
    """A file and how to read it. The last three fields narrow it to a part."""

    path: str
    name: str
    size: int  # on disk; a part has its share
    form: Form
    encoding: str = "utf-8"
    columns: Columns = field(default_factory=Columns)
    framing: Framing | None = None
    span: range | None = None  # of bytes, or in Parquet of row groups
    first_line: int = 1
    rows: slice | None = None

    @property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(PurePath(self.name).suffix.lower())


class Reader:
    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        self._file: BinaryIO | None = None
        self._share = 0.0  # of a Parquet file's rows

    @property
    def bytes_read(self) -> int:
        if self._shard.form == "parquet":
            return int(self._share * self._shard.size)
        return min(self._file.tell(), self._shard.size) if self._file and not self._file.closed else 0

    def documents(self) -> Iterator[Document | BadRow]:
        make = self._shard.columns.document
        return (row if isinstance(row, BadRow) else make(row) for row in self.rows())

    def rows(self) -> Iterator[Row | BadRow]:
        part = self._shard.rows or slice(None)
        return islice(self._rows_until_damage(), part.start, part.stop)

    def _rows_until_damage(self) -> Iterator[Row | BadRow]:
        line = self._shard.first_line - 1
        try:
            with ExitStack() as opened:
                for row in self._rows(opened):
                    line = row.place.line
                    yield row
        except UNREADABLE as error:
            reason = f"The rest of the file can't be read ({summary(error)}). Check that it is whole and readable."
            yield BadRow(Place(self._shard.name, line + 1), reason)

    def _rows(self, opened: ExitStack) -> Iterator[Row | BadRow]:
        shard = self._shard
        if shard.form == "parquet":
            return self._parquet_rows(opened)
        text = self.text(opened)
        if shard.framing:
            return shard.framing.rows(text, shard.name)
        if shard.form == "json":
            return rows.json_items(text, shard.name)
        if shard.form == "text":
            return iter([Row(Place(shard.name, 1), text.read(MAX_DOCUMENT_CHARACTERS + 1))])
        return (rows.json_lines if shard.form == "jsonl" else rows.text_lines)(text, shard.name, shard.first_line)

    def text(self, opened: ExitStack) -> TextIO:
        shard, data = self._shard, self._bytes(opened)
        if shard.span:
            data.seek(shard.span.start)
            data = io.BytesIO(data.read(len(shard.span)))
        # A byte-order mark frames a table, but is part of a text file.
        is_framed = shard.form != "text" and shard.first_line == 1 and codecs.lookup(shard.encoding).name == "utf-8"
        encoding = "utf-8-sig" if is_framed else shard.encoding
        return opened.enter_context(io.TextIOWrapper(data, encoding, errors="surrogateescape", newline=""))

    def _bytes(self, opened: ExitStack) -> BinaryIO:
        file = self._file = opened.enter_context(open(self._shard.path, "rb"))  # noqa: PTH123, SIM115
        if not self._shard.compression:
            return file
        return opened.enter_context(io.BufferedReader(pa.input_stream(file, self._shard.compression)))

    def parquet(self, opened: ExitStack) -> Any:
        from pyarrow.parquet import ParquetFile

        file: BinaryIO = opened.enter_context(open(self._shard.path, "rb"))  # noqa: PTH123, SIM115
        # Parquet is read from its end. And name.parquet.gz is often plain Parquet, with its pages gzipped.
        if self._shard.compression and file.read(4) != b"PAR1":
            file = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(self._bytes(opened), file)
        return ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)

    def _parquet_rows(self, opened: ExitStack) -> Iterator[Row | BadRow]:
        shard, table = self._shard, self.parquet(opened)
        wanted = [name for name in table.schema_arrow.names if name in shard.columns.names or name.lower() == "tools"]
        line = shard.first_line
        for batch in table.iter_batches(
            _PARQUET_ROWS, shard.span and list(shard.span), wanted if shard.columns.text else None, use_threads=False
        ):
            self._share = (line + len(batch) - 1) / table.metadata.num_rows
            for value in _values(batch):
                yield Row(Place(shard.name, line), {key: _without_nulls(cell) for key, cell in value.items()})
                line += 1


def _values(batch: Any) -> list[dict[str, Any]]:
    try:
        return list(batch.to_pylist())
    except UnicodeDecodeError:  # Parquet doesn't check its strings
        if len(batch) == 1:
            return [dict.fromkeys(batch.schema.names, "\udcff")]
        return [value for row in range(len(batch)) for value in _values(batch.slice(row, 1))]


def _without_nulls(cell: Any) -> Any:
    """Parquet gives each message the keys of all the others, and a template would take them for its own."""
    if isinstance(cell, dict):
        return {key: _without_nulls(each) for key, each in cell.items() if each is not None or key == "content"}
    if isinstance(cell, list) and cell and isinstance(cell[0], dict):
        return [_without_nulls(each) for each in cell]
    return cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else cell
