"""The Corpus page."""

from inspector.ui.corpus_form import corpus_form
from inspector.ui.shell import open_page

workspace = open_page("corpus")
if report := corpus_form(workspace):
    from inspector.ui.corpus_results import corpus_results  # imported only when needed, since it brings pandas

    corpus_results(workspace, report)
