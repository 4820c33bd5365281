"""Input that claims, or unpacks to, far more than it holds is refused in bounded memory."""

import base64
import io
import json
import os
import shutil
import struct
import tracemalloc
import zlib

import pytest

import inspector
from inspector.comparison.running import run_sides
from inspector.comparison.side import new_sides
from inspector.engines.rank_tables import read_rank_file, read_tekken
from inspector.engines.registry import load, read_spec
from inspector.engines.resolving import resolve
from inspector.formats.json_report import read_baseline, read_report
from inspector.formats.link import read_link
from inspector.model import pasted_ids
from inspector.model.limits import MAX_UNPACKED_BASELINE_BYTES, MAX_UNPACKED_LINK_BYTES
from inspector.model.settings import Settings
from inspector.model.spec import parse_spec
from inspector.sources import file_types
from inspector.sources.gguf_metadata import read_metadata
from inspector.sources.trust import Access
from inspector.sources.uploads import Uploads
from tests.helpers.support import answering, run, upload

MEGABYTE = 1 << 20
BILLIONS = 4 << 30


def peak_of_refusal(message, read, *arguments):
    tracemalloc.start()
    try:
        with pytest.raises(inspector.InspectorError, match=message) as caught:
            read(*arguments)
        assert len(str(caught.value)) < 400
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def packed(head, unit, megabytes, tail=b""):
    packer, block = zlib.compressobj(), unit * (MEGABYTE // len(unit))
    data = b"".join(map(packer.compress, [head, *[block] * megabytes, tail])) + packer.flush()
    return base64.urlsafe_b64encode(data).decode()


def open_link(data):
    return read_link(f"http://x/#v1.{data}")


def open_baseline(data):
    return read_baseline(io.BytesIO(json.dumps({"format": 1, "baseline": data}).encode()))


@pytest.mark.parametrize(
    ("read", "limit"), [(open_link, MAX_UNPACKED_LINK_BYTES), (open_baseline, MAX_UNPACKED_BASELINE_BYTES)]
)
def test_what_inflates_enormously_is_never_unpacked_whole(read, limit):
    packer = zlib.compressobj()
    first, again = (packer.compress(b" " * MEGABYTE) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    data = base64.urlsafe_b64encode(first + again * 1_000).decode()
    assert peak_of_refusal("unpacks to over", read, data) < 2.5 * limit


@pytest.mark.parametrize(
    ("read", "head", "unit", "tail"),
    [
        (open_link, b'{"text":"","settings":{},"sides":[{"spec":"x","notes":[', b'"ab",', b'""]}]}'),
        (open_link, b'{"text":"","settings":{},"sides":[],"findings":[', b"{},", b"{}]}"),
        (open_baseline, b'[{"add_special":false,"parse_special":true,"texts":[],"ids":[', b"[],", b"[]]}]"),
    ],
    ids=["strings", "objects", "lists"],
)
def test_what_stays_under_the_limit_never_becomes_millions_of_objects(read, head, unit, tail):
    data = packed(head, unit, MAX_UNPACKED_LINK_BYTES // MEGABYTE - 1, tail)
    assert peak_of_refusal("far more entries", read, data) < 2.5 * MAX_UNPACKED_LINK_BYTES


@pytest.mark.parametrize(
    ("message", "head", "tail"),
    [
        ("far more numbers", b'{"text":"","settings":{},"sides":[],"other":[', b"0]}"),
        ("entries: Field required", b'{"text":"","settings":{},"sides":[{"spec":"x","seen":{"ids":[', b"0]}}]}"),
    ],
    ids=["anywhere", "in a column"],
)
def test_millions_of_numbers_never_become_objects(message, head, tail):
    assert peak_of_refusal(message, open_link, packed(head, b"1000,", 11, tail)) < 2.5 * 11 * MEGABYTE


def test_a_text_or_a_chat_may_hold_what_looks_like_a_column():
    text = '"ids":[1,2] "chat":'
    report = inspector.compare(["sample:original"], text)
    case = read_link(report.link())
    assert (case.text, case.seen[0].ids) == (text, report.sides[0].ids)
    messages = [{"role": "user", "content": text, "ids": [1, 2.5]}]
    report = inspector.chat(["sample:original"], messages, template="{{ messages[0].content }}")
    assert read_link(report.link()).chat.messages == messages


def test_a_text_full_of_brackets_and_quotes_is_no_such_thing():
    text = '[{"\\' * 100_000
    assert read_link(inspector.compare(["./absent"], text).link()).text == text


@pytest.mark.parametrize(
    "head",
    [b"[", b'[{"add_special":false,"parse_special":true,"ids":[],"texts":['],
)
def test_a_baselines_first_fault_is_the_only_one_described(head):
    data = packed(head, b"0,", 1, b"0]" + b"}]" * (len(head) > 1))
    assert peak_of_refusal("damaged", open_baseline, data) < 8 * MEGABYTE


@pytest.mark.parametrize("field", [b'"findings":[', b'"findings":[{"sides":[', b'"sides":[{"notes":[', b'"sides":['])
def test_a_links_or_reports_first_fault_is_the_only_one_described(field):
    head, tail = b'{"format":1,' + field, b"null]}" + b"]}" * (b"{" in field)
    assert peak_of_refusal("damaged", open_link, packed(head, b"null,", 1, tail)) < 8 * MEGABYTE
    assert peak_of_refusal("damaged", read_report, io.BytesIO(head + b"null," * 200_000 + tail)) < 20 * MEGABYTE


def test_a_link_that_repeats_one_enormous_token():
    seen = dict.fromkeys(["ids", "kinds", "gaps", "inexact", "faults"], [0] * 10_000)
    seen |= {"entries": {0: ["x", "78" * 100_000]}, "stretches": [-100_000] * 10_000, "slips": None, "decoded": None}
    case = json.dumps({"text": "", "settings": {}, "sides": [{"spec": "./x", "seen": seen}]}).encode()
    assert peak_of_refusal("far more than a text", open_link, packed(case, b" ", 0)) < 8 * MEGABYTE


@pytest.mark.parametrize("level", [b"[", b'{"a":'])
def test_deep_nesting(level, tmp_path):
    nested = b'{"format":' + level * 40_000
    data = packed(nested, b" ", 0)
    (tmp_path / "tokenizer.json").write_bytes(nested)
    for read, argument in [
        (open_link, data),
        (open_baseline, data),
        (read_report, io.BytesIO(nested)),
        (read_baseline, io.BytesIO(nested)),
        (file_types.file_type, tmp_path / "tokenizer.json"),
    ]:
        assert peak_of_refusal("damaged", read, argument) < 8 * MEGABYTE


def header(keys=1, tensors=0):
    return struct.pack("<4sIQQ", b"GGUF", 3, tensors, keys)


KEY = header() + struct.pack("<Q1s", 1, b"k")
CLAIMS = {
    "keys": header(keys=BILLIONS),
    "tensors": header(tensors=BILLIONS),
    "key's length": header() + struct.pack("<Q", BILLIONS),
    "string's length": KEY + struct.pack("<IQ", 8, BILLIONS),
    "strings": KEY + struct.pack("<IIQ", 9, 8, BILLIONS),
    "strings that fit the file": KEY + struct.pack("<IIQ", 9, 8, 50_000_000),
    "numbers": KEY + struct.pack("<IIQ", 9, 4, BILLIONS),
}


@pytest.mark.parametrize("claim", CLAIMS)
def test_a_local_or_uploaded_gguf_never_reaches_the_library_with_such_a_claim(claim, tmp_path, llama_cpp):
    path, uploads = tmp_path / "model.gguf", Uploads()
    path.write_bytes(CLAIMS[claim])
    os.truncate(path, 1 << 30)  # a hole, which reads as empty strings
    for spec in (str(path), f"llama.cpp:{tmp_path}", upload(uploads, [("model.gguf", CLAIMS[claim])])):
        plan = resolve(parse_spec(spec), Access(uploads=uploads.paths)).plan
        assert peak_of_refusal("it claims", load, plan) < 2 * MEGABYTE


def test_nor_does_one_that_is_replaced_while_it_is_open(llama_cpp, gguf_model, tmp_path):
    path = shutil.copy(gguf_model, tmp_path / "model.gguf")
    sides = new_sides([str(path)])
    assert run_sides(sides, "a", Settings()).agree
    path.write_bytes(CLAIMS["strings"])
    assert "it claims" in run_sides(sides, "b", Settings()).sides[0].error


def test_a_gguf_costs_what_it_holds_and_not_what_it_claims(tmp_path):
    (tmp_path / "cut.gguf").write_bytes(KEY + struct.pack("<IQ", 8, 150 * MEGABYTE))
    with (tmp_path / "cut.gguf").open("rb") as file:
        assert peak_of_refusal("cut short", read_metadata, file) < 2 * MEGABYTE


def test_a_gguf_on_the_hub_is_refused_after_one_request(tmp_path):
    claims, served = list(CLAIMS.values()), []
    names = [f"{number}.gguf" for number in range(len(claims))]

    def answer(request, _):
        if request.path.startswith("/api/models/some/model"):
            listing = {"id": "some/model", "sha": "a" * 40, "siblings": [{"rfilename": name} for name in names]}
            return 200, {}, json.dumps(listing).encode()
        if "/resolve/" not in request.path:
            return 404, {}, b""
        served.append(name := request.path.rpartition("/")[2])
        return 206, {}, claims[names.index(name)].ljust(4 * MEGABYTE, b"\0")

    with answering(answer) as address:
        status, _, errors = run("compare", *(f"-tsome/model/{name}" for name in names), "x", HF_ENDPOINT=address)
    assert (status, errors.count("it claims"), sorted(served)) == (2, len(claims), names)


def test_a_tekken_file_that_claims_billions_of_special_tokens(tmp_path):
    config = {"pattern": ".", "default_vocab_size": 2 * BILLIONS, "default_num_special_tokens": BILLIONS}
    (tmp_path / "tekken.json").write_text(json.dumps({"config": config, "vocab": []}))
    assert peak_of_refusal("claims 4,294,967,296 special", read_tekken, tmp_path / "tekken.json") < MEGABYTE


def test_a_rank_file_is_read_a_line_at_a_time(tmp_path):
    (tmp_path / "ranks").write_bytes(b"IQ== 0\n" + b"no\n" * MEGABYTE)
    assert peak_of_refusal("Line 2", read_rank_file, tmp_path / "ranks") < MEGABYTE


def test_a_json_file_of_millions_of_values_is_not_parsed(tmp_path):
    (tmp_path / "tokenizer.json").write_bytes(b'{"model": [' + b"[]," * 6_000_000 + b"[]]}")
    assert peak_of_refusal("values", file_types.file_type, tmp_path / "tokenizer.json") < 20 * MEGABYTE


@pytest.mark.parametrize(
    ("unit", "message"), [("11 ", "over 1,000 ids"), ("[]", "several lists"), ("a", "spec is over")]
)
def test_an_enormous_paste(monkeypatch, unit, message):
    monkeypatch.setattr(pasted_ids, "MAX_PASTED_IDS", 1_000)
    assert peak_of_refusal(message, read_spec, unit * MEGABYTE + ":") < 10 * MEGABYTE
