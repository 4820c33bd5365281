"""The Audit page."""

import json

from playwright.sync_api import expect

from inspector.engines.resolving import SAMPLES
from tests.helpers.chats import CHATML
from tests.helpers.harness import add_side, link_to, settle
from tests.helpers.support import HOSTILE, PAIR
from tests.ui.browser.actions import button, choose_files, copy_link, download, editor, start_long_audit

SLOW_COPY = f"""import time, tokenizers
real = tokenizers.Tokenizer.from_file({str(SAMPLES / "original.json")!r})
def tokenizer(text):
    time.sleep(0.002)
    return real.encode(text).ids
"""


def test_findings_come_while_it_runs_and_survive_a_stop(visit, app, code):
    name = HOSTILE[:55].replace('"', "'")
    page = visit(link_to(f"{app}audit", [PAIR[0], f"{PAIR[1]},name={name}"], ""))
    expect(page.get_by_text("Are these the same tokenizer?")).to_be_visible()
    add_side(page, code(SLOW_COPY))
    settle(page, 3)
    start_long_audit(page)
    expect(page.get_by_text("The text is split into other chunks")).to_be_visible()
    expect(page.get_by_label("Checks")).to_have_attribute("aria-busy", "true")
    expect(page.locator('.failed[data-check="same-ids"] [data-side="1"]').first).to_be_visible()
    expect(page.locator('.running[data-check="keeps-text"]')).to_be_visible()
    page.get_by_role("button", name="Stop").last.press("Enter")
    expect(page.get_by_text("1 cause found. It was stopped early.")).to_be_visible()
    expect(page.locator('.unchecked[data-check="keeps-text"]')).to_contain_text("It was stopped first")

    report = json.loads(download(page, "JSON, also").read_bytes())
    assert (report["partial"], report["findings"][0]["link"].startswith(f"{app}#v1.")) == (True, True)
    button(page, "Open in Compare").click()
    expect(editor(page)).to_have_value(report["findings"][0]["witness"])


def test_the_checklist_is_the_reports_and_its_link_runs_it_again(visit, app):
    page = visit(link_to(f"{app}audit", PAIR, ""))
    page.get_by_role("button", name="Options").click()
    page.get_by_label("Seed").fill("7")
    button(page, "Audit").click()
    report = json.loads(download(page, "JSON, also").read_bytes())
    reader = visit(copy_link(page))
    expect(reader.get_by_text("seed 7")).to_be_visible()
    for each in (page, reader):
        expect(each.get_by_label("Checks")).to_have_attribute("aria-busy", "false")
        shown = dict(
            each.locator("[data-check]").evaluate_all("all => all.map(li => [li.dataset.check, li.className])")
        )
        checks = {check["id"]: check["state"] for check in report["checks"]}
        assert shown == {name: state for name, state in checks.items() if name not in ("loads", "runs", "markers")}
    expect(page.get_by_text("Not covered")).to_have_count(0)
    page.get_by_text("What it covered").click()
    expect(page.get_by_text("Not covered")).to_be_visible()


def test_a_template_is_tried_on_the_sides(visit, app, tmp_path):
    (tmp_path / "new.jinja").write_text(CHATML.replace("m.content", "m.content | upper"))
    page = visit(link_to(f"{app}audit", PAIR[:1], ""), sides=1)
    choose_files(page, "Options", "A chat template", tmp_path / "new.jinja")
    expect(page.get_by_text("With a template")).to_be_visible()
    page.keyboard.press("Escape")
    button(page, "Audit").click()
    expect(page.get_by_text("the template new.jinja")).to_be_visible()
    expect(page.locator('.finding[data-code="content-mangled"]').first).to_contain_text("rewrites message 1")
    button(page, "Copy link").click()
    expect(page.get_by_text("A link can't hold the template")).to_be_visible()
