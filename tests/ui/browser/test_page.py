import csv
import shutil

import pytest
from playwright.sync_api import expect

import inspector
from tests.helpers.harness import add_side, free_port, link_to, running_app, settle
from tests.helpers.support import DIVERGING, HOSTILE, PAIR, side
from tests.ui.browser.actions import button, choose_files, copy_link, download, editor, expect_ids, exported

TWO_PLACES = "é🦊 Steps:\n\n1. Mix\n\n2"


@pytest.mark.usefixtures("gpt2")
def test_the_first_screen_shows_a_real_divergence(visit, app):
    page = visit(app)
    expect(page.locator(".verdict")).to_contain_text("A and B should match but differ in 2 places")
    expect(page.locator(".card").nth(1)).to_contain_text("vocabulary 49,152")
    expect(page.locator('[data-side="0"][data-token-id="1116"]')).to_be_visible()


def test_with_no_network_it_opens_on_the_samples(visit, shared_app):
    page = visit(shared_app)
    expect(page.locator(".notice")).to_contain_text("can't be reached")
    expect(page.locator(".verdict")).to_contain_text("A and B should match but differ")


def test_type_select_and_follow_the_link_on_another_server(visit, app, shared_app):
    page = visit(link_to(app, PAIR, ""))
    editor(page).press_sequentially("crr pn" + TWO_PLACES)  # with the letters that are shortcuts elsewhere
    expect_ids(page, 1, side(PAIR[1], "crr pn" + TWO_PLACES).ids)

    fox = page.locator('[data-side="0"][data-start="9"]')
    fox.hover()
    expect(page.locator(".chip.lit")).to_have_count(2)
    fox.click()
    details = page.get_by_label("Selection")
    for fact in ("Bytes9F", "Byte span9–10", "Characters7–8", "UTF-16 units7–9", "offset7–8", "U+1F98AFOX FACE"):
        expect(details).to_contain_text(fact)

    button(page, "Paragraphs").click()
    button(page, "Id").click()
    reader = visit(copy_link(page).replace(app, shared_app))
    expect(reader.locator(".replay")).to_contain_text("This reproduces")
    expect(reader.locator(".paragraphs .selected")).to_have_text(fox.get_attribute("data-token-id"))
    expect(reader.get_by_label("Selection")).to_have_text(details.text_content())
    expect(editor(reader)).to_have_value("crr pn" + TWO_PLACES)


def test_previous_and_next(visit, app):
    page = visit(link_to(app, PAIR, TWO_PLACES))
    button(page, "Next divergence").click()
    for key, place in (("n", "2 of 2"), ("n", "1 of 2"), ("p", "2 of 2"), ("Shift+F8", "1 of 2")):
        page.keyboard.press(key)
        expect(page.locator(".counter")).to_contain_text(place)
    expect(page.get_by_label("Selection")).to_contain_text("Byte span13–15")


def test_invisible_characters_survive_pasting_and_editing(visit, app):
    page = visit(link_to(app, PAIR, "a\r\n\0"))
    page.evaluate("navigator.clipboard.writeText('\\r\\nb\\r\\u200b')")
    editor(page).press("Control+End")
    editor(page).press("Control+v")
    editor(page).press("\\")
    page.get_by_label("Escapes").check()
    expect(editor(page)).to_have_value("a\\r\n\\0\\r\nb\\r\\u200b\\\\")
    editor(page).press("Control+End")
    editor(page).press_sequentially("\\t\\u240d\\x1")
    expect(page.locator(".inspector > .problem")).to_contain_text("is not an escape")
    editor(page).press("b")
    expect(page.locator(".size")).to_contain_text("13 characters")
    assert exported(visit(copy_link(page)))["text"] == "a\r\n\0\r\nb\r\u200b\\\t␍\x1b"


def test_every_export(visit, app, tmp_path):
    text = DIVERGING + HOSTILE
    page = visit(link_to(app, PAIR, "x"))
    editor(page).select_text()
    page.keyboard.insert_text(text)
    expect_ids(page, 1, side(PAIR[1], text).ids)

    assert exported(page)["text"] == text
    assert f"(<{app}#v1." in download(page, "Markdown, for").read_text()
    with download(page, "CSV, of").open() as table:
        rows = [(row["ids"], row["finding"]) for row in csv.DictReader(table)]
    assert rows == [("[306]", ""), ("[199, 199]", "pre-tokenization")]

    shutil.copy(download(page, "HTML, with"), tmp_path / "report.html")
    offline = visit((tmp_path / "report.html").as_uri(), offline=True)
    expect_ids(offline, 1, side(PAIR[1], text).ids)
    button(offline, "Next divergence").click()
    expect(offline.get_by_label("Selection")).to_contain_text("Divergence 1")

    other = visit(link_to(app, PAIR[:1], "y"), sides=1)
    choose_files(other, "Open", "A saved JSON report", download(page, "JSON, to open"))
    expect(other.locator(".replay")).to_contain_text("This reproduces")
    expect_ids(other, 1, side(PAIR[1], text).ids)


def test_a_notebook_draws_the_lanes(browser):
    report = inspector.compare(PAIR, DIVERGING)
    with browser.new_page() as page:
        page.set_content(report._repr_html_())
        expect_ids(page.frame_locator("iframe"), 1, report.sides[1].ids)


def test_the_tabs_follow_the_text(visit, app):
    page = visit(link_to(app, PAIR, "x"))
    editor(page).fill(DIVERGING)
    for tab, shown in (
        ("Ids", str(side(PAIR[1], DIVERGING).ids)),
        ("Divergences", "[199, 199]"),
        ("Tokens", '"ĠMix"'),
        ("Special tokens", '"<|endoftext|>"'),
        ("Decoded text", "gives the text back"),
        ("Charts", "reported offset"),
    ):
        page.get_by_role("tab", name=tab, exact=True).click()
        expect(page.get_by_role("tabpanel", name=tab, exact=True)).to_contain_text(shown)


