"""The Compare page."""

from inspector.ui.details import details
from inspector.ui.header import header
from inspector.ui.workbench import current_workspace, workbench

workspace = current_workspace()
header(workspace)
workbench(workspace)
details(workspace)
