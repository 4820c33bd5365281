import threading

from inspector.model.report import Case
from inspector.ui import inquiry
from inspector.ui.workspace import Workspace
from tests.helpers.support import DIVERGING, PAIR


def loaded(workspace):
    workspace.refresh()
    while workspace.is_loading:
        workspace.refresh()
    return workspace


def opened(text):
    workspace = Workspace(shared=False)
    workspace.open_case(Case(text, PAIR))
    return loaded(workspace)


def test_a_case_from_another_page_keeps_the_users_own_sides_and_trusts_no_other(files):
    workspace = opened("x")
    workspace.add(f"{files}/tokenizer.json")
    own = loaded(workspace).sides[2]
    workspace.open_own_case(Case(DIVERGING, [f"{files}/tekken.json", workspace.report.sides[2].spec]))
    assert [side.status for side in loaded(workspace).report.sides] == ["held", "ran"]
    assert workspace.sides[1] is own


def test_one_text_is_explained_at_a_time_and_those_typed_over_are_skipped(monkeypatch):
    texts, release, explain = [], threading.Event(), inquiry.explain

    def held_up(sides, report, case):
        texts.append(report.text)
        release.wait()
        return explain(sides, report, case)

    monkeypatch.setattr(inquiry, "explain", held_up)
    workspace = opened("first")
    for text in ("second", DIVERGING):
        workspace.inquire(None)
        workspace.type_text(text, None)
        assert loaded(workspace).report.text == text
    release.set()
    assert workspace.finished_report().findings[0].code == "pre-tokenization"
    assert texts == ["first", DIVERGING]


def test_a_fault_in_the_analysis_passes_no_check(monkeypatch):
    monkeypatch.setattr(inquiry, "explain", lambda *_: 1 / 0)
    workspace = opened(DIVERGING)
    assert workspace.finished_report().checks[-1].state == "unchecked"
    assert not opened("flour").finished_report().passed
    assert "ZeroDivisionError" in workspace.inquiry.explanation.problem


def test_the_cards_follow_the_sides_where_pasted_ids_spell_too_much(monkeypatch):
    monkeypatch.setattr("inspector.model.text.MAX_TEXT_CHARACTERS", 3)
    workspace = Workspace(shared=False)
    workspace.open_case(Case("", [PAIR[0], "ids:[260, 294]", "python:absent.py:tokenizer"]))
    for change in (lambda: None, lambda: workspace.remove(2), lambda: workspace.add(PAIR[1])):
        change()
        assert "The text is over" in loaded(workspace).notice
        assert [side.spec for side in workspace.report.sides] == [side.full_spec for side in workspace.sides]
