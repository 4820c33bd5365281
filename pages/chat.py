"""The Chat page."""

from functools import partial

from inspector.ui.chat import chat_panel, chat_report
from inspector.ui.header import header
from inspector.ui.shell import app_address, current_workspace, sides_panel

workspace = current_workspace()
header("Chat", workspace, partial(chat_report, workspace), app_address(), workspace.chat.problem)
chat_panel(sides_panel())
if workspace.repair:
    from inspector.ui.repair import repair_panel  # imported only when needed, since it brings pandas

    repair_panel(workspace)
