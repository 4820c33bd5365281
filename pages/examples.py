"""The Examples page."""

from inspector.ui.examples import gallery
from inspector.ui.header import title_row
from inspector.ui.shell import sides_panel

title_row("Examples")
sides_panel("none")  # it draws nothing, but it is what gets the workspace back after a reload
gallery()
