"""The manual's commands and snippets run, and its links lead somewhere."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from inspector.cli import app
from inspector.engines.resolving import SAMPLES
from inspector.model.checks import QUESTIONS
from inspector.model.codes import CODES
from tests.helpers.harness import TOKINSPECT
from tests.helpers.support import DIVERGING

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# These start a server or need a cluster, which other tests do. Here, only their arguments are checked.
ONLY_PARSED = re.compile(r"\bserve\b|--scheduler")
WRITES_FILE = re.compile(r"^\$ cat > (\S+) <<'END'\n(.*?)^END\n", re.S | re.M)
FAILS = re.compile(r"\s# .*\bexits 1\b")  # any other command must exit 0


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
    shutil.copy(ROOT / "inspector/ui/model-written-sample.jsonl", tmp_path / "languages.jsonl")
    shutil.copy(SAMPLES.with_name("adapters") / "js-tiktoken.mjs", tmp_path / "port.mjs")
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")
    return tmp_path


@pytest.mark.parametrize(
    "block", [each for each in blocks("sh", "console") if re.search(r"(?m)^(\$ |\w+=\S+ )?tokinspect ", each.values[0])]
)
def test_commands(block, folder):
    environment = os.environ | {"PATH": f"{Path(TOKINSPECT).parent}{os.pathsep}{os.environ['PATH']}"}
    for name, text in WRITES_FILE.findall(block):
        (folder / name).write_text(text)
    lines, output = WRITES_FILE.sub("", block).replace("\\\n", "").splitlines(), ""
    for line in lines:
        command = line.removeprefix("$ ")
        called = re.match(r"(?:\w+=\S+ )?tokinspect (.*)", command)
        if called and ONLY_PARSED.search(command):
            name, *arguments = shlex.split(called[1], comments=True)
            assert get_command(app).commands[name].make_context(name, arguments).params
        elif called:
            done = subprocess.run(["bash", "-c", command], cwd=folder, env=environment, capture_output=True, text=True)
            errors = re.sub(r"(?m)^ *\d+% .*\n", "", done.stderr)  # a long run logs its progress
            assert (done.returncode, errors) == (int(bool(FAILS.search(command))), ""), command
            output = done.stdout
        elif block.startswith("$ "):
            assert all(part.strip() in output for part in line.split("…")), output


@pytest.mark.parametrize("block", [each for each in blocks("python") if each.values[0].startswith("import ")])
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
    assert set(re.findall(r"^\| `([a-z-]+)` \|", (ROOT / "docs" / "findings.md").read_text(), re.M)) >= set(CODES)


def test_every_check_is_explained():
    rows = re.findall(r"^\| `([a-z-]+)` \| ([^|]+) \|", (ROOT / "docs" / "checks.md").read_text(), re.M)
    assert rows == [(name, question.title) for name, question in QUESTIONS.items()]


def test_the_recipes_for_an_engine_and_a_check_work(tmp_path):
    """Follow the architecture page in a copy of the package."""
    page = (ROOT / "docs" / "architecture.md").read_text()
    shutil.copytree(ROOT / "inspector", tmp_path / "inspector")
    for body, path in re.findall(r"^```python\n(# (inspector/\S+)\n.*?)^```", page, re.S | re.M):
        (tmp_path / path).write_text(body)
    for path, added, following in re.findall(r"^```diff\n# (\S+)\n\+(.*\n) (.*\n)```", page, re.M):
        source = (tmp_path / path).read_text()
        assert following in source, path
        (tmp_path / path).write_text(source.replace(following, added + following, 1))

    program = (
        "import inspector; print(inspector.compare(['sample:original', 'utf8:x'], 'a' * 40, "
        "related=True).export('json'))"
    )
    report = json.loads(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path))
    assert report["sides"][1]["ids"] == [97] * 40
    assert ("many-tokens", [1]) in [(finding["code"], finding["sides"]) for finding in report["findings"]]
