"""`command:` sides, with small programs around the real tokenizers library."""

import json
import shlex
import subprocess
import sys
import time

import psutil
import pytest
from hypothesis import given, settings
from tokenizers import Tokenizer

import inspector
from inspector.comparison.running import run_sides
from inspector.comparison.side import new_sides
from inspector.engines.resolving import SAMPLES
from inspector.formats.script import write_script
from inspector.model.report import Case
from inspector.model.settings import Settings
from inspector.model.spec import parse_spec
from tests.helpers.harness import TOKINSPECT
from tests.helpers.support import DIVERGING, PAIR, flags, replayed, run, texts

PORT = Tokenizer.from_file(str(SAMPLES / "port.json"))
PROGRAM = """
import json, os, sys, time
from tokenizers import Tokenizer

tokenizer = Tokenizer.from_file(sys.argv[1])
print(os.getpid(), file=open(__file__ + ".starts", "a"))
for line in sys.stdin:
    text = json.loads(line)["text"]
    encoding = tokenizer.encode(text)
    answer = {"ids": encoding.ids, "offsets": encoding.offsets, "decoded": tokenizer.decode(encoding.ids, False)}
    if text.startswith("!"):
        print("about to", text, file=sys.stderr, flush=True)
    if text == "!chatter": print("loading...")
    if text == "!die": os._exit(7)
    if text == "!hang": time.sleep(999)
    if text == "!twice": print(json.dumps(answer), flush=True); time.sleep(0.2)
    if text == "!skip": continue
    if text == "!floats": answer = {"ids": [1.5]}
    if text == "!offsets": answer["offsets"] = [[0]]
    if text == "!error": answer = {"error": "not this one"}
    if text == "noisy": sys.stderr.write("x" * 3_000_000)
    while text == "!flood": sys.stdout.write("y" * 9999)
    print(json.dumps(answer), flush=True)
"""


def write_program(folder):
    (folder / "my, port.py").write_text(PROGRAM)
    return "command:" + shlex.join([sys.executable, str(folder / "my, port.py"), str(SAMPLES / "port.json")])


@pytest.fixture
def program(tmp_path):
    return write_program(tmp_path)


@pytest.fixture(scope="module")
def shared_program(tmp_path_factory):
    return write_program(tmp_path_factory.mktemp("command"))


def starts(folder):
    return [int(line) for line in (folder / "my, port.py.starts").read_text().split()]


def have_ended(ids):
    processes = [psutil.Process(each) for each in ids if psutil.pid_exists(each)]
    return all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(processes, 3)[1])


@pytest.mark.slow
@settings(max_examples=40)
@given(texts)
def test_any_text_arrives_exactly(shared_program, text):
    result = inspector.compare([PAIR[1], shared_program], text).sides[1]
    assert (result.ids, result.decoded) == (ids := PORT.encode(text).ids, PORT.decode(ids, False))


def test_it_is_explained_shrunk_and_scripted(program, tmp_path):
    report = inspector.compare([PAIR[0], program], f"Some more. {DIVERGING}", shrink=True)
    assert (report.findings[0].code, len(report.findings[0].witness)) == ("pre-tokenization", 3)
    assert len(starts(tmp_path)) == 1
    shown = subprocess.run([sys.executable, "-c", write_script(report)], capture_output=True, text=True, check=False)
    assert "the ids differ" in shown.stderr
    assert str(PORT.encode(report.findings[0].witness).ids) in shown.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("!chatter", "printed 'loading...'"),
        ("!die", "exit status 7"),
        ("!hang", "no answer for"),
        ("!skip", "no answer for"),
        ("!twice", "out of step"),
        ("!floats", "[1.5]"),
        ("!offsets", "[start, end]"),
        ("!flood", "flooded"),
    ],
)
def test_a_faulty_program_costs_one_lane_and_starts_again(program, tmp_path, monkeypatch, text, said):
    monkeypatch.setenv("TOKINSPECT_TIMEOUT", "3" if said == "no answer for" else "20")
    sides = new_sides([PAIR[1], program])
    first, second = run_sides(sides, text, Settings()).sides
    assert (first.status, second.status) == ("ran", "crashed")
    assert all(part in second.error for part in (said, '{"ids": [1, 2]}', f"about to {text}"))
    assert run_sides(sides, "flour", Settings()).agree
    assert have_ended(starts(tmp_path)[:-1])
    assert len(starts(tmp_path)) == 2


def test_an_error_or_a_noisy_stderr_does_not_restart_it(program, tmp_path):
    sides = new_sides([PAIR[1], program])
    assert "not this one" in run_sides(sides, "!error", Settings()).sides[1].error
    assert run_sides(sides, "noisy", Settings()).agree
    assert len(starts(tmp_path)) == 1


def test_a_scan_blames_only_the_rows_at_fault(program, tmp_path):
    rows = ["flour"] * 3_000 + ["!error", "!die", DIVERGING, "sugar " * 50_000]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps({"text": row}) + "\n" for row in rows))
    report = inspector.scan([PAIR[0], program], tmp_path / "rows.jsonl", jobs=1)
    assert [(row.place.line, row.problem) for row in sorted(report.first_rows)] == [
        (3001, "crash"),
        (3002, "crash"),
        (3003, "mismatch"),
    ]


def test_it_does_not_outlive_a_killed_command(program, tmp_path):
    with subprocess.Popen([TOKINSPECT, "compare", *flags(PAIR[0], program), "!hang"]) as process:
        while not (tmp_path / "my, port.py.starts").exists() or not starts(tmp_path):
            time.sleep(0.05)
        process.kill()
    assert have_ended(starts(tmp_path))


def test_a_link_or_a_shared_app_never_starts_it(program, tmp_path):
    case = Case("flour", [PAIR[0], program])
    assert replayed(case)[1].sides[1].status == "held"
    assert "shared app refuses" in replayed(case, shared=True)[1].sides[1].error
    assert not (tmp_path / "my, port.py.starts").exists()


@pytest.mark.parametrize(
    ("command", "said"),
    [("no-such-program", "can't be started"), ("cat", "It printed"), ("true", "status 0"), ("cat 'a", "quote open")],
)
def test_a_program_that_never_answers_could_not_run(command, said):
    status, _, errors = run("compare", *flags(PAIR[0], f"command:{command}"), "x")
    assert (status, said in errors) == (2, True)


def test_a_command_keeps_its_quotes_and_commas():
    spec = parse_spec(written := 'command:"./my port" --sizes 1,2 a=b,name=Mine,add_special=true')
    assert (spec.source, spec.label, str(spec)) == ('"./my port" --sizes 1,2 a=b', "Mine", written)


def test_an_audits_texts_are_saved_with_the_first_sides_ids(tmp_path):
    run("audit", *flags(*PAIR[::-1]), "--seconds", "1", "--save-texts", tmp_path / "texts.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "texts.jsonl").read_text().splitlines()]
    assert len(rows) > 200
    for row in rows:
        tokenizer = PORT if row["parse_special"] else SPELLING
        assert tokenizer.encode(row["text"], add_special_tokens=row["add_special"]).ids == row["ids"]


SPELLING = Tokenizer.from_file(str(SAMPLES / "port.json"))
SPELLING.encode_special_tokens = True
