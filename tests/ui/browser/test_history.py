"""Whatever replaces the user's work is a step that Undo, Redo and the browser's Back all follow."""

import json
import subprocess

import pytest
from playwright.sync_api import expect

import inspector
from inspector.ui.examples import EXAMPLES
from tests.helpers.chats import MESSAGES
from tests.helpers.harness import TOKINSPECT, add_side, link_to, running_app, settle
from tests.helpers.support import DIVERGING, PAIR, side
from tests.ui.browser.actions import button, choose_files, editor, expect_ids, go_to, open_tab
from tests.ui.browser.test_chat_page import TEMPLATE
from tests.ui.browser.test_corpus import scan, upload
from tests.workflows.test_scan import write

TYPED = "typed\r\n by hand "


@pytest.fixture
def page(visit, app):
    page = visit(link_to(app, PAIR[:1], TYPED[:-1]), sides=1)
    editor(page).press("Control+End")
    page.keyboard.type(" ")
    return page


def expect_case(page, specs, text):
    expect(editor(page)).to_have_value(text.replace("\r", "␍"))
    settle(page, len(specs))
    expect_ids(page, len(specs) - 1, side(specs[-1], text).ids)


@pytest.mark.parametrize("how", ["a link", "a link with the same query", "a report"])
def test_opening_a_case_over_typed_text(page, app, tmp_path, how):
    report = inspector.compare(PAIR, DIVERGING)
    if how == "a report":
        (tmp_path / "report.json").write_text(report.export("json"))
        choose_files(page, "Open", "A saved JSON report", tmp_path / "report.json")
        settle(page, 2)
        page.keyboard.press("Escape")
    else:
        page.goto(f"{app if how == 'a link' else page.url}#{report.link().partition('#')[2]}")
    expect_case(page, PAIR, DIVERGING)
    for step, specs, text in (
        (page.go_back, PAIR[:1], TYPED),
        (page.go_forward, PAIR, DIVERGING),
        (button(page, "Undo").click, PAIR[:1], TYPED),
        (page.reload, PAIR[:1], TYPED),
        (button(page, "Redo").click, PAIR, DIVERGING),
    ):
        step()
        expect_case(page, specs, text)
    expect(page.locator(".replay")).to_contain_text("This reproduces")


def test_many_examples_and_what_is_typed_between_them_can_all_be_brought_back(page):
    example = EXAMPLES[0].case
    for _ in range(11):
        go_to(page, "Examples")
        button(page, "Open in Compare").first.click()
        expect(editor(page)).to_have_value(example.text)
    editor(page).fill("typed since")
    for _ in range(11):
        button(page, "Undo").click()
    expect_case(page, PAIR[:1], TYPED)

    go_to(page, "Examples")
    button(page, "Open in Compare").nth(1).click()
    expect(editor(page)).to_have_value(EXAMPLES[1].case.text)
    page.go_back()
    expect(page.get_by_text("Each of these runs live")).to_be_visible()
    button(page, "Undo").click()
    go_to(page, "Compare")
    expect_case(page, example.specs, "typed since")


def test_a_chat_from_another_page_can_be_undone_on_any_page(page, gpt2):
    go_to(page, "Chat")
    messages, template = (page.get_by_label(name, exact=True) for name in ("Messages", "Template"))
    messages.fill(json.dumps(MESSAGES))
    template.fill(TEMPLATE)
    go_to(page, "Examples")
    button(page, "Open in Chat").first.click()
    expect(template).not_to_have_value(TEMPLATE)
    go_to(page, "Corpus")
    expect(template).to_be_hidden()
    button(page, "Undo").click()
    go_to(page, "Chat")
    expect(template).to_have_value(TEMPLATE)
    expect(messages).to_have_value(json.dumps(MESSAGES))
    expect(page.locator(".role")).to_have_text(["user", "assistant"])


def test_a_side_that_was_removed_comes_back_with_its_trust(page, files):
    add_side(page, f"{files}/tokenizer.json")
    settle(page, 2)
    button(page, "Remove B").click()
    settle(page, 1)
    button(page, "Undo").click()
    expect(page.locator(".card.ran")).to_have_count(2)


def test_show_a_text_leaves_a_scans_switches_and_the_vocabularys_place_alone(visit, app, tmp_path):
    page = visit(link_to(f"{app}corpus", ["sample:renamed", "sample:renamed-port"], "x"))
    upload(page, write(tmp_path / "a.jsonl", ["flour", "<|begin|>", "salt <|end|>"]))
    scan(page)
    button(page, "Open in Compare").first.wait_for()
    go_to(page, "Compare")
    page.get_by_label("Add special tokens").check()
    go_to(page, "Corpus")
    expect(page.get_by_text("differ on 2 of 3 documents")).to_be_visible()
    expect(page.get_by_text("Out of date")).to_have_count(0)
    expect(page.get_by_label("Add special tokens")).not_to_be_checked()

    main, opener = page.get_by_test_id("stMain"), button(page, "Open line 2 in Compare")
    expect(page.get_by_test_id("stPlotlyChart")).to_have_count(1)
    opener.click()
    expect(editor(page)).to_have_value("<|begin|>")
    page.go_back()
    expect(opener).to_be_in_viewport()
    assert main.evaluate("main => main.scrollTop") > 0

    go_to(page, "Vocabulary")
    open_tab(page, "Differences")
    page.get_by_text("Renumbered (2)").click()
    expect(page.locator("th", has_text="change")).to_be_attached()
    table = page.get_by_role("tabpanel", name="Differences").get_by_test_id("stDataFrame").last
    table.hover(position={"x": 50, "y": 50})  # the grid is a canvas, and learns its cell from the pointer
    page.wait_for_timeout(500)
    table.click(position={"x": 55, "y": 50}, delay=100)
    expect(editor(page)).to_be_visible()
    page.go_back()
    expect(page.locator("th", has_text="change")).to_be_attached()


def test_the_command_hands_over_each_kind_of_report(visit, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKINSPECT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("BROWSER", "true")
    rows, sides = write(tmp_path / "a.jsonl", [DIVERGING, "flour"]), ["-t", PAIR[0], "-t", PAIR[1]]

    def opened(command, *arguments):
        done = subprocess.run([TOKINSPECT, command, *sides, *arguments, "--open"], capture_output=True, text=True)
        return visit((done.stdout + done.stderr).partition("Opened ")[2].split()[0])

    with running_app():
        expect_case(opened("compare", DIVERGING), PAIR, DIVERGING)
        for page, verdict in ((opened("audit"), "not the same tokenizer"), (opened("scan", rows), "differ on 1 of 2")):
            expect(page.get_by_text(verdict)).to_be_visible()
            expect(page.get_by_text("Out of date")).to_have_count(0)
            expect(page.locator(".finding.error [data-token-id]").first).to_be_visible()
            button(page, "Open in Compare").first.click()
            expect(page.locator(".verdict")).to_contain_text("should match but differ")
