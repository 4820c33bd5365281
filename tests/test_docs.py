"""The manual's commands and snippets run, and its links lead somewhere."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from inspector.engines.sources import SAMPLES
from inspector.model.findings import TITLES
from tests.harness import TOKINSPECT
from tests.support import DIVERGING

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These start servers, which other tests do, or need one, or download what a test machine may not reach.
NOT_HERE = re.compile(r"\bserve\b|--scheduler|_base\b")


def blocks(*languages):
    for page in PAGES:
        for number, (language, body) in enumerate(re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M)):
            if language in languages:
                yield pytest.param(body, id=f"{page.name}-{number}")


@pytest.fixture
def folder(tmp_path, gpt2):
    """The files that the manual speaks of."""
    for name in ("original", "port"):
        (tmp_path / name).write_bytes((SAMPLES / f"{name}.json").read_bytes())
    messages = [{"role": "user", "content": DIVERGING}, {"role": "assistant", "content": "Done."}]
    (tmp_path / "messages.json").write_text(json.dumps(messages))
    (tmp_path / "train.jsonl").write_text(json.dumps({"messages": messages}))
    (tmp_path / "shards").mkdir()
    (tmp_path / "shards" / "0.jsonl").write_text('{"text": "Hello", "input_ids": [15496]}')
    (tmp_path / "data.csv").write_text("text\nflour\n")
    subprocess.run(["gzip", "data.csv"], cwd=tmp_path, check=True)
    return tmp_path


@pytest.mark.parametrize("block", [each for each in blocks("sh", "console") if "tokinspect " in each.values[0]])
def test_commands(block, folder):
    environment = os.environ | {"PATH": f"{Path(TOKINSPECT).parent}{os.pathsep}{os.environ['PATH']}"}
    lines, output = block.replace("\\\n", "").splitlines(), ""
    for line in lines:
        command = line.removeprefix("$ ")
        if command.startswith("tokinspect ") and not NOT_HERE.search(command):
            command = command.replace("tokinspect audit", "tokinspect audit --seconds 0.1")
            done = subprocess.run(["bash", "-c", command], cwd=folder, env=environment, capture_output=True, text=True)
            assert (done.returncode in (0, 1), done.stderr) == (True, ""), command
            output = done.stdout
        elif block.startswith("$ "):
            assert all(part.strip() in output for part in line.split("…")), output


@pytest.mark.parametrize(
    "block", [each for each in blocks("python") if each.values[0].startswith(("import ", "from "))]
)
def test_snippets(block, folder):
    calls = "".join(f"\n{name}()" for name in re.findall(r"^def (test_\w+)", block, re.M))
    subprocess.run([sys.executable, "-c", block + calls], cwd=folder, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}, anchor


def test_every_code_is_explained():
    assert set(re.findall(r"^\| `([a-z-]+)` \|", (ROOT / "docs" / "findings.md").read_text(), re.M)) >= set(TITLES)
