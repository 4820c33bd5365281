"""Bisections of releases that uv really installs."""

import json
import subprocess

import pytest

import inspector
from inspector.comparison.side import new_sides
from inspector.formats.json_report import read_report
from inspector.model.settings import Settings
from inspector.runtime.environments import python_for
from inspector.runtime.jobs import Progress
from inspector.runtime.releases import releases_of
from inspector.workflows.bisect import BisectRequest, bisect
from tests.helpers.support import PAIR, run

pytestmark = pytest.mark.usefixtures("gpt2")


@pytest.fixture(scope="module")
def lookup(files, tmp_path_factory):
    """Some old releases of tokenizers give empty offsets to a model with ignore_merges."""
    saved = json.loads((files / "tokenizer.json").read_text())
    saved["model"] |= {"ignore_merges": True, "merges": [" ".join(pair) for pair in saved["model"]["merges"]]}
    path = tmp_path_factory.mktemp("bisect") / "tokenizer.json"
    path.write_text(json.dumps(saved))
    return path


def offsets_in(version, path, text):
    program = f"import tokenizers; print(tokenizers.Tokenizer.from_file({str(path)!r}).encode({text!r}).offsets)"
    return subprocess.check_output([python_for("tokenizers", version, str), "-c", program])


def test_it_finds_the_release_that_mended_the_offsets(lookup, tmp_path):
    ends = "--good", "0.21.0", "--bad", "0.19.1"
    status, _, _ = run("bisect", "-t", lookup, *ends, " the flour", "--format", "json", "-o", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    good, last_good, first_bad = (
        offsets_in(each, lookup, " the flour") for each in ("0.21.0", report["last_good"], report["first_bad"])
    )
    assert (status, good == last_good != first_bad) == (1, True)
    listed = releases_of("tokenizers").available  # the latest first
    assert listed.index(report["first_bad"]) - listed.index(report["last_good"]) == 1
    assert "#v1." in report["findings"][0]["link"]
    with (tmp_path / "report.json").open("rb") as saved:
        assert read_report(saved).body.first_bad == report["first_bad"]


def test_with_no_text_an_audit_finds_one(lookup):
    report = inspector.bisect(lookup, good="0.21.0", bad="0.19.1")
    assert offsets_in(report.last_good, lookup, report.text) != offsets_in(report.first_bad, lookup, report.text)


def test_ends_that_agree(lookup):
    status, output, _ = run("bisect", "-t", lookup, "--good", "0.21.0", "--bad", "0.20.3", " the", "--format", "json")
    assert (status, json.loads(output)["first_bad"]) == (0, None)


def test_across_tokenizers_1(lookup):
    """It gives no offsets, which is no change in them."""
    report = inspector.bisect(lookup, good="0.23.3", bad="1.0", text=" the flour")
    assert (report.passed, "the same ids and decoded text" in report.verdict) == (True, True)
    report = inspector.bisect("tokenizers:google-bert/bert-base-uncased", good="0.23.3", bad="1.0", text="؝b")
    assert (report.last_good[:2], report.first_bad[:4], report.passed) == ("0.", "1.0.", False)


def test_a_stopped_one_says_how_to_go_on(lookup):
    class Stopping(Progress):
        def update(self, share, line):
            if line.startswith("Trying"):
                self.stop.set()

    report = bisect(BisectRequest(new_sides([str(lookup)]), "0.21.0", "0.19.1", " the", Settings()), Stopping())
    assert (report.passed, report.body.partial) == (False, True)
    assert "--good 0.21.0 --bad 0.19.1" in report.verdict


def test_yanked_releases_are_known():
    releases = releases_of("transformers")
    assert "4.57.0" in set(releases.yanked) - set(releases.available)
    assert "4.57.1" in set(releases.available) - set(releases.yanked)


@pytest.mark.parametrize(
    ("spec", "good", "said"),
    [
        ("command:cat", "1", "no releases to bisect"),
        (PAIR[0], "new", "not a release number"),
        (PAIR[0], "0.21.99", "Could not install"),
    ],
)
def test_bad_input(spec, good, said):
    status, _, errors = run("bisect", "-t", spec, "--good", good, "--bad", "0.21.0", "x")
    assert (status, said in errors) == (2, True)


def test_environments_are_listed_and_cleared(tmp_path):
    cache = {"TOKINSPECT_CACHE": str(tmp_path)}
    assert run("compare", "-t", "tokenizers==0.21.0:sample:port", "x", **cache)[0] == 0
    assert "MB  tokenizers-0.21.0" in run("environments", **cache)[1]
    assert "Deleted 1 environment" in run("environments", "--clear", **cache)[1]
    assert not list(tmp_path.glob("environments/*/"))
