"""The Compare page."""

from inspector.ui.details import details
from inspector.ui.header import compare_header
from inspector.ui.shell import app_address, current_workspace
from inspector.ui.workbench import workbench

workspace = current_workspace()
compare_header(workspace, app_address())
workbench(workspace)
details(workspace)
