"""Streamlit sends all that happens in one moment as one message, which runs only the first fragment that it names."""

import pytest
from playwright.sync_api import expect

from inspector.ui.examples import EXAMPLES
from tests.helpers.harness import link_to
from tests.helpers.support import DIVERGING, PAIR
from tests.ui.browser.actions import button, editor, go_to


def click_during_a_request(control):
    """Make the component send a request, as it does all the while that a side loads, and click in the same moment."""
    expect(control).to_be_enabled()
    expect(control.page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    control.page.wait_for_timeout(1000)  # the component sends nothing while a request is in flight
    control.evaluate("""control => {
        const hosts = [...document.querySelectorAll("*")].filter((each) => each.shadowRoot);
        hosts.find((host) => host.shadowRoot.querySelector("[name=related]"))
            .shadowRoot.querySelector("[name=related]").dispatchEvent(new Event("change"));
        control.click();
    }""")


@pytest.fixture
def page(visit, app):
    return visit(link_to(app, PAIR, DIVERGING))


def test_a_tab(page):
    expect(page.locator(".finding").first).to_be_visible()
    click_during_a_request(page.get_by_role("tab", name="Repro script"))
    expect(button(page, "Download the script")).to_be_visible(timeout=5000)


def test_a_vocabulary_tab(page):
    go_to(page, "Vocabulary")
    click_during_a_request(page.get_by_role("tab", name="Word forms"))
    expect(page.get_by_role("tabpanel", name="Word forms").get_by_role("textbox")).to_be_visible(timeout=5000)


def test_audit(page):
    go_to(page, "Audit")
    click_during_a_request(button(page, "Audit"))
    expect(page.get_by_test_id("stProgress").or_(page.get_by_text("Made from"))).to_be_visible(timeout=5000)


def test_example(page):
    go_to(page, "Examples")
    click_during_a_request(button(page, "Open in Compare").first)
    expect(editor(page)).to_have_value(EXAMPLES[0].case.text, timeout=5000)


def test_a_link_to_another_page(page):
    """The request then comes from the component of the page that was left."""
    for _ in range(5):  # whether the new page draws first is up to the server's threads
        click_during_a_request(page.get_by_role("link", name="Vocabulary", exact=True))
        expect(page.get_by_role("tab", name="Word forms")).to_be_visible(timeout=5000)
        click_during_a_request(page.get_by_role("link", name="Compare", exact=True))
        expect(editor(page)).to_be_visible(timeout=5000)
        expect(page.get_by_test_id("stException")).to_have_count(0, timeout=1)
    expect(editor(page)).to_have_value(DIVERGING)
