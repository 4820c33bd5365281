"""From starting the command to painted lanes, against an empty Streamlit app: `python -m benchmarks.start`."""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.page import SIDES
from tests.harness import free_port, link_to, running_app, running_browser, serving

RUNS = 5
SETTLING_SECONDS = 1.5  # a new tab keeps both cores busy for a moment


def empty_app(page, script):
    port, start = free_port(), time.perf_counter()
    options = [f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"]
    with serving(
        [sys.executable, "-m", "streamlit", "run", script, *options], f"http://127.0.0.1:{port}/_stcore/health"
    ):
        page.goto(f"http://127.0.0.1:{port}/")
        page.get_by_text("Empty").wait_for()
        return time.perf_counter() - start


def our_app(page, specs):
    """With no specs, the opening example. Every lane must be there."""
    start = time.perf_counter()
    with running_app() as (address, _):
        page.goto(link_to(address, specs, "Hello world") if specs else address)
        for side in range(len(specs) or 2):
            page.locator(f'[data-side="{side}"]').first.wait_for(timeout=120_000)
        return time.perf_counter() - start


def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode, as Streamlit does
    with tempfile.TemporaryDirectory() as folder, running_browser() as browser:
        script = Path(folder, "empty.py")
        script.write_text("import streamlit as st\nst.text('Empty')")
        rows = []
        for _ in range(RUNS + 1):  # the first fills the caches
            row = []
            for run, argument in ((empty_app, script), (our_app, []), (our_app, SIDES)):
                with browser.new_page() as page:
                    time.sleep(SETTLING_SECONDS)
                    row.append(run(page, argument))
            rows.append(row)
    empty, example, four = map(median, zip(*rows[1:], strict=True))
    print(f"An empty Streamlit app: {empty:.1f} s")
    print(f"The opening example: {example:.1f} s, {example / empty:.2f} times that")
    print(f"A link with four tokenizers: {four:.1f} s, {four / empty:.2f} times that")


if __name__ == "__main__":
    main()
