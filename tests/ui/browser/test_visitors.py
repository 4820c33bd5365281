"""Several visitors on one shared server, and so on the same workers."""

from playwright.sync_api import expect

from tests.helpers.harness import link_to, running_app, workers_of
from tests.helpers.support import PAIR, side
from tests.ui.browser.actions import button, editor, expect_ids, type_at_once

TEXTS = ["Mix the flour 1", "250 g of sugar.", "Steps: bake, 30"]


def test_visitors_who_type_at_once_see_only_their_own_tokens(visit, shared_app):
    pages = [visit(link_to(shared_app, PAIR, ">")) for _ in TEXTS]
    type_at_once(pages, TEXTS)
    for page, text in zip(pages, TEXTS, strict=True):
        expect(editor(page)).to_have_value(f">{text}")
        expect(page.get_by_text(f"{len(text) + 1} characters")).to_be_visible()
        for index, spec in enumerate(PAIR):
            expect_ids(page, index, side(spec, f">{text}").ids)


def test_an_audit_has_workers_of_its_own_until_it_ends(visit):
    with running_app("--shared") as (address, server):
        page = visit(link_to(f"{address}audit", PAIR, ""))
        button(page, "Audit").click()
        expect(page.get_by_text("The text is split into other chunks")).to_be_visible()  # found long before the end
        assert len(workers_of(server.pid)) == 4
        expect(page.get_by_text("A and B are not the same tokenizer")).to_be_visible()
        assert len(workers_of(server.pid)) == 2
