"""Every page, with no mouse."""

import pytest
from playwright.sync_api import expect

from tests.helpers.harness import link_to, settle
from tests.helpers.support import DIVERGING, PAIR
from tests.ui.browser.actions import button, editor, finding
from tests.workflows.test_scan import write


def tab_to(target, key="Tab"):
    expect(target).to_be_visible()
    for _ in range(80):
        if target.evaluate("each => each.matches(':focus')"):
            return
        target.page.keyboard.press(key)
    pytest.fail(f"{key} does not reach {target}")


def press(target):
    tab_to(target)
    target.page.keyboard.press("Enter")


def export_first(page):
    press(page.get_by_role("button", name="Export"))
    expect(page.get_by_role("button", name="Markdown")).to_be_visible()
    page.keyboard.press("Tab")
    with page.expect_download() as started:
        page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Markdown")).to_be_hidden()
    return started.value.path().read_text()


def test_the_focus_stays_among_the_sides_as_they_change(visit, app):
    page = visit(link_to(app, PAIR, DIVERGING))
    press(button(page, "Edit B"))
    page.keyboard.press("End")
    page.keyboard.type(",name=port\n")
    expect(page.locator(".card.ran").last).to_contain_text("port")
    expect(button(page, "Edit B")).to_be_focused()
    press(button(page, "Remove A"))
    settle(page, 1)
    expect(button(page, "Remove A")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_label("Add a tokenizer")).to_be_focused()
    page.keyboard.type(f"{PAIR[0]}\n")
    settle(page, 1)


def test_compare_and_chat(visit, app):
    page = visit(link_to(app, PAIR, f"Flour. {DIVERGING}"))
    press(finding(page, "pre-tokenization").get_by_role("button", name="Shrink"))
    expect(button(page, "Undo")).to_be_visible()
    expect(editor(page)).to_be_focused()
    assert "pre-tokenization" in export_first(page)

    tab_to(link := page.get_by_role("link", name="Chat"))
    expect(link).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    tab_to(page.get_by_label("Messages"))
    assert export_first(page).startswith("### Chat")


def test_examples_vocabulary_and_audit(visit, app):
    page = visit(link_to(app, PAIR, ""))
    press(page.get_by_role("link", name="Vocabulary"))
    tab_to(page.get_by_role("textbox", name="Search"))
    page.keyboard.type("flour")
    expect(page.get_by_text("Matching pieces: 1 in A")).to_be_visible()

    press(page.get_by_role("link", name="Audit"))
    press(button(page, "Audit"))
    expect(page.get_by_text("The text is split into other chunks")).to_be_visible()
    assert "not the same tokenizer" in export_first(page)
    expect(page.get_by_text("Out of date")).to_have_count(0)
    press(button(page, "Remove B"))
    expect(page.get_by_text("after a change to the sides")).to_be_visible()

    press(page.get_by_role("link", name="Examples"))
    expect(page.get_by_text("Each of these runs live")).to_be_visible()
    press(button(page, "Open in Compare").first)
    expect(finding(page, "pre-tokenization")).to_be_visible()


def test_tab_passes_through_a_scans_documents(visit, app, tmp_path):
    page = visit(link_to(f"{app}corpus", PAIR, ""))
    tab_to(page.get_by_label("on this machine"))
    page.keyboard.insert_text(str(write(tmp_path / "a.jsonl", [DIVERGING, f"Then: {DIVERGING}"])))
    page.keyboard.press("Tab")
    expect(page.get_by_label("Column of ids")).to_be_visible()
    press(button(page, "Scan"))
    assert "2 of 2 documents" in export_first(page)
    tab_to(page.locator(".st-key-documents canvas[tabindex]"))
    page.keyboard.press("ArrowDown")
    press(button(page, "Open line 2 in Compare"))
    expect(editor(page)).to_have_value(f"Then: {DIVERGING}")
    press(page.get_by_role("link", name="Corpus"))
    expect(page.get_by_label("on this machine")).to_have_value(str(tmp_path / "a.jsonl"))
