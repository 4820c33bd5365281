"""Read a file, or a shard of one, as a stream of documents."""

import codecs
import io
import lzma
import mimetypes
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, BinaryIO, Literal, TextIO, cast

import pyarrow as pa

from inspector.datasets import rows
from inspector.datasets.arrow_values import plain_rows
from inspector.datasets.columns import Columns
from inspector.datasets.documents import BadRow, Document, Row
from inspector.datasets.framing import Framing
from inspector.model.errors import summary
from inspector.model.limits import MAX_DOCUMENT_CHARACTERS
from inspector.model.scan import Place

Form = Literal["text", "lines", "jsonl", "json", "wrapped json", "csv", "parquet", "arrow", "memory"]

UNREADABLE = (OSError, UnicodeError, EOFError, lzma.LZMAError, pa.ArrowException)

_TABLE_ROWS = 256


@dataclass(frozen=True)
class Shard:
    """A file and how to read it. `span`, `first_line` and `rows` narrow it to a part."""

    path: str
    name: str
    size: int  # on disk; a part has its share
    form: Form
    compression: str | None = None
    encoding: str = "utf-8"
    columns: Columns = field(default_factory=Columns)
    framing: Framing | None = None
    span: range | None = None  # of bytes, or in Parquet of row groups
    first_line: int = 1
    rows: slice | None = None
    in_memory: Iterable[Row] = ()  # the rows themselves, if there is no file; they can be read only once

    @property
    def holds_data(self) -> bool:
        """False for an empty file, and for one that is a single document or a picture, as a folder may hold."""
        kind = (mimetypes.guess_type(self.name)[0] or "").partition("/")[0]
        is_one_document = self.form in ("text", "lines") and kind in ("text", "image", "audio", "video", "font")
        return self.size > 0 and not is_one_document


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
        part, columns, found = self._shard.rows or slice(None), self._shard.columns, self._rows_until_damage()
        return islice(columns.one_for_each_document(found) if columns.spreads else found, part.start, part.stop)

    def _rows_until_damage(self) -> Iterator[Row | BadRow]:
        line = self._shard.first_line - 1
        try:
            with ExitStack() as opened:
                for row in self._rows(opened):
                    line = row.place.line
                    yield row
        except UNREADABLE as error:
            reason = f"The rest of the file can't be read ({summary(error)}). Check that it is whole and readable."
            yield BadRow(Place(self._shard.name, line + 1), reason, ends_file=True)

    def _rows(self, opened: ExitStack) -> Iterator[Row | BadRow]:
        shard = self._shard
        if shard.form == "memory":
            return iter(shard.in_memory)
        if shard.form == "parquet":
            return self._table_rows(self._parquet_batches(opened))
        if shard.form == "arrow":
            return self._table_rows(self._arrow_batches(opened))
        text = self.text(opened)
        if shard.framing:
            return shard.framing.rows(text, shard.name)
        if shard.form in ("json", "wrapped json"):
            return rows.json_items(text, shard.name, wrapped=shard.form == "wrapped json")
        if shard.form == "text":
            return iter([Row(Place(shard.name, 1), text.read(MAX_DOCUMENT_CHARACTERS + 1))])
        return (rows.json_lines if shard.form == "jsonl" else rows.text_lines)(text, shard.name, shard.first_line)

    def text(self, opened: ExitStack) -> TextIO:
        shard, data = self._shard, self._bytes(opened)
        if shard.span:
            data.seek(shard.span.start)
            data = io.BytesIO(data.read(len(shard.span)))
        # A table's byte-order mark is dropped, but a text file's is part of the text.
        is_framed = shard.form != "text" and shard.first_line == 1 and codecs.lookup(shard.encoding).name == "utf-8"
        encoding = "utf-8-sig" if is_framed else shard.encoding
        return opened.enter_context(io.TextIOWrapper(data, encoding, errors="surrogateescape", newline=""))

    def _bytes(self, opened: ExitStack) -> BinaryIO:
        file = self._file = opened.enter_context(open(self._shard.path, "rb"))  # noqa: PTH123, SIM115
        if not self._shard.compression:
            return file
        if self._shard.compression == "xz":  # pyarrow lacks this one
            return cast(BinaryIO, opened.enter_context(lzma.open(file)))
        return opened.enter_context(io.BufferedReader(pa.input_stream(file, self._shard.compression)))

    def parquet(self, opened: ExitStack) -> Any:
        from pyarrow.parquet import ParquetFile

        file: BinaryIO = opened.enter_context(open(self._shard.path, "rb"))  # noqa: PTH123, SIM115
        if self._shard.compression:  # Parquet is read from its end
            file = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(self._bytes(opened), file)
        return ParquetFile(file, buffer_size=1 << 20, pre_buffer=False, arrow_extensions_enabled=True)

    def _parquet_batches(self, opened: ExitStack) -> Iterator[Any]:
        shard, table, rows_read = self._shard, self.parquet(opened), self._shard.first_line - 1
        groups = shard.span and list(shard.span)
        for batch in table.iter_batches(_TABLE_ROWS, groups, self._wanted(table.schema_arrow), use_threads=False):
            rows_read += len(batch)
            self._share = rows_read / table.metadata.num_rows
            yield batch

    def _arrow_batches(self, opened: ExitStack) -> Iterator[Any]:
        """The datasets library saves Arrow's stream format. Feather is the same stream after a magic number."""
        data = cast(io.BufferedReader, self._bytes(opened))
        if data.peek(6).startswith(b"ARROW1"):
            while data.peek(8)[:4] not in (b"\xff\xff\xff\xff", b""):  # the magic number is padded
                data.read(8)
        for batch in pa.ipc.open_stream(data):
            wanted = batch.select(self._wanted(batch.schema))
            yield from (wanted.slice(start, _TABLE_ROWS) for start in range(0, len(batch), _TABLE_ROWS))

    def _wanted(self, schema: Any) -> list[str]:
        """The columns to read. Until some are chosen, that is all but dates and times, which are never text."""
        columns = self._shard.columns
        if columns.text or columns.training:
            return [name for name in schema.names if columns.needs(name)]
        wanted = [each.name for each in schema if not pa.types.is_temporal(each.type) or columns.needs(each.name)]
        return wanted or list(schema.names)

    def _table_rows(self, batches: Iterator[Any]) -> Iterator[Row | BadRow]:
        values = (value for batch in batches for value in plain_rows(batch))
        return (
            Row(Place(self._shard.name, line), value, True) for line, value in enumerate(values, self._shard.first_line)
        )
