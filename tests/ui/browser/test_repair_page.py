"""The Fix button, and the offer to bisect."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect
from tokenizers import Tokenizer
from transformers import AutoTokenizer, GenerationConfig

from inspector.engines.resolving import SAMPLES
from tests.helpers.chats import END, PLAIN, chat_model
from tests.helpers.harness import add_side, link_to, settle
from tests.helpers.support import DIVERGING, PAIR
from tests.ui.browser.actions import upload_tokenizer


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).click()
    return Path(download.value.path()).read_text()


def test_fix_shows_the_diff_adds_a_lane_and_offers_the_copy(visit, shared_app):
    page = visit(link_to(shared_app, PAIR, DIVERGING), viewport={"width": 1280, "height": 720})
    page.get_by_role("button", name="Fix", exact=True).click()
    settle(page, 3)
    panel = page.locator(".st-key-repair")
    expect(panel).to_contain_text("@@ /pre_tokenizer (pre-tokenization) @@")
    expect(page.locator(".card").last).to_contain_text("mended")
    expect(page.get_by_role("button", name="Download the copy")).to_be_in_viewport()
    expect(page.locator(".finding.error .whose")).to_have_text("AB")
    ids = Tokenizer.from_str(downloaded(page, "Download the copy")).encode(DIVERGING).ids
    assert ids == Tokenizer.from_file(str(SAMPLES / "original.json")).encode(DIVERGING).ids

    page.reload()
    settle(page, 3)
    panel.get_by_role("button", name="Export").click()
    assert "```diff\n--- a/port.json" in downloaded(page, "Markdown, for a pull request")
    page.keyboard.press("Escape")
    panel.get_by_role("button", name="Close").click()
    expect(panel).to_have_count(0)


def test_either_side_can_be_mended_and_a_repair_goes_out_of_date_with_its_sides(visit, app):
    page = visit(link_to(app, PAIR, DIVERGING))
    page.get_by_role("button", name="Fix", exact=True).click()
    panel = page.locator(".st-key-repair")
    expect(panel).to_contain_text("Either side could be the wrong one")
    panel.get_by_role("button", name="Mend A instead").click()
    expect(panel).to_contain_text("--- a/original.json")
    ids = Tokenizer.from_str(downloaded(page, "Download the copy")).encode(DIVERGING).ids
    assert ids == Tokenizer.from_file(str(SAMPLES / "port.json")).encode(DIVERGING).ids

    page.get_by_role("button", name="Remove A").click()
    expect(panel).to_contain_text("Out of date, after a change to the sides")
    expect(page.get_by_role("button", name="Download the copy")).to_have_count(0)
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Download the copy")).to_be_visible()


def test_the_copy_of_an_uploaded_folder_can_be_uploaded(visit, shared_app, tmp_path):
    chat_model(tmp_path / "model", PLAIN)
    (tmp_path / "model" / "generation_config.json").write_text('{"eos_token_id": 5}')
    page = visit(link_to(f"{shared_app}chat", PAIR[1:], ""), 1)
    upload_tokenizer(page, sorted((tmp_path / "model").iterdir()))
    page.get_by_role("button", name="Fix", exact=True).click(timeout=60_000)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the copy").click()
    assert download.value.suggested_filename == "mended-tokenizer.zip"
    download.value.save_as(copy := tmp_path / "mended-tokenizer.zip")
    upload_tokenizer(page, [copy])
    expect(page.locator(".card.ran")).to_have_count(4)
    expect(page.locator(".finding.error .whose")).to_have_text("B")


def test_an_audits_finding_can_be_fixed(visit, app):
    page = visit(link_to(f"{app}audit", PAIR, ""))
    page.get_by_role("button", name="Audit", exact=True).click()
    page.get_by_role("button", name="Fix", exact=True).first.click(timeout=60_000)
    settle(page, 3)
    expect(page.locator(".st-key-repair")).to_contain_text("is mended by 1 edit")


@pytest.mark.usefixtures("gpt2")
def test_two_releases_can_be_bisected(visit, app, files, tmp_path):
    saved = (files / "tokenizer.json").read_text().replace('"ignore_merges":false', '"ignore_merges":true')
    (tmp_path / "tokenizer.json").write_text(saved)
    page = visit(link_to(app, PAIR[:1], " the flour"), 1)
    for number, version in enumerate(("0.20.0", "0.21.0"), 2):
        add_side(page, f"tokenizers=={version}:{tmp_path}")
        settle(page, number)
    page.get_by_role("button", name="Find the release that changed it").first.click()
    expect(page.locator(".st-key-bisection")).to_contain_text("changed between tokenizers 0.20.0", timeout=120_000)
    page.get_by_role("button", name="Installed releases").click()
    expect(page.get_by_text("MB on disk")).to_be_visible()


def test_a_chat_that_would_not_stop_can_be_fixed(visit, app, tmp_path):
    model = chat_model(tmp_path / "model", PLAIN)
    (tmp_path / "model" / "generation_config.json").write_text('{"eos_token_id": 5}')
    page = visit(link_to(f"{app}chat", PAIR[1:], ""), 1)
    add_side(page, model)
    page.get_by_role("button", name="Fix", exact=True).click(timeout=60_000)
    settle(page, 3)
    expect(page.locator(".st-key-repair")).to_contain_text("@@ /eos_token_id (stop-token) @@")
    expect(page.locator(".finding.error .whose")).to_have_text("B")
    expect(page.locator(".st-key-repair")).to_contain_text("In this panel, A is the page's B.")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the copy").click()
    shutil.unpack_archive(download.value.path(), tmp_path / "mended", "zip")
    end = AutoTokenizer.from_pretrained(tmp_path / "mended").convert_tokens_to_ids(END)
    assert end in GenerationConfig.from_pretrained(tmp_path / "mended").eos_token_id
