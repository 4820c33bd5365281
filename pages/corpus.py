"""The Corpus page."""

from inspector.ui.corpus_form import corpus_form
from inspector.ui.corpus_results import corpus_results
from inspector.ui.header import header
from inspector.ui.shell import current_workspace, sides_panel

header("Corpus", current_workspace())
if report := corpus_form(sides_panel("switches")):
    corpus_results(report)
