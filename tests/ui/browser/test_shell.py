from playwright.sync_api import expect

from tests.helpers.harness import add_side, link_to, settle
from tests.helpers.support import DIVERGING, PAIR, side
from tests.ui.browser.actions import button, editor, expect_ids, go_to


def test_the_case_carries_across_pages_and_over_a_reload_on_any(visit, app):
    page = visit(link_to(app, PAIR[:1], DIVERGING, split_at=6, parse_special=False), sides=1)
    go_to(page, "Vocabulary")
    expect(editor(page)).to_be_hidden()
    add_side(page, PAIR[1])
    settle(page, 2)
    page.reload()
    settle(page, 2)
    go_to(page, "Examples")
    expect(button(page, "Open in Compare").first).to_be_visible()
    expect(page.locator(".card:visible")).to_have_count(0)
    page.reload()

    go_to(page, "Compare")
    expect_ids(page, 1, side(PAIR[1], DIVERGING).ids)
    expect(editor(page)).to_have_value(DIVERGING)
    expect(page.get_by_label("Parse special tokens")).not_to_be_checked()
    expect(button(page, "Prompt ends at 6")).to_be_visible()
