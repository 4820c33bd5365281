import ast
import json
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import inspector
from inspector.formats.html import write_html
from inspector.model.audit import AuditBody, Coverage
from inspector.model.checks import Check
from inspector.model.findings import Finding, NotRun
from inspector.model.report import Report
from inspector.model.settings import Settings, Witness
from tests.helpers.harness import add_side, link_to, settle
from tests.helpers.support import DIVERGING, HOSTILE, PAIR, side
from tests.ui.browser.actions import button, copy_link, download, editor, expect_ids, exported, finding, put_caret


def explained(page):
    expect(page.get_by_label("Findings")).to_have_attribute("aria-busy", "false")


def test_a_finding_leads_to_its_place_its_cause_and_its_stages(visit, app):
    page = visit(link_to(app, PAIR, DIVERGING + "\n\n2"), viewport={"width": 1400, "height": 900})
    cause = finding(page, "pre-tokenization")
    for words in ("error", "split into other chunks", "2 places", "Proved: changing that", "set pre_tokenizer to"):
        expect(cause).to_contain_text(words)
    expect(cause).to_be_in_viewport(ratio=0.99)
    expect(page.locator(".row").first).to_be_in_viewport(ratio=0.99)

    cause.get_by_role("button", name="split into other chunks").press("Enter")
    expect(page.locator(".counter")).to_have_text("1 of 2: line 1, column 7")
    expect(page.get_by_label("Selection")).to_contain_text("pre-tokenization")
    expect(page.locator(".first-difference th")).to_contain_text("hunks")

    page.locator('[data-side="0"]').filter(has_text="Mix").click()
    tree = page.get_by_label("Stages").locator("td").locator(".items > .node:has(.parts)").filter(has_text="Mix").first
    expect(tree.locator("> .item")).to_contain_text("·Mix")
    expect(tree.locator(".node:not(:has(.parts)) .chip")).to_have_text(["·", "M", "i", "x"])
    expect(page.locator(".first-difference")).to_have_count(0)
    page.keyboard.press("Escape")
    expect(page.get_by_label("Stages")).to_be_hidden()


def test_typing_dims_the_findings_and_leaves_the_lanes_in_place(visit, app):
    page = visit(link_to(app, PAIR, DIVERGING))
    expect(finding(page, "pre-tokenization")).to_be_visible()
    page.locator(".viewer").evaluate("""viewer => {
      window.states = [];
      const [port, findings] = [".port", ".findings"].map(name => viewer.querySelector(name));
      const note = () => states.push([port.getBoundingClientRect().top, findings.ariaBusy]);
      new MutationObserver(note).observe(viewer, { subtree: true, childList: true, attributes: true });
      note();
    }""")
    editor(page).fill("the flour")
    expect(page.get_by_label("Findings")).to_contain_text("No errors or warnings")
    expect(page.locator(".verdict.good")).to_be_visible()
    tops, dimmed = zip(*page.evaluate("states"), strict=True)
    assert (len(set(tops)), "true" in dimmed, dimmed[-1]) == (1, True, "false")


def test_findings_arrive_without_a_second_drawing(visit, app):
    page, frames = visit(link_to(app, PAIR, "x")), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    page.reload()
    explained(page)
    page.wait_for_timeout(1500)
    frames.clear()
    editor(page).fill(DIVERGING)
    expect(finding(page, "pre-tokenization")).to_be_visible()
    parts = [('"drawing"' in frame, '"explanation"' in frame) for frame in frames if isinstance(frame, str)]
    assert [each for each in parts if any(each)] == [(True, False), (False, True)]


def test_what_is_by_design_or_not_run_is_folded_away(visit, app, files):
    page = visit(link_to(app, PAIR[:1], "the flour"), sides=1)
    add_side(page, f"ids:{side(PAIR[0], 'the flour').ids}")
    add_side(page, f"{files}/spm/tokenizer.model")
    settle(page, 3)
    for summary, hidden in (
        ("note", finding(page, "different-vocabulary")),
        ("not run", page.locator("details .aside")),
    ):
        expect(hidden.first).to_be_attached()
        expect(hidden.first).to_be_hidden()
        page.locator("summary").filter(has_text=summary).press("Enter")
        expect(hidden.first).to_be_visible()
    expect(button(page, "Shrink")).to_have_count(0)


