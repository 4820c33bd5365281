"""The Examples page."""

from inspector.ui.examples import gallery

gallery()
