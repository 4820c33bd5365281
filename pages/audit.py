"""The Audit page."""

from inspector.ui.audit import audit_panel
from inspector.ui.shell import sides_panel

audit_panel(sides_panel("Audit"))
