import json
import os
import pty
import subprocess

import pytest

import inspector
from tests.helpers.harness import TOKINSPECT
from tests.helpers.support import DIVERGING, PAIR, flags, run

SIDES = flags(*PAIR)


def test_plain_aligned_output_when_piped():
    status, output, errors = run("compare", *SIDES, DIVERGING)
    assert (status, errors) == (1, "")
    assert "A  │Steps│:│↵↵ │1│.│·Mix│\nB  │Steps│:│↵│↵│1│.│·Mix│\n            ^^^\n" in output
    assert "\x1b" not in output


def test_colours_in_a_terminal():
    reader, terminal = pty.openpty()
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | {"TERM": "xterm"}
    subprocess.run([TOKINSPECT, "compare", *SIDES, DIVERGING], stdout=terminal, env=environment, check=False)
    assert b"\x1b[30;43m" in os.read(reader, 10_000)


def test_exit_status_follows_diff(code):
    assert run("compare", *SIDES, "the")[0] == 0
    assert run("compare", *flags(PAIR[0], code("tokenizer = lambda text: 1 / 0")), "the")[0] == 1
    status, output, errors = run("compare", *flags(PAIR[0], "./absent"), "the", "--format", "json")
    assert (status, [bool(each["ids"]) for each in json.loads(output)["sides"]]) == (2, [True, False])
    assert errors.startswith("error: B (./absent): There is no file")


def test_the_text_is_read_exactly(tmp_path):
    text = "\ufeff a\r\n\0\rb\n"
    (tmp_path / "text").write_bytes(text.encode())
    for arguments, stdin in (
        (["--file", tmp_path / "text"], b""),
        ([], text.encode()),
        (["--encoding", "utf-16-le"], text.encode("utf-16-le")),
    ):
        assert json.loads(run("compare", *SIDES, *arguments, "--format", "json", stdin=stdin)[1])["text"] == text


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["compare", *SIDES], b"caf\xe9", "--encoding"),
        (["compare", *SIDES, "--encoding", "rot13"], b"x", "no encoding named"),
        (["compare", *SIDES, b"\xff"], b"", "lone surrogate"),
        pytest.param(["compare", *SIDES], b"x" * 2_000_001, "over 2,000,000", id="too long"),
        (["compare", *SIDES, "--file", "absent.txt"], b"", "absent.txt: No such file"),
        (["compare", *SIDES, "x", "--file", "y"], b"", "Give one"),
        (["compare", *SIDES, "x", "-o", "absent/report"], b"", "Nothing can be written"),
        (["replay", "http://x/#v1.AAAA"], b"", "damaged"),
        (["replay", __file__], b"", "is no report"),
    ],
)
def test_bad_input_gets_one_message(arguments, stdin, message):
    status, output, errors = run(*arguments, stdin=stdin)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors


def test_ids_with_no_text_are_decoded():
    assert json.loads(run("compare", *flags(PAIR[0], "ids:[1, 2]"), "--format", "json")[1])["text"] == '!"'


def test_replay_of_a_report_and_of_a_link(tmp_path):
    run("compare", *SIDES, DIVERGING, "--format", "json", "-o", tmp_path / "report.json")
    link = inspector.compare(PAIR, DIVERGING).link()
    for source, stdin in ((tmp_path / "report.json", b""), (link, b""), ("-", link.encode())):
        status, output, _ = run("replay", source, stdin=stdin)
        assert status == 1
        assert "This reproduces" in output


def test_replay_runs_code_only_with_trust(code, tmp_path):
    ran = tmp_path.with_name("replayed")
    link = inspector.compare([PAIR[0], code(f"open({str(ran)!r}, 'w')\ntokenizer = lambda text: [1]")], "!").link()
    ran.unlink()
    status, output, errors = run("replay", link, "--format", "json")
    recorded = json.loads(output)["sides"][1]
    assert (status, recorded["ids"], recorded["recorded"], ran.exists()) == (2, [1], True, False)
    assert "--trust" in errors
    assert (run("replay", link, "--trust")[0], ran.exists()) == (0, True)


def test_links_use_the_configured_address():
    _, output, _ = run("compare", *SIDES, "x", "--format", "markdown", TOKINSPECT_URL="https://example.org/tokens")
    assert "(<https://example.org/tokens/#v1." in output


def test_help_imports_no_tokenizer_library_and_no_streamlit():
    status, _, said = run("--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in said.splitlines()}
    assert (status, "typer" in imported) == (0, True)
    heavy = {"streamlit", "transformers", "tokenizers", "tiktoken", "sentencepiece", "llama_cpp", "numpy", "pandas"}
    assert not imported & heavy
