"""The analysis against the libraries' own work, and as the text grows: `python -m benchmarks.scaling`."""

import random
import string
import time
import tracemalloc
from functools import partial

from benchmarks import prose
from benchmarks.page import SIDES
from inspector.analysis.alignment import Pair, align
from inspector.analysis.comparison import Comparison, in_background
from inspector.analysis.explanation import explain
from inspector.analysis.spans import place_tokens
from inspector.engines.libraries import load
from inspector.engines.sources import resolve
from inspector.engines.trust import Access
from inspector.model.report import Settings
from inspector.model.spec import parse_spec

GPT2, T5 = "openai-community/gpt2", "google-t5/t5-small"
FOUR = [f"tokenizers:{GPT2}", f"tiktoken:{GPT2}", f"sentencepiece:{T5}", f"tokenizers:{T5}"]
RENUMBERED = [f"tokenizers:{GPT2}", "tokenizers:FacebookAI/roberta-base"]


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
    info, encoding = engine.info(), engine.run(text, False, True)

    def ours():
        tokens = place_tokens(
            text, encoding, engine.normalize_each if info.normalizes else None, info.notation.word_pattern
        )
        align(len(text.encode()), {0: tokens, 1: tokens}, [Pair(0, 1, related=False)])

    ratio = quickest(ours, 7) / quickest(partial(engine.encode, text, False, True), 7)
    print(f"{spec}: spans and alignment take {ratio:.2f} times the library's encoding", flush=True)


def whole_comparison(lanes, text):
    report = explain(lanes, Comparison.of(lanes).report(text, Settings()))
    assert not any(side.error for side in report.sides), report.verdict


def libraries_alone(lanes, text):
    """Each side's encoding and decoding in its worker, in parallel as in a comparison."""
    for job in [in_background(partial(lane.ask, "run", text, False, True, characters=len(text))) for lane in lanes]:
        job.result()


def growth(work, text):
    """The seconds for the text, and their ratio to the mean for five different tenths of it."""
    size, start = len(text) // 10, time.perf_counter()
    for at in range(0, len(text), 2 * size):
        work(text[at : at + size])
    short, long = (time.perf_counter() - start) / 5, quickest(partial(work, text), 1)
    return long, long / short


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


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
        lanes = Comparison(specs, Access()).lanes
        whole_comparison(lanes, text[: size // 10])
        (seconds, ratio), (theirs, their_ratio) = (
            growth(partial(work, lanes), text) for work in (whole_comparison, libraries_alone)
        )
        short, long = (peak_bytes(partial(whole_comparison, lanes, part)) for part in (text[: size // 10], text))
        print(
            f"{name}: 1,000,000 characters take {seconds:.1f} s and {long >> 20} MB, {ratio:.1f} and "
            f"{long / short:.1f} times 100,000. The libraries alone: {theirs:.1f} s, {their_ratio:.1f} times.",
            flush=True,
        )


if __name__ == "__main__":
    main()
