"""Each page's first paint, and the Vocabulary search, in Chromium: `python -m benchmarks.first_paint`."""

import time
from statistics import median

from benchmarks.page import echo_and_page, key_to_paint, wait_for_findings

READY = {
    "Examples": "text=needs the Hub",
    "Audit": "text=Are these the same",
    "Corpus": "text=How much of your data",
    "Vocabulary": "text=/^Pieces: /",
    "Chat": ".chat .findings[aria-busy=false]",
    "Compare": ".editing ~ .viewer [data-token-id]",
}
QUERIES = ["bread", "ing", "e", "token", "q", "the", "zz"]


def milliseconds_until(page, selector, action):
    """Playwright's own waits look only a few times a second."""
    start = time.perf_counter()
    action()
    while not page.locator(selector).count():
        time.sleep(0.01)
    return 1000 * (time.perf_counter() - start)


def main():
    with echo_and_page("Hello world") as (_, echo, page):
        wait_for_findings(page)
        floor = median(key_to_paint(echo, "abcdefghijklmnopqrst"))

        def go_to(name):
            link = page.get_by_role("link", name=name, exact=True)
            taken = milliseconds_until(page, READY[name], lambda: link.dispatch_event("click"))
            page.wait_for_timeout(500)
            return taken

        rounds = [[go_to(name) for name in READY] for _ in range(2)]
        for name, first, again in zip(READY, *rounds, strict=True):
            print(
                f"{name}: {first:,.0f} ms, {first / floor:.0f} times the echo's {floor:.0f} ms; again {again:,.0f} ms"
            )

        go_to("Vocabulary")
        box, times = page.get_by_role("textbox", name="Search"), []
        for query in QUERIES:
            times.append(milliseconds_until(page, "text=Matching pieces", lambda query=query: box.fill(query)))
            milliseconds_until(page, READY["Vocabulary"], box.clear)
        print(f"A search: {median(times):.0f} ms, {median(times) / floor:.0f} times the echo's")


if __name__ == "__main__":
    main()
