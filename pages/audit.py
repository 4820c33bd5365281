"""The Audit page."""

from inspector.ui.audit import audit_panel
from inspector.ui.shell import open_page

audit_panel(open_page("audit"))
