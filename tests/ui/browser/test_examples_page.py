from playwright.sync_api import expect

from inspector.ui.examples import EXAMPLES
from tests.helpers.harness import settle
from tests.helpers.support import side
from tests.ui.browser.actions import editor, expect_ids


def test_each_offline_example_opens_in_compare_with_no_network(visit, shared_app):
    page = visit(f"{shared_app}examples", sides=0)
    expect(page.get_by_text("needs the Hub")).to_have_count(sum(example.needs_hub for example in EXAMPLES))
    for place, example in enumerate(EXAMPLES):
        if not example.needs_hub:
            page.locator(f".st-key-example{place}").get_by_role("button", name="Open in").click()
            settle(page, len(example.case.specs))
            if example.case.text:
                expect(editor(page)).to_have_value(example.case.text)
                expect_ids(page, 0, side(example.case.specs[0], example.case.text).ids)
            expect(page.locator(".finding", has_text=example.code).first).to_be_visible()
            page.get_by_role("link", name="Examples").click()
