"""Every workflow's report reads back from its JSON."""

import io
import json

import pytest

import inspector
from inspector.formats.export import export
from inspector.formats.json_report import read_report
from tests.helpers.chats import MASKED, PLAIN, chat_model, inspect
from tests.helpers.support import DIVERGING, PAIR


def scanned(folder):
    (folder / "a.jsonl").write_text("\n".join([*(json.dumps(f"{DIVERGING} {number}") for number in range(5)), "oops"]))
    return inspector.scan(PAIR, folder / "a.jsonl")


WORKFLOWS = {
    "compare": lambda folder: inspector.compare([*PAIR, "./absent"], DIVERGING, shrink=True),
    "audit": lambda folder: inspector.audit(PAIR, seconds=0.01, seed=3, ignore=["tie"]),
    "scan": scanned,
    "count": lambda folder: inspector.count([*PAIR, "./absent"], [{"text": DIVERGING}, {"text": 1}], prices={"A": 2}),
    "chat": lambda folder: inspect([chat_model(folder / "a", MASKED), chat_model(folder / "b", f"é{PLAIN}")]),
}


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_what_is_read_back_gives_the_same_exports(workflow, tmp_path):
    report = WORKFLOWS[workflow](tmp_path)
    again = read_report(io.BytesIO(export(report, "json").encode()))
    assert (again.body, again.passed) == (report.body, report.passed)
    for form in ("json", "text", "markdown", "html", "csv"):
        assert export(again, form) == export(report, form), form
