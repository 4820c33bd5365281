"""From starting the command to painted lanes, against an empty Streamlit app: `python -m benchmarks.start`."""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.page import SIDES
from tests.helpers.harness import TOKINSPECT, free_port, link_to, running_browser, serving

RUNS = 7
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


def painted(page, address, selectors, server):
    """The clock at the paint, and the seconds that the server and its workers have spent on a core by then."""
    page.goto(address, wait_until="commit")
    clock, own = page.evaluate(PAINTED, selectors), psutil.Process(server.pid)
    return clock, sum(own.cpu_times()[:2]), sum(sum(each.cpu_times()[:2]) for each in own.children(recursive=True))


def empty_app(page, script):
    port = free_port()
    options = [f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"]
    command = [sys.executable, "-m", "streamlit", "run", script, *options]
    with serving(command, f"http://127.0.0.1:{port}/_stcore/health") as server:
        return painted(page, f"http://127.0.0.1:{port}/", ['[data-testid="stText"]'], server)


def our_app(page, specs, *flags):
    """With no specs, the opening example. Every lane must be there."""
    port = free_port()
    address, command = f"http://127.0.0.1:{port}/", [TOKINSPECT, "serve", "--port", str(port), *flags]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}  # our page stands for the one that it would open
    with serving(command, f"{address}_stcore/health", env=environment) as server:
        lanes = [f'[data-side="{side}"]' for side in range(len(specs) or 2)]
        return painted(page, link_to(address, specs, "Hello world") if specs else address, lanes, server)


def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode, as Streamlit does
    with tempfile.TemporaryDirectory() as folder, running_browser() as browser:
        script = Path(folder, "empty.py")
        script.write_text("import streamlit as st\nst.text('Empty')")
        apps = {
            "An empty app": (empty_app, script),
            "The opening example": (our_app, []),
            "A link with four tokenizers": (our_app, SIDES),
            "The same with --no-browser": (our_app, SIDES, "--no-browser"),
        }
        rows = []
        for _ in range(RUNS + 1):  # the first fills the caches
            row = []
            for run, *arguments in apps.values():
                with browser.new_page() as page:
                    time.sleep(SETTLING_SECONDS)
                    start = time.time()
                    row.append(np.subtract(run(page, *arguments), (start, 0, 0)))
            rows.append(row)
    results = np.array(rows[1:]).swapaxes(0, 1)
    for name, runs in zip(apps, results, strict=True):
        ratios = runs[:, 0] / results[0, :, 0]  # round by round, since the machine's speed drifts
        print(
            "{}: {:.1f} s, with {:.1f} s of CPU in the server and {:.1f} s in workers.".format(
                name, *np.median(runs, 0)
            ),
            f"{np.median(ratios):.2f} times an empty one ({ratios.min():.2f} to {ratios.max():.2f}).",
        )


if __name__ == "__main__":
    main()
