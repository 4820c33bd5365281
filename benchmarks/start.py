"""From starting the command to painted lanes, against an empty Streamlit app: `python -m benchmarks.start`."""

import operator
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.page import SIDES
from tests.harness import free_port, link_to, running_app, running_browser, serving

RUNS = 11
SETTLING_SECONDS = 1.5  # a new tab keeps both cores busy for a moment

# The clock at the frame after all selectors match. Playwright's own waits look only twice a second.
PAINTED = """selectors => new Promise(resolve => {
  const timer = setInterval(() => {
    const roots = [...document.querySelectorAll('[data-testid="stMain"] div')].map(each => each.shadowRoot);
    if (!selectors.every(selector => [document, ...roots].some(root => root?.querySelector(selector)))) return;
    clearInterval(timer);
    requestAnimationFrame(() => setTimeout(() => resolve(Date.now() / 1000)));
  }, 20);
})"""


def painted(page, address, selectors):
    page.goto(address, wait_until="commit")
    return page.evaluate(PAINTED, selectors)


def empty_app(page, script):
    port = free_port()
    options = [f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"]
    command = [sys.executable, "-m", "streamlit", "run", script, *options]
    with serving(command, f"http://127.0.0.1:{port}/_stcore/health"):
        return painted(page, f"http://127.0.0.1:{port}/", ['[data-testid="stText"]'])


def our_app(page, specs):
    """With no specs, the opening example. Every lane must be there."""
    with running_app() as (address, _):
        lanes = [f'[data-side="{side}"]' for side in range(len(specs) or 2)]
        return painted(page, link_to(address, specs, "Hello world") if specs else address, lanes)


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
                    start = time.time()
                    row.append(run(page, argument) - start)
            rows.append(row)
    empty, *ours = zip(*rows[1:], strict=True)
    print(f"An empty Streamlit app: {median(empty):.1f} s")
    for name, times in zip(("The opening example", "A link with four tokenizers"), ours, strict=True):
        ratios = sorted(map(operator.truediv, times, empty))  # round by round, since the machine's speed drifts
        print(f"{name}: {median(times):.1f} s, {median(ratios):.2f} times that ({ratios[0]:.2f} to {ratios[-1]:.2f})")


if __name__ == "__main__":
    main()
