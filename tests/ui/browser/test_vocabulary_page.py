import json

from playwright.sync_api import expect

from inspector.engines.resolving import SAMPLES
from tests.helpers.harness import link_to, settle
from tests.helpers.support import HOSTILE, PAIR, side
from tests.ui.browser.actions import open_tab, upload_tokenizer

RENAMED = ["tokenizers:sample:renamed", "tokenizers:sample:renamed-port"]


def open_vocabulary(visit, app, specs):
    page = visit(link_to(app, specs, "x"), len(specs))
    page.get_by_role("link", name="Vocabulary").click()
    return page


def expect_cell(page, text):
    """The grid is a canvas, with a table beneath it for screen readers."""
    expect(page.locator("td").get_by_text(text, exact=True).first).to_be_attached()


def test_search_and_word_forms(visit, app):
    page = open_vocabulary(visit, app, PAIR)
    [flour] = side(PAIR[0], " flour").ids
    page.get_by_role("textbox", name="Search").fill("flour")
    expect(page.get_by_text("Matching pieces: 1 in A, 1 in B.")).to_be_visible()
    expect_cell(page, str(flour))
    page.get_by_text("regex", exact=True).click()
    page.get_by_role("textbox", name="Search").fill("(" + HOSTILE[:60])
    expect(page.get_by_text("Invalid regular expression")).to_contain_text("<img src=x")
    open_tab(page, "Word forms")
    page.get_by_role("textbox", name="A word").fill("flour")
    expect(page.get_by_test_id("stCode").first).to_have_text(f"[{flour}]")


def test_differences_as_a_map_and_tables(visit, app):
    page = open_vocabulary(visit, app, RENAMED)
    open_tab(page, "Differences")
    expect(page.locator(".js-plotly-plot .ytick")).to_have_text(["Renumbered", "Pieces only in B", "Special tokens"])
    expect_cell(page, '"<|begin|>"')
    page.get_by_text("Pieces only in B (2)").click()
    expect_cell(page, '"</s>"')


def test_one_side_is_set_against_the_ids_that_it_declares(visit, app, tmp_path):
    saved = json.loads((SAMPLES / "port.json").read_text())
    saved["added_tokens"].append(saved["added_tokens"][0] | {"id": 500, "content": "<|end|>"})
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    page = open_vocabulary(visit, app, PAIR[:1])
    upload_tokenizer(page, [tmp_path / "tokenizer.json"])
    settle(page, 2)
    open_tab(page, "Differences")
    expect(page.get_by_text("In B, the files declare other ids")).to_be_visible()
    expect(page.locator("tbody").first.locator("td")).to_have_text(["B", '"<|end|>"', "422", "500", "tokenizer.json"])


def test_the_same_vocabulary_with_another_pipeline(visit, app):
    page = open_vocabulary(visit, app, PAIR)
    open_tab(page, "Differences")
    expect(page.get_by_text("A and B have the same 422 pieces and ids.")).to_be_visible()
    open_tab(page, "Pipeline")
    expect(page.get_by_text("B differs from A")).to_have_count(1)
    expect(page.get_by_test_id("stCode").first).to_contain_text("Digits(individual_digits)")


def test_an_upload_with_hostile_pieces_in_a_shared_app(visit, shared_app, tmp_path):
    saved = json.loads((SAMPLES / "port.json").read_text())
    saved["added_tokens"].append(saved["added_tokens"][0] | {"id": 422, "content": HOSTILE})
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    page = open_vocabulary(visit, shared_app, PAIR[:1])
    open_tab(page, "Differences")
    expect(page.get_by_text("Add a second tokenizer")).to_be_visible()
    upload_tokenizer(page, [tmp_path / "tokenizer.json"])
    settle(page, 2)
    expect(page.locator("td").filter(has_text="<img src=x").first).to_be_attached()


def test_with_no_side_that_loads_it_says_what_to_do(visit, app):
    page = open_vocabulary(visit, app, ["tokenizers:sample:none"])
    expect(page.get_by_text("Add a tokenizer above.")).to_be_visible()