def test_picking_editing_and_removing_sides(visit, app):
    page = visit(link_to(app, PAIR[:1], "<|endoftext|>"), sides=1)
    page.get_by_label("Add a tokenizer").press_sequentially("faulty\n")
    add_side(page, "./absent.json")
    settle(page, 3)
    expect(page.locator(".card.failed")).to_contain_text("There is no file or folder")
    expect_ids(page, 1, [0])

    button(page, "Edit C").click()
    page.get_by_label("Spec", exact=True).fill("sample:port,parse_special=true,name=mine")
    page.keyboard.press("Enter")
    page.get_by_label("Parse special tokens").uncheck()
    expect(page.locator(".verdict")).to_contain_text("A and C should match but differ")
    button(page, "Make C the reference").click()
    expect(page.locator(".card .name")).to_have_text(["mine", "sample:original", "sample:port"])
    button(page, "Remove B").click()
    expect(page.locator(".card .name")).to_have_text(["mine", "sample:port"])


def test_one_paste_reads_ids(visit, shared_app):
    page = visit(shared_app)
    expect(page.locator(".notice")).to_be_visible()
    add_side(page, f"tensor({side(PAIR[0], 'the flour').ids})")
    expect(editor(page)).to_have_attribute("placeholder", "The ids say: the flour")
    expect(page.locator(".verdict")).to_contain_text("A, B and C agree")


def test_bad_input_leaves_the_case_alone(visit, app, tmp_path):
    page, ids = visit(link_to(app, PAIR, DIVERGING)), side(PAIR[1], DIVERGING).ids
    page.evaluate("location.hash = 'v1.damaged'")
    expect(page.locator(".notice")).to_contain_text("The link is damaged")
    (tmp_path / "text.txt").write_bytes("café\r\n".encode("cp1252"))
    choose_files(page, "Open", "A text file", tmp_path / "text.txt")
    expect(page.locator(".notice")).to_contain_text("not valid utf-8 at byte 3")
    expect_ids(page, 1, ids)

    page.get_by_role("combobox", name="Encoding").click()
    page.get_by_role("option", name="cp1252").click()
    expect(editor(page)).to_have_value("café␍\n")
    page.keyboard.press("Escape")
    page.get_by_label("Escapes").check()
    for text, message in (("\\ud800", "lone surrogate"), (("x" * 999 + "\n") * 2001, "over 2,000,000 characters")):
        editor(page).evaluate("(area, text) => { area.value = text; area.dispatchEvent(new Event('input')) }", text)
        expect(page.locator(".inspector > .problem")).to_contain_text(message)
        assert editor(page).input_value() == text
        expect_ids(page, 1, side(PAIR[1], "café\r\n").ids)


def test_a_long_link_draws_only_what_is_in_sight(visit, app):
    text = "the flour and the water.\n" * 4_000 + DIVERGING
    page = visit(inspector.compare(PAIR, text).link().replace("http://localhost:8501/", app))
    last = page.locator(f'[data-side="1"][data-end="{len(text)}"]')
    for view in ("Lanes", "Paragraphs"):
        button(page, view).click()
        page.locator(".overview").click(position={"x": 1, "y": 5})
        expect(last).to_have_count(0)
        button(page, "Next divergence").click()
        expect(last).to_be_visible()
        assert page.locator("[data-token-id]").count() < 2_500


def test_a_crash_costs_one_lane(visit, app, code):
    page = visit(link_to(app, PAIR[:1], "!"), sides=1)
    add_side(page, code("import os\ntokenizer = lambda text: [1] if text == '!' else os.abort()"))
    expect(page.locator(".verdict")).to_contain_text("A and B agree")
    editor(page).fill("?")
    expect(page.locator(".verdict")).to_contain_text("A turns this text into 1 token; B crashed on this text.")
    editor(page).fill("!")
    expect(page.locator(".verdict")).to_contain_text("A and B agree")


def test_the_case_outlives_a_restart_of_the_server(visit):
    port = free_port()
    with running_app(port=port) as (address, _):
        page = visit(link_to(address, PAIR, "x"))
    editor(page).fill(DIVERGING)
    with running_app(port=port):
        expect_ids(page, 1, side(PAIR[1], DIVERGING).ids)


def test_a_reload_keeps_what_was_typed_after_a_link(visit, app):
    page = visit(link_to(app, PAIR[:1], "x"), sides=1)
    copy_link(page)
    add_side(page, PAIR[1])
    editor(page).fill(DIVERGING)
    expect_ids(page, 1, side(PAIR[1], DIVERGING).ids)
    page.reload()
    expect_ids(page, 1, side(PAIR[1], DIVERGING).ids)
    expect(editor(page)).to_have_value(DIVERGING)


def test_undo_stays_in_the_text_box(visit, app):
    page = visit(link_to(app, PAIR[:1], ""), sides=1)
    page.get_by_label("Add a tokenizer").press_sequentially("sample:port\n")
    editor(page).press("Control+z")
    page.keyboard.type("here")
    expect(editor(page)).to_have_value("here")


def test_right_to_left_letters_stay_whole_in_paragraphs(visit, app):
    page = visit(link_to(app, PAIR[:1], "שלום é"), sides=1)
    button(page, "Paragraphs").click()
    expect(page.locator(".paragraphs p")).to_have_text("שלום·C3A9")
