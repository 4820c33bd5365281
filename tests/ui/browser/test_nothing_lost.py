"""One workspace for each tab: it survives reloads and changes of page, and the lanes hold still."""

import json
import random

import pytest
from playwright.sync_api import expect

import inspector
from inspector.formats.link import read_link
from tests.helpers.harness import add_side, link_to, running_app, settle
from tests.helpers.support import DIVERGING, KEY, PAIR, side
from tests.ui.browser.actions import (
    button,
    choose_files,
    copy_link,
    editor,
    expect_ids,
    finding,
    go_to,
    upload_tokenizer,
)

LAPTOP = {"width": 1280, "height": 720}


@pytest.mark.parametrize("seed", range(3))
def test_after_any_edits_page_changes_and_reloads_the_link_holds_what_was_entered(visit, app, seed):
    chance, specs, text, adds = random.Random(seed), [*PAIR], "flour", False
    page = visit(copy_link(visit(link_to(app, specs, text))))
    for step in chance.sample(
        ["type", "type", "add", "add", "remove", "switch", "leave", "leave", "reload", "reload"], 10
    ):
        if step == "type":
            editor(page).press("Control+End")
            page.keyboard.type(typed := chance.choice([" salt", "\n\n1", " é🦊"]))
            text += typed
        elif step == "add":
            specs.append(chance.choice([f"{PAIR[1]},name=copy{len(specs)}", "ids:260 294"]))
            add_side(page, specs[-1])
        elif step == "remove":
            button(page, "Remove B").click()
            del specs[1]
        elif step == "switch":
            page.get_by_label("Add special tokens").set_checked(adds := not adds)
            page.wait_for_timeout(300)
        elif step == "leave":
            go_to(page, chance.choice(["Audit", "Corpus", "Vocabulary", "Chat"]))
            expect(editor(page)).to_be_hidden()
            settle(page, len(specs))
            if chance.random() < 0.5:
                page.reload()
                settle(page, len(specs))
            go_to(page, "Compare")
        else:
            page.reload()
        settle(page, len(specs))
        expect(editor(page)).to_have_value(text)
    case = read_link(copy_link(page))
    assert (case.text, case.specs, case.settings.add_special) == (text, specs, adds)


def test_a_side_that_loads_leaves_a_half_typed_field_alone(visit, app, code, tmp_path):
    waiting = f"import os, time\nwhile not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.1)\n"
    page = visit(link_to(f"{app}corpus", [PAIR[0], code(f"{waiting}def tokenizer(text): return [1]")], ""))
    button(page, "Allow and run").click()
    expect(page.locator(".card.pending")).to_be_visible()
    paths = page.get_by_label("on this machine")
    paths.fill("data/tra")
    (tmp_path / "go").touch()
    settle(page, 2)
    page.wait_for_timeout(1000)
    expect(paths).to_have_value("data/tra")
    paths.press("Control+Enter")
    expect(button(page, "Scan")).to_be_enabled()
    page.reload()
    expect(paths).to_have_value("data/tra")


def test_a_backslash_that_is_no_escape_stays_in_the_text(visit, app):
    page = visit(link_to(app, PAIR, "a"))
    page.get_by_label("Escapes").check()
    editor(page).fill(r" C:\users\me and more")
    expect(page.get_by_text("is not an escape")).to_be_visible()
    assert read_link(copy_link(page)).text == r" C:\users\me and more"


