"""What someone who has never seen the page would try first."""

import json

from playwright.sync_api import expect

from tests.helpers.chats import MESSAGES
from tests.helpers.harness import add_side, link_to, settle
from tests.helpers.support import PAIR, side
from tests.ui.browser.actions import button, editor, expect_ids, exported, finding
from tests.ui.browser.test_chat_page import TEMPLATE


def test_a_models_name_is_found_however_it_is_written(visit, shared_app):
    page = visit(link_to(shared_app, PAIR[:1], "x"), sides=1)
    picker = page.get_by_label("Add a tokenizer")
    names = {
        "GPT4o": "GPT-4o",
        "XLM-RoBERTa": "XLM-RoBERTa",
        "gpt 3.5": "GPT-3.5",
        "llama3": "Llama 3",
        "gpt4": "GPT-4",
    }
    for typed, name in names.items():
        picker.fill(typed)
        expect(page.get_by_role("option", selected=True).locator("b")).to_have_text(name)
    picker.press("Enter")
    expect(page.locator(".card .name").last).to_have_text("GPT-4")


def test_a_pasted_log_line_says_what_it_spells_beside_any_text(visit, app):
    page = visit(link_to(app, PAIR[:1], "salt"), sides=1)
    add_side(page, f"INFO 12:00:01 prompt_token_ids: {side(PAIR[0], 'the flour').ids}, lora_request: None")
    expect(page.locator(".card").last).to_contain_text("They spell the·flour")
    expect(editor(page)).to_have_value("salt")


def test_labels_are_whole_words_also_for_sides_that_did_not_load(visit, app):
    specs = ["sample:renamed-port,name=tokenizer.model", "sample:port,name=tokenizer.model2", *["sample:none"] * 2]
    page = visit(link_to(app, specs, "x"), sides=4)
    expect(page.locator(".gutter:has(.badge) :last-child")).to_have_text(["…model", "…model2"])
    expect(page.locator(".sides")).not_to_contain_text("null")


def test_a_gap_that_wraps_shows_each_rows_own_text(visit, app):
    words = " ".join(f"w{number}" for number in range(100))
    page = visit(link_to(app, [PAIR[0], "ids:[]"], words))
    gaps = page.locator(".gap[data-start]")
    expect(gaps.nth(1)).to_be_visible()
    for row in page.locator(".row").all()[:2]:
        assert "".join(row.locator(".source").all_inner_texts()).startswith(row.locator(".gap").inner_text()[:-1])


def test_a_findings_row_keeps_its_spaces_and_a_tokens_details_open_on_the_screen(visit, app):
    page = visit(link_to(app, PAIR, "a   1\n" * 40), viewport={"width": 1280, "height": 720})
    assert '"   "' in finding(page, "pre-tokenization").locator(".gist").inner_text()
    page.locator('[data-side="0"]').first.click()
    for part in (page.get_by_label("Selection"), page.locator(".chip.selected")):
        expect(part).to_be_in_viewport(ratio=0.99)


def test_export_waits_for_a_side_that_is_loading(visit, app, code):
    page = visit(link_to(app, PAIR[:1], "!"), sides=1)
    add_side(page, code("import time\ntime.sleep(3)\ntokenizer = lambda text: [1]"))
    expect(page.locator(".card.pending")).to_be_visible()
    assert [each["ids"] for each in exported(page)["sides"]] == [[1], [1]]


def test_chat_shows_the_template_that_came_with_the_request(visit, app):
    page = visit(link_to(f"{app}chat", PAIR[:1], ""), sides=1)
    page.get_by_label("Messages", exact=True).fill(json.dumps({"messages": MESSAGES, "chat_template": TEMPLATE}))
    expect(page.get_by_label("Template", exact=True)).to_have_value(TEMPLATE)
    expect(page.get_by_text("that of the request")).to_be_visible()


def test_typing_in_a_long_text_is_provisional_and_the_lanes_hold_still(visit, app):
    page = visit(link_to(app, PAIR, ""))
    editor(page).fill(text := "Mix the flour é🦊.\n" * 300)
    expect(page.locator(".size")).to_contain_text("5,400 characters")
    editor(page).press("x")
    expect(page.locator(f'[data-side="0"][data-end="{len(text.encode()) + 1}"]')).to_be_visible()
    expect(page.locator(".size")).to_contain_text("5,401 characters")
    page.locator(".viewer").evaluate("""viewer => {
      window.states = [];
      const part = (name) => viewer.querySelector(name);
      const note = () => {
        const row = [...viewer.querySelectorAll(".row")].at(-1);
        if (!row) return;
        const place = [row.querySelector(".gutter").textContent, Math.round(row.getBoundingClientRect().top)];
        states.push([part(".verdict").textContent.startsWith("Provisional"), String(place)]);
      };
      new MutationObserver(note).observe(part(".port"), { subtree: true, childList: true });
      note();
    }""")
    editor(page).press("Backspace")
    expect(page.locator(".size")).to_contain_text("5,400 characters")
    provisional, places = zip(*page.evaluate("states"), strict=True)
    assert (any(provisional), provisional[-1], len(set(places))) == (True, False, 1)

    button(page, "Paragraphs").click()
    editor(page).press("y")
    expect(page.locator(".size")).to_contain_text("5,401 characters")
    expect(page.locator('[data-side="1"]').last).to_have_text("y")
    editor(page).fill("flour")
    settle(page, 2)
    expect_ids(page, 1, side(PAIR[1], "flour").ids)