def test_reported_offsets_are_drawn_over_the_true_ones(visit, app, files, tmp_path):
    saved = json.loads((files / "tokenizer.json").read_bytes())
    del saved["model"]["vocab"]["#"]  # the library drops it, and shifts the offsets after it
    (tmp_path / "holed.json").write_text(json.dumps(saved))
    page = visit(link_to(app, [str(tmp_path / "holed.json")], "é the#$% flour"), sides=1)
    button(page, "Allow and run").click()
    finding(page, "offsets").locator(".title").click()
    figure = finding(page, "offsets").get_by_role("figure")
    expect(figure).to_contain_text("$6–75–6")
    ruler = figure.locator('.chip:text-is("$") + .ruler')
    true, reported = (ruler.locator(bar).bounding_box() for bar in (".truth", ".claim"))
    assert reported["x"] + reported["width"] == pytest.approx(true["x"])

    finding(page, "text-lost").locator(".title").click()
    expect(page.locator(".gap.selected")).to_have_text("#")
    expect(page.get_by_label("Selection")).to_contain_text("no token")


def test_shrink_and_undo(visit, app):
    page = visit(link_to(app, PAIR, DIVERGING, split_at=5))
    shrink = finding(page, "pre-tokenization").get_by_role("button", name="Shrink")
    shrink.click()
    expect(page.locator(".undo")).to_contain_text("Shrunk from 14 to")
    witness = editor(page).input_value()
    assert len(witness) <= 3
    assert not inspector.compare(PAIR, witness).agree
    explained(page)
    shrink.click()
    expect(finding(page, "pre-tokenization")).to_contain_text("No shorter text")

    button(page, "Undo").click()
    expect(editor(page)).to_have_value(DIVERGING)
    expect(button(page, "Prompt ends at 5")).to_be_visible()
    expect(button(page, "Undo")).to_be_disabled()
    button(page, "Redo").click()
    expect(editor(page)).to_have_value(witness)


def test_a_shrink_never_replaces_what_was_typed_since(visit, app, code):
    page = visit(link_to(app, PAIR[:1], "the flour and the water!"), sides=1)
    add_side(
        page, code("import time\ndef tokenizer(text):\n    time.sleep(0.2)\n    return [1] * (1 // ('!' not in text))")
    )
    finding(page, "crash").get_by_role("button", name="Shrink").click()
    expect(button(page, "Shrinking…")).to_be_visible()
    editor(page).fill("typed since!")
    expect(page.locator(".size")).to_contain_text("12 characters")
    explained(page)
    finding(page, "crash").get_by_role("button", name="Shrink").click()
    expect(page.locator(".undo")).to_contain_text("Shrunk from 12 to 1 character")


def test_the_prompts_end_is_checked_drawn_and_kept(visit, app):
    page = visit(link_to(app, PAIR, "🦊 the flour"))
    put_caret(page, 9)
    button(page, "End the prompt at the caret").click()
    expect(button(page, "Prompt ends at 8")).to_be_visible()
    finding(page, "join-boundary").first.click()
    token = page.locator(".chip.selected")
    expect(token).to_have_text("·flour")
    chip, mark = token.bounding_box(), page.get_by_label("The prompt ends here").bounding_box()
    assert chip["x"] < mark["x"] < chip["x"] + chip["width"]

    for other in (visit(copy_link(page)), page):
        other.reload()
        expect(button(other, "Prompt ends at 8")).to_be_visible()
        expect(finding(other, "join-boundary").first).to_be_visible()
    button(page, "Paragraphs").click()
    expect(page.locator(".paragraphs .join")).to_have_count(2)
    button(page, "Clear the prompt's end").click()
    expect(finding(page, "join-boundary")).to_have_count(0)
    expect(page.locator(".join")).to_have_count(0)


