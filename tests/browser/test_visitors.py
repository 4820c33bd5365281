"""Several visitors on one shared server, and so on the same workers."""

from playwright.sync_api import expect

from tests.browser.actions import editor, expect_ids
from tests.harness import link_to
from tests.support import PAIR, side

TEXTS = ["Mix the flour 1", "250 g of sugar.", "Steps: bake, 30"]


def test_visitors_who_type_at_once_see_only_their_own_tokens(visit, shared_app):
    pages = [visit(link_to(shared_app, PAIR, ">")) for _ in TEXTS]
    for page in pages:
        editor(page).press("End")
    for keys in zip(*TEXTS, strict=True):
        for page, key in zip(pages, keys, strict=True):
            page.keyboard.press(key)
    for page, text in zip(pages, TEXTS, strict=True):
        expect(editor(page)).to_have_value(f">{text}")
        expect(page.get_by_text(f"{len(text) + 1} characters")).to_be_visible()
        for index, spec in enumerate(PAIR):
            expect_ids(page, index, side(spec, f">{text}").ids)
