"""A click counts even if the page asks Streamlit for a new run in the same moment, as it does when a side loads."""

from playwright.sync_api import expect

from inspector.ui.examples import EXAMPLES
from tests.helpers.harness import link_to
from tests.helpers.support import DIVERGING, PAIR
from tests.ui.browser.actions import button, editor


def click_as_the_sides_change(control):
    expect(control).to_be_enabled()
    control.evaluate("""control => {
        const hosts = [...document.querySelectorAll("*")].map((each) => each.shadowRoot);
        hosts.map((root) => root?.querySelector('[aria-label="Make B the reference"]')).find(Boolean).click();
        control.click();
    }""")


def test_tabs_buttons_and_links_to_other_pages(visit, app):
    page = visit(link_to(app, PAIR, DIVERGING))
    for control, result in (
        (page.get_by_role("tab", name="Repro script"), button(page, "Download the script")),
        (page.get_by_role("link", name="Vocabulary"), page.get_by_role("textbox", name="Search")),
        (page.get_by_role("tab", name="Word forms"), page.get_by_role("textbox", name="A word")),
        (page.get_by_role("link", name="Audit"), page.get_by_text("Are these the same")),
        (button(page, "Audit"), page.get_by_text("Made from")),
        (page.get_by_role("link", name="Examples"), page.get_by_text("Each of these runs live")),
        (button(page, "Open in Compare").first, editor(page)),
    ):
        click_as_the_sides_change(control)
        expect(result).to_be_visible()
    expect(editor(page)).to_have_value(EXAMPLES[0].case.text)
