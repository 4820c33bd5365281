"""The Compare page."""

from inspector.ui.details import details
from inspector.ui.shell import open_page

details(open_page("compare"))
