"""Key to paint, and scrolling, in Chromium: `python -m benchmarks.page`."""

import json
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

from benchmarks import prose
from tests.helpers.harness import free_port, link_to, running_app, running_browser, serving, settle

SIDES = [
    "tokenizers:HuggingFaceTB/SmolLM2-135M-Instruct",
    "transformers:google-bert/bert-base-uncased",
    "tiktoken:openai-community/gpt2",
    "sentencepiece:google-t5/t5-small",
]
CHAT_SIDES = ["transformers:HuggingFaceTB/SmolLM2-135M-Instruct", *SIDES[1:]]
KEYS = prose(400).replace("\n", " ").encode("ascii", "ignore").decode()[:60]
VIEWPORT = {"width": 1400, "height": 900}

# The floor: a component that sends each key through Streamlit, and shows what comes back.
ECHO = '''import streamlit as st

echo = st.components.v2.component(
    "echo",
    html="<textarea aria-label='Text'></textarea><p class='port'></p>",
    js="""export default ({ data, parentElement, setTriggerValue }) => {
      parentElement.querySelector("textarea").oninput = ({ target }) => setTriggerValue("text", target.value);
      parentElement.querySelector("p").textContent = data[0];
    }""",
)


@st.fragment
def page():
    echo(key="echo", data=[st.session_state.get("echo", {}).get("text")], on_text_change=lambda: None)


page()
'''

# From the key event to the frame after the one that drew its tokens.
AWAIT_PAINT = """port => { window.painted = new Promise(resolve => {
  addEventListener("keydown", ({ timeStamp }) => {
    const observer = new MutationObserver(() => {
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
    });
    observer.observe(port, { childList: true, subtree: true });
  }, { once: true, capture: true });
}) }"""
FRAME_TIMES = """async (port, step) => {
  const times = [];
  for (let last = await new Promise(requestAnimationFrame); times.length < 180; ) {
    port.scrollTop += step;
    const now = await new Promise(requestAnimationFrame);
    times.push(now - last);
    last = now;
  }
  return times;
}"""


@contextmanager
def echoing_app():
    """It has the app's own settings, some of which make Streamlit quicker."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "echo.py")).write_text(ECHO)
        command = [sys.executable, "-m", "streamlit", "run", script, f"--server.port={port}", "--server.headless=true"]
        with serving(command, f"http://127.0.0.1:{port}/_stcore/health", cwd=Path(__file__).parents[1]):
            yield f"http://127.0.0.1:{port}/"


def wait_for_findings(page):
    page.locator('.viewer:not(.provisional) .findings[aria-busy="false"]').wait_for(timeout=300_000)
    page.wait_for_timeout(1500)  # for the tables


def type_in(page, text, label="Text", before_end=0):
    box = page.get_by_label(label, exact=True)
    box.evaluate("(box, text) => { box.value = text; box.dispatchEvent(new Event('input')) }", text)
    page.wait_for_timeout(1000)
    wait_for_findings(page)
    box.evaluate("(box, place) => { box.focus(); box.setSelectionRange(place, place) }", len(text) - before_end)


def key_to_paint(page, keys):
    times = []
    for key in keys:
        page.locator(".port").evaluate(AWAIT_PAINT)
        page.keyboard.press(key)
        times.append(page.evaluate("window.painted"))
        page.wait_for_timeout(80)
    return times


def against_echo(name, page, echo):
    """They take turns, since a shared machine's speed drifts from one minute to the next."""
    floor, times, settling = [], [], []
    for start in range(0, len(KEYS), 20):
        floor += key_to_paint(echo, KEYS[start : start + 20])
        times += key_to_paint(page, KEYS[start : start + 20])
        paused = time.monotonic()
        page.locator(".viewer:not(.provisional)").wait_for(timeout=300_000)
        settling.append(time.monotonic() - paused)
        wait_for_findings(page)
    ours, bare = median(times), median(floor)
    print(
        f"Key to paint, {name}: {ours:.0f} ms, {ours / bare:.2f} times the echo's {bare:.0f} ms; "
        f"the whole text's lanes come {median(settling):.1f} s after the last key"
    )
    return bare


def during_the_whole_run(page, floor):
    """Typing goes on just after a pause has started the run of the whole text."""
    key_to_paint(page, "a")
    page.wait_for_timeout(3000)
    times = key_to_paint(page, KEYS[:15])
    print(f"  while the whole text runs: {median(times):.0f} ms, {median(times) / floor:.1f} times the echo's")
    wait_for_findings(page)


def scrolling(page):
    port = page.locator(".port")
    for view in ("Paragraphs", "Lanes"):
        page.get_by_role("button", name=view).click()
        port.evaluate("port => { port.scrollTop = 0 }")
        still, moving = (port.evaluate(FRAME_TIMES, step) for step in (0, 60))
        print(
            f"{view}, 100,000 characters: {page.locator('[data-token-id]').count()} tokens in the document; "
            f"a scrolling frame takes {median(moving) / median(still):.2f} times a still one "
            f"(95th percentile {quantiles(moving, n=20)[-1] / median(still):.2f})"
        )


@contextmanager
def echo_and_page(text):
    """The app's address, and two tabs: the bare component, and the app with its sides loaded on that text."""
    with running_app() as (address, _), echoing_app() as bare, running_browser() as browser:
        echo, page = (browser.new_page(viewport=VIEWPORT) for _ in range(2))
        echo.goto(bare)
        echo.get_by_label("Text").fill("x")
        page.goto(link_to(address, SIDES, text))
        settle(page, len(SIDES))
        yield address, echo, page


def main():
    with echo_and_page("x") as (address, echo, page):
        for characters in (2_000, 100_000, 1_000_000):
            type_in(page, prose(characters))
            floor = against_echo(f"{characters:,} characters", page, echo)
        during_the_whole_run(page, floor)
        type_in(page, prose(100_000))
        scrolling(page)

        page.goto(link_to(f"{address}chat", CHAT_SIDES, ""))
        settle(page, len(CHAT_SIDES))
        turns = [{"role": role, "content": prose(200)} for role in ("user", "assistant") * 10]
        type_in(page, json.dumps(turns), "Messages", before_end=len('"}]'))
        against_echo("a chat of 20 turns", page, echo)


if __name__ == "__main__":
    main()
