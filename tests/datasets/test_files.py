"""Reading a corpus: every form gives the same documents, exactly, and a bad row is located."""

import csv
import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector import InspectorError
from inspector.datasets import rows
from inspector.datasets.documents import BadRow
from inspector.datasets.files import Corpus, survey
from inspector.datasets.sharding import split
from tests.datasets.tables import CHAT, json_lines, parquet, read, table
from tests.helpers.support import texts

TEXTS = ["007", "NA", "1e5", "2020-01-01", ' a, "b"; c\t ', "one\r\ntwo\rthree\n", "\ufeffé\u2028\0", "null"]


def forms(cells):
    objects = [{"id": number, "text": text} for number, text in enumerate(cells)]
    return {
        "a.jsonl": json_lines(objects),
        "lines.json": json_lines(objects),
        "windows.JSONL": "\ufeff\r\n" + json_lines(objects).replace("\n", "\r\n\r\n"),
        "strings.jsonl": json_lines(cells),
        "a.json": json.dumps(objects),
        "indented.json": json.dumps(objects, indent=2),
        "a.csv": table(cells),
        "a.tsv": table(cells, delimiter="\t"),
        "excel.csv": "\ufeffsep=;\r\n" + table(cells, delimiter=";").replace("id;text\r\n", "ID; Text\r\n;\r\n\r\n", 1),
        "titled.csv": "Export of May,\n\n" + table(cells),
        "a.jsonl.gz": gzip.compress(json_lines(objects).encode()),
        "a.csv.gz": gzip.compress(table(cells).encode()),
        "a.parquet": parquet(objects, row_group_size=2),
        "a.parquet.gz": gzip.compress(parquet(objects)),
        "pages.parquet.gz": parquet(objects, compression="gzip"),
    }


def outline(shards):
    """Each row's line, and its text or None."""
    return [(row.place.line, None if isinstance(row, BadRow) else row.text) for row in read(shards)]


@pytest.mark.parametrize(("name", "content"), forms(TEXTS).items(), ids=forms(TEXTS))
def test_every_form_gives_the_exact_texts(shards, name, content):
    assert [row.text for row in read(shards(name, content))] == TEXTS


@settings(max_examples=25)
@given(st.lists(texts, min_size=1, max_size=8), st.integers(1, 200))
def test_shards_of_any_size_give_the_rows_of_the_whole(shards, cells, size):
    for name, content in forms(cells).items():
        [whole] = shards(name, content)
        assert [row.text for row in read([whole])] == cells, name
        assert read(split(whole, size)) == read([whole]), name


def test_a_text_file_is_exact_or_read_by_line(shards):
    text = "\ufeff one \r\n\r\ntwo\r"
    assert outline(shards("a.txt", text)) == outline(shards("a.txt.gz", gzip.compress(text.encode()))) == [(1, text)]
    assert outline(shards("a.txt", text, lines=True)) == [(1, " one "), (3, "two")]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.jsonl",
            b'{"text": "a"\n\n{"text": "b"}\n{"text": 7}\n{"text": null}\n{}\n'
            b'{"text": "\xff"}\n{"text": "\\ud800"}\n{"Text": "c"}',
            [(1, None), (3, "b"), (4, None), (5, None), (6, None), (7, None), (8, None), (9, "c")],
        ),
        (
            "a.csv",
            b'id,text\n1,"a\nb"\n2\n3,c,d\n4,"e" f\n5,\xff\n6,"open\n7,g\n',
            [(2, "a\nb"), (4, None), (5, None), (6, None), (7, None), (8, None), (9, "g")],
        ),
        ("a.tsv", 'id\ttext\n1\t"Hi" she said\n2\t"open\n3\tx\n', [(2, '"Hi" she said'), (3, '"open'), (4, "x")]),
        ("a.csv", 'text\nwith, comma\n"a",b\n  \n', [(2, "with, comma"), (3, None), (4, "  ")]),
        ("a.json", '[\n{"text": "a"},\n5,\n{"text": oops},\n{"text": "b"}]', [(2, "a"), (3, None), (4, None)]),
        ("a.json", '[\n{"text": "a"},\n', [(2, "a"), (3, None)]),
        ("a.parquet", parquet([{"text": "a"}, {"text": None}, {"text": "b"}]), [(1, "a"), (2, None), (3, "b")]),
        ("a.parquet", b"PAR1 cut short", [(1, None)]),
        (
            "a.jsonl",
            '[{"role": "user", "content": ' + "[" * 600 + "]" * 600 + "}]\n" + "[" * 9_000,
            [(1, None), (2, None)],
        ),
        ("a.txt", b"caf\xe9", [(1, None)]),
    ],
)
def test_a_bad_row_is_located_and_costs_only_itself(shards, name, content, expected):
    assert outline(shards(name, content)) == expected


