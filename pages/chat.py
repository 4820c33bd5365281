"""The Chat page."""

from inspector.ui.chat import chat_panel, chat_report
from inspector.ui.shell import sides_panel

chat_panel(sides_panel("Chat", report=chat_report))
