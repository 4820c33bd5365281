"""Key to paint, and scrolling, in Chromium: `python -m benchmarks.page`."""

from statistics import median, quantiles

from benchmarks import prose
from tests.helpers.harness import link_to, running_app, running_browser, settle

SIDES = [
    "tokenizers:HuggingFaceTB/SmolLM2-135M-Instruct",
    "transformers:google-bert/bert-base-uncased",
    "tiktoken:openai-community/gpt2",
    "sentencepiece:google-t5/t5-small",
]
KEYS = prose(400).replace("\n", " ").encode("ascii", "ignore").decode()[:100]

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


def type_in(page, characters):
    editor = page.get_by_label("Text", exact=True)
    editor.fill(prose(characters))
    page.get_by_text(f"{characters:,} characters").wait_for()
    page.wait_for_timeout(3000)
    editor.press("Control+End")


def key_to_paint(page, keys):
    times = []
    for key in keys:
        page.locator(".port").evaluate(AWAIT_PAINT)
        page.keyboard.press(key)
        times.append(page.evaluate("window.painted"))
        page.wait_for_timeout(80)
    return times


def side_by_side(pages):
    """Each page's median. They take turns, since a shared machine's speed drifts from one minute to the next."""
    times = [[] for _ in pages]
    for start in range(0, len(KEYS), 10):
        for page, own in zip(pages, times, strict=True):
            own += key_to_paint(page, KEYS[start : start + 10])
            page.wait_for_timeout(1500)  # for the findings, which must not weigh on the other page
    return map(median, times)


def scrolling(page):
    port = page.locator(".port")
    for view in ("Lanes", "Paragraphs"):
        page.get_by_role("button", name=view).click()
        port.evaluate("port => { port.scrollTop = 0 }")
        still, moving = (port.evaluate(FRAME_TIMES, step) for step in (0, 60))
        print(
            f"{view}, 100,000 characters: {page.locator('[data-token-id]').count()} tokens in the document; "
            f"a scrolling frame takes {median(moving) / median(still):.2f} times a still one "
            f"(95th percentile {quantiles(moving, n=20)[-1] / median(still):.2f})"
        )


def main():
    with running_app() as (address, _), running_browser() as browser:
        bare, page = pages = [browser.new_page(viewport={"width": 1400, "height": 900}) for _ in range(2)]
        for each, specs in zip(pages, (["sample:original"], SIDES), strict=True):
            each.goto(link_to(address, specs, "x"))
            settle(each, len(specs))
            type_in(each, 2_000)
        bare.get_by_label("Remove A").click()
        settle(bare, 0)
        type_in(bare, 2_000)
        floor, four = side_by_side(pages)
        print(f"Key to paint, no tokenizers, 2,000 characters: {floor:.0f} ms")
        print(f"Key to paint, four tokenizers, 2,000 characters: {four:.0f} ms, {four / floor:.2f} times that")
        type_in(page, 100_000)
        long = median(key_to_paint(page, KEYS[:10]))
        print(f"Key to paint, four tokenizers, 100,000 characters: {long:.0f} ms, {long / floor:.1f} times that")
        type_in(page, 100_000)
        scrolling(page)


if __name__ == "__main__":
    main()