def test_a_cut_archive_keeps_the_rows_before_the_damage(shards):
    data = gzip.compress(json_lines({"text": f"row {number}"} for number in range(50_000)).encode())
    *good, last = read(shards("cut.jsonl.gz", data[: len(data) // 2]))
    assert len(good) > 10_000
    assert [row.text for row in good] == [f"row {number}" for number in range(len(good))]
    assert (last.place.line, "rest of the file" in last.reason) == (len(good) + 1, True)


def test_json_items_are_whole_across_blocks():
    items = [{"text": "é🦊\\" * (number % 97), "more": [True, -1.5e10, None]} for number in range(3_000)]
    found = list(rows.json_items(io.StringIO(json.dumps(items, indent=1)), "a"))
    assert [row.value for row in found] == items
    assert found[-1].place == ("a", 2 + 8 * 2_999, 3_000)


def test_a_row_past_the_limit_is_skipped_whole(shards, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROW_CHARACTERS", 50)
    assert outline(shards("a.jsonl", json_lines(["a", "x" * 200, "b"]))) == [(1, "a"), (2, None), (3, "b")]
    assert outline(shards("a.csv", table(["a", "x" * 200, "b"]))) == [(2, "a"), (3, None), (4, "b")]
    assert outline(shards("a.csv", f'id,text\n1,"open\n2,{"x" * 200}\n3,b\n')) == [(2, None), (3, None), (4, "b")]


@given(st.lists(st.text('a",', max_size=5).map("{}\n".format), max_size=8))
def test_after_a_bad_record_the_next_line_is_read_afresh(lines):
    expected, start = [], 0
    while start < len(lines):
        reader = csv.reader(lines[start:], strict=True)
        try:
            cells, length = next(reader), reader.line_num
        except csv.Error:
            cells, length = None, 1
        expected += [(start + 1, cells)] * (cells is None or any(cells))
        start += length
    found = rows.records(io.StringIO("".join(lines)), ",")
    assert [(line, None if isinstance(cells, str) else cells) for line, cells in found] == expected


def test_rows_that_each_leave_a_quote_open_are_not_read_over_and_over(shards):
    """A file gets like this when its lines are stripped of their outer quotes."""
    found = outline(shards("a.csv", "id,text\n0,a\n" + '1","a\n' * 100_000 + "2,b\n"))
    assert found == [(2, "a"), *((line, None) for line in range(3, 100_003)), (100_003, "b")]


@pytest.mark.parametrize(
    ("row", "wanted", "chosen"),
    [
        ({"url": "u", "Text": "t"}, None, ("Text",)),
        ({"id": "17", "sentence": "s", "score": 0.5}, None, ("sentence",)),
        ({"prompt": "p", "prompt_id": "a1", "messages": CHAT}, None, ("messages",)),
        ({"prompt": "p", "completion": "c", "source": "s"}, None, ("prompt", "completion")),
        ({"question": "q", "answer": "a"}, "ANSWER", ("answer",)),
        ({"question": "q", "answer": "a"}, "question,answer", ("question", "answer")),
    ],
)
def test_the_column_is_chosen_where_it_is_plain(shards, row, wanted, chosen):
    assert shards("a.jsonl", json_lines([row]), column=wanted)[0].columns.text == chosen


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "id,question,answer\n1,Why,So\n", {}, '--column: "question", "answer"'),
        ("a.jsonl", json_lines([{"text": "t", "messages": CHAT}]), {}, '--column: "text", "messages"'),
        ("a.csv", "id,text\n1,a\n", {"column": "txet"}, "Did you mean text"),
        ("a.csv", "id,text\n1,a\n", {"ids_column": "input_ids"}, "--ids-column one of"),
        ("a.csv", "1,Hello there.\n2,Again.\n", {}, "no header"),
        ("a.csv", "text,text\na,b\n", {}, "two columns"),
        ("a.csv", "id,text\n1,a\n".encode("utf-16"), {}, "--encoding"),
        ("a.csv", "id,text\n1,a\n", {"encoding": "nonesuch"}, "no encoding"),
        ("a.xlsx", b"PK", {}, "name ends in"),
    ],
)
def test_what_is_not_plain_is_refused_with_the_remedy(shards, name, content, options, message):
    with pytest.raises(InspectorError, match=message):
        shards(name, content, **options)


def test_chats_and_ids_read_alike_from_every_form(shards):
    tools = [{"type": "function", "function": {"name": "f"}}]
    row = {"messages": [CHAT[0] | {"name": "Ann"}, CHAT[1]], "tools": tools, "ids": [1, 2]}
    written = io.StringIO()
    csv.writer(written).writerows([row, map(json.dumps, row.values())])
    for name, content in {
        "a.jsonl": json_lines([row]),
        "a.parquet": parquet([row]),
        "a.csv": written.getvalue(),
    }.items():
        [document] = read(shards(name, content, ids_column="ids"))
        assert (document.chat.messages, document.chat.tools, document.ids_spec) == (
            row["messages"],
            tools,
            "ids:[1, 2]",
        )


def test_a_folder_gives_each_visible_file_once_in_order(tmp_path):
    for name, content in {"b/x.txt": "x", "a.jsonl": '"y"', ".git/z": "z", "c.json": '{"a": "b", "c": "d"}'}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    found = read(survey(Corpus({"data": str(tmp_path), "again.jsonl": str(tmp_path / "a.jsonl")})))
    assert [(row.place.file, row.text) for row in found] == [
        ("data/a.jsonl", "y"),
        ("data/b/x.txt", "x"),
        ("data/c.json", '{"a": "b", "c": "d"}'),
    ]
