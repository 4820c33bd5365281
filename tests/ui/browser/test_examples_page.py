from playwright.sync_api import expect

from inspector.ui.examples import EXAMPLES
from tests.helpers.harness import settle
from tests.helpers.support import side
from tests.ui.browser.actions import button, editor, expect_ids


def test_each_offline_example_opens_in_compare_with_no_network(visit, shared_app):
    page = visit(f"{shared_app}examples", sides=0)
    expect(page.get_by_text("needs the Hub")).to_have_count(sum(example.needs_hub for example in EXAMPLES))
    for place, example in enumerate(EXAMPLES):
        if not example.needs_hub:
            button(page, "Open in Compare").nth(place).click()
            expect(editor(page)).to_have_value(example.case.text)
            settle(page, len(example.case.specs))
            expect_ids(page, 0, side(example.case.specs[0], example.case.text).ids)
            page.get_by_role("link", name="Examples").click()
