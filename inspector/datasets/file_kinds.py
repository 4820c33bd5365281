"""What a data file is, by its name and its first bytes: its format, and its compression."""

import re
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from inspector.datasets.reading import Form
from inspector.model.errors import InspectorError
from inspector.sources.file_types import refuse_lfs_pointer

_FORMS: dict[str, Form] = {
    **dict.fromkeys(["jsonl", "ndjson", "jsonlines"], "jsonl"),
    "json": "json",
    **dict.fromkeys(["csv", "tsv"], "csv"),
    **dict.fromkeys(["parquet", "pq"], "parquet"),
    **dict.fromkeys(["arrow", "feather"], "arrow"),
}
_UNREAD = "xlsx xls ods zip tar tgz 7z npy npz pkl h5 orc avro"
_COMPRESSIONS = {"gz": "gzip", "gzip": "gzip", "bz2": "bz2", "zst": "zstd", "zstd": "zstd", "xz": "xz", "br": "brotli"}

# As in -00000-of-00002, .1, .part3, " (2)", and the .aa that `split` gives.
_COUNTER = r"[-_. ]*(?:of|part|shard|chunk|split|rank)?[-_.(]?[0-9]++\)?|[-_.](?:part[-_.]?[a-z]|a)[a-z]"
_ENDING = re.compile(
    rf"(?:\.(?P<format>{'|'.join([*_FORMS, *_UNREAD.split()])})(?:{_COUNTER})*+)?"
    rf"(?:\.(?P<compression>{'|'.join(_COMPRESSIONS)})(?:{_COUNTER})*+)?\Z"
)

_FORM_MAGIC: dict[Form, bytes] = {"parquet": rb"PAR1\x15", "arrow": rb"ARROW1\0\0"}
_COMPRESSION_MAGIC = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9]1AY&SY",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "xz": rb"\xfd7zXZ\0",
    "lz4": rb"\x04\x22\x4d\x18",
}
_ARCHIVE_MAGIC = {"zip": rb"PK\x03\x04", "7z": rb"7z\xbc\xaf", "rar": rb"Rar!\x1a", "compress": rb"\x1f\x9d"}
_TABLE_NAMES = "A table's name ends in .jsonl, .json, .csv, .tsv, .parquet or .arrow."


class FileKind(NamedTuple):
    form: Form
    compression: str | None


def file_kind(name: str, path: str, *, in_folder: bool) -> FileKind:
    """The bytes overrule the name. In a folder, a zip file by another name may be any document, such as a .docx."""
    head, base = b"", PurePath(name).name.lower()
    with suppress(OSError), Path(path).open("rb") as file:  # the scan meets the fault again, and reports it
        head = file.read(64)
    refuse_lfs_pointer(name, head)
    ending = _ENDING.search(base)
    assert ending  # it may be empty
    if ending["format"] and ending["format"] not in _FORMS:
        raise no_columns(name)
    for form, magic in _FORM_MAGIC.items():
        if re.match(magic, head):  # a name.parquet.gz is often plain Parquet with gzipped pages
            return FileKind(form, None)
    if (archive := _matching(_ARCHIVE_MAGIC, head)) and (ending["format"] or not in_folder):
        raise InspectorError(f"{name} is packed with {archive}. Unpack it, and scan what it holds.")
    compression = _matching(_COMPRESSION_MAGIC, head) or _COMPRESSIONS.get(ending["compression"])
    is_renamed_jsonl = re.search(r"\.(jsonl|ndjson)", base) and (compression or head.startswith(b"{"))  # .jsonl.bak
    return FileKind(_FORMS.get(ending["format"], "jsonl" if is_renamed_jsonl else "text"), compression)


def _matching(magic: dict[str, bytes], head: bytes) -> str | None:
    return next((name for name, pattern in magic.items() if re.match(pattern, head)), None)


def no_columns(name: str) -> InspectorError:
    return InspectorError(f"{name} has no columns to read. {_TABLE_NAMES}")
