"""Start the real app and a real browser. The browser tests and the benchmarks share this."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import httpx
import psutil
from playwright.sync_api import expect, sync_playwright

TOKINSPECT = str(Path(sys.executable).with_name("tokinspect"))
LLAMA_SERVER = os.environ.get("TOKINSPECT_LLAMA_SERVER") or shutil.which("llama-server")
VLLM = os.environ.get("TOKINSPECT_VLLM") or shutil.which("vllm")
_CHROMIUMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")  # the first is the quickest
CHROMIUM = os.environ.get("TOKINSPECT_CHROMIUM") or next(filter(None, map(shutil.which, _CHROMIUMS)), None)
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
_CLIENT = httpx.Client(headers={"Connection": "close"})  # making one at each poll would slow the server's start


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, health, **popen):
    """Run a server until the block ends, once it answers at `health`."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **popen)
    try:
        for _ in range(12_000):
            assert process.poll() is None, f"{command[0]} exited"
            with suppress(httpx.HTTPError):
                if _CLIENT.get(health).is_success:
                    break
            time.sleep(0.02)
        yield process
    finally:
        process.terminate()
        try:
            process.wait(15)
        finally:
            process.kill()


def workers_of(pid=None):
    """The workers below a process, whether it started them itself or its fork server did."""
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):  # it is ending
            command = child.cmdline()  # empty once it has ended
            is_fork_server = not "".join(command).endswith("worker.py") and child.parent().cmdline() != command
            if any(word.endswith("worker.py") for word in command) and not is_fork_server:
                found.append(child)
    return found


@contextmanager
def running_app(*flags, program=TOKINSPECT, port=None, cwd=None, **environment):
    port = port or free_port()
    address = f"http://127.0.0.1:{port}/"
    command = [program, "serve", "--no-browser", "--port", str(port), *flags]
    with serving(command, f"{address}_stcore/health", cwd=cwd, env=os.environ | environment) as process:
        yield address, process


def launch_chromium(playwright, *flags):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking", *flags])


@contextmanager
def running_browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


def link_to(address, specs, text, **settings):
    return f"{address}?{urlencode({'t': specs, 'text': text, **settings}, doseq=True)}"


def settle(page, sides):
    """Wait until the page has that many sides, and none is at work."""
    expect(page.locator(".card:not(.pending)")).to_have_count(sides, timeout=120_000)
    expect(page.locator(".card")).to_have_count(sides)


def add_side(page, spec):
    page.get_by_label("Add a tokenizer").fill(spec)
    page.get_by_role("option", name="Use what I typed").click()