def test_uploads_and_recorded_lanes_survive_a_reload(visit, app, files, tmp_path):
    report = inspector.compare([PAIR[0], files / "tokenizer.json"], DIVERGING)
    (tmp_path / "report.json").write_text(report.export("json"))
    page = visit(link_to(app, PAIR[:1], "x"), sides=1)
    choose_files(page, "Open", "A saved JSON report", tmp_path / "report.json")
    settle(page, 2)
    page.keyboard.press("Escape")
    upload_tokenizer(page, [files / "tokenizer.json"])
    settle(page, 3)
    go_to(page, "Examples")
    expect(page.get_by_text("Each of these runs live")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Each of these runs live")).to_be_visible()
    go_to(page, "Compare")
    for index in (1, 2):
        expect_ids(page, index, report.sides[1].ids)
    expect(finding(page, "pre-tokenization").first).to_contain_text("The sender saw: At")


def test_an_audit_keeps_its_form_and_its_result_and_says_when_they_part(visit, app, tmp_path):
    (tmp_path / "base.json").write_text(inspector.audit(PAIR[:1]).export("json"))
    page = visit(link_to(f"{app}audit", PAIR[1:], "kept"), sides=1)
    choose_files(page, "Options", "An earlier audit", tmp_path / "base.json")
    expect(page.get_by_text("With a baseline")).to_be_visible()
    page.get_by_label("Seconds").fill("1")
    page.get_by_label("Seconds").press("Enter")
    page.keyboard.press("Escape")
    go_to(page, "Compare")
    expect(editor(page)).to_have_value("kept")
    go_to(page, "Audit")
    button(page, "Audit").click()
    expect(page.get_by_text("sample:port has changed since the baseline")).to_be_visible()
    page.reload()
    expect(page.get_by_text("at most 1 s, seed 0; the baseline base.json")).to_be_visible()
    expect(page.get_by_text("Out of date")).to_have_count(0)
    button(page, "Open in Compare").first.click()
    button(page, "Undo").click()
    expect(editor(page)).to_have_value("kept")
    add_side(page, PAIR[0])
    settle(page, 2)
    go_to(page, "Audit")
    expect(page.get_by_text("after a change to the sides")).to_be_visible()


def test_the_lanes_and_the_first_finding_fit_a_laptop_and_hold_still(visit, app, gpt2):
    page = visit(app, sides=2, viewport=LAPTOP)
    top = page.locator(".port").bounding_box()["y"]
    expect(page.locator(".finding.error")).to_have_count(1)
    expect(page.locator(".finding.error")).to_contain_text("AutoTokenizer drops the step that splits digits")
    expect(page.locator(".finding.error")).to_be_in_viewport(ratio=1)
    assert page.locator(".port").bounding_box()["y"] == top


def test_twelve_sides_are_told_apart_and_leave_room_for_the_lanes(visit, app):
    specs = [f"{PAIR[0]},name=a-long-name-that-all-share-v{number}" for number in range(12)]
    page = visit(link_to(app, specs, "flour"), sides=12, viewport=LAPTOP)
    expect(page.locator('[data-side="1"]').first).to_be_in_viewport(ratio=1)
    assert page.locator(".gutter:has(.badge) :last-child").all_inner_texts() == [f"…v{number}" for number in range(12)]


def test_the_drawer_closes_in_a_narrow_window(visit, app):
    page = visit(link_to(app, PAIR, "x"), viewport={"width": 420, "height": 800})
    page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_role("link", name="Audit").click()
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")


def test_pasted_ids_say_who_reads_them_and_suggest_a_better_reader(visit, app, gpt2):
    page = visit(link_to(app, [PAIR[0], "tokenizers:openai-community/gpt2", "ids:15496 995"], "Hello world"), sides=3)
    expect(page.locator('[data-card="2"]')).to_contain_text("read with A")
    expect(page.get_by_text("do spell the text with the vocabulary of B")).to_be_visible()


def test_a_chat_shows_its_template_its_stages_and_shrinks_a_finding(visit, app, gpt2):
    page = visit(f"{app}chat")
    template = page.get_by_label("Template", exact=True)
    expect(page.get_by_text("that of B")).to_be_visible()
    own = template.input_value()
    template.fill("first\n{% if %}")
    expect(page.locator(".finding").first).to_contain_text("Its template has an error at line 2")
    button(page, "Restore").click()
    expect(template).to_have_value(own)

    page.get_by_label("Messages").fill("[{")
    expect(page.get_by_role("button", name="Export")).to_be_disabled()
    row = {"id": 7, "conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": DIVERGING}]}
    page.get_by_label("Messages").fill(json.dumps(row))
    expect(page.get_by_text('play no part here: "id"')).to_be_visible()
    finding(page, "pre-tokenization").locator(".title").click()
    expect(page.get_by_text("first difference")).to_be_visible()
    button(page, "Shrink").first.click()
    expect(editor(page)).to_have_value("\n\n1")


def test_a_gguf_and_a_real_llama_server_are_sides_on_the_page(visit, llama_cpp, gguf_model, llama_server):
    with running_app(TOKINSPECT_API_KEY=KEY) as (app, _):
        page = visit(link_to(app, PAIR[1:], DIVERGING), sides=1)
        for spec in (str(gguf_model), llama_server):
            add_side(page, spec)
        settle(page, 3)
        for index in (1, 2):
            expect_ids(page, index, side(PAIR[1], DIVERGING).ids)
