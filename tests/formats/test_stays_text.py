"""Markup, escapes and formulas in a text, a label or a vocabulary stay text in every export."""

import ast
import csv
import io
import json
from html.parser import HTMLParser
from typing import get_args

import pytest
from markdown_it import MarkdownIt
from tokenizers import Tokenizer

import inspector
from inspector.comparison.side import new_sides
from inspector.engines.resolving import SAMPLES
from inspector.formats import Format
from inspector.formats.export import export
from inspector.formats.script import write_script
from inspector.model.chat import Chat
from inspector.model.settings import Settings
from inspector.runtime.jobs import Progress
from inspector.workflows.chat import ChatRequest, chat
from tests.helpers.hostile import EVERYTHING, PAYLOADS, STEERING, TEXT, hostile_corpus, hostile_pair, named
from tests.helpers.support import flags, run

CHAT = Chat([{"role": EVERYTHING, "content": TEXT}], template="{{ messages[0].role }}: {{ messages[0].content }}")
GROUPED = [{EVERYTHING: payload, "text": f"a {payload}"} for payload in PAYLOADS]


@pytest.fixture(scope="module", params=["compare", "audit", "scan", "count", "chat"])
def report(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    sides = hostile_pair(folder)
    cutting = Tokenizer.from_file(str(SAMPLES / "port.json"))
    cutting.enable_truncation(1)
    made = {
        "compare": lambda: inspector.compare([*sides, EVERYTHING], TEXT),
        "audit": lambda: inspector.audit(sides, seconds=3),
        "scan": lambda: inspector.scan(sides, hostile_corpus(folder), jobs=1),
        "count": lambda: inspector.count([*sides, cutting], GROUPED, column="text", by=EVERYTHING),
        "chat": lambda: chat(ChatRequest(new_sides(sides), CHAT, Settings()), Progress()),
    }[request.param]()
    assert any("zz" in finding.message for finding in made.findings)
    return made


def check_markdown(written):
    blocks = MarkdownIt().parse(written)
    prose = [block.content.partition("#v1.")[0] for block in blocks if block.type != "fence"]
    assert not any("zz" in each for each in prose)


def check_html(written):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, attributes))
    parser.feed(written)
    assert {"img", "b"}.isdisjoint(tag for tag, _ in tags) and "zz" not in str(tags)
    assert written.count("</script>") == [tag for tag, _ in tags].count("script")


def check_csv(written):
    header, *rows = csv.reader(io.StringIO(written))
    assert all(len(row) == len(header) for row in rows)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)


def check_json(written):
    assert json.loads(written)["sides"][0]["name"] == EVERYTHING


def check_text(written):
    assert "# zz" not in written.splitlines()


def check_script(written):
    tree = ast.parse(written)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            node.value = None
    assert "zz" not in ast.dump(tree)


CHECKS = {"markdown": check_markdown, "html": check_html, "csv": check_csv, "json": check_json, "text": check_text}


@pytest.mark.parametrize("form", [*get_args(Format), "script"])
def test_in_every_export(report, form):
    if form == "script" and not report.has_text:
        return  # a count has none
    written = write_script(report) if form == "script" else export(report, form)
    assert "zz" in written
    assert STEERING & {*written} == set()
    (CHECKS | {"script": check_script})[form](written)


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare", *flags(named(f"./{EVERYTHING}"), f"sample:port,{EVERYTHING}"), "x"],
        ["audit", *flags("sample:port"), "--ignore", EVERYTHING],
        ["scan", *flags("sample:port"), EVERYTHING],
        ["replay", EVERYTHING],
    ],
    ids=lambda arguments: arguments[0],
)
def test_in_an_error_message(arguments):
    status, output, errors = run(*arguments)
    assert (status, STEERING & {*output, *errors}) == (2, set())
    assert "[red]zz" in errors
