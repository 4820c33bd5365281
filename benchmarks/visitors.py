"""Ten visitors on a shared server, and memory over a long visit: `python -m benchmarks.visitors`."""

import gc
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

import psutil
from playwright.sync_api import expect

import inspector
from benchmarks import prose
from benchmarks.memory import megabytes
from benchmarks.page import AWAIT_PAINT
from tests.helpers.browser_tab import BareTab
from tests.helpers.harness import link_to, running_app, running_browser, settle
from tests.ui.browser.actions import button, editor, expect_ids, go_to, start_long_audit, type_at_once, upload_tokenizer

SIDES = ["tokenizers:openai-community/gpt2", "tiktoken:openai-community/gpt2"]
VISITORS = 10
TYPISTS = 3
TYPING_SECONDS = 12
EDITS, TOKENIZERS = 2_000, 30


def check_isolation(pages):
    texts = [f"{number} says {7919 * (number + 20)}" for number in range(len(pages))]
    type_at_once(pages, texts)
    for page, text in zip(pages, texts, strict=True):
        page.get_by_text(f"{len(text) + 1} characters").wait_for()
        for index, side in enumerate(inspector.compare(SIDES, f">{text}").sides):
            expect_ids(page, index, side.ids)
    print(f"{len(pages)} visitors typed at once, and each saw only the tokens of their own text")


def key_to_paint(pages, meanwhile=lambda: None):
    times, end = [], time.monotonic() + TYPING_SECONDS
    while time.monotonic() < end:
        meanwhile()
        for page in pages:
            page.locator(".port").evaluate(AWAIT_PAINT)
            page.keyboard.press("ab "[len(times) // len(pages) % 3])
            times.append(page.evaluate("window.painted"))
    return median(times), quantiles(times, n=20, method="inclusive")[-1], max(times)


def add_crashing_side(page):
    """tiktoken panics on a byte that it has no rank for, so each key costs this side its worker."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tekken.json")
        config = '{"pattern": ".", "default_vocab_size": 1, "default_num_special_tokens": 0}'
        path.write_text(f'{{"config": {config}, "vocab": [{{"rank": 0, "token_bytes": "YQ=="}}]}}')
        upload_tokenizer(page, [path])
    page.get_by_text("crashed on this text").first.wait_for()
    editor(page).press("End")


def neighbours(pages):
    typists, (crasher, auditor) = pages[:TYPISTS], pages[-2:]
    for page in typists:
        editor(page).fill(prose(2_000))
        page.get_by_text("2,000 characters").wait_for()
        editor(page).press("Control+End")
    add_crashing_side(crasher)
    calm = key_to_paint(typists)
    print("Key to paint, 2,000 characters: median {:.0f} ms, 95th percentile {:.0f}, slowest {:.0f}".format(*calm))

    def compare(beside, meanwhile=lambda: None):
        ratios = (now / before for now, before in zip(key_to_paint(typists, meanwhile), calm, strict=True))
        print("  beside {}: {:.2f}, {:.2f} and {:.2f} times those".format(beside, *ratios))

    def crash():
        crasher.keyboard.press("b")

    def keep_auditing():
        """An audit ends with its plan, which can be sooner than the typing does."""
        if not (progress := auditor.get_by_role("progressbar")).is_visible():
            button(auditor, "Audit").click()
            expect(progress).to_be_visible()

    compare("a side that crashes at each key", crash)
    go_to(auditor, "Audit")
    start_long_audit(auditor)
    compare("an audit of the same tokenizers", keep_auditing)
    compare("both", lambda: (keep_auditing(), crash()))


def long_visit():
    """A tab's workspace with no browser before it, which would take many minutes."""
    tab, totals = BareTab(SIDES, prose(2_000), shared=True, room=20_000), {}
    workspace = tab.workspace
    newcomers = {*range(0, 500, 50), *range(500, EDITS, (EDITS - 500) // (TOKENIZERS - 10))}
    for edit in range(EDITS):
        if edit in newcomers:
            workspace.edit(1, f"{SIDES[1]},special=<x>:{60_000 + edit}")
        tab.type(2_000, len(workspace.text.typed), f" {edit}")
        tab.settle()
        assert workspace.text.report.agree
        if edit % 50 == 49:  # a pause in the typing, which brings the findings
            tab.link()
        if edit + 1 in (500, EDITS):
            gc.collect()
            totals[edit + 1] = megabytes([psutil.Process(), *psutil.Process().children(recursive=True)])
    print(
        f"After {EDITS:,} edits and {len(newcomers)} tokenizers, with no browser: {totals[EDITS]:.0f} MB with the "
        f"workers, {totals[EDITS] / totals[500]:.2f} times that after 500 and 10"
    )


def main():
    expect.set_options(timeout=60_000)
    with running_app("--shared") as (address, _), running_browser() as browser:
        pages = [browser.new_page(viewport={"width": 1400, "height": 900}) for _ in range(VISITORS)]
        for page in pages:
            page.goto(link_to(address, SIDES, ">"), wait_until="commit")
        for page in pages:
            settle(page, len(SIDES))
        check_isolation(pages)
        neighbours(pages)
    long_visit()


if __name__ == "__main__":
    main()
