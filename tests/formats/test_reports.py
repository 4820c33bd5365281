import base64
import csv
import html
import io
import json
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import inspector
from inspector.comparison.running import run_sides
from inspector.comparison.side import new_sides
from inspector.formats.export import export
from inspector.formats.json_report import read_case, read_report, write_json
from inspector.formats.link import LINK_FORMAT, read_link, write_link
from inspector.model.report import REPORT_FORMAT, View
from inspector.model.settings import Settings
from tests.helpers.support import DIVERGING, HOSTILE, PAIR, replayed, texts

FORMATS = Path(__file__).with_name("samples")


@pytest.fixture(scope="module")
def varied(gpt2, files):
    specs = [PAIR[0], "tokenizers:google-bert/bert-base-uncased", f"sentencepiece:{files}/spm,add_bos=true"]
    return new_sides([*specs, "ids:0 5 99999", "./absent"])


@pytest.fixture(scope="module")
def hostile():
    name = HOSTILE.replace("\0", "").replace('"', '""')
    return inspector.compare([f'{PAIR[0]},name="{name}"', "ids:1", HOSTILE], HOSTILE)


def packed(case):
    return "http://x/#v1." + base64.urlsafe_b64encode(zlib.compress(case)).decode()


def unpacked(link):
    return json.loads(zlib.decompress(base64.urlsafe_b64decode(link.partition("#v1.")[2] + "==")))


@given(text=texts, add=st.booleans())
def test_links_and_reports_hold_everything(varied, text, add):
    report, view = run_sides(varied, text, Settings(add)), View("paragraphs", "id", True, (1, 2), 3)
    from_link = read_link(write_link(report, view))
    assert from_link.view == view
    for case in (from_link, read_case(io.BytesIO(write_json(report).encode()))):
        assert (case.text, case.settings) == (report.text, report.settings)
        for seen, sent in zip(case.seen, report.sides, strict=True):
            assert (seen.spec, seen.ids, seen.decoded, seen.tokens) == (sent.spec, sent.ids, sent.decoded, sent.tokens)


def test_attributes_mirror_the_json(hostile):
    def check(value, saved):
        if isinstance(saved, dict):
            for key, each in saved.items():
                check(getattr(value, key), each)
        elif isinstance(saved, list):
            for pair in zip(value, saved, strict=True):
                check(*pair)
        else:
            assert value == saved

    check(hostile, json.loads(hostile.export("json")))


@pytest.mark.parametrize("version", range(1, LINK_FORMAT + 1))
def test_every_released_link_format_opens(version):
    case = read_link((FORMATS / f"link-{version}.txt").read_text())
    assert case.view == View("paragraphs", "id", True, (1, 2), 1)
    assert_is_the_sample(case)


@pytest.mark.parametrize("version", range(1, REPORT_FORMAT + 1))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_released_report_format_opens(version, encoding):
    saved = (FORMATS / f"report-{version}.json").read_text("utf-8")
    assert_is_the_sample(read_case(io.BytesIO(saved.encode(encoding))))


def assert_is_the_sample(case):
    assert (case.text, case.settings) == (":\n\n1\r\0é", Settings(add_special=True))
    assert case.specs == [*PAIR, "tokenizers:./gone.json", "ids:0 26 99999"]
    assert case.seen[1].ids == [26, 199, 199, 17, 202, 189, 128, 103]
    assert [(each.bytes, each.span, each.reported) for each in case.seen[2].tokens[-2:]] == [
        ("c3", [6, 7], [6, 7]),
        ("a9", [7, 8], [6, 7]),
    ]
    assert [(each.kind, each.fault) for each in case.seen[3].tokens[::2]] == [
        ("inserted", None),
        ("unknown", "not-in-vocabulary"),
    ]
    report = replayed(case)[1]
    assert [each.recorded for each in report.sides] == [False, False, True, False]
    assert report.replay.message.startswith("The sides that ran here give what the sender saw.")


def test_a_hand_written_link():
    case = read_link("http://x/?t=a&t=b,legacy=true&text=+a%0D%0A%00&add_special=true")
    assert (case.specs, case.text, case.settings) == (["a", "b,legacy=true"], " a\r\n\0", Settings(add_special=True))
    assert read_link("http://x/") is None


def test_the_reader_is_told_when_it_no_longer_reproduces():
    saved = unpacked(inspector.compare(PAIR, DIVERGING).link())
    saved["sides"][1] |= {"spec": PAIR[0], "version": "0.1"}
    case = read_link(packed(json.dumps(saved).encode()))
    replay = replayed(case)[1].replay
    assert replay.reproduced is False
    assert "the result of B" in replay.message and "had 0.1" in replay.message
    assert run_sides(new_sides(case.specs), "another text", case.settings, case).replay is None


