"""The Vocabulary page."""

from inspector.ui.header import header
from inspector.ui.shell import current_workspace, sides_panel
from inspector.ui.vocabulary import vocabulary

header("Vocabulary", current_workspace())
vocabulary(sides_panel())
