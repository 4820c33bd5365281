"""Speed and memory, as ratios within one run. docs/performance.md has the latest figures."""

import random

_SENTENCE = "the tokenizer splits text into pieces, and 2048 of the naïve ports (often) disagree on 東京 or 3.14.\n"


def prose(characters):
    words = random.Random(0).choices(_SENTENCE.split(" "), k=characters // 3)
    return " ".join(words)[:characters]
