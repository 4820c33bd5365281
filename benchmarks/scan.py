"""A scan's speed and memory against bare library calls: `python -m benchmarks.scan [MEGABYTES] [ROUNDS]`.

Every run is a fresh process that loads GPT-2 through transformers and tiktoken, reads a JSONL file and compares ids.
Rounds are interleaved, and each figure is from a run's quickest round.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import accumulate, islice
from pathlib import Path
from typing import NamedTuple

import psutil

GPT2 = "openai-community/gpt2"
DOCUMENT_CHARACTERS = 2_000
MARKER = "<|endoftext|>"  # the tiktoken side spells it out, so a document that holds it mismatches
_QUIET = {"TRANSFORMERS_VERBOSITY": "error"}


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    report: dict

    @property
    def mismatched(self):
        return self.report["mismatched"]


def write_corpus(path, megabytes, folder, *, mismatching_every=None):
    """Words by Zipf's law, some of them compounds, so that caches help no more than on real text."""
    chance = random.Random(0)
    words = [
        piece[1:]
        for piece in json.loads((folder / "vocab.json").read_text())
        if piece[0] == "Ġ" and piece[1:].isascii()
    ]
    words += [chance.choice(words) + chance.choice(words).lower() for _ in range(100_000)] + ["naïve", "東京"] * 500
    weights = list(accumulate(1 / rank for rank in range(5, len(words) + 5)))
    with path.open("w") as file:
        for number in range(int(megabytes * 1e6) // DOCUMENT_CHARACTERS):
            text = " ".join(chance.choices(words, cum_weights=weights, k=DOCUMENT_CHARACTERS // 4))[
                :DOCUMENT_CHARACTERS
            ]
            if mismatching_every and number % mismatching_every == 0:
                text = text[:1000] + MARKER + text[1000 + len(MARKER) :]
            file.write(json.dumps({"text": text}) + "\n")
    return path


def baseline(way, folder, path):
    """What a user would write without this tool."""
    import tiktoken
    from tiktoken.load import data_gym_to_mergeable_bpe_ranks
    from tiktoken_ext.openai_public import r50k_pat_str
    from transformers import AutoTokenizer

    one = AutoTokenizer.from_pretrained(folder, model_max_length=10**9)
    ranks = data_gym_to_mergeable_bpe_ranks(f"{folder}/merges.txt", f"{folder}/vocab.json")
    other = tiktoken.Encoding("gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={})
    mismatched = 0
    with Path(path).open() as file:
        texts = (json.loads(line)["text"] for line in file)
        if way == "loop":
            mismatched = sum(
                one.encode(text, add_special_tokens=False) != other.encode_ordinary(text) for text in texts
            )
        while batch := list(islice(texts, 1_000)):
            ours = one(batch, add_special_tokens=False, return_attention_mask=False)["input_ids"]
            theirs = other.encode_ordinary_batch(batch, num_threads=os.cpu_count())
            mismatched += sum(map(list.__ne__, ours, theirs))
    print(json.dumps({"mismatched": mismatched}))


def measure(command):
    """Memory and processor time are those of the whole tree of processes, sampled five times a second."""
    peak, cpu = 0, {}
    with tempfile.TemporaryFile() as output:
        start, process = time.perf_counter(), psutil.Popen(command, stdout=output, env=os.environ | _QUIET)
        while True:
            with suppress(psutil.Error):
                tree = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in tree))
                cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in tree}
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.2)
                break
        seconds = time.perf_counter() - start
        output.seek(0)
        return Run(seconds, sum(cpu.values()), peak / 2**20, json.load(output))


def main(megabytes=50, rounds=2):
    from inspector.sources import hub
    from inspector.sources.hub_source import HubSource

    folder, _ = hub.fetch(HubSource(GPT2, "", None))
    sides = ["-t", f"transformers:{folder}", "-t", f"tiktoken:{folder},parse_special=false"]
    scan = [sys.executable, "-c", "from inspector.cli import main; main()", "scan", *sides, "--format", "json"]
    by_hand = [sys.executable, "-m", "benchmarks.scan"]
    with tempfile.TemporaryDirectory() as scratch:
        whole = write_corpus(Path(scratch, "whole.jsonl"), megabytes, folder)
        commands = {
            "scan": [*scan, whole],
            "bare batches": [*by_hand, "batches", folder, whole],
            "scan, a third mismatching": [
                *scan,
                write_corpus(Path(scratch, "third.jsonl"), megabytes, folder, mismatching_every=3),
            ],
            "scan of a tenth": [*scan, write_corpus(Path(scratch, "tenth.jsonl"), megabytes / 10, folder)],
            "plain loop": [*by_hand, "loop", folder, whole],
        }
        runs = {name: [] for name in commands}
        for number in range(rounds):
            for name, command in commands.items():
                if name != "plain loop" or number == rounds // 2:  # it is slow, and steady since it uses one core
                    runs[name].append(measure(command))
    best = {name: min(each) for name, each in runs.items()}
    for name, run in best.items():
        times = ", ".join(f"{each.seconds:.1f}" for each in runs[name])
        print(
            f"{name}: {times} s; {run.cpu_seconds:.1f} s of CPU, {run.megabytes:.0f} MB, {run.mismatched:,} mismatched"
        )

    ours, bare, third, tenth, loop = best.values()
    assert ours.mismatched == bare.mismatched == loop.mismatched == 0
    assert third.mismatched == -(-(int(megabytes * 1e6) // DOCUMENT_CHARACTERS) // 3)
    print(f"{megabytes} MB on {os.cpu_count()} cores: {megabytes / ours.seconds:.2f} MB/s, loading included")
    print(f"Speed against bare batches: {bare.seconds / ours.seconds:.2f} (target: at least 0.85)")
    print(f"Speed against a plain loop: {loop.seconds / ours.seconds:.2f} (at least 1.8)")
    print(f"Time for ten times the data: {ours.seconds / tenth.seconds:.1f} (at most 11)")
    print(f"Memory for ten times the data: {ours.megabytes / tenth.megabytes:.2f} (at most 1.2)")
    print(f"Time with a third mismatching: {third.seconds / ours.seconds:.2f} (at most 1.5)")


if __name__ == "__main__":
    if sys.argv[1:2] in (["loop"], ["batches"]):
        baseline(*sys.argv[1:])
    else:
        main(*map(int, sys.argv[1:]))
