"""The tab's own socket: whom it serves, where it works, and what happens when it is lost."""

import json
import re
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import inspector
from inspector.model.limits import MAX_MESSAGE_CHARACTERS
from tests.helpers.harness import add_side, free_port, link_to, running_app, serving, settle
from tests.helpers.support import DIVERGING, PAIR, side
from tests.ui.browser.actions import button, choose_files, copy_link, editor, expect_ids, go_to, upload_tokenizer

ROOT = Path(__file__).parents[3]
NGINX = shutil.which("nginx")
SHOW = {"number": 1, "page": "compare", "epoch": None, "action": {"type": "open", "address": ""}}


def ticket_of(page):
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    return page.evaluate("JSON.parse(sessionStorage['tokenizer-inspector']).ticket")


@contextmanager
def socket_to(app, hello, name="127.0.0.1", origin=None):
    """`name` is the one that the app is reached by."""
    port = urlsplit(app).port
    host = f"{name}:{port}"
    with connect(f"ws://{host}/live", origin=origin or f"http://{host}", proxy=None, max_size=None) as socket:
        socket.send(json.dumps(hello))
        yield socket


def closing_code(socket, *messages):
    with pytest.raises(ConnectionClosed) as closed:
        for message in messages:
            socket.send(message)
        while True:
            socket.recv(10)
    return closed.value.rcvd.code


@pytest.fixture
def hello(visit, app):
    """That of a tab which has typed "private", and has gone."""
    page = visit(link_to(app, PAIR, "private"))
    ticket = ticket_of(page)
    page.goto("about:blank")
    return {"ticket": ticket, "earlier": None}


def test_only_the_apps_own_pages_may_connect(app, hello):
    for origin in ("http://example.org", "http://127.0.0.1:1", "null"):
        with pytest.raises(InvalidStatus, match="403"), socket_to(app, hello, origin=origin):
            pass
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"{app.replace('http', 'ws')}live", proxy=None)
    with socket_to(app, hello) as socket:
        socket.send(json.dumps(SHOW))
        assert json.loads(socket.recv(10))["step"]["texts"]["text"] == "private"


def test_a_ticket_is_good_only_under_the_name_that_it_was_given_to(app, hello):
    with socket_to(app, hello, "localhost") as socket:
        assert closing_code(socket) == 1008
    with socket_to(app, {"ticket": "0" * 32, "earlier": hello["ticket"]}) as socket:
        assert closing_code(socket) == 1008


def test_neither_a_shared_visitor_nor_a_duplicate_gets_another_tabs_workspace(visit, app, files):
    page = visit(link_to(app, PAIR[:1], "private"), sides=1)
    upload_tokenizer(page, [files / "tokenizer.json"])
    settle(page, 2)
    stored = json.dumps({"ticket": ticket_of(page)})

    def text_for(address):
        other = visit("about:blank", sides=0)
        other.add_init_script(f"sessionStorage['tokenizer-inspector'] = {stored!r}")
        other.goto(address)
        settle(other, 2)
        return editor(other).input_value()

    assert text_for(app) != "private"
    page.goto("about:blank")
    assert text_for(app.replace("127.0.0.1", "other.localhost")) != "private"
    assert text_for(app) == "private"


def test_a_message_that_is_too_large_or_malformed_ends_only_its_own_connection(app, hello):
    with socket_to(app, hello) as socket:
        assert closing_code(socket, " " * (MAX_MESSAGE_CHARACTERS + 1)) == 1009
    for message in ("{", b"\0", "[" * 100_000, json.dumps(SHOW | {"page": "other"})):
        with socket_to(app, hello) as socket:
            assert closing_code(socket, message) == 1007
    with socket_to(app, hello) as socket:
        socket.send(json.dumps(SHOW))
        epoch = json.loads(socket.recv(10))["step"]["epoch"]
        beyond = SHOW | {"epoch": epoch, "splices": {"text": [0, 99, ""]}}
        assert closing_code(socket, json.dumps(beyond)) == 1007


