"""Files are found behind links, and read as what they are."""

import bz2
import gzip
import io
import lzma
import zipfile

import pyarrow as pa
import pytest

from inspector import InspectorError
from inspector.datasets.files import Corpus, survey
from tests.datasets.tables import json_lines, parquet, read, table

OBJECTS = [{"text": "a"}, {"text": "b"}]
LINES = json_lines(OBJECTS).encode()
ZSTD = pa.compress(LINES, "zstd", asbytes=True)
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"

FILES = {
    **dict.fromkeys(["a.jsonl-00000-of-00002", "a.jsonl.00", "a.jsonl.1", "A.JSONL.PART3", "a.jsonl.aa"], LINES),
    **dict.fromkeys(["a.jsonl00", "a.json_1", "a.jsonl (2)", "a.jsonl.bak", "a.csv.jsonl"], LINES),
    **dict.fromkeys(["a.json.gz-0001", "a.jsonl-001.gz", "a.jsonl.gzip", "unsaid.jsonl"], gzip.compress(LINES)),
    **dict.fromkeys(["a.jsonl.zstd", "misnamed.jsonl.gz"], ZSTD),
    **dict.fromkeys(["a.parquet-00001", "000000_0", "parquet.csv"], parquet(OBJECTS)),
    "a.csv-00001-of-00009": table("ab"),
    "bz2.jsonl": bz2.compress(LINES),
    "xz.json": lzma.compress(LINES),
    "a.jsonl.lz4": pa.compress(LINES, "lz4", asbytes=True),
    "a.jsonl.br": pa.compress(LINES, "brotli", asbytes=True),
}


@pytest.mark.parametrize("name", FILES)
def test_a_table_is_read_as_rows_whatever_follows_its_name(shards, name):
    assert [each.text for each in read(shards(name, FILES[name]))] == ["a", "b"]


@pytest.mark.parametrize("name", ["a.jsonl.md5", "a.csv.py", "notes.1", "json", "a.jsonnet"])
def test_another_file_stays_one_document(shards, name):
    assert [each.text for each in read(shards(name, "a,b\nc,d\n"))] == ["a,b\nc,d\n"]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl.gz", "a.parquet", "a.txt"])
def test_a_git_lfs_pointer_is_refused(shards, name):
    with pytest.raises(InspectorError, match="git lfs pull"):
        shards(name, POINTER)


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_an_archive_is_named_as_one(shards, name):
    with zipfile.ZipFile(written := io.BytesIO(), "w") as archive:
        archive.writestr("a.jsonl", LINES)
    with pytest.raises(InspectorError, match="packed with zip"):
        shards(name, written.getvalue())


def test_links_are_followed_once_and_a_broken_one_is_refused(tmp_path):
    for name in ("data/a.txt", "elsewhere/b.txt", "outside.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    links = {"data/b": "elsewhere", "data/c": "elsewhere", "data/d.txt": "elsewhere/b.txt", "data/up": "."}
    for link, target in (links | {"elsewhere/back": "data"}).items():
        (tmp_path / link).symlink_to(tmp_path / target)
    corpus = Corpus({"data": str(tmp_path / "data")})
    assert [shard.name for shard in survey(corpus)] == ["data/a.txt", "data/b/b.txt"]
    (tmp_path / "data/more").symlink_to(tmp_path / "unmounted")
    with pytest.raises(InspectorError, match=r"more is a link to .*unmounted, which can't be found"):
        list(survey(corpus))
