"""Memory as tokenizers come and go, and the cost of opening a large GGUF: `python -m benchmarks.memory`."""

import json
import tempfile
import time
from pathlib import Path

import psutil

import inspector
from inspector.sources import hub
from inspector.sources.hub_source import HubSource
from tests.helpers.gguf_files import write_model


def megabytes(processes):
    return sum(each.memory_info().rss for each in processes) / 2**20


def open_gguf(path):
    before, start = psutil.Process().children(recursive=True), time.perf_counter()
    side = inspector.compare([path], "Hello").sides[0]
    seconds = time.perf_counter() - start
    return side.error or (seconds, megabytes(set(psutil.Process().children(recursive=True)) - set(before)))


def main():
    gpt2, _ = hub.fetch(HubSource("openai-community/gpt2", "", None))
    saved = json.loads((gpt2 / "tokenizer.json").read_text())
    saved["model"]["vocab"] |= {f"filler{each}": each for each in range(50_257, 152_000)}
    inspector.compare(["sample:port"], "warm")
    with tempfile.TemporaryDirectory() as folder:
        small = open_gguf(write_model(Path(folder, "small.gguf"), saved))
        large = open_gguf(write_model(Path(folder, "large.gguf"), saved, ballast_gigabytes=40))
    if isinstance(large, str):
        print(large)
    else:
        print(
            f"A 40 GB GGUF of 152,000 tokens opens in {large[0]:.1f} s and {large[1]:.0f} MB: "
            f"{large[0] / small[0]:.2f} and {large[1] / small[1]:.2f} times a 25 MB one"
        )

    totals = []
    for number in range(40):
        inspector.compare([f"tiktoken:{gpt2},special=<x>:{60_000 + number}"], "Hello")
        totals.append(megabytes([psutil.Process(), *psutil.Process().children(recursive=True)]))
    print(f"After 40 tokenizers in turn: {totals[-1]:.0f} MB, {totals[-1] / totals[9]:.2f} times that after 10")


if __name__ == "__main__":
    main()
