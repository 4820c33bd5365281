from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.helpers.harness import add_side, free_port, link_to, running_app, settle
from tests.helpers.support import DIVERGING, PAIR, answering, side
from tests.ui.browser.actions import button, copy_link, editor, expect_ids, exported, upload_tokenizer


@pytest.fixture
def risky(code, files, tmp_path):
    """A side of each risky kind, and what would show that it had run."""
    requests, ran = [], tmp_path.with_name(f"{tmp_path.name}-ran")
    with answering(lambda request, _: requests.append(request.path) or (404, {}, b"")) as address:
        specs = [
            code(f"open({str(ran)!r}, 'w')\ntokenizer = lambda text: [1]"),
            f"{files}/tokenizer.json",
            f"server:{address}",
            "tokenizers==0.0.98:sample:port",
            "some/model,trust_remote_code=true",
            f"some/model,vocab_file={files}/merges.txt",
        ]
        yield SimpleNamespace(specs=specs, requests=requests, ran=ran)


def test_a_link_does_nothing_risky_without_a_click(visit, risky, tmp_path):
    cache = tmp_path / "cache"
    with running_app(TOKINSPECT_CACHE=str(cache)) as (address, _):
        page = visit(link_to(address, [PAIR[0], *risky.specs], "!"), sides=7)
        expect(page.locator(".card.held")).to_have_count(6)

        # Nor through typing, touching up its spec, or passing the link on, or a reload.
        editor(page).fill("!!")
        button(page, "Edit B").click()
        page.get_by_label("Spec", exact=True).fill(f"{risky.specs[0]},name=renamed")
        page.keyboard.press("Enter")
        expect(page.locator(".card.held").first).to_contain_text("renamed")
        expect(visit(copy_link(page), sides=7).locator(".card.held")).to_have_count(6)
        page.reload()
        expect(page.locator(".card.held")).to_have_count(6)
        assert (risky.ran.exists(), risky.requests, (cache / "environments").exists()) == (False, [], False)
        expect(page.locator('[data-side="2"]')).to_have_count(0)

        for left in (5, 4, 3, 2):
            button(page, "Allow and run").first.click()
            expect(page.locator(".card.held")).to_have_count(left)
        settle(page, 7)
        assert (risky.ran.exists(), risky.requests[:1], (cache / "environments").exists()) == (
            True,
            ["/v1/models"],
            True,
        )
        expect_ids(page, 2, [1, 1])


def test_a_reload_keeps_the_sides_that_this_user_typed_or_allowed(visit, app, files):
    page = visit(link_to(app, [f"{files}/tokenizer.json,name={name}" for name in ("allowed", "ignored")], "!"))
    button(page, "Allow and run").first.click()
    add_side(page, f"{files}/tokenizer.json,name=typed")
    expect(page.locator(".card.ran")).to_have_count(2)
    page.reload()
    expect(page.locator(".card.ran .name")).to_have_text(["allowed", "typed"])
    expect(page.locator(".card.held .name")).to_have_text(["ignored"])


def test_a_yes_does_not_pass_to_another_server(visit, files):
    port = free_port()
    with running_app(port=port) as (address, _):
        page = visit(link_to(address, [f"{files}/tokenizer.json"], "!"), sides=1)
        button(page, "Allow and run").click()
        expect(page.locator(".card.ran")).to_have_count(1)
    with running_app(port=port):
        expect(page.locator(".card.held")).to_have_count(1)


def test_a_shared_app_refuses_them_linked_or_typed(visit, shared_app, risky):
    page = visit(link_to(shared_app, risky.specs, "!"), sides=6)
    for spec in risky.specs:
        add_side(page, spec)
    settle(page, 12)
    expect(page.locator(".card").filter(has_text="a shared app refuses")).to_have_count(12)
    expect(button(page, "Allow and run")).to_have_count(0)
    expect(page.get_by_label("Add a tokenizer")).to_be_disabled()
    assert (risky.ran.exists(), risky.requests) == (False, [])


def test_reaching_the_app_by_another_name_makes_it_shared(visit, app, files):
    # Chromium sends every name under .localhost to loopback, as a rebound DNS name would.
    page = visit(link_to(app.replace("127.0.0.1", "other.localhost"), [f"{files}/tokenizer.json"], "x"), sides=1)
    expect(page.locator(".card")).to_contain_text("a shared app refuses")


def test_nothing_is_smuggled_to_the_installer_or_loader(visit, app, files, tmp_path):
    page = visit(link_to(app, PAIR[:1], "x"), sides=1)
    attempts = {
        f"tokenizers==0.20.0 --target {tmp_path}/out:sample:port": "not a release number",
        f"tokenizers==0.20.0;touch {tmp_path}/out:sample:port": "not a release number",
        "tokenizers==--help:sample:port": "not a release number",
        f"sample:port,--target={tmp_path}/out": "as an option",
        f"{files}/spm,class=os.system": "no tokenizer class",
        f'{files}/spm,legacy="true,trust_remote_code=true",class=pipeline': "no tokenizer class",
    }
    for spec in attempts:
        add_side(page, spec)
    expect(page.locator(".card .problem")).to_contain_text(list(attempts.values()))
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("llama_cpp")
def test_each_kind_of_upload(visit, shared_app, files, gguf_model):
    page = visit(link_to(shared_app, PAIR[:1], DIVERGING), sides=1)
    uploads = [
        [files / "tokenizer.json"],
        [files / "vocab.json", files / "merges.txt"],
        [gguf_model],
        [files / "tekken.json"],
        [files / "spm/tokenizer.model"],
        sorted((files / "spm").iterdir()),
        [files / "ranks.model"],
    ]
    for count, paths in enumerate(uploads, 2):
        upload_tokenizer(page, paths)
        settle(page, count)
    expect(page.locator(".card.failed")).to_contain_text(",preset=NAME")
    button(page, "Edit H").click()
    page.keyboard.press("End")
    page.keyboard.type(",preset=gpt2\n")
    expect(page.locator(".card.ran")).to_have_count(8)

    sides = exported(page)["sides"][1:]
    engines = ["tokenizers", "tiktoken", "llama.cpp", "tiktoken", "sentencepiece", "transformers", "tiktoken"]
    assert [each["spec"].partition(":")[0] for each in sides] == engines
    assert [sides[index]["ids"] for index in (0, 1, 2, 6)] == [side(PAIR[1], DIVERGING).ids] * 4


def test_a_link_carries_an_uploads_tokens_but_not_its_files(visit, shared_app, files):
    page = visit(link_to(shared_app, PAIR[:1], DIVERGING), sides=1)
    upload_tokenizer(page, [files / "tokenizer.json"])
    settle(page, 2)

    reader = visit(copy_link(page))
    expect(reader.locator(".card .tag")).to_have_text("recorded")
    expect(reader.locator(".verdict")).to_contain_text("A and B should match but differ in 1 place")
    expect_ids(reader, 1, side(PAIR[1], DIVERGING).ids)
    editor(reader).fill("another text")
    expect(reader.locator(".verdict")).to_contain_text("B could not run")

    upload_tokenizer(reader, [files / "tokenizer.json"])
    expect(reader.locator(".verdict")).to_contain_text("A and B agree")
