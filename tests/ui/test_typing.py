"""A key gets provisional lanes, and a pause gets those of the whole text."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import inspector
from inspector.formats.drawing import drawing_data
from inspector.formats.link import read_link
from inspector.ui import editor, text_editor
from inspector.ui.messages import Sight, Splice
from inspector.ui.preview import window_on
from tests.helpers.browser_tab import BareTab, units
from tests.helpers.chats import MASKED
from tests.helpers.support import PAIR

LINE = "Mix the flour é🦊 and 塩.\r\n\n1 "
TEXTS = st.lists(st.sampled_from([*"a \n1é塩🦊\r", " flour", "<|endoftext|>", LINE * 9]), max_size=4).map("".join)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 300), TEXTS, st.floats(0, 1)), min_size=1, max_size=5)


@pytest.fixture
def no_pause(monkeypatch):
    monkeypatch.setattr(editor, "_PAUSE_SECONDS", 0.01)


@pytest.fixture
def endless_pause(monkeypatch):
    monkeypatch.setattr(editor, "_PAUSE_SECONDS", 600)


def lanes(drawing):
    return json.loads(json.dumps({part: drawing[part] for part in ("text", "tokens", "boundaries", "divergences")}))


@given(TEXTS, st.data())
def test_a_splice_counts_as_the_browser_does_even_inside_a_character(text, data):
    start = data.draw(st.integers(0, units(text)))
    rest = text.encode("utf-16-le")[2 * start :].decode("utf-16-le", "surrogatepass")
    head = Splice(start, units(text), "").applied_to(text)
    assert (units(head), Splice(start, start, rest).applied_to(head)) == (start, text)


@given(TEXTS, st.integers(0, 1500), st.none() | st.integers(0, 1500))
def test_a_window_holds_whole_characters_and_the_edit(text, start, edit):
    data = text.encode()
    edit = edit and min(edit, len(data))
    window = window_on(data, Sight(start=start, room=100), edit)
    assert 0 <= window.start <= window.top <= window.end <= len(data)
    assert len(data[window.start : window.top].decode() + data[window.top : window.end].decode()) <= 150
    assert edit is None or window.top <= edit <= window.end


def test_the_settled_lanes_are_those_of_a_fresh_run_after_any_edits(no_pause, files):
    specs = [*PAIR, f"sentencepiece:{files}/spm/tokenizer.model"]
    tab, previews = BareTab(PAIR, LINE * 20), []
    tab.act(type="add", spec=specs[-1])

    @given(EDITS)
    @settings(max_examples=25)
    def check(edits):
        tab.type(0, len(tab.step["texts"]["text"]), LINE * 20)
        for place, removed, inserted, top in edits:
            size = len(tab.step["texts"]["text"])
            start = int(place * size)
            update = tab.type(start, min(start + removed, size), inserted, top=int(top * size))
            previews.append("window" in update.get("drawing", {}))
        tab.settle()
        assert lanes(tab.state["drawing"]) == lanes(drawing_data(inspector.compare(specs, tab.step["texts"]["text"])))

    check()
    assert any(previews)


def test_no_verdict_count_or_link_uses_provisional_lanes(endless_pause):
    tab = BareTab(PAIR, LINE * 400)
    update = tab.type(5_000, 5_000, "typed")
    drawing = update["drawing"]
    assert (drawing["verdict"], "version" in drawing, "explanation" in update) == ("", False, False)
    assert {side["token_count"] for side in drawing["sides"] + update["setup"]["sides"]} == {None}
    assert "typed" in drawing["text"] and len(drawing["text"]) < 300
    assert tab.step["texts"]["text"].encode()[drawing["window"]["base"] :].startswith(drawing["text"].encode())

    case, fresh = read_link(tab.link()), inspector.compare(PAIR, tab.step["texts"]["text"])
    assert (case.text, [side.ids for side in case.seen]) == (fresh.text, [side.ids for side in fresh.sides])


def test_a_key_does_not_wait_for_the_whole_of_a_long_text(no_pause, monkeypatch, code, tmp_path):
    monkeypatch.setattr(text_editor, "_LONG_TEXT", 500)
    stalled, released = tmp_path / "stalled", tmp_path / "released"
    tab = BareTab(PAIR[:1], "!")
    stalling = f"""import os, time
def tokenizer(text):
    while len(text) > 500 and not os.path.exists({str(released)!r}):
        open({str(stalled)!r}, "w").close()
        time.sleep(0.01)
    return [1] * len(text)
"""
    tab.act(type="add", spec=code(stalling))
    tab.settle()
    tab.type(0, 0, "!" * 1_000)
    tab.until(stalled.exists)
    tab.type(0, 0, "?")
    tab.until(lambda: tab.state["drawing"]["text"].startswith("?") and "1" in tab.state["drawing"]["tokens"])
    assert "window" in tab.state["drawing"]
    released.touch()
    tab.settle()
    assert [side["token_count"] for side in tab.state["setup"]["sides"]][1] == 1_002


def test_a_chats_preview_keeps_its_roles_and_settles_as_a_fresh_run(monkeypatch, no_pause):
    messages = [{"role": role, "content": LINE * 3} for role in ("user", "assistant") * 3]
    template = MASKED.replace("eos_token", "'<|endoftext|>'")
    tab = BareTab(PAIR, "", "chat")
    tab.type(0, 0, template, "template")
    tab.type(0, len(tab.step["texts"]["messages"]), json.dumps(messages), "messages")
    tab.settle()

    monkeypatch.setattr(editor, "_PAUSE_SECONDS", 0.5)
    place = tab.step["texts"]["messages"].rindex("flour")
    drawing = tab.type(place, place, "rye ", "messages")["drawing"]
    assert "rye flour" in drawing["text"] and "window" in drawing
    assert drawing["tokens"]["0"]["turns"][-1][0] == "assistant" and drawing["tokens"]["0"]["mask"]
    tab.settle()
    fresh = inspector.chat(PAIR, json.loads(tab.step["texts"]["messages"]), template=template)
    assert lanes(tab.state["drawing"]) == lanes(drawing_data(fresh))