def test_the_prompts_end_follows_edits(visit, app):
    page = visit(link_to(app, PAIR[:1], "zzzz", split_at=2), sides=1)
    for caret, key, end in ((0, "z", 3), (3, "z", 3), (6, "Backspace", 3), (3, "Backspace", 2), (2, "Delete", 2)):
        put_caret(page, caret)
        page.keyboard.press(key)
        expect(button(page, f"Prompt ends at {end}")).to_be_visible()
    page.get_by_label("Escapes").check()
    put_caret(page, 0)
    page.keyboard.type("\\u200b")
    page.get_by_label("Add special tokens").check()
    expect(page.locator(".size")).to_contain_text("4 characters")
    assert exported(page)["settings"]["split_at"] == 3
    editor(page).fill("another text")
    expect(button(page, "End the prompt at the caret")).to_be_visible()

    beyond = visit(link_to(app, PAIR[:1], "zzzz", split_at=5), sides=1)
    expect(beyond.locator(".notice")).to_contain_text("the text has 4 characters")


def test_exports_hold_the_findings_at_once(visit, app, tmp_path):
    page = visit(link_to(app, PAIR, "x"))
    editor(page).fill(DIVERGING + HOSTILE)
    expect_ids(page, 1, side(PAIR[1], DIVERGING + HOSTILE).ids)
    assert exported(page)["findings"][0]["code"] == "pre-tokenization"

    shutil.copy(download(page, "HTML, with"), tmp_path / "report.html")
    offline = visit((tmp_path / "report.html").as_uri(), offline=True)
    finding(offline, "pre-tokenization").click()
    expect(offline.get_by_label("Selection")).to_contain_text("pre-tokenization")

    page.get_by_role("tab", name="Repro script").click()
    with page.expect_download() as started:
        button(page, "Download the script").click()
    script = started.value.path().read_text()
    assert ast.parse(script).body
    expect(page.get_by_role("tabpanel", name="Repro script")).to_contain_text(script.splitlines()[-1])


def test_the_html_file_shows_what_a_report_adds_and_all_of_it_stays_text(visit, tmp_path):
    body = AuditBody(True, coverage=[Coverage(HOSTILE, 12345, True), Coverage("<i>zero</i>", 0, False)])
    fault = Finding("text-lost", "error", "inferred", [0], HOSTILE, HOSTILE, [0, 1], Witness(HOSTILE, Settings(True)))
    findings = [replace(fault, link=link) for link in ("https://example.com/#v1.x", "javascript:window.hacked=1")]
    parts = vars(inspector.compare(PAIR, "x")) | {"findings": findings, "not_run": [NotRun("offsets", 1, HOSTILE)]}
    parts["checks"] = [Check("keeps-text", "failed", HOSTILE)]
    (tmp_path / "report.html").write_text(write_html(Report(**parts).with_body(body)), "utf-8")

    page = visit((tmp_path / "report.html").as_uri(), offline=True)
    expect(page.get_by_role("heading", level=1)).to_have_text("Tokenizer audit")
    expect(page.locator(".verdict.bad")).to_contain_text("agree")
    expect(page.locator(".witness").first).to_contain_text("=1+1·</script>")
    expect(page.locator(".witness").first).to_contain_text("--add-special")
    expect(page.locator("a")).to_have_attribute("href", findings[0].link)
    expect(page.locator("td.number")).to_have_text(["12,345", "0"])
    expect(page.locator("summary:visible")).to_have_text("1 check not run")
    expect(page.locator("img, i")).to_have_count(0)


def test_a_training_row_has_its_headline_and_its_labels(visit, app):
    page = visit(link_to(app, [PAIR[0], "ids:{'input_ids': [260, 294, 0], 'labels': [-100, 7, 0]}"], ""))
    expect(page.locator(".verdict")).to_contain_text("Trains on 2 of 3 tokens")
    expect(page.locator('[data-side="1"][data-token-id="294"]')).to_contain_text("→7")
