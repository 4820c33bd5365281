"""The Vocabulary page."""

from inspector.ui.shell import sides_panel
from inspector.ui.vocabulary import vocabulary

vocabulary(sides_panel("Vocabulary"))
