"""The Corpus page."""

import csv
import re
import time

import psutil
from playwright.sync_api import expect

from tests.helpers.harness import link_to
from tests.helpers.support import DIVERGING, HOSTILE, PAIR
from tests.ui.browser.actions import button, download, editor, expect_ids
from tests.workflows.test_scan import PORT, WRAPPED, recipes, write


def upload(page, path):
    page.get_by_test_id("stFileUploader").filter(has_text="Parquet").locator("input").set_input_files(path)


def scan(page, column=None):
    expect(page.get_by_label("Column of ids")).to_be_visible()
    if column:
        page.get_by_role("combobox", name="Column", exact=True).click()
        page.get_by_role("option", name=column).click()
    button(page, "Scan").click()


def test_an_upload_is_scanned_exported_and_opened_in_compare(visit, shared_app, tmp_path):
    page = visit(link_to(f"{shared_app}corpus", PAIR, ""))
    expect(page.get_by_label("on this machine")).to_have_count(0)
    texts = [DIVERGING, "flour", HOSTILE + DIVERGING, None]
    upload(page, write(tmp_path / "<img src=x>.jsonl", [{"question": "Why", "answer": text} for text in texts]))
    scan(page)
    expect(page.get_by_text('Choose one with “Column”: "question", "answer"')).to_be_visible()

    scan(page, "answer")
    expect(page.get_by_text("differ on 2 of 3 documents (66.7%)")).to_be_visible()
    expect(page.get_by_test_id("stPlotlyChart")).to_have_count(1)
    expect(page.get_by_text("The text is split into other chunks")).to_be_visible()
    with download(page, "CSV, of every").open() as file:
        assert [row[:2] for row in csv.reader(file)][1:] == [["<img src=x>.jsonl", line] for line in "134"]

    table = page.locator(".st-key-documents [data-testid=stDataFrame]")
    table.hover(position={"x": 30, "y": 85})  # the grid is a canvas, and learns its cell from the pointer
    page.wait_for_timeout(500)
    table.click(position={"x": 35, "y": 85}, delay=100)
    expect(editor(page)).to_have_value(re.compile("Steps"))
    expect_ids(page, 1, PORT.encode(texts[2]).ids)
    page.get_by_role("link", name="Corpus").click()
    expect(page.get_by_text("; the column answer")).to_be_visible()
    page.reload()
    expect(page.get_by_text("; the column answer")).to_be_visible()
    expect(page.get_by_text("Out of date")).to_have_count(0)
    page.get_by_role("combobox", name="Column", exact=True).click()
    page.get_by_role("option", name="question").click()
    expect(page.get_by_text("after a change to the column")).to_be_visible()


def test_a_scan_stalls_nobody_and_ends_on_stop_or_with_its_tab(visit, app, tmp_path, code):
    stalled = tmp_path / "stalled"
    side = code(WRAPPED.format(f"if text == 'stall': os.symlink(str(os.getpid()), {str(stalled)!r}); time.sleep(600)"))
    page = visit(link_to(f"{app}corpus", [PAIR[0], side], ""))
    button(page, "Allow and run").click()
    page.get_by_label("on this machine").fill(str(write(tmp_path / "a.jsonl", [*recipes(2_000), "stall"])))
    page.keyboard.press("Control+Enter")

    def stall():
        stalled.unlink(missing_ok=True)
        scan(page)
        expect(page.get_by_text("2,000 documents, 0 differ")).to_be_visible()
        while not stalled.is_symlink():
            time.sleep(0.1)
        return psutil.Process(int(str(stalled.readlink())))

    worker = stall()
    other = visit(link_to(app, [PAIR[0], side], "flour"))
    button(other, "Allow and run").click()
    expect(other.locator('[data-side="1"]').first).to_be_visible(timeout=10_000)
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("It was stopped at")).to_be_visible()
    assert not worker.is_running()

    worker = stall()
    page.goto("about:blank")
    worker.wait(30)


def test_a_cause_opens_in_compare_with_its_column_of_ids(visit, app, tmp_path):
    page = visit(link_to(f"{app}corpus", PAIR[:1], ""), sides=1)
    ids = PORT.encode(DIVERGING).ids
    upload(page, write(tmp_path / "a.jsonl", [{"text": DIVERGING, "stored": ids}]))
    page.get_by_role("combobox", name="Column of ids").click()
    page.get_by_role("option", name="stored").click()
    scan(page)
    button(page, "Open in Compare").click()
    expect(editor(page)).to_have_value(DIVERGING)
    expect_ids(page, 1, ids)


def test_a_scan_runs_on_a_dask_cluster(visit, app, tmp_path):
    from distributed import LocalCluster

    page = visit(link_to(f"{app}corpus", PAIR, ""))
    upload(page, write(tmp_path / "a.jsonl", [{"text": DIVERGING}, {"text": "flour"}]))
    with LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as cluster:
        page.get_by_role("button", name="Options").click()
        page.get_by_label("Dask scheduler").fill(cluster.scheduler_address)
        page.get_by_label("Dask scheduler").press("Enter")
        page.keyboard.press("Escape")
        scan(page)
        expect(page.get_by_text("differ on 1 of 2 documents")).to_be_visible(timeout=60_000)
        assert cluster.scheduler.n_tasks


def test_the_sample_is_counted_in_one_click_and_a_loss_shows_on_compare_too(visit, app, gpt2, tmp_path):
    page = visit(f"{app}corpus")
    page.get_by_role("button", name="Count a sample").click()
    expect(page.get_by_text("t5-small (C) loses 53.6% of the text, so it is not ranked")).to_be_visible(timeout=90_000)
    expect(page.locator(".count-chart .groups > div").filter(has_text="Thai")).to_contain_text("loses 99")
    expect(button(page, "Count")).to_have_attribute("kind", "primary")

    page.get_by_role("button", name="Prices").click()
    page.get_by_label("Price of B").fill("2.5")
    page.get_by_label("Price of B").press("Enter")
    page.keyboard.press("Escape")
    expect(page.get_by_text("after a change to the prices")).to_be_visible()
    button(page, "Count").click()
    expect(page.get_by_text("a million tokens cost $2.50 on B")).to_be_visible(timeout=90_000)
    with download(page, "CSV, of every group").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 3 * 25 and float(rows[1]["cost"]) == int(rows[1]["tokens"]) * 2.5 / 1e6

    exported = visit(download(page, "HTML").rename(tmp_path / "count.html").as_uri(), 3)
    expect(exported.locator(".count-chart .lossy").first).to_be_visible()
    expect(exported.get_by_text("No divergences")).to_be_hidden()

    page.get_by_role("link", name="Compare").click()
    editor(page).fill("ห้องสมุด")
    expect(page.locator('.card:has-text("loses text")')).to_have_text(re.compile("t5-small"))
