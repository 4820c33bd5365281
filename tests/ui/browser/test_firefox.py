"""The main flows in Firefox. Playwright drives an ordinary build of it through WebDriver BiDi."""

import json

import pytest
from playwright.sync_api import expect

from tests.helpers.chats import MESSAGES
from tests.helpers.harness import FIREFOX, link_to, settle
from tests.helpers.support import DIVERGING, PAIR, side
from tests.ui.browser.actions import button, editor, expect_ids, finding, go_to
from tests.workflows.test_scan import write


@pytest.fixture(scope="module")
def firefox(playwright):
    if not FIREFOX:
        pytest.skip("needs Firefox on PATH")
    with playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX) as browser:
        yield browser


@pytest.fixture
def page(firefox, app):
    errors = []
    with firefox.new_context(viewport={"width": 1280, "height": 720}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(link_to(app, PAIR, DIVERGING))
        settle(page, 2)
        yield page
    assert errors == []


def test_typing_a_link_a_reload_and_a_repair(page):
    editor(page).press("Control+End")
    editor(page).press_sequentially(" 12")
    expect_ids(page, 1, side(PAIR[1], f"{DIVERGING} 12").ids)
    expect(finding(page, "pre-tokenization")).to_be_in_viewport()
    button(page, "Copy link").click()
    page.wait_for_function("location.hash")
    link = page.evaluate("location.href")

    editor(page).fill("flour é🦊")
    expect_ids(page, 0, side(PAIR[0], "flour é🦊").ids)
    page.reload()
    expect(editor(page)).to_have_value("flour é🦊")

    page = page.context.new_page()
    page.goto(link)
    expect(editor(page)).to_have_value(f"{DIVERGING} 12")
    button(page, "Fix").click()
    settle(page, 3)
    expect_ids(page, 2, side(PAIR[0], f"{DIVERGING} 12").ids)


def test_a_chat_an_audit_and_a_scan(page, tmp_path):
    go_to(page, "Chat")
    page.get_by_label("Messages", exact=True).fill(json.dumps(MESSAGES))
    page.get_by_label("Template", exact=True).fill("{% for message in messages %}{{ message.content }}|{% endfor %}")
    expect_ids(page, 1, side(PAIR[1], "".join(f"{message['content']}|" for message in MESSAGES)).ids)

    go_to(page, "Audit")
    button(page, "Audit").click()
    expect(page.get_by_text("A and B are not the same tokenizer")).to_be_visible(timeout=60_000)

    go_to(page, "Corpus")
    uploader = page.get_by_test_id("stFileUploader").filter(has_text="Parquet")
    uploader.locator("input").set_input_files(write(tmp_path / "rows.jsonl", [DIVERGING, "flour"]))
    expect(page.get_by_label("Column of ids")).to_be_visible()
    button(page, "Scan").click()
    expect(page.get_by_text("differ on 1 of 2 documents")).to_be_visible()
