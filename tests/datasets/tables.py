"""Rows, written in each format."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq

from inspector.datasets.reading import Reader

CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


def table(cells, **dialect):
    written = io.StringIO()
    csv.writer(written, **dialect).writerows([("id", "text"), *enumerate(cells)])
    return written.getvalue()


def parquet(objects, **options):
    written = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(objects), written, **options)
    return written.getvalue()


def json_lines(objects):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in objects)


def read(shards):
    return [row for shard in shards for row in Reader(shard).documents()]


def arrow(objects):
    written, rows = io.BytesIO(), pa.Table.from_pylist(objects)
    with pa.ipc.new_stream(written, rows.schema) as writer:
        writer.write_table(rows)
    return written.getvalue()


WRITERS = {"a.jsonl": json_lines, "a.json": json.dumps, "a.parquet": parquet, "a.arrow": arrow}
