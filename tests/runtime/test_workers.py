import subprocess
import time

import psutil
import pytest

from inspector.comparison.running import Comparer, run_sides
from inspector.comparison.side import new_sides
from inspector.model.limits import MAX_SPARE_WORKERS, MAX_WORKERS
from inspector.model.settings import Settings
from tests.helpers.harness import TOKINSPECT, workers_of
from tests.helpers.support import PAIR, side

FRAGILE = """
import ctypes, os, re
def tokenizer(text):
    if text == "segfault": ctypes.string_at(0)
    if text == "abort": os.abort()
    if text == "exit": os._exit(7)
    if text == "raise": raise KeyError("oops")
    if text == "hang": re.match("(a*)*b", "a" * 99)  # in C, holding the GIL
    return [1]
"""


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("segfault", "Segmentation"),
        ("abort", "Abort"),
        ("exit", "status 7"),
        ("raise", "oops"),
        ("hang", "out of time"),
    ],
)
def test_a_crash_is_a_finding_and_the_next_text_works(code, monkeypatch, text, said):
    monkeypatch.setenv("TOKINSPECT_TIMEOUT", "2")
    sides = new_sides([PAIR[0], code(FRAGILE)])
    report = run_sides(sides, text, Settings())
    (finding,) = report.findings
    assert (finding.code, finding.severity, finding.sides) == ("crash", "error", [1])
    assert said in finding.message
    assert report.sides[0].ids and report.sides[1].ids is None
    assert run_sides(sides, "!", Settings()).agree


def test_a_rust_panic_is_a_crash(tmp_path):
    (tmp_path / "ranks").write_text("YQ== 0\n")
    spec = f"{tmp_path}/ranks,preset=gpt2"
    assert "PanicException" in side(spec, "b").error
    assert side(spec, "a").ids == [0]


@pytest.mark.slow
def test_a_hung_side_does_not_hold_up_the_others(code, monkeypatch):
    monkeypatch.setenv("TOKINSPECT_TIMEOUT", "4")
    sides = new_sides([PAIR[0], code(FRAGILE)])
    comparer = Comparer()
    comparer.report(sides, "warm", Settings(), None, None)
    for text in ("hang", "next"):
        assert [each.status for each in comparer.report(sides, text, Settings(), None, 1).sides] == ["ran", "pending"]
    assert run_sides(sides, "next", Settings()).sides[1].ids == [1]  # once the hung call has been ended


@pytest.mark.slow
def test_no_worker_outlives_a_killed_parent(code, tmp_path):
    started = tmp_path / "started"
    spec = code(f"import re\ndef tokenizer(text):\n    open({str(started)!r}, 'w')\n    re.match('(a*)*b', 'a' * 99)")
    parent = subprocess.Popen([TOKINSPECT, "compare", "-t", spec, "x"])
    while not started.exists() and parent.poll() is None:
        time.sleep(0.05)
    children = psutil.Process(parent.pid).children(recursive=True)
    parent.kill()
    parent.wait()
    _, left = psutil.wait_procs(children, timeout=5)
    assert children
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []


def test_sides_with_one_source_share_a_worker(code):
    spec = code("import os\ntokenizer = lambda text: [os.getpid()]")
    report = run_sides(new_sides([PAIR[0], spec, f"{spec},name=again,add_special=true"]), "x", Settings())
    again = run_sides(new_sides([PAIR[0], spec]), "y", Settings())
    assert report.sides[1].ids == report.sides[2].ids == again.sides[1].ids


def test_workers_stay_bounded(files):
    def spec(number):
        return f"{files}/ranks.model,preset=gpt2,special=<x>:{1000 + number}"

    in_use = [new_sides([spec(number)]) for number in range(MAX_WORKERS + 3)]
    for number, sides in enumerate(in_use):
        assert run_sides(sides, "<x>", Settings()).sides[0].ids == [1000 + number]
        assert len(workers_of()) <= MAX_WORKERS
    assert run_sides(in_use[0], "<x><x>", Settings()).sides[0].ids == [1000, 1000]  # evicted, and back

    del in_use, sides
    side(spec(99), "x")
    assert len(workers_of()) <= MAX_SPARE_WORKERS + 1
