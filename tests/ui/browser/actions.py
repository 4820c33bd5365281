"""What a user does on the page."""

import json

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect


def editor(page):
    return page.get_by_label("Text", exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def expect_ids(page, side, ids):
    tokens = page.locator(f'[data-side="{side}"]')
    expect(tokens).to_have_count(len(ids))
    assert tokens.evaluate_all("all => all.map(each => Number(each.dataset.tokenId))") == ids


def copy_link(page):
    button(page, "Copy link").click()
    expect(button(page, "Copied ✓")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def download(page, label):
    page.get_by_role("button", name="Export").click()
    try:
        with page.expect_download(timeout=15_000) as started:
            page.get_by_role("button", name=label).click()
    except PlaywrightTimeout:  # Streamlit renames a deferred file at each run, and refuses a click that crosses one
        with page.expect_download() as started:
            page.get_by_role("button", name=label).click()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name=label)).to_be_hidden()
    return started.value.path()


def exported(page):
    return json.loads(download(page, "JSON, to open").read_bytes())


def choose_files(page, menu, label, paths):
    page.get_by_role("button", name=menu).first.click()
    page.get_by_test_id("stFileUploader").filter(has_text=label).locator("input").set_input_files(paths)


def upload_tokenizer(page, paths):
    choose_files(page, "Upload a tokenizer", "One tokenizer's files", paths)
    expect(page.get_by_role("button", name="Remove " + paths[-1].name)).to_be_visible()
    button(page, "Add as a side").click()
    expect(button(page, "Add as a side")).to_be_hidden()


def finding(page, code):
    return page.locator(f'.finding[data-code="{code}"]')


def put_caret(page, place):
    """`place` counts UTF-16 units, as the browser does."""
    editor(page).focus()
    editor(page).evaluate("(area, place) => area.setSelectionRange(place, place)", place)


def go_to(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()
    return page.get_by_role("tabpanel", name=name, exact=True)


def type_at_once(pages, texts):
    """No key waits for its tokens, so the visitors' requests overlap."""
    for page in pages:
        editor(page).press("End")
    for keys in zip(*texts, strict=True):
        for page, key in zip(pages, keys, strict=True):
            page.keyboard.press(key)


def start_long_audit(page):
    page.get_by_role("button", name="Options").click()
    page.get_by_label("Seconds").fill("600")
    page.get_by_label("Seconds").press("Enter")
    page.keyboard.press("Escape")
    button(page, "Audit").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