def works(visit, address):
    page = visit(link_to(f"{address}audit", PAIR, "x"))
    go_to(page, "Examples")
    button(page, "Open in Compare").first.click()
    editor(page).fill(DIVERGING)
    expect_ids(page, 0, side("sample:newer-split", DIVERGING).ids)
    assert copy_link(page).startswith(f"{address}#v1.")
    return page


def test_it_works_under_streamlit_run_with_a_base_path(visit):
    port = free_port()
    flags = [f"--server.port={port}", "--server.baseUrlPath=team/tools", "--server.headless=true"]
    address = f"http://127.0.0.1:{port}/team/tools/"
    with serving([sys.executable, "-m", "streamlit", "run", "app.py", *flags], f"{address}_stcore/health", cwd=ROOT):
        works(visit, address)


@pytest.fixture
def proxy(tmp_path):
    """Runs nginx as docs/hosting.md sets it up, in front of an app."""
    if not NGINX:
        pytest.skip("needs nginx on PATH")
    address = f"http://127.0.0.1:{free_port()}/"

    @contextmanager
    def running(app):
        [location] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/hosting.md").read_text(), re.S)
        location = location.replace("http://127.0.0.1:8501", app.rstrip("/"))
        paths = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        server = f"server {{ listen {urlsplit(address).netloc}; {location} }}"
        config = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths} {server} }}"
        (tmp_path / "nginx.conf").write_text(config)
        with serving([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"], f"{address}_stcore/health"):
            yield address

    return running


def test_behind_nginx_a_lost_connection_says_so_and_loses_nothing(visit, shared_app, proxy, files):
    with proxy(shared_app) as address:
        page = works(visit, address)
        upload_tokenizer(page, [files / "tokenizer.json"])
        settle(page, 3)
    expect(page.get_by_text("The connection to the app is lost")).to_be_visible()
    expect(page.locator(".viewer.stale")).to_be_visible()
    editor(page).fill("typed meanwhile", force=True)
    page.get_by_label("Add a tokenizer").press_sequentially("sample:port\n")
    with proxy(shared_app):
        settle(page, 4)
        for index in (2, 3):
            expect_ids(page, index, side(PAIR[1], "typed meanwhile").ids)
        expect(page.get_by_text("The connection to the app is lost")).to_be_hidden()


def test_after_a_repair_and_a_restart_the_verdict_is_of_the_new_text(visit):
    port = free_port()
    with running_app(port=port) as (address, _):
        page = visit(link_to(address, PAIR, DIVERGING))
        button(page, "Fix").click()
        settle(page, 3)
    with running_app(port=port):
        editor(page).fill("flour")
        expect(page.locator(".verdict")).to_contain_text("A and B agree")
        expect(page.locator(".verdict")).to_contain_text("C could not run")
        expect(page.locator(".st-key-repair")).to_have_count(0)
        add_side(page, PAIR[1])
        settle(page, 4)


def test_a_reports_recorded_lane_and_the_history_outlive_a_restart(visit, files, tmp_path):
    report, port = inspector.compare([PAIR[0], files / "tokenizer.json"], DIVERGING), free_port()
    (tmp_path / "report.json").write_text(report.export("json"))
    with running_app(port=port) as (address, _):
        page = visit(link_to(address, PAIR[:1], "mine"), sides=1)
        choose_files(page, "Open", "A saved JSON report", tmp_path / "report.json")
        settle(page, 2)
    with running_app(port=port):
        page.reload()
        expect_ids(page, 1, report.sides[1].ids)
        expect(page.locator(".finding.error")).to_contain_text("The sender saw")
        button(page, "Undo").click()
        expect_ids(page, 0, side(PAIR[0], "mine").ids)
        button(page, "Redo").click()
        editor(page).fill("flour")
        expect(page.get_by_label("Findings")).to_contain_text("not all was checked")
