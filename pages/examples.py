"""The Examples page."""

from inspector.ui.examples import gallery
from inspector.ui.shell import open_page

open_page("examples")
gallery()
