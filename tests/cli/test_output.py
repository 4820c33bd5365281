"""A report appears whole or not at all, and never in place of something that the user needs."""

import json
import os
import shlex
import shutil
import subprocess

import pytest

from tests.helpers.harness import TOKINSPECT
from tests.helpers.support import DIVERGING, PAIR, flags, run

LONG = shlex.join([TOKINSPECT, "compare", *flags(PAIR[0]), "the flour " * 500, "--format", "json"])


@pytest.mark.parametrize("target", ["-o out.json", "> other.json"])
def test_a_write_that_fails_midway_is_an_error_and_keeps_the_old_report(tmp_path, target):
    (tmp_path / "out.json").write_text("old")
    command, environment = ["bash", "-c", f"ulimit -f 8; {LONG} {target}"], os.environ | {"PYTHONUNBUFFERED": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, "File too large" in done.stderr) == (2, True)
    assert (tmp_path / "out.json").read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} <= {"out.json", "other.json"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare", "-t", PAIR[0], "--file", "tokenizer.json"],
        ["compare", "-t", "tokenizer.json", "text"],
        ["compare", "-t", "tokenizers:.", "text"],
        ["audit", "-t", "./tokenizer.json"],
        ["scan", "-t", PAIR[0], "."],
    ],
)
def test_a_command_never_overwrites_what_it_reads(tmp_path, files, arguments):
    shutil.copy(files / "tokenizer.json", tmp_path)
    (tmp_path / "alias").symlink_to("tokenizer.json")
    status, _, errors = run(*arguments, "-o", "alias", cwd=tmp_path)
    assert (status, "one of the files that this command reads" in errors) == (2, True)
    assert (tmp_path / "tokenizer.json").read_bytes() == (files / "tokenizer.json").read_bytes()


@pytest.mark.slow
def test_a_baseline_survives_being_its_own_output_and_a_mistyped_side(tmp_path):
    saving = "--format", "json", "-o", "base.json"
    assert run("audit", "-t", PAIR[0], *saving, cwd=tmp_path)[0] == 0
    good = (tmp_path / "base.json").read_bytes()
    assert run("audit", "-t", PAIR[0], "--baseline", "base.json", *saving, cwd=tmp_path)[0] == 2
    assert "left as it was" in run("audit", "-t", "./absent", *saving, cwd=tmp_path)[2]
    for strictness in ("--strict", "--no-strict"):
        status, output, errors = run("audit", "-t", PAIR[0], "--seconds", "0.001", strictness, *saving, cwd=tmp_path)
        assert (status, "left as it was" in errors, output.startswith("Unfinished")) == (2, True, True)
    assert (
        "left as it was"
        in run("audit", "-t", PAIR[0], "--seconds", "0.001", "--save-texts", "base.json", cwd=tmp_path)[2]
    )
    assert (tmp_path / "base.json").read_bytes() == good
    assert json.loads(good)["finished"] is True


def test_a_bad_path_is_refused_before_the_work(tmp_path, code):
    spec = code(f"open({str(tmp_path / 'ran')!r}, 'w')\ntokenizer = lambda text: [1]")
    status, _, errors = run("audit", *flags(PAIR[0], spec), "-o", str(tmp_path / "absent" / "out.json"))
    assert (status, "Nothing can be written" in errors, (tmp_path / "ran").exists()) == (2, True, False)
    assert run("compare", "-t", PAIR[0], "the", "-o", "/dev/stdout")[1].startswith("sample:original turns")


@pytest.mark.slow
def test_ignore_accepts_a_code_or_one_kind_of_it():
    arguments = "compare", *flags(*PAIR), DIVERGING, "--ignore"
    assert run(*arguments, "Pre-Tokenization")[0] == 0
    assert run(*arguments, "pre-tokenization:unicode-version")[0] == 1
    assert run(*arguments, "offsets")[0] == 1
    assert "Its kinds are" in run(*arguments, "pre-tokenization:digits")[2]
