"""A count's speed and memory beside `tokendrift cost`: `python -m benchmarks.count [MEGABYTES] [ROUNDS]`.

Every run is a fresh process that loads cl100k_base and o200k_base, and counts a JSONL file. Rounds are interleaved, and
each figure is from a run's quickest round. tokendrift is installed apart, with our release of tiktoken.
"""

import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from benchmarks.scan import GPT2, measure, write_corpus
from inspector.sources import hub
from inspector.sources.hub_source import HubSource
from tests.helpers.harness import TOKINSPECT

PEER = "tokendrift==1.3.0"
ENCODINGS = ["cl100k_base", "o200k_base"]


def install_peer(folder):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", PEER, f"tiktoken=={version('tiktoken')}"], check=True)
    return folder / "bin/tokendrift"


def main(megabytes=100, rounds=3):
    folder, _ = hub.fetch(HubSource(GPT2, "", None))
    count = [TOKINSPECT, "count", "--format", "json", *(word for name in ENCODINGS for word in ("-t", name))]
    with tempfile.TemporaryDirectory() as scratch:
        peer = install_peer(Path(scratch, "peer"))
        whole = write_corpus(Path(scratch, "whole.jsonl"), megabytes, folder)
        commands = {
            "count": [*count, "--price", "A=1", "--price", "B=1", whole],
            PEER: [peer, "cost", *ENCODINGS, "--corpus", whole, "--price-a", "0.001", "--price-b", "0.001", "--json"],
            "count on one core": [*count, "--jobs", "1", whole],
            "count of a tenth": [*count, write_corpus(Path(scratch, "tenth.jsonl"), megabytes / 10, folder)],
        }
        runs = {name: [] for name in commands}
        for _ in range(rounds):
            for name, command in commands.items():
                runs[name].append(measure(command))
    best = {name: min(each, key=lambda run: run.seconds) for name, each in runs.items()}
    for name, run in best.items():
        times = ", ".join(f"{each.seconds:.1f}" for each in runs[name])
        print(f"{name}: {times} s; {run.cpu_seconds:.1f} s of CPU, {run.megabytes:.0f} MB")

    ours, theirs, one_core, tenth = best.values()
    tokens = [total["tokens"] for total in ours.report["totals"]]
    assert tokens == [theirs.report["total_tokens_a"], theirs.report["total_tokens_b"]]
    print(f"{megabytes} MB on {os.cpu_count()} cores: {megabytes / ours.seconds:.1f} MB/s, and equal counts: {tokens}")
    print(f"Speed against tokendrift: {theirs.seconds / ours.seconds:.2f} (target: at least 2)")
    print(f"The same with --jobs 1: {theirs.seconds / one_core.seconds:.2f}")
    print(f"Memory against tokendrift: {ours.megabytes / theirs.megabytes:.2f}")
    print(f"Memory for ten times the data: {ours.megabytes / tenth.megabytes:.2f} (at most 1.2)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
