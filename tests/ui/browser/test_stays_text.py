"""Markup and escapes in a text, a label or a vocabulary stay text on every page."""

from playwright.sync_api import expect

from tests.helpers.harness import add_side, link_to, settle
from tests.helpers.hostile import STEERING, TEXT, hostile_corpus, hostile_pair
from tests.ui.browser.actions import button, finding, open_tab
from tests.ui.browser.test_corpus import scan, upload

# What the payloads would become.
MARKUP = "img, a, b, strong, h1, .stMarkdownColoredText, .katex"
FROM_A_PAYLOAD = """all => all
  .filter((each) => [each.textContent, each.getAttribute("src")].includes("zz") || each.matches(".katex"))
  .map((each) => each.outerHTML)"""
# Less what this user is typing or has picked, which controls show as it is.
ALL_TEXT = """() => {
  const under = (node) => node.nodeType === Node.TEXT_NODE ? node.data
    : node.matches?.("textarea, script, style, [role=listbox], [data-testid=stFileUploader]") ? ""
    : [...(node.shadowRoot ?? node).childNodes].map(under).join("");
  return under(document.body);
}"""


def check(page, shown):
    expect(shown.filter(has_text="zz").first).to_be_attached()
    assert page.locator(MARKUP).evaluate_all(FROM_A_PAYLOAD) == []
    text = page.evaluate(ALL_TEXT)
    assert [text[max(at - 60, 0) : at + 20] for at, each in enumerate(text) if each in STEERING] == []


def test_on_every_page(visit, app, tmp_path):
    page = visit(link_to(app, ["sample:port"], TEXT), 1)
    for spec in hostile_pair(tmp_path):
        add_side(page, spec)
    settle(page, 3)
    page.get_by_label("Remove A").click()
    settle(page, 2)

    check(page, finding(page, "id-mismatch"))
    finding(page, "normalization").first.get_by_role("button", name="normalised differently").click()
    check(page, page.get_by_label("Stages"))
    for tab in ("Divergences", "Tokens", "Special tokens", "Decoded text", "Ids", "Charts", "Repro script"):
        check(page, open_tab(page, tab))

    page.get_by_role("link", name="Vocabulary").click()
    page.get_by_role("textbox", name="Search").fill("zz")
    check(page, page.locator("td"))
    for tab in ("Differences", "Pipeline"):
        check(page, open_tab(page, tab))
    forms = open_tab(page, "Word forms")
    page.get_by_role("textbox", name="A word").fill("zz")
    check(page, forms)

    page.get_by_role("link", name="Audit").click()
    button(page, "Audit").click()
    check(page, page.locator(".finding"))
    expect(page.get_by_role("button", name="Export")).to_be_visible()
    check(page, page.get_by_test_id("stText"))

    page.get_by_role("link", name="Corpus").click()
    upload(page, hostile_corpus(tmp_path))
    scan(page)
    expect(page.get_by_test_id("stPlotlyChart").first).to_be_visible()
    check(page, page.locator("td"))
    button(page, "Count").click()
    check(page, page.locator(".count-chart"))
