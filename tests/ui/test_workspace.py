import threading

from inspector.formats.link import read_link
from inspector.model.report import Case
from inspector.ui import inquiry
from tests.helpers.browser_tab import BareTab
from tests.helpers.support import DIVERGING, PAIR


def statuses(tab):
    tab.send()
    tab.settle()
    return [side["status"] for side in tab.state["setup"]["sides"]]


def test_a_case_from_another_page_keeps_the_users_own_sides_and_trusts_no_other(files):
    tab = BareTab(PAIR, "x")
    tab.act(type="add", spec=f"{files}/tokenizer.json")
    tab.settle()
    own = tab.workspace.sides[2]
    tab.workspace.open_own_case(Case(DIVERGING, [f"{files}/tekken.json", own.full_spec]))
    assert statuses(tab) == ["held", "ran"]
    assert tab.workspace.sides[1] is own


def test_a_side_that_is_brought_back_is_trusted_only_with_its_own_permit(files):
    tab = BareTab(PAIR[:1], "x")
    tab.act(type="add", spec=f"tokenizers:{files}/tokenizer.json")
    typed = tab.state["setup"]["sides"][-1]
    sides = [typed, typed | {"permit": None}, typed | {"permit": "é"}, typed | {"spec": f"{files}/tekken.json"}]
    tab.send(desk={"texts": tab.step["texts"], "sides": sides, "origin": None, "replaces": True})
    assert statuses(tab) == ["ran", "held", "held", "held"]


def test_an_edit_to_a_text_that_has_been_replaced_is_dropped():
    tab = BareTab(PAIR, "typed")
    tab.workspace.replace_text("a file", "It replaced it.")
    assert tab.type(5, 5, "!")["step"]["texts"]["text"] == "a file"


def test_an_action_that_comes_again_after_a_lost_answer_counts_once():
    tab = BareTab(PAIR[:1], "x")
    for _ in range(2):
        tab.send(number=7, action={"type": "add", "spec": PAIR[1]})
    assert len(tab.workspace.sides) == 2


def test_one_text_is_explained_at_a_time_and_those_typed_over_are_skipped(monkeypatch):
    texts, release, explain = [], threading.Event(), inquiry.explain

    def held_up(sides, report, case):
        texts.append(report.text)
        release.wait()
        return explain(sides, report, case)

    monkeypatch.setattr(inquiry, "explain", held_up)
    tab = BareTab(PAIR, "first")
    tab.until(lambda: texts)
    for text in ("second", DIVERGING):
        tab.type(0, len(tab.step["texts"]["text"]), text)
        tab.settle()
        assert tab.workspace.finished_report("compare") is None
        assert tab.state["drawing"]["text"] == text
    release.set()
    assert read_link(tab.link()).findings[0].code == "pre-tokenization"
    assert texts == ["first", DIVERGING]


def test_a_fault_in_the_analysis_passes_no_check(monkeypatch):
    monkeypatch.setattr(inquiry, "explain", lambda *_: 1 / 0)
    tab = BareTab(PAIR, "flour")
    tab.until(lambda: "explanation" in tab.state)
    report = tab.workspace.finished_report("compare")
    assert (report.checks[-1].state, report.passed) == ("unchecked", False)
    assert "ZeroDivisionError" in tab.state["explanation"]["problem"]


def test_the_cards_follow_the_sides_where_pasted_ids_spell_too_much(monkeypatch):
    monkeypatch.setattr("inspector.model.text.MAX_TEXT_CHARACTERS", 3)
    tab = BareTab([PAIR[0], "ids:[260, 294]", "python:absent.py:tokenizer"], "")
    for change in (lambda: None, lambda: tab.workspace.remove(2), lambda: tab.workspace.add(PAIR[1])):
        change()
        assert statuses(tab) == ["failed"] * len(tab.workspace.sides)
        assert "The text is over" in tab.state["problem"]
