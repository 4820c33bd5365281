"""Key to paint, and scrolling, in Chromium: `python -m benchmarks.page`."""

from statistics import median, quantiles

from benchmarks import prose
from tests.harness import link_to, running_app, running_browser, settle

SIDES = [
    "tokenizers:HuggingFaceTB/SmolLM2-135M-Instruct",
    "transformers:google-bert/bert-base-uncased",
    "tiktoken:openai-community/gpt2",
    "sentencepiece:google-t5/t5-small",
]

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


def key_to_paint(page, characters, presses):
    type_in(page, characters)
    times = []
    for key in (prose(400).replace("\n", " ").encode("ascii", "ignore").decode())[:presses]:
        page.locator(".port").evaluate(AWAIT_PAINT)
        page.keyboard.press(key)
        times.append(page.evaluate("window.painted"))
        page.wait_for_timeout(80)
    return median(times)


def main():
    with running_app() as (address, _), running_browser() as browser:
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.goto(link_to(address, SIDES, "x"))
        settle(page, len(SIDES))
        four = key_to_paint(page, 2_000, 40)
        long = key_to_paint(page, 100_000, 10)
        type_in(page, 100_000)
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
        page.get_by_role("button", name="Lanes").click()
        for left in reversed(range(len(SIDES))):
            page.get_by_label("Remove A").click()
            settle(page, left)
        floor = key_to_paint(page, 2_000, 40)
    print(f"Key to paint, no tokenizers, 2,000 characters: {floor:.0f} ms")
    print(f"Key to paint, four tokenizers, 2,000 characters: {four:.0f} ms, {four / floor:.2f} times that")
    print(f"Key to paint, four tokenizers, 100,000 characters: {long:.0f} ms, {long / floor:.1f} times that")


if __name__ == "__main__":
    main()
