import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers.harness import CHROMIUM, launch_chromium, running_app, settle

expect.set_options(timeout=30_000)

# A test's page lives for seconds, so optimising its scripts and emulating a GPU cost more than they save.
_FRUGAL = (
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--js-flags=--no-opt --no-maglev --no-enable-lazy-source-positions",
)


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="session")
def browser(playwright):
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH or in TOKINSPECT_CHROMIUM")
    return launch_chromium(playwright, *_FRUGAL)


@pytest.fixture(scope="session")
def app(browser):
    with running_app() as (address, _):
        yield address


@pytest.fixture(scope="session")
def shared_app(browser, tmp_path_factory):
    """A second server: shared, with no network and an empty cache."""
    with running_app("--shared", HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path_factory.mktemp("hub"))) as (address, _):
        yield address


@pytest.fixture
def visit(browser):
    """Open a link in a fresh browser, and wait for its sides. Any script error or traceback fails the test."""
    pages, errors = [], []

    def open_link(link, sides=2, **options):
        options = {
            "viewport": {"width": 1400, "height": 1000},
            "permissions": ["clipboard-read", "clipboard-write"],
        } | options
        page = browser.new_context(**options).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        pages.append(page)
        page.goto(link)
        settle(page, sides)
        return page

    yield open_link
    for page in pages:
        errors += page.get_by_test_id("stException").all_inner_texts()
        errors += page.get_by_role("alert").filter(has_text="BidiComponent Error").all_inner_texts()
        errors += ["ran a text as a script"] if page.evaluate("window.hacked") else []
        page.context.close()
    assert errors == []
