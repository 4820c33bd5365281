"""The Corpus page."""

from inspector.ui.corpus_form import corpus_form
from inspector.ui.corpus_results import corpus_results
from inspector.ui.shell import sides_panel

workspace = sides_panel("Corpus", switches=True)
if report := corpus_form(workspace):
    corpus_results(report)
