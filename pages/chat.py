"""The Chat page."""

from inspector.ui.shell import open_page

workspace = open_page("chat")
if workspace.repair:
    from inspector.ui.repair import repair_panel  # imported only when needed, so that the first lanes come sooner

    repair_panel(workspace)
