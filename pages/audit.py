"""The Audit page."""

from inspector.ui.audit import audit
from inspector.ui.shell import sides_panel

audit(sides_panel("Audit"))
