"""A `command:` side against its program's own rate on the same texts. It needs Node.js, and `npm install`."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import inspector
from benchmarks.audit import ordinary_text
from inspector.comparison.running import run_sides
from inspector.comparison.side import new_sides
from inspector.model.settings import Settings
from inspector.workflows.audit import texts
from inspector.workflows.audit.examiner import Examiner

ADAPTER = Path(inspector.__file__).with_name("engines") / "adapters" / "js-tiktoken.mjs"
SPECS = ["tiktoken:openai-community/gpt2", f"command:node {ADAPTER} gpt2"]
BATCH = 2_000


def timed(work):
    start = time.monotonic()
    work()
    return time.monotonic() - start


def alone(some):
    """From a file to nowhere, with its start."""
    with tempfile.TemporaryFile("w+") as file:
        file.writelines(json.dumps({"text": text, "add_special": False, "parse_special": True}) + "\n" for text in some)
        file.seek(0)
        return timed(
            lambda: subprocess.run(["node", ADAPTER, "gpt2"], stdin=file, stdout=subprocess.DEVNULL, check=True)
        )


def main():
    sides = new_sides(SPECS)
    words = texts.in_context(texts.alone(entry.data for entry in sides[0].definition().entries.values())) * 2
    examiner = Examiner(sides, run_sides(sides, "a", Settings()), (), [])
    batches = [words[start : start + BATCH] for start in range(0, len(words), BATCH)]
    swept = timed(lambda: [examiner.sweep(batch, Settings(), "sampled") for batch in batches])
    print(f"An audit's sweep of {len(words):,} short texts: {alone(words) / swept:.2f} of the program's own rate")

    documents = ordinary_text(5) * 4
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "rows.jsonl")).write_text(
            "".join(json.dumps({"text": text}) + "\n" for text in documents)
        )
        scanned = timed(lambda: inspector.scan(SPECS, path))
    print(f"A scan of {len(documents):,} documents: {alone(documents) / scanned:.2f} of the program's own rate")


if __name__ == "__main__":
    main()
