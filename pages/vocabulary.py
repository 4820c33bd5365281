"""The Vocabulary page."""

from inspector.ui.shell import open_page
from inspector.ui.vocabulary import vocabulary

vocabulary(open_page("vocabulary"))
