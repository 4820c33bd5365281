"""Green means checked: whatever was skipped or cut short shows in the verdict, the exports and the exit status."""

import gzip
import json
import lzma

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import inspector
from inspector.comparison.side import new_sides
from inspector.formats.export import export
from inspector.runtime.jobs import Progress
from inspector.workflows.audit import AuditRequest, audit
from tests.helpers.support import DIVERGING, PAIR, flags, run

ROWS = [{"text": "the flour"}] * 3 + [{"text": DIVERGING}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS).encode()


def arrow_stream(rows):
    table, sink = pa.Table.from_pylist(rows), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def folder_of(tmp_path, files):
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    return tmp_path


@pytest.mark.parametrize(
    "files",
    [
        {"data-00000-of-00001.arrow": arrow_stream(ROWS), "dataset_info.json": b"{}", "state.json": b"{}"},
        {"a.jsonl.xz": lzma.compress(LINES)},
        {"a.json": json.dumps({"name": "my set", "data": ROWS}).encode()},
        {"a.tsv": f'id\ttext\n1\t"the flour\n2\tsalt\n3\toil"\n4\t"{DIVERGING}"\n'.encode()},
        {"a.csv": f'text\nflour\nsalt\ncontent\n"{DIVERGING}"\n'.encode()},
        {"no header.csv": f'the flour\nthe salt\nthe oil\n"{DIVERGING}"\n'.encode()},
    ],
    ids=lambda files: next(iter(files)),
)
def test_every_row_is_read(tmp_path, files):
    report = inspector.scan(PAIR, folder_of(tmp_path, files), jobs=1)
    assert (report.documents, report.mismatched, report.bad_rows) == (4, 1, 0)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("cut.jsonl.gz", gzip.compress(b"".join(b'{"text": "row %d"}\n' % row for row in range(9_000)))[:-2_000]),
        ("cut.json", json.dumps(ROWS[:3]).encode()[:-9]),
        ("other.jsonl.lz4", b"\x04\x22\x4d\x18\xff\xfe"),
        ("bad.parquet", b"PAR1"),
        ("empty.jsonl", b'{"text": ""}\n' * 3),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_data_file_that_is_not_read_in_full_exits_with_2(tmp_path, name, data):
    folder_of(tmp_path, {"good.txt": b"the flour", name: data})
    status, output, errors = run("scan", *flags(PAIR[0], PAIR[0]), str(tmp_path), "--format", "json")
    assert (status, json.loads(output)["partial"], name in errors) == (2, True, True)


def test_bad_rows_are_counted_in_the_verdict_and_fail_a_strict_scan(tmp_path):
    folder_of(tmp_path, {"a.jsonl": LINES + b"{oops\n", "b.png": b"\x89PNG\xff", "empty.py": b""})
    report = inspector.scan([PAIR[0]] * 2, tmp_path)
    assert (report.exit_status, report.tone, "2 of 7 rows could not be read" in report.verdict) == (
        2,
        "unfinished",
        True,
    )
    status, output, _ = run("scan", *flags(PAIR[0], PAIR[0]), str(tmp_path), "--no-strict")
    assert (status, "2 of 7 rows could not be read" in output.splitlines()[0]) == (0, True)


def test_messages_held_as_json_in_parquet_are_decoded(tmp_path):
    messages = json.dumps([{"role": "user", "content": "Hi"}])
    pq.write_table(pa.table({"text": pa.array(['"the flour"'], pa.json_())}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"messages": [messages]}), tmp_path / "b.parquet")
    assert inspector.scan(PAIR, tmp_path / "a.parquet").text == "the flour"
    with pytest.raises(inspector.InspectorError, match="no side renders them"):
        inspector.scan(PAIR, tmp_path / "b.parquet")


def test_a_scan_passes_with_an_ignored_cause_only_if_no_document_has_another(tmp_path):
    rows = [f"{number} {DIVERGING}" for number in range(200)]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    sides = [PAIR[0], f"{PAIR[1]},parse_special=false"]
    assert inspector.scan(sides, tmp_path, ignore="pre-tokenization").passed
    (tmp_path / "a.json").write_text(json.dumps([*rows, f"{DIVERGING} the<|endoftext|>"]))
    assert not inspector.scan(sides, tmp_path, ignore="pre-tokenization").passed


def test_an_audit_that_ran_out_of_time_says_so_in_every_export():
    report = inspector.audit([PAIR[0]] * 2, seconds=0.001)
    assert (report.exit_status, report.tone) == (2, "unfinished")
    assert inspector.audit([PAIR[0]] * 2, seconds=0.001, strict=False).passed
    assert all("Unfinished" in report.export(form) for form in ("text", "json", "markdown", "html", "csv"))


def test_an_audit_that_is_stopped_while_a_side_loads_is_partial(code):
    progress = Progress()
    progress.stop.set()
    report = audit(AuditRequest(new_sides([PAIR[0], code("import time; time.sleep(3); tokenizer = len")])), progress)
    assert (report.body.partial, report.passed) == (True, False)
    assert "stopped early" in export(report, "csv")


@pytest.mark.slow
def test_a_worker_that_is_killed_from_outside_does_not_make_copies_differ(code, files, tmp_path):
    spec = code(f"""
import itertools, os, pathlib, tokenizers
real, calls = tokenizers.Tokenizer.from_file({str(files / "tokenizer.json")!r}), itertools.count()
once = pathlib.Path({str(tmp_path / "killed")!r})
def tokenizer(text):
    if next(calls) == 50 and not once.exists():
        once.touch()
        os.kill(os.getpid(), 9)
    return real.encode(text).ids
""")
    assert inspector.audit([PAIR[1], spec]).passed
    assert (tmp_path / "killed").exists()
