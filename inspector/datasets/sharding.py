"""Cut a large file into shards that workers read by themselves. Each knows its first line."""

import codecs
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from inspector.datasets.reading import UNREADABLE, Reader, Shard
from inspector.model.limits import MAX_REREAD_SHARDS, MAX_ROW_CHARACTERS


def split(whole: Shard, size: int) -> list[Shard]:
    """Shards of about that many bytes, which together give exactly the rows of the whole."""
    if whole.size <= size or whole.form == "text":
        return [whole]
    return by_seeking(whole, size) or _by_rows(whole, size)


def by_seeking(whole: Shard, size: int) -> list[Shard] | None:
    """None for a file that can only be read from its start."""
    try:
        if whole.form == "parquet" and len(groups := list(_by_row_groups(whole, size))) > 1:
            return groups
        if whole.form in ("jsonl", "lines") and not whole.compression and codecs.lookup(whole.encoding).name == "utf-8":
            return list(_by_bytes(whole, size))
    except UNREADABLE:  # the scan meets the damage again, and reports it
        return [whole]
    return None


def _by_bytes(whole: Shard, size: int) -> Iterator[Shard]:
    start, line = 0, 1
    with Path(whole.path).open("rb") as file:
        while data := file.read(size):
            rest = file.readline(MAX_ROW_CHARACTERS)
            if len(rest) == MAX_ROW_CHARACTERS:
                raise OSError("no line end to cut at")
            data += rest
            yield replace(whole, size=len(data), span=range(start, start + len(data)), first_line=line)
            start += len(data)
            line += data.count(b"\n") + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)


def _by_row_groups(whole: Shard, size: int) -> Iterator[Shard]:
    with ExitStack() as opened:
        metadata = Reader(whole).parquet(opened).metadata
    first, line, rows = 0, 1, 0
    for group in range(metadata.num_row_groups):
        rows += metadata.row_group(group).num_rows
        share = whole.size * rows // max(metadata.num_rows, 1)
        if share >= size or group == metadata.num_row_groups - 1:
            yield replace(whole, size=share, span=range(first, group + 1), first_line=line)
            first, line, rows = group + 1, line + rows, 0


def _by_rows(whole: Shard, size: int) -> list[Shard]:
    """For a file with no way to seek. Each worker reads past the earlier rows, which is far quicker than tokenizing."""
    rows = sum(1 for _ in Reader(whole).rows())
    parts = min(whole.size // size + 1, MAX_REREAD_SHARDS)
    edges = [rows * part // parts for part in range(parts + 1)]
    return [replace(whole, size=whole.size // parts, rows=slice(*pair)) for pair in pairwise(edges)]
