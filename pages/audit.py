"""The Audit page."""

from inspector.ui.audit import audit_panel
from inspector.ui.header import header
from inspector.ui.shell import current_workspace, sides_panel

header("Audit", current_workspace())
audit_panel(sides_panel())
