"""Half a surrogate pair in a side's error breaks no output format."""

import json
import sys
from typing import get_args

import pytest

import inspector
from inspector.formats import Format
from inspector.formats.export import export
from tests.helpers.support import PAIR, answering

PORT = r"""
import json, sys
for line in sys.stdin:
    print(json.dumps({"error": "\ud83d"} if "boom" in line else {"ids": [1]}), flush=True)
"""
RAISING = r"""
import inspector
def tokenizer(text):
    if "boom" in text:
        raise {}("\ud83d")
    return [1]
"""


def serve(request, body):
    if b"boom" in body:
        return 400, {}, rb'{"error": "\ud83d"}'
    about = {"data": [{"id": "m", "owned_by": "sglang"}], "version": "\ud83d", "tokens": [1], "text": "a"}
    return 200, {}, json.dumps(about).encode()


@pytest.fixture(params=["command", "ValueError", "inspector.InspectorError", "server"])
def failing(request, tmp_path, code):
    if request.param == "server":
        with answering(serve) as address:
            yield f"server:{address}"
    elif request.param == "command":
        (tmp_path / "port.py").write_text(PORT)
        yield f"command:{sys.executable} {tmp_path / 'port.py'}"
    else:
        yield code(RAISING.format(request.param))


def test_every_format_can_be_written(failing, tmp_path):
    (tmp_path / "a.txt").write_text("boom")
    sides = [PAIR[0], failing]
    for report in (inspector.compare(sides, "boom"), inspector.scan(sides, [tmp_path / "a.txt"])):
        assert "ud83d" in export(report, "json")
        for form in get_args(Format):
            export(report, form).encode()
