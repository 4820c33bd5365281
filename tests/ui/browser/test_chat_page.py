import json

import pytest
from playwright.sync_api import expect

import inspector
from tests.helpers.chats import END, ENDLESS, MASKED, MESSAGES, PLAIN, chat_model, inspect
from tests.helpers.harness import add_side, link_to, running_app, settle
from tests.helpers.support import HOSTILE, PAIR, side
from tests.ui.browser.actions import choose_files, copy_link, download, expect_ids, finding
from tests.ui.browser.test_shell import go_to

TEMPLATE = MASKED.replace("eos_token", f"'{END}'")


def messages(page):
    return page.get_by_label("Messages", exact=True)


def template(page):
    return page.get_by_label("Template", exact=True)


def prompt(page):
    return page.get_by_label("Add the generation prompt")


@pytest.fixture
def page(visit, app):
    """The samples, given a template by keyboard."""
    page = visit(link_to(f"{app}chat", PAIR, ""))
    expect(page.get_by_text("No side has a chat template").first).to_be_visible()
    messages(page).fill(json.dumps(MESSAGES))
    page.keyboard.press("Tab")
    page.keyboard.insert_text(TEMPLATE)
    for key in ("Tab", "Space"):
        page.keyboard.press(key)
    expect_chat(page)
    return page


def expect_chat(page):
    expect_ids(page, 1, side(PAIR[1], f"[user]\nMix the flour{END}[assistant]\nSteps: bake it.{END}[assistant]\n").ids)
    expect(prompt(page)).to_be_checked()
    expect(template(page)).to_have_value(TEMPLATE)
    assert json.loads(messages(page).input_value()) == MESSAGES


def test_it_opens_on_an_example_with_findings(visit, app, gpt2):
    page = visit(f"{app}chat")
    expect(finding(page, "special-in-content")).to_be_visible()
    expect(finding(page, "pre-tokenization")).to_be_visible()
    expect(page.get_by_text("It has no chat template, so it is given the text of B.")).to_be_visible()
    expect(page.get_by_text("No assistant mask").first).to_be_visible()


def test_roles_and_the_mask_are_marked(page):
    expect(page.locator(".role")).to_have_text(["user", "assistant"])
    assert "".join(page.locator('.masked[data-side="0"]').all_inner_texts()) == f"Steps:·bake·it.{END}"
    page.locator('.masked[data-side="0"]').first.click()
    expect(page.get_by_role("region", name="Selection")).to_contain_text("RoleassistantAssistant mask1")


def test_bad_json_is_named_and_kept_and_a_message_stays_text(page):
    messages(page).fill('[{"role": "user",\n"content" "x"}]')
    expect(page.get_by_role("alert").filter(has_text="line 2, column 11")).to_be_visible()
    page.reload()
    expect(messages(page)).to_have_value('[{"role": "user",\n"content" "x"}]')
    messages(page).fill(json.dumps([{"role": HOSTILE, "content": HOSTILE}]))
    expect(page.locator(".role").first).to_contain_text("</script>")
    expect(page.get_by_text("not valid JSON")).to_be_hidden()


def test_the_chat_survives_a_page_switch_and_a_reload(page):
    for page_of_reload in (None, "Chat", "Compare"):
        go_to(page, "Compare")
        expect(messages(page)).to_be_hidden()
        settle(page, 2)
        if page_of_reload == "Compare":
            page.reload()
            settle(page, 2)
        go_to(page, "Chat")
        if page_of_reload == "Chat":
            expect_chat(page)
            page.reload()
        expect_chat(page)


def test_links_and_exports_open_the_chat_again(page, visit, app):
    link, saved, html = copy_link(page), download(page, "JSON, to open"), download(page, "HTML, with")
    assert link.startswith(f"{app}chat#v1.")
    for address in (link, link.replace("chat#", "#")):
        expect_chat(reader := visit(address))
        expect(reader.get_by_text("This reproduces")).to_be_visible()
    opener = visit(link_to(app, PAIR[:1], "x"), sides=1)
    choose_files(opener, "Open", "A saved JSON report", [saved])
    expect_chat(opener)
    page.set_content(html.read_text())
    expect(page.locator(".role")).to_have_text(["user", "assistant"])


def test_texts_that_differ_are_shown_and_each_lane_keeps_its_own_ids(visit, app, tmp_path):
    specs = [chat_model(tmp_path / "one", PLAIN), chat_model(tmp_path / "other", "Today. " + PLAIN)]
    page = visit(link_to(f"{app}chat", [f"tokenizers:{specs[0].partition(':')[2]}"], ""), sides=1)
    page.get_by_role("button", name="Remove").click()
    for number, spec in enumerate(specs, 1):
        add_side(page, spec)
        settle(page, number)
    messages(page).fill(json.dumps(MESSAGES))
    for index, result in enumerate(inspect(specs).sides):
        expect_ids(page, index, result.ids)
    expect(finding(page, "template")).to_contain_text('B has "Today. "')
    expect(page.locator(".versions mark")).to_have_text(["", "Today.·"])


def test_an_endless_template_leaves_other_visitors_at_work(visit):
    with running_app("--shared", TOKINSPECT_TIMEOUT="600") as (app, _):
        stuck = visit(link_to(f"{app}chat", PAIR[:1], ""), sides=1)
        template(stuck).fill(ENDLESS)
        expect(stuck.get_by_text("A will follow")).to_be_visible()
        expect_ids(visit(link_to(app, PAIR[:1], "flour"), sides=1), 0, side(PAIR[0], "flour").ids)
        expect(stuck.get_by_text("A will follow")).to_be_visible()


def test_a_change_of_page_that_streamlit_drops_is_asked_for_again(visit, app, tmp_path):
    (tmp_path / "report.json").write_text(
        inspector.chat(PAIR, {"messages": MESSAGES, "add_generation_prompt": True}, template=TEMPLATE).export("json")
    )
    page, dropped = visit(link_to(app, PAIR, "x")), []

    def relay(socket):
        server = socket.connect_to_server()
        socket.on_message(
            lambda sent: dropped.append(sent) if b'"chat"' in sent and len(dropped) < 3 else server.send(sent)
        )

    page.route_web_socket("**/_stcore/stream", relay)
    page.reload()
    settle(page, 2)
    choose_files(page, "Open", "A saved JSON report", tmp_path / "report.json")
    expect_chat(page)
    assert len(dropped) == 3
