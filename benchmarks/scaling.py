"""The analysis against the libraries' own work, and as the text grows: `python -m benchmarks.scaling`."""

import gc
import random
import string
import time
import tracemalloc
from functools import partial

import numpy as np

from benchmarks import prose
from benchmarks.page import SIDES
from inspector.comparison.alignment import align
from inspector.comparison.matching import word_finder
from inspector.comparison.relatedness import Pair
from inspector.comparison.running import run_sides
from inspector.comparison.side import new_sides
from inspector.comparison.spans import place_tokens
from inspector.diagnose.explanation import explain
from inspector.engines.registry import load
from inspector.engines.resolving import resolve
from inspector.model.settings import Settings
from inspector.model.spec import parse_spec
from inspector.runtime.jobs import in_parallel
from inspector.sources.trust import Access

GPT2, T5 = "openai-community/gpt2", "google-t5/t5-small"
FOUR = [f"tokenizers:{GPT2}", f"tiktoken:{GPT2}", f"sentencepiece:{T5}", f"tokenizers:{T5}"]
RENUMBERED = [f"tokenizers:{GPT2}", "tokenizers:FacebookAI/roberta-base"]
ROUNDS = 3
TARGET = 12


def quickest(work, runs):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def spans_and_alignment(spec, text):
    """In this process, so that neither time holds a worker's pipe."""
    engine = load(resolve(parse_spec(spec), Access()).plan)
    info, encoding = engine.info(), engine.tokenize(text, False, True)
    find_words = word_finder(info.notation.word_pattern, engine.word_spans)

    def ours():
        tokens = place_tokens(text, encoding, engine.normalize_each if info.shows_normalizer else None, find_words)
        align(len(text.encode()), {0: tokens, 1: tokens}, [Pair(0, 1, related=False)])

    ratio = quickest(ours, 7) / quickest(partial(engine.encode, text, False, True), 7)
    print(f"{spec}: spans and alignment take {ratio:.2f} times the library's encoding", flush=True)


def whole_comparison(sides, text):
    report = explain(sides, run_sides(sides, text, Settings()))
    assert not any(side.error for side in report.sides), report.verdict


def libraries_alone(sides, text):
    """Each side's encoding and decoding in its worker, in parallel as in a comparison."""
    in_parallel(lambda side: side.encode(text, Settings()), sides)


def tenths(text):
    size = len(text) // 10
    return [text[at : at + size] for at in range(0, len(text), size)]


def timed(work, texts):
    """The seconds that pass, and those that this process spends on a core, so without the workers."""
    start = np.array([time.perf_counter(), time.process_time()])
    for text in texts:
        work(text)
    return [time.perf_counter(), time.process_time()] - start


def growth(work, text):
    """Both times for the text, and their ratios to the mean for its ten tenths. Each is the median of the rounds."""
    rounds = np.array([(timed(work, tenths(text)) / 10, timed(work, [text])) for _ in range(ROUNDS)])
    return np.median(rounds[:, 1], axis=0), np.median(rounds[:, 1] / rounds[:, 0], axis=0)


def peak_bytes(work, texts):
    tracemalloc.start()
    for text in texts:
        work(text)
        gc.collect()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def profile(specs, text):
    """Each library's own call for the ids, in this process and with nothing of ours around it."""
    for spec in specs:
        engine = load(resolve(parse_spec(spec), Access()).plan)
        (seconds, _), (ratio, _) = growth(partial(bare_call, engine), text)
        print(f"  {spec} by itself: {seconds:.2f} s, {ratio:.1f} times", flush=True)


def bare_call(engine, text):
    engine.encode_many([text], False, True)


def main():
    for spec in SIDES:
        spans_and_alignment(spec, prose(100_000))
    chance, size = random.Random(0), 1_000_000
    for name, specs, text in [
        ("prose", FOUR, prose(size)),
        ("one unbroken word", FOUR, "".join(chance.choices(string.ascii_lowercase, k=size))),
        ("all emoji", FOUR, "".join(map(chr, chance.choices(range(0x1F400, 0x1F500), k=size)))),
        ("a divergence at every token", RENUMBERED, prose(size)),
    ]:
        sides = new_sides(specs)
        whole_comparison(sides, text[: size // 10])
        (seconds, ours), (ratio, our_ratio) = growth(partial(whole_comparison, sides), text)
        (theirs, _), (their_ratio, _) = growth(partial(libraries_alone, sides), text)
        short, long = (peak_bytes(partial(whole_comparison, sides), parts) for parts in (tenths(text)[::2], [text]))
        print(
            f"{name}: 1,000,000 characters take {seconds:.1f} s and {long >> 20} MB, {ratio:.1f} and "
            f"{long / short:.1f} times 100,000. The libraries alone: {theirs:.1f} s, {their_ratio:.1f} times. "
            f"Our own process: {ours:.1f} s, {our_ratio:.1f} times.",
            flush=True,
        )
        if ratio > TARGET:
            profile(specs, text)


if __name__ == "__main__":
    main()