@pytest.mark.parametrize(
    ("link", "message"),
    [
        (lambda good: good[:-20], "cut short"),
        (lambda good: good[:40] + "!é" + good[44:], "damaged"),
        (lambda good: good.replace("#v1.", "#v9."), "later release"),
        (lambda good: good + "A" * 2_000_000, "over 2,000,000"),
        (lambda _: packed(b" " * (65 << 20)), "over 64 MB"),
        (lambda _: packed(b"[" * 100_000), "damaged"),
        (lambda _: packed(b'{"text": "\\ud800", "settings": {}, "sides": []}'), "damaged"),
        (lambda _: "http://x/?t=a&text=%FF", "UTF-8"),
        (lambda _: "http://x/?t=a&add_special=perhaps", "add_special"),
    ],
)
def test_a_bad_link_gets_one_message(link, message):
    with pytest.raises(inspector.InspectorError, match=message):
        read_link(link(inspector.compare(PAIR, DIVERGING).link()))


@given(st.data())
def test_a_tampered_link_is_refused_or_works(data):
    saved = unpacked((FORMATS / "link-1.txt").read_text().strip())
    seen = saved["sides"][2]["seen"]
    column = seen[data.draw(st.sampled_from(["ids", "kinds", "gaps", "stretches", "faults", "slips"]))]
    column[data.draw(st.integers(0, 7))] = data.draw(st.integers(-9, 9) | st.integers())
    try:
        case = read_link(packed(json.dumps(saved).encode()))
    except inspector.InspectorError as error:
        assert "damaged" in str(error)
    else:
        report = replayed(case)[1]
        assert json.loads(write_json(report))["sides"][2]["recorded"]


def test_text_stays_text_in_a_terminal(hostile):
    for form in ("text", "json", "markdown", "csv"):
        assert {"\x1b", "\0", "\r", "\u202e"}.isdisjoint(hostile.export(form))


def test_text_stays_text_in_markdown(hostile):
    blocks = MarkdownIt().parse(hostile.export("markdown"))
    fences = [block.content for block in blocks if block.type == "fence"]
    prose = [block.content for block in blocks if block.type in ("inline", "html_block")]
    assert json.loads(fences[0]) == HOSTILE
    assert not any("img" in each for each in prose[:-1])
    assert read_link(prose[-1].partition("(<")[2].partition(">)")[0]).text == HOSTILE


def test_text_stays_text_in_a_spreadsheet(hostile):
    rows = list(csv.DictReader(io.StringIO(hostile.export("csv"))))
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row.values())
    assert json.loads(rows[0]["text"]).startswith("=1+1")
    assert (rows[-1]["side"], bool(rows[-1]["error"])) == ("C", True)


def test_csv_has_a_row_for_each_side_of_a_divergence():
    rows = csv.DictReader(io.StringIO(inspector.compare(PAIR, DIVERGING).export("csv")))
    assert [(row["start byte"], row["text"], row["side"], row["ids"]) for row in rows] == [
        ("6", '"\\n\\n"', "A", "[306]"),
        ("6", '"\\n\\n"', "B", "[199, 199]"),
    ]


def test_a_notebook_gets_the_html_report_in_a_frame(hostile):
    assert html.unescape(hostile._repr_html_().split('"')[-2]) == hostile.export("html")


def test_a_long_report_stays_short_enough_to_paste():
    report = inspector.compare(PAIR, " ".join(f"the flour {number}\n\n1" for number in range(5_000)))
    assert len(report.export("markdown")) < 65_536
    assert "4,997 more" in report.export("text")
    assert "4,980 more" in report.export("text", verbose=True)


@pytest.mark.parametrize(
    ("name", "kind", "codes"),
    [
        ("audit-report", "audit", ["pre-tokenization"]),
        ("baseline", "audit", []),
        ("bisect-report", "bisect", []),
        ("chat-report", "chat", None),
        ("fix-report", "fix", []),
        ("labels-report", "scan", ["loss-mask"]),
        ("scan-report", "scan", ["pre-tokenization"]),
    ],
)
def test_every_kind_of_report_1_opens_whole(name, kind, codes):
    saved = json.loads((path := FORMATS / f"{name}-1.json").read_text())
    with path.open("rb") as file:
        report = read_report(file)
    assert (report.kind, report.passed) == (kind, False)  # it does not say what it checked
    assert codes in (None, [each.code for each in report.findings])
    again = json.loads(write_json(report))
    assert all(again[key] == saved[key] for key in saved.keys() - {"format", "sides", "findings", "settings", "chat"})
    for old, new in zip(saved["findings"], again["findings"], strict=True):
        assert old.items() <= new.items()
    assert all(export(report, form, verbose=True) for form in ("text", "markdown", "html", "csv"))


def test_a_saved_count_opens_whole():
    saved = json.loads((path := FORMATS / "count-report-2.json").read_text("utf-8"))
    with path.open("rb") as file:
        report = read_report(file)
    assert (report.kind, report.passed, report.lossy_sides) == ("count", True, [1])
    assert [(each.group, each.lost_bytes) for each in report.body.counts[1::2]] == [("en", 0), ("th", 21)]
    again = json.loads(write_json(report))
    assert all(again[key] == saved[key] for key in saved.keys() - {"format", "sides", "findings", "settings"})
    assert all("not ranked" in export(report, form) for form in ("text", "markdown", "html", "csv"))


def test_a_templates_error_in_link_1_gets_its_own_code():
    case = read_link((FORMATS / "template-error-link-1.txt").read_text())
    assert [each.code for each in case.findings] == ["template-error"]
