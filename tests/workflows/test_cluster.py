"""Scans on a real Dask cluster, on loopback."""

import gzip
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import inspector
from inspector.workflows.scan import cluster
from tests.helpers.families import family
from tests.helpers.harness import free_port
from tests.helpers.support import PAIR
from tests.workflows.test_scan import ORIGINAL, WRAPPED, recipes, write

distributed = pytest.importorskip("distributed", reason="needs the cluster extra")


@pytest.fixture(scope="module")
def address():
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet) as started:
        yield started.scheduler_address


def test_a_worker_killed_midway_changes_nothing(tmp_path, code, address):
    texts = recipes(2_000)
    corpus, armed, victim = tmp_path / "corpus", tmp_path / "armed", tmp_path / "victim"
    corpus.mkdir()
    write(corpus / "a.jsonl", [*texts[:1_500], "midway", {"text": None}, *texts[1_500:]])
    (corpus / "b.csv").write_text(pd.DataFrame({"text": texts}).to_csv())
    (corpus / "c.jsonl.gz").write_bytes(gzip.compress((corpus / "a.jsonl").read_bytes()))
    pd.DataFrame({"text": texts}).to_parquet(corpus / "d.parquet", row_group_size=300)
    (corpus / "e.txt").write_text("Привет")
    # The first to meet this document names its Dask worker, and waits to die with it.
    trap = (
        f"if text == 'midway' and os.path.exists({str(armed)!r}): os.remove({str(armed)!r}); "
        f"os.symlink(str(os.getppid()), {str(victim)!r}); time.sleep(600)"
    )
    sides = [PAIR[1], code(WRAPPED.format(trap))]
    alone = inspector.scan(sides, corpus, jobs=1)

    armed.touch()
    with ThreadPoolExecutor() as pool, distributed.Client(address) as client:
        workers = client.run(os.getpid).values()
        scan = pool.submit(inspector.scan, sides, corpus, scheduler=address)
        while not victim.is_symlink() and not scan.done():
            time.sleep(0.05)
        assert int(str(victim.readlink())) in workers
        os.kill(int(str(victim.readlink())), signal.SIGKILL)
        together = scan.result()
    assert (together.documents, together.bad_rows, together.crashed, together.partial) == (8_003, 2, 0, False)
    assert together.export("json") == alone.export("json")
    assert together.export("csv") == alone.export("csv")


def test_an_error_on_a_worker_keeps_what_was_scanned(tmp_path, code, address):
    first, last = write(tmp_path / "a.jsonl", recipes(3_000)), write(tmp_path / "b.jsonl", ["x" * 20_000])
    # Sides load once the files have been found, and before any is scanned.
    side = code(WRAPPED.format("") + f"pathlib.Path({str(last)!r}).unlink(missing_ok=True)")
    report = inspector.scan([PAIR[0], side], [first, last], scheduler=address)
    assert 2_000 < report.documents <= 3_000  # the end of one file may share a task with the next
    assert (report.partial, report.passed) == (True, False)
    assert "A worker has no file" in report.error


def test_a_hub_side_is_fetched_by_each_worker(tmp_path, gpt2, address):
    sides = ["tokenizers:openai-community/gpt2", "tiktoken:openai-community/gpt2"]
    report = inspector.scan(sides, write(tmp_path / "a.jsonl", recipes(5)), scheduler=address)
    assert (report.documents, report.passed) == (5, True)


def test_what_cannot_run_on_a_cluster_says_why(tmp_path, address, monkeypatch):
    path = write(tmp_path / "a.jsonl", ["flour"])
    with pytest.raises(inspector.InspectorError, match="live object"):
        inspector.scan([ORIGINAL], path, scheduler=address)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with pytest.raises(inspector.InspectorError, match="No Dask scheduler"):
        inspector.scan(PAIR, path, scheduler=f"tcp://127.0.0.1:{free_port()}")


def test_a_count_is_that_of_one_machine(tmp_path, address):
    (lossy := tmp_path / "lossy.json").write_text(json.dumps(family("wordpiece")))
    rows = [{"text": text + " ผสม" * (at % 50 == 9), "by": at % 7} for at, text in enumerate(recipes(3_000))]
    arguments = [PAIR[0], lossy], write(tmp_path / "a.jsonl", rows)
    together = inspector.count(*arguments, by="by", scheduler=address)
    assert (together.documents, together.totals[1].lost_bytes) == (3_000, 60 * 9)
    assert together.export("json") == inspector.count(*arguments, by="by", jobs=1).export("json")
