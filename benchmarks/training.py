"""Checking a tokenized data set, against a plain loop that decodes each row's trained ids."""

import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from transformers import AutoTokenizer

from benchmarks.audit import ordinary_text

MODEL, ROWS = "HuggingFaceTB/SmolLM2-135M-Instruct", (40_000, 400_000)
LOOP = """
import json, sys
from transformers import AutoTokenizer
tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
for line in open(sys.argv[2]):
    tokenizer.decode([label for label in json.loads(line)["labels"] if label != -100])
"""


def sound_rows(number):
    tokenizer, texts, chance = AutoTokenizer.from_pretrained(MODEL), ordinary_text(1), random.Random(0)
    for _ in range(number):
        ids, labels = [], []
        for _ in range(chance.randint(1, 3)):
            asked, said = (chance.choice(texts)[:size].strip() for size in (200, 600))
            prompt = tokenizer.encode(f"<|im_start|>user\n{asked}<|im_end|>\n<|im_start|>assistant\n")
            reply = tokenizer.encode(f"{said}<|im_end|>\n")
            ids, labels = ids + prompt + reply, labels + [-100] * len(prompt) + reply
        yield json.dumps({"input_ids": ids, "labels": labels}) + "\n"


def measured(*command):
    """Its seconds, and the most memory that it held with its workers."""
    start, peak = time.monotonic(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):  # one has just ended
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.05)
    assert not process.returncode
    return time.monotonic() - start, peak


def main():
    lines = "".join(sound_rows(1_000))
    with tempfile.TemporaryDirectory() as folder:
        path, peaks = Path(folder, "rows.jsonl"), []
        for rows in ROWS:
            path.write_text(lines * (rows // 1_000))
            loop, _ = measured(sys.executable, "-c", LOOP, MODEL, path)
            scan, peak = measured(Path(sys.executable).with_name("tokinspect"), "scan", "-t", MODEL, path)
            peaks.append(peak)
            print(f"{rows:,} rows: {loop / scan:.2f} times as fast as the loop")
    print(f"Memory for ten times the rows: {peaks[1] / peaks[0]:.2f}")


if __name__ == "__main__":
    main()
