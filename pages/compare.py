"""The Compare page."""

from inspector.ui.details import details
from inspector.ui.header import header
from inspector.ui.shell import app_address, current_workspace
from inspector.ui.workbench import workbench

workspace = current_workspace()
header("Compare", workspace, workspace.inquiry.explained_report, app_address(), workspace.text_problem)
workbench(workspace)
details(workspace)
